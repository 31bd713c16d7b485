"""Random studies with labels, dates, gaps and weights. How they are spelled, ordered, saved or sent changes nothing."""

import pickle

import dask
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close, refusal

import hilbert

SURVIVAL = hilbert.load("Prelude.Survival", engine="numpy")
SERIES = hilbert.load("Prelude.TimeSeries", engine="numpy")
# Names for three levels. Some of them are also names of the other column's levels.
LEVELS = [["a", "b", "c"], ["x", "X", "=x"], [1, 2, 3], [0.5, -1, 2], ["1.1", "1.10", "1"], [2**60, 2**60 + 1, 2]]
TIMES = [0.2, 0.7]


def renamed(random, codes):
    """The column under other names, perhaps as a categorical in an order of its own; and the names."""
    pool = LEVELS[random.integers(len(LEVELS))]
    names = [pool[k] for k in random.permutation(3)]
    column = pd.Series([names[code] for code in codes])
    order = [pool[k] for k in random.permutation(3)]
    return column.astype(pd.CategoricalDtype(order)) if random.random() < 0.5 else column, names


def travelled(random, result, folder):
    """The result after some of the ways in which it can leave a process and come back."""

    def through(file):
        hilbert.save(result, file)
        return hilbert.read(file)

    ways = [
        lambda: through(folder / "result.json"),
        lambda: through(folder / "result.npz"),
        lambda: pickle.loads(pickle.dumps(result)),
        lambda: dask.compute(dask.delayed(list)([result]), result, scheduler="sync")[1],
    ]
    for way in random.permutation(4)[:2]:
        result = ways[way]()
    return result


def shuffled(random, frame):
    return frame.iloc[random.permutation(len(frame)), random.permutation(frame.shape[1])]


@pytest.mark.parametrize("seed", range(16))
def test_a_survival_study(tmp_path, seed):
    random, n = np.random.default_rng(seed), 60
    arm, site = random.integers(3, size=(2, n))
    plain = pd.DataFrame(
        {"t": random.exponential(size=n).round(2) + 0.01, "d": random.random(n) < 0.8, "age": random.normal(size=n)}
    ).assign(w=random.integers(1, 4, n) / (1 + seed % 2))
    design = np.column_stack([arm == 1, arm == 2, plain.age])
    reference = SURVIVAL.cox(plain.t, plain.d, design, strata=site, weights=plain.w)
    expected = SURVIVAL.coxSurvival(reference, design[:5], TIMES, site[:5])
    curves = SURVIVAL.survivalAt(SURVIVAL.kaplanMeier(plain.t, plain.d, weights=plain.w, group=site), TIMES)

    (arms, _), (sites, names) = renamed(random, arm), renamed(random, site)
    table = plain.assign(arm=arms.astype("category"), site=sites).set_index(pd.date_range("2020", periods=n))
    rows = shuffled(random, table)
    x = rows[[name for name in rows if name in ("arm", "age")]]
    fit = travelled(random, SURVIVAL.cox(rows.t, rows.d, x, strata=rows.site, weights=rows.w), tmp_path)
    new = table[:5].iloc[:, random.permutation(table.shape[1])]
    for subjects in new, new[x.columns].to_numpy(object).tolist(), pl.DataFrame(new.to_dict("list"), strict=False):
        for strata in new.site.tolist(), pd.Categorical(new.site.tolist(), names):
            assert_close(SURVIVAL.coxSurvival(fit, subjects, TIMES, strata), expected, rtol=1e-6)
    assert "indexes" in refusal(SURVIVAL.cox, table.t, rows.d, x)

    grouped = travelled(random, SURVIVAL.kaplanMeier(rows.t, rows.d, weights=rows.w, group=rows.site), tmp_path)
    found = dict(zip(grouped.to_pandas("median").index, SURVIVAL.survivalAt(grouped, TIMES), strict=True))
    assert_close([found[str(name)] for name in names], curves)


@pytest.mark.parametrize("seed", range(8))
def test_a_dated_series(tmp_path, seed):
    random, n = np.random.default_rng(seed), 40
    index = pd.date_range(
        "2021-03-01", periods=n + 3, freq=["MS", "D", "W", "6h"][seed % 4], tz=[None, "CET"][seed // 4]
    )
    regime, price = np.resize([0, 1, 2, 2, 1], n + 3), random.normal(size=n + 3)
    y = (regime + price + random.normal(size=n + 3))[:n]
    y[random.integers(1, n - 1, 3)] = np.nan
    design = np.column_stack([regime == 1, regime == 2, price])
    expected = SERIES.forecastSeries(SERIES.fitArima(y, [1, 0, 0], x=design[:n]), 3, design[n:]).mean

    table = pd.DataFrame({"regime": renamed(random, regime)[0].astype("category"), "price": price}).set_index(index)
    past = table[:n].iloc[:, random.permutation(2)].assign(y=y)
    fit = travelled(random, SERIES.fitArima(past.y, [1, 0, 0], x=past.drop(columns="y")), tmp_path)
    ahead = SERIES.forecastSeries(fit, 3, table[n:].assign(note="coming")).to_pandas()
    assert_close(ahead["mean"], expected, rtol=1e-5, atol=1e-5)
    assert ahead.index.tolist() == index[n:].tolist()
    assert "is dated from" in refusal(SERIES.forecastSeries, fit, 3, table[n - 1 : n + 2])
    for rows, cause in (shuffled(random, past), "out of order"), (past.dropna(), "no row for the dates"):
        assert cause in refusal(SERIES.fitArima, rows.y, [1, 0, 0], x=rows.drop(columns="y"))
