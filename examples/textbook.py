"""Fits the models of Textbook.hb to their data: all ten, or those that are named on the command line."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hilbert

HERE = Path(__file__).parent
models = hilbert.load(HERE / "Textbook.hb")

# A first guess at the yearly rates between no disease, mild disease, severe disease and death.
RATES = [[0, 0.25, 0, 0.25], [0.17, 0, 0.17, 0.17], [0, 0.25, 0, 0.25], [0, 0, 0, 0]]


def risks(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["treatment"]].assign(lnBaseline=np.log(rows.baseline), lnAge=np.log(rows.age))


# Each model's data file, and its arguments from the rows of that file.
STUDIES = {
    "ordinal": ("housing", lambda d: (d.satisfaction, d[["influence", "type", "contact"]], d["count"])),
    "zeroInflated": ("biochemists", lambda d: (d.articles, d.drop(columns="articles"), d[["mentor"]])),
    "tobit": ("durables", lambda d: (d.spending, d[["age", "liquidity"]])),
    "multiState": ("vasculopathy", lambda d: (d.patient, d.years, d.state, RATES)),
    "predatorPrey": ("pelts", lambda d: (d.year, d[["hare", "lynx"]])),
    "clusters": ("faithful", lambda d: (d, [[2, 55], [4, 80]])),
    "growth": ("jaws", lambda d: (d.drop(columns="sex"), [8, 10, 12, 14], d.sex)),
    "kinetics": ("puromycin", lambda d: (d.rate, d.concentration, d.state)),
    "extremes": ("port_pirie", lambda d: (d.level,)),
    "repeatedCounts": ("epilepsy", lambda d: (d.seizures, risks(d), d.patient)),
}


def arguments(name: str) -> Sequence[Any]:
    file, chosen = STUDIES[name]
    return chosen(pd.read_csv(HERE / "data" / f"{file}.csv"))


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        print(f"── {name} ──\n{getattr(models, name)(*arguments(name))}\n")
