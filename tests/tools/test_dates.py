"""Dated rows: where their order matters, which calendars have rows missing, and the dates of a forecast."""

import datetime
import json
import tracemalloc

import dateutil.tz
import numpy as np
import pandas as pd
import pytest
from command_line import Shell
from helpers import DATA, assert_close, refusal

import hilbert

SOURCE = """
fn fit(y: [T]) ↦ { level ≔ cumsum(y) }
fn forecast(fit, steps: [], x?: covariates) ↦ { mean ≔ zeros(steps) + sum(fit.level), _ahead ≔ "mean" }
fn onward(y, x) ↦ { mean ≔ x + sum(y), _ahead ≔ "mean" }
fn total(y) ↦ sum(y)
fn pieces(y, lengths) ↦ cumsum(y)
fn lasts(ys: [N, *]) ↦ [cumsum(y)[count(y) − 1] for y in ys]
"""
MODEL = hilbert.loads(SOURCE, engine="numpy")
MONTHS = pd.date_range("2020-01-01", periods=30, freq="MS")
HOURS = pd.date_range("2021-03-01", periods=24 * 21, freq="h")


def ones(index):
    return pd.Series(1.0, index)


def coming(fit, steps, *x):
    return MODEL.forecast(fit, steps, *x).to_pandas().index.tolist()


def function(body):
    return hilbert.loads(f"open Prelude.Statistics open Prelude.Optimize fn f(y) ↦ {body}", engine="numpy").f


@pytest.mark.parametrize(
    "body",
    [
        "cumsum(y)",
        "y[1:] − y[:count(y) − 1]",
        "y − concatenate([0], y)[positions(y)]",
        "[y[t] − y[t − 1] for t in range(1, count(y))]",
        "let h[t] ≔ if t = 0 then y[t] else h[t − 1] / 2 + y[t] in h",
        "let go(t, a) ≔ if t = count(y) then a else go(t + 1, a / 2 + y[t]) in go(0, 0)",
        "y[count(y) − 1]",
        "[mean(y[:t + 1]) for t in positions(y)]",
        "[mean(y[t:t + 3]) for t in range(5)]",
        "y @ positions(y)",
    ],
)
def test_a_formula_that_goes_by_order_refuses_rows_out_of_order(body):
    y = pd.Series(np.arange(30.0), MONTHS)
    assert_close(function(body)(y), function(body)(y.to_numpy()))
    assert "out of order: 2022-05-01 comes after 2022-06-01" in refusal(function(body), y[::-1])


@pytest.mark.parametrize(
    "body",
    [
        "mean(y) + median(y) + product(y / 9) + y[argmax(y)]",
        "cumsum(sort(y))",
        "sum(y[i] for i if y[i] > 3)",
        "sum(sum(y[j] < y[i] for j) for i)",
        "maximumLikelihood(p ↦ −sum((y[i] − p)² for i), 0).at",
    ],
)
def test_dates_do_not_matter_where_order_does_not(body):
    y = pd.Series(np.arange(1.0, 31), MONTHS).drop(MONTHS[5])
    assert_close(function(body)(y[::-1]), function(body)(y.to_numpy()), rtol=1e-6)


@pytest.mark.parametrize(
    "body",
    [
        "y / y[0]",
        "y[:2]",
        "argmax(y > 3)",
        "argmin(y) + 1",
        "y[argmin(y) + 1]",
        "which(y > 3)[0]",
        "cumsum(y[which(y > 3)])",
    ],
)
def test_a_formula_that_goes_by_positions_needs_order_alone(body):
    y, f = pd.Series(np.arange(1.0, 31), MONTHS), function(body)
    assert "out of order" in refusal(f, y.iloc[np.r_[4:9, 0:4, 9:29][::-1]])
    if "argmin(y) + 1]" not in body:
        assert_close(f(y.drop(MONTHS[5])), f(y.drop(MONTHS[5]).to_numpy()))


def test_each_group_of_a_long_table_may_be_in_order_by_itself():
    firsts = hilbert.loads("fn f(y, g in G) ↦ [y[which(g = k)][0] for k in range(G)]").f
    y = pd.Series([1, 2, 3, 4], MONTHS[[0, 1, 0, 1]])
    assert firsts(y, list("aabb")).tolist() == [1, 3] and "out of order" in refusal(firsts, y[::-1], list("aabb"))


def test_events_in_uneven_years_and_other_numbers_are_left_alone():
    for index in [1815, 1870, 1914, 1939], [3, 1, 2, 0], [2001, 17, 1990, 1991]:
        assert MODEL.fit(ones(pd.Index(index, name="year"))).level.tolist() == [1, 2, 3, 4]


def test_row_numbers_and_ids_are_no_years():
    part = pd.Series(np.arange(3000.0))[1700:1730]
    for y in part[::-1], part.drop(1705), part[::-1].rename_axis("subject"):
        assert_close(MODEL.fit(y).level, y.cumsum())


def test_rows_that_were_sorted_by_value_may_be_taken_by_position():
    y = pd.Series(np.random.default_rng(0).normal(size=30), MONTHS)
    assert_close(function("y[:3]")(y.sort_values(ascending=False)), y.nlargest(3))
    assert "out of order" in refusal(function("y[:3]"), y.abs().cumsum()[::-1])


def test_the_position_of_a_row_needs_no_order():
    y = pd.Series(np.random.default_rng(0).normal(size=30), MONTHS)[::-1]
    assert function("argmax(y)")(y) == y.argmax()
    assert_close(function("which(y > 0)")(y), np.flatnonzero(y > 0))


def test_the_prelude_knows_series_from_subjects():
    lung = pd.read_csv(DATA / "lung.csv")[:60]
    dated = lung.set_index(pd.date_range("2020", periods=60)[np.random.default_rng(0).permutation(60)])
    survival = hilbert.load("Prelude.Survival", engine="numpy")
    for study in (
        lambda d: survival.kaplanMeier(d.time, d.event, d.time / 9, d.age, group=d.sex).survival,
        lambda d: survival.logRank(d.time, d.event, d.ecog, strata=d.sex).statistic,
        lambda d: survival.cox(d.time, d.event, d[["age"]], d.time / 9, d.sex, cluster=d.age).stdErr,
        lambda d: survival.weibullRegression(d.time, d.event, d[["age"]], d.sex).coef,
    ):
        assert_close(study(dated), study(lung))
    one = np.eye(1)
    for series in (
        lambda y: hilbert.load("Prelude.TimeSeries", engine="numpy").fitArima(y, [1, 0, 0]),
        lambda y: hilbert.load("Prelude.TimeSeries", engine="numpy").ljungBox(y, 2),
        lambda y: hilbert.load("Prelude.Kalman", engine="numpy").kalmanFilter(y, one, one, one, one, [0], one),
        lambda y: hilbert.load("Prelude.HiddenMarkov", engine="numpy").fitPoisson(y, 2, restarts=1, maxIterations=5),
    ):
        assert "out of order" in refusal(series, dated.age)


REGULAR = {
    "month starts": MONTHS,
    "month ends": pd.date_range("2020-01-31", periods=30, freq="ME"),
    "last trading days": pd.date_range("2020-01-31", periods=30, freq="BME"),
    "quarters": pd.period_range("2020Q1", periods=30, freq="Q"),
    "years": pd.date_range("1990", periods=30, freq="YS"),
    "weeks": pd.date_range("2020", periods=30, freq="W"),
    "four weeks": pd.date_range("2020", periods=30, freq="28D"),
    "days": pd.date_range("2020", periods=30),
    "daily periods": pd.period_range("2020-01-01", periods=30, freq="D"),
    "days over a change of clocks": pd.date_range("2021-03-15", periods=30, tz="Europe/Berlin"),
    "hours over a change of clocks": pd.date_range("2021-10-30 12:00", periods=30, freq="h", tz="Europe/Berlin"),
    "date objects": pd.Index(MONTHS.date),
}


@pytest.mark.parametrize("index", REGULAR.values(), ids=REGULAR)
def test_a_regular_calendar_needs_all_its_rows(index):
    assert MODEL.fit(ones(index[list(range(30))])).level[-1] == 30
    for absent in [1], [11], [4, 5, 28]:
        assert "no row for the dates between" in refusal(MODEL.fit, ones(index.delete(absent)))
    assert "is repeated" in refusal(MODEL.fit, ones(index[[0, *range(30)]]))
    assert MODEL.total(ones(index.delete(11))) == 29


CONSECUTIVE = {
    "trading days": pd.bdate_range("2021-11-01", periods=60).delete([18, 39, 40]),
    "one weekend": pd.bdate_range("2021-11-03", periods=6)[list(range(6))],
    "from Sunday to Thursday": pd.bdate_range("2021-11-01", periods=30, freq="C", weekmask="1111001").delete(7),
    "opening hours": HOURS[(HOURS.hour >= 9) & (HOURS.hour < 17) & (HOURS.day_of_week < 5)],
    "round the clock on weekdays": HOURS[HOURS.day_of_week < 5],
    "events": HOURS[[0, 5, 7, 7, 30, 31, 90, 200]],
}


@pytest.mark.parametrize("index", CONSECUTIVE.values(), ids=CONSECUTIVE)
def test_trading_times_and_events_are_consecutive_steps(index):
    assert MODEL.fit(ones(index)).level[-1] == len(index)


def test_a_stack_of_series_keeps_its_dates():
    assert "out of order" in refusal(function("[cumsum(each) for each in y]"), [ones(MONTHS[::-1])] * 2)


def test_a_row_with_no_date_is_refused():
    assert "row 1 has no date" in refusal(MODEL.fit, ones(pd.to_datetime(["2020-01-01", None, "2020-01-03"])))


def test_each_sequence_has_dates_of_its_own():
    first, second = ones(MONTHS[:5]), ones(MONTHS[2:9])
    assert MODEL.pieces(pd.concat([first, second]), [5, 7])[-1] == 12
    assert "out of order" in refusal(MODEL.pieces, pd.concat([first, second]), [6, 6])
    assert MODEL.lasts([first, second]).tolist() == [5, 7]
    assert "the rows of ys" in refusal(MODEL.lasts, [first, second.drop(MONTHS[4])])


def test_only_dates_say_which_way_the_sequences_of_a_frame_run():
    table = pd.DataFrame({"a": [1, 2, 3], "b": [10, 20, 30]}, MONTHS[:3])
    assert MODEL.lasts(table).tolist() == MODEL.lasts(table.T).tolist() == [6, 60]
    for undated in table.reset_index(drop=True), table.set_axis([2001, 2002, 2003]), table.set_axis(list("xyz")):
        assert "either way" in refusal(MODEL.lasts, undated)
        assert MODEL.lasts(dict(undated)).tolist() == [6, 60]


def test_regressors_are_dated_for_the_coming_steps():
    fit, x = MODEL.fit(ones(MONTHS[:3])), pd.DataFrame({"price": 1.0}, MONTHS)
    assert coming(fit, 3, x[3:6]) == coming(fit, 3) == MONTHS[3:6].tolist()
    for other in x[:3], x[4:7], x[3:6][::-1], x[3:6].set_index(pd.date_range("2020-04-01", periods=3)):
        assert "they run from 2020-04-01 to 2020-06-01" in refusal(MODEL.forecast, fit, 3, other)
    assert coming(MODEL.fit([1, 2, 3]), 2, x[7:9]) == MONTHS[7:9].tolist()
    assert MODEL.onward(x.price[:9], x.price[9:11]).to_pandas().index.tolist() == MONTHS[9:11].tolist()
    assert "x is dated from" in refusal(MODEL.onward, x.price[:9], x.price[10:12])


def test_regressors_may_skip_a_holiday():
    days = pd.bdate_range("2021-12-01", "2022-03-01").drop("2021-12-24")
    fit, x = MODEL.fit(ones(days[:17])), pd.DataFrame({"price": 1.0}, days)
    assert coming(fit, 2, x[17:19]) == days[17:19].tolist()
    assert "is dated from" in refusal(MODEL.forecast, fit, 2, x[50:52])


def test_a_forecast_passes_an_hour_that_the_clocks_skip_or_repeat():
    for zone, end in ("Africa/Cairo", "2023-04-26"), ("America/Havana", "2023-11-03"):
        found = coming(MODEL.fit(ones(pd.date_range(end=end, periods=9, tz=zone))), 3)
        assert [each.date() for each in found] == pd.date_range(end, periods=4)[1:].date.tolist()


CALENDARS = {
    "weekdays": pd.bdate_range("2021-12-20", periods=7),
    "a holiday": pd.bdate_range("2021-12-20", periods=7, freq="C", holidays=["2021-12-24"]),
    "a short week": pd.bdate_range("2021-12-20", periods=7, freq="C", weekmask="Mon Tue Wed Thu"),
    "all days": pd.date_range("2021-12-20", periods=7, name="day"),
    "opening hours": pd.date_range(
        "2021-12-20 10:00", periods=7, freq=pd.offsets.BusinessHour(start="10:00", end="14:00")
    ),
    "mid-month": pd.date_range("2021-01-15", periods=7, freq=pd.DateOffset(months=1)),
    "dateutil's zone": pd.date_range("2021-03-24", periods=7, tz="dateutil/Europe/Paris"),
    "a zone with no name": pd.date_range("2021-03-24", periods=7, tz=dateutil.tz.tzoffset(None, 3600)),
    "a named offset": pd.date_range("2021", periods=7, tz=datetime.timezone(datetime.timedelta(hours=-3), "here")),
}


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_a_fit_keeps_its_own_calendar_between_calls_and_in_a_file(tmp_path, suffix):
    for index in CALENDARS.values():
        hilbert.save(fit := MODEL.fit(ones(index[:4])), file := tmp_path / f"fit.{suffix}")
        assert coming(fit, 3) == coming(hilbert.read(file), 3) == index[4:].tolist()
        assert hilbert.read(file).to_pandas().index.name == index.name


def test_a_zone_that_the_second_release_saved_is_read(tmp_path):
    dates = {
        "dates": ["2021-01-01 00:00:00+01:00"],
        "period": None,
        "zone": "tzfile('/usr/share/zoneinfo/Europe/Paris')",
    }
    (tmp_path / "fit.json").write_text(json.dumps({"level": [1], "_axes": {"level": [dates]}}))
    (day,) = hilbert.read(tmp_path / "fit.json").to_pandas().index
    assert (day + pd.Timedelta(days=180)).utcoffset() == datetime.timedelta(hours=2)


@pytest.mark.parametrize("index", [MONTHS, REGULAR["quarters"], REGULAR["days over a change of clocks"]], ids=range(3))
def test_a_table_keeps_its_dates(tmp_path, index):
    hilbert.save({"a": ones(index), "b": ones(index)}, tmp_path / "t.csv")
    assert hilbert.read(tmp_path / "t.csv").to_pandas().index.tolist() == index.tolist()


def test_dates_on_the_command_line(tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", SOURCE)
    shell.write("t.csv", "id,month,y\na,1960-01,1\nb,1960-01,2\na,1960-02,4\nb,1960-02,8\n")
    assert shell.value("total", "y=t.csv:y", "--dates", "month") == 15
    assert shell.value("lasts", "ys=t.csv:y", "--dates", "month", "--by", "id") == [5, 10]
    shell.write("t.csv", "month,y\n1960-01,1\n1960-02,NA\n1960-03,1\n1960-04,1\n")
    assert "between 1960-01 and 1960-03" in shell.refusal("fit", "y=t.csv:y", "--dates", "month", "--drop-missing")
    shell.write("t.csv", "month,y\n1960-02,1\n1960-01,1\n")
    assert "out of order" in shell.refusal("fit", "y=t.csv:y", "--dates", "month")


def test_dates_cost_a_survival_study_no_table_of_pairs():
    random, n = np.random.default_rng(0), 4000
    rows = pd.DataFrame(
        {"t": 1 + random.random(n), "d": 1, "g": random.integers(3, size=n)}, pd.date_range("2000", periods=n)
    )
    log_rank = hilbert.load("Prelude.Survival", engine="numpy").logRank
    tracemalloc.start()
    log_rank(rows.t, rows.d, rows.t > 1.5, rows.t / 2, rows.g)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < n * n


SHUFFLED = pd.Series([3.0, 1, 2, 5, 4], MONTHS[[2, 0, 1, 4, 3]])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("sum(abs(y[i] − y[j]) for i, j if i < j)", 20),
        ("sum(y[i] · y[j] for i in range(count(y)), j in range(i))", 85),
        ("sum((2 · range(count(y)) − 4) · sort(y))", 20),
    ],
)
def test_positions_that_leave_the_result_alone_allow_any_dates(body, expected):
    assert function(body)(SHUFFLED) == expected


@pytest.mark.parametrize(
    "body",
    [
        "sum(sign(y[j] − y[i]) for i, j if i < j)",
        "sum(y[i] · 0.9^(count(y) − i) for i)",
        "y − range(count(y))",
        "sum(y[i] for i if mod(i, 2) = 0)",
    ],
)
def test_a_formula_in_the_positions_needs_dates_in_order(body):
    assert "out of order" in refusal(function(body), SHUFFLED)


@pytest.mark.parametrize(
    "index",
    [
        MONTHS.astype(str),
        MONTHS.strftime("%Y-%m"),
        pd.period_range("2020", periods=30, freq="Q").astype(str),
        HOURS[:30].tz_localize("Asia/Tokyo").astype(str),
        pd.CategoricalIndex(MONTHS),
        HOURS[:30] - HOURS[0],
        pd.RangeIndex(1990, 2020, name="Year"),
        pd.RangeIndex(1990, 2020, name="year").astype(str),
        pd.CategoricalIndex(range(1990, 2020), name="year"),
        pd.Index(1990 + np.arange(30) / 4),
        pd.MultiIndex.from_product([["a", "b"], range(1990, 2005)], names=["firm", "fyear"]),
        pd.MultiIndex.from_product([["a", "b"], MONTHS[:15]]),
        pd.MultiIndex.from_product([MONTHS[:15], ["a", "b"]]),
    ],
)
def test_dates_in_any_form_are_checked(index):
    y = pd.Series(np.arange(30.0), index)
    assert_close(MODEL.fit(y).level, y.cumsum())
    assert "out of order" in refusal(MODEL.fit, y[::-1])
    assert "no row for the dates" in refusal(MODEL.fit, y.drop(index[5]))


def test_text_dates_carry_on_and_other_text_is_left_alone():
    assert coming(MODEL.fit(ones(MONTHS[:5].astype(str))), 2) == MONTHS[5:7].tolist()
    for ids in (["2012-13", "2010-11"], ["1003-02", "1001-01"], ["2020-02", "2020-01-15"]):
        assert MODEL.fit(pd.Series([1, 2], ids)).level.tolist() == [1, 3]


def test_sequences_may_differ_in_their_zones():
    assert MODEL.lasts([ones(HOURS[:2]), ones(HOURS[:3].tz_localize("UTC"))]).tolist() == [2, 3]
