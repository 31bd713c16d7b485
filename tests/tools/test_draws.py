"""A result with draws in frames, files, plots and ArviZ."""

import numpy as np
import pandas as pd
import pytest
from command_line import Shell
from helpers import assert_close, refusal
from matplotlib import pyplot

import hilbert
from hilbert.plot import draw

# These draws are made up, so that no sampler has to be compiled.
SOURCE = """
open Prelude.Optimize

fn fit(group: [n] in G) ↦
  let counters ≔ reshape(range(40), 2, 20)
  in derived({ draws ≔ uniform(0, counters), isDivergent ≔ counters = 25 }, x ↦ { u ≔ x + range(G), sd ≔ x², one ≔ 1 })

fn contrast(fit, at ≔ 0) ↦ derived(fit, p ↦ { gap ≔ sqrt(p.u[1] − p.u[0] − at) }, level ≔ 0.5)
"""
MODELS = hilbert.loads(SOURCE)


@pytest.fixture(scope="module")
def fit():
    yield MODELS.fit(["b", "a", "b"])
    pyplot.close("all")


def test_the_summaries_have_the_names_of_parameters_and_levels(fit):
    table = fit.to_pandas()
    assert list(table.index) == ["u[a]", "u[b]", "sd", "one"]
    assert list(table) == ["mean", "stdDev", "lower", "upper", "ess", "rHat"]
    assert_close(table["mean"]["sd"], (fit.draws.u[..., 0] ** 2).mean())


def test_the_draws_make_a_frame_with_a_row_for_each(fit):
    table = fit.to_pandas("draws")
    assert list(table) == ["_chain", "_draw", "u[a]", "u[b]", "sd", "one", "_diverged"]
    assert table[table._diverged].iloc[0].tolist()[:4] == [1, 5, *fit.draws.u[1, 5]]


def test_saved_draws_can_be_used_again(fit, tmp_path):
    hilbert.save(fit, tmp_path / "fit.npz")
    again = hilbert.read(tmp_path / "fit.npz")
    assert again.to_pandas("draws").equals(fit.to_pandas("draws"))
    assert_close(MODELS.contrast(again).draws.gap, np.ones((2, 20)))
    assert "some draws give NaN for gap" in refusal(MODELS.contrast, again, 2)


def test_arviz_gets_the_levels_the_divergences_and_further_groups(fit):
    tree = fit.to_arviz(log_likelihood=MODELS.contrast(fit), observed_data={"y": np.arange(3)})
    assert_close(tree.posterior.u.sel(u_dim_0="b"), fit.draws.u[..., 1])
    assert tree.sample_stats.diverging[1, 5] and tree.log_likelihood.gap.shape == (2, 20)
    assert tree.observed_data.y.values.tolist() == [0, 1, 2]
    assert "posterior holds no draws" in refusal(fit.mean.to_arviz)


def test_traces_show_what_varies_and_mark_divergences(fit):
    axes = draw(fit).figure.axes
    assert [ax.get_ylabel() for ax in axes[::2]] == ["sd", "u[a]", "u[b]"]
    assert_close(axes[0].lines[1].get_ydata(), fit.draws.sd[1])
    assert_close(axes[0].lines[-1].get_xydata(), [[5, fit.draws.sd[1, 5]]])
    assert len(axes[1].lines) == 2


def test_pairs_mark_divergences(fit):
    ax = draw(fit, "u[b]", "sd", pairs=True)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("u[b]", "sd")
    assert_close(ax.lines[-1].get_xydata(), [[fit.draws.u[1, 5, 1], fit.draws.sd[1, 5]]])
    assert "two quantities" in refusal(draw, fit, "sd", pairs=True)
    assert "names of quantities" in refusal(draw, fit, "sd", "v", pairs=True)


def test_the_command_line_writes_and_plots_draws(fit, tmp_path, monkeypatch):
    shell = Shell(tmp_path, monkeypatch)
    shell.write("m.hb", SOURCE)
    shell.write("d.csv", "g\nb\na\nb\n")
    shell.run("fit", "group=d.csv:g", "--plot", "traces.png")
    shell.run("fit", "group=d.csv:g", "--field", "draws", "--out", "draws.csv")
    assert_close(pd.read_csv("draws.csv")["u[b]"], fit.draws.u[..., 1].ravel())
    assert (tmp_path / "traces.png").stat().st_size > 10_000
