"""Forecasts many series on a Dask cluster, from a CSV file with a row for each date. Needs the `dask` extra.

Each worker takes a block of columns, and chooses an ARIMA model for each. A series that cannot be fitted gets NaN.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from dask.distributed import Client

import hilbert

HERE = Path(__file__).parent
# The workers fill the cores between them, so each call keeps to one.
series = hilbert.load("Prelude.TimeSeries", threads=1)


def forecasts(client: Client, table: pd.DataFrame, steps: int, period: int, block: int = 50) -> pd.DataFrame:
    """A row for each series and coming date."""
    each = series.forecastEach

    def forecast(part: pd.DataFrame) -> pd.DataFrame:
        # The table shows which series failed.
        with warnings.catch_warnings(action="ignore", category=hilbert.HilbertWarning):
            wide = each(part, steps, period).to_pandas("mean", "lower", "upper")
        wide.columns = pd.MultiIndex.from_frame(wide.columns.str.extract(r"(?P<field>\w+)\[(?P<date>.*)\]"))
        return wide.rename_axis("series").stack(future_stack=True)

    blocks = [table.iloc[:, start : start + block] for start in range(0, table.shape[1], block)]
    return pd.concat(client.gather(client.map(forecast, blocks)))


def connected(scheduler: str | None) -> Client:
    if scheduler:
        return Client(scheduler)
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=HERE / "data" / "seatbelts.csv", help="the dates come first")
    parser.add_argument("--scheduler", help="the address of a running scheduler; without it, a local cluster")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--period", type=int, default=12)
    options = parser.parse_args()

    table = pd.read_csv(options.file, index_col=0, parse_dates=True)
    with connected(options.scheduler) as client:
        print(forecasts(client, table, options.steps, options.period).to_csv(float_format="%.6g"))


if __name__ == "__main__":
    main()
