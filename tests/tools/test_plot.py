import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import Shell
from helpers import assert_close, refusal
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.image import imread
from source_tools import command

import hilbert
from hilbert.plot import draw, figure_of
from hilbert.python.tables import Contents

CURVE = {"time": [2, 5], "events": [1, 1], "survival": [0.8, 0.4], "lower": [0.6, 0.1], "upper": [0.9, 0.7]}


@pytest.fixture
def ax():
    return Figure().add_subplot()


def heights(band):
    return sorted(set(band.get_paths()[0].vertices[:, 1].round(6)))


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_survival_curve_steps_down_from_one_inside_its_band(ax):
    draw(CURVE, ax=ax)
    assert_close(ax.lines[0].get_xydata(), [[0, 1], [2, 0.8], [5, 0.4]])
    assert ax.lines[0].get_drawstyle() == "steps-post"
    assert heights(ax.collections[0]) == [0.1, 0.6, 0.7, 0.9, 1]


def test_curves_share_axes_and_a_legend(ax):
    for label in "men", "_women":
        draw(CURVE, label=label, ax=ax)
    assert legend(ax) == ["men", " _women"]
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


def test_incidence_has_a_curve_from_zero_for_each_cause(ax):
    draw({"time": [1, 2], "incidence": [[0.1, 0], [0.1, 0.3]]}, ax=ax)
    assert [list(line.get_ydata()) for line in ax.lines] == [[0, 0.1, 0.1], [0, 0, 0.3]]


def test_ratios_are_drawn_by_name_on_a_log_axis(ax):
    fit = hilbert.loads("""fn fit(x: [n, p]) ↦
        let r ≔ x[0] in { coef ≔ r · 1.1, oddsRatio ≔ r, lower ≔ r / 2, upper ≔ r · 2 }""").fit
    draw(fit(pd.DataFrame({"age": [2.0], r"$\oops$": [0.5]})), ax=ax)
    assert ax.get_xscale() == "log"
    assert_close(ax.lines[0].get_xdata(), [2, 0.5])
    assert_close([segment[:, 0] for segment in ax.collections[0].get_segments()], [[1, 4], [0.25, 1]])
    assert ax.get_yticklabels()[0].get_text() == "age"
    # The second name would fail to draw if it were read as a formula.
    ax.figure.savefig(io.BytesIO())


def test_a_level_has_a_95_percent_band_over_its_data(ax):
    years = pd.Series([1900, 1901], name="year")
    draw({"level": [10, 20], "variance": [1, 4]}, x=years, data=pd.Series([9, 23], name="flow"), ax=ax)
    assert_close(heights(ax.collections[0]), [8.04, 11.96, 16.08, 23.92], atol=1e-3)
    assert (ax.get_xlabel(), legend(ax)) == ("year", ["flow", "level"])


def test_a_vague_start_does_not_flatten_the_level(ax):
    draw({"level": [10, 11, 12], "variance": [1e16, 1, 1]}, ax=ax)
    low, high = ax.get_ylim()
    assert -20 < low < 9 and 14 < high < 40


def test_each_state_takes_its_own_variance(ax):
    draw({"means": [[0, 100]] * 3, "covariances": [[[1, 0.5], [0.5, 4]]] * 3}, ax=ax)
    assert_close(list(map(heights, ax.collections)), [[-1.96, 1.96], [96.08, 103.92]], atol=1e-3)


def test_state_probabilities_are_stacked(ax):
    draw({"start": [1, 0], "occupancy": [[1, 0], [0.25, 0.75], [0.5, 0.5]]}, ax=ax)
    assert legend(ax) == ["state 0", "state 1"]
    assert heights(ax.collections[1]) == [0.25, 0.5, 1]


def test_a_very_long_series_of_probabilities_is_averaged(ax):
    draw(np.tile([[0.2, 0.8], [0.4, 0.6]], (4000, 1)), ax=ax)
    assert heights(ax.collections[0]) == [0, 0.3]


def test_the_states_of_a_fit_are_not_drawn_as_a_series(ax):
    draw({"transition": np.eye(2), "means": [1, 2], "covariances": [1, 1]}, ax=ax)
    assert_close(ax.images[0].get_array(), np.eye(2))


def test_rows_are_curves_when_x_runs_along_the_columns(ax):
    draw(np.arange(12.0).reshape(4, 3), x=[10, 20, 40], ax=ax)
    assert_close(ax.lines[3].get_xydata(), [[10, 9], [20, 10], [40, 11]])


def test_a_field_can_be_chosen(ax):
    draw(CURVE, "time", "events", ax=ax)
    assert (ax.get_ylabel(), len(ax.collections)) == ("events", 0)


@pytest.mark.parametrize("value", [[np.nan, np.inf], [[np.nan]], [[1, np.inf], [0, 2]], [7], np.ones((30, 40))])
def test_awkward_values_draw(ax, value):
    draw(value, ax=ax).figure.savefig(io.BytesIO())
    assert ax.lines or ax.images


def test_groups_have_censor_marks_and_a_table_of_those_at_risk(ax):
    curves = hilbert.load("Prelude.Survival").kaplanMeier([1, 2, 4, 3, 4], [1, 0, 1, 1, 0], group=list("aaa$$"))
    draw(curves, ax=ax)
    assert legend(ax) == [r"\$", "a"]
    marks = [line.get_xydata() for line in ax.lines if line.get_marker() == "|"]
    assert_close(marks, [[[4, 0.5]], [[2, 2 / 3]]])
    cells, ticks = [text.get_text() for text in ax.texts], ax.get_xticks()
    assert cells[-len(ticks) - 1 :] == ["a", *(str(sum(tick <= t for t in (1, 2, 4))) for tick in ticks)]


def test_predicted_curves_are_steps_with_labelled_axes(ax):
    rows = np.array([[1, 0.7, 0.2], [1, 0.9, np.nan]])
    draw({"survival": rows, "stdErr": rows / 9, "lower": rows / 2, "upper": rows**0.5}, x=[0, 5, 9], ax=ax)
    draw(rows, x=[0, 5, 9], ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.collections)) == ("time", "survival", 2)
    assert [line.get_drawstyle() for line in ax.lines] == ["steps-post"] * 4
    assert_close(ax.lines[0].get_xydata(), [[0, 1], [5, 0.7], [9, 0.2]])


FORECAST = 'fn f(y) ↦ let mean ≔ y[2] + zeros(2) in { mean, lower ≔ mean − 1, upper ≔ mean + 1, _ahead ≔ "mean" }'
QUARTERS = pd.period_range("2020Q1", periods=5, freq="Q")


@pytest.mark.parametrize(
    ("index", "x", "expected"),
    [
        (None, None, range(5)),
        (None, [1990, 1992, 1994], range(1990, 2000, 2)),
        (QUARTERS[:3], None, date2num(QUARTERS.to_timestamp())),
        (None, QUARTERS, date2num(QUARTERS.to_timestamp())),
    ],
)
def test_a_forecast_follows_its_history(ax, index, x, expected):
    y = pd.Series([4.0, 6, 5], index)
    draw(hilbert.loads(FORECAST).f(y), data=y, x=x, ax=ax)
    assert_close(np.concatenate([line.get_xydata() for line in ax.lines]), np.c_[expected, [4, 6, 5, 5, 5]])
    assert heights(ax.collections[0]) == [4, 6]


def test_components_get_a_panel_each():
    states = Contents.of(hilbert.loads("fn f(m) ↦ { means ≔ m, covariances ≔ m² }").f(np.arange(12.0).reshape(4, 3)))
    assert [ax.get_ylabel() for ax in figure_of(states, {}).axes] == ["means[0]", "means[1]", "means[2]"]
    fit = hilbert.loads("fn f(y) ↦ { residuals ≔ −y, level ≔ y, levelStdErr ≔ y, slope ≔ 0 · y, series ≔ y }").f([1, 2])
    level, residuals = figure_of(Contents.of(fit), {}).axes
    assert (legend(level), len(level.collections), residuals.get_ylabel()) == (["data", "level"], 1, "residuals")


@pytest.mark.parametrize(
    ("low", "high"), [(1.002, 1.004), (0.5, 0.8), (1.5, 40), (1e-9, 0.5), (0.99, 3e5), (0, np.inf)]
)
def test_a_forest_plot_has_ticks_on_both_sides_of_one(ax, low, high):
    draw({"hazardRatio": [min(high, 2e5)], "lower": [low], "upper": [high]}, ax=ax)
    left, right = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticks() if left <= tick <= right]
    assert ticks[0] < 1 < ticks[-1] and 1 in ticks and len(ticks) <= 8


def test_refusals(ax):
    assert "nothing to draw" in refusal(draw, {"a": 1}, ax=ax)
    assert "x has 1 rows, but 2" in refusal(draw, [1, 2], x=[1], ax=ax)


def test_the_command_line_saves_a_picture(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.run("same", "x=[1, 3, 2]", "--plot", "p.PNG")
    assert imread("p.PNG").std() > 0
    assert "nothing to draw" in command("run", "m.hb", "same", "x=1", "--plot", "q.png").err
    assert not Path("q.png").exists()


@pytest.mark.parametrize(
    ("at", "rows"),
    [("{ μ ≔ x[0], β ≔ x[1:] }", ["μ", "β[0]"]), ("[x]", ["at[0,0]", "at[0,1]"]), ("x[0]", ["at"])],
)
def test_a_fit_is_its_estimates_with_their_intervals(ax, at, rows):
    fit = hilbert.loads(f"""
        def like(x) ≔ {at}
        fn f(x) ↦ {{ at ≔ like(x), lower ≔ like(x − 1), upper ≔ like(x + 2), covariance ≔ zeros(9, 9) }}""").f([3, 5])
    draw(fit, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == rows and not ax.images
    assert_close(ax.collections[0].get_segments()[0], [[2, 0], [5, 0]])
    assert ax.texts[0].get_text().strip() == "3 (2 to 5)"


def test_a_batch_of_forecasts_has_a_panel_for_each_series():
    source = """def one(y) ≔ let mean ≔ y[2] + zeros(2) in { mean, lower ≔ mean − 1, upper ≔ mean + 1, _ahead ≔ "mean" }
                fn each(all: [N, *]) ↦ [one(y) for y in all]"""
    table = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]}, pd.date_range("2020-01-01", periods=3))
    panels = draw(hilbert.loads(source).each(table), data=table).figure.axes
    assert [ax.get_ylabel() for ax in panels] == ["a", "b"]
    assert [list(line.get_ydata()) for line in panels[1].lines] == [[4, 5, 6], [6, 6]]


def test_residuals_are_drawn_in_time_by_lag_and_by_size():
    panels = draw({"residuals": [1, np.nan, -2, 0.5], "acf": [0.3, -0.1], "bound": 0.2}).figure.axes
    assert [ax.get_xlabel() for ax in panels] == ["step", "lag", "normal quantile"]
    assert panels[1].lines[1].get_xydata().tolist() == [[1, 0.3], [2, -0.1]]
    assert list(panels[2].lines[1].get_ydata()) == [-2, 0.5, 1]


@pytest.mark.parametrize(("effect", "first"), [(0, "level"), (5, "trend")])
def test_a_level_follows_the_observations_with_its_regressors(effect, first):
    fit = {"series": [6, 8], "level": [1, 2], "regression": [effect] * 2, "trend": [1 + effect, 2 + effect]}
    assert [ax.get_ylabel() for ax in draw(fit).figure.axes] == [first, "regression"][: 1 + bool(effect)]
