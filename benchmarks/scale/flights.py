"""Flights, weather and planes, like New York's of 2013, in any number."""

from __future__ import annotations

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import daskprep as dp

ROW_BYTES = 200
"""Of the joined table, decoded by Arrow."""
ROWS_A_FILE = 250_000
HOURS = pd.date_range("2013-01-01", "2014-01-01", freq="h", inclusive="left", tz="UTC", unit="us")
ORIGINS = ["EWR", "JFK", "LGA"]
N_PLANES = 4000


def _named(prefix: str, numbers: np.ndarray) -> pd.Series:
    text = pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
    return text.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)


def _skewed(rng: np.random.Generator, n_levels: int, n_rows: int) -> np.ndarray:
    return (n_levels * rng.random(n_rows) ** 2).astype(np.int64)


def weather() -> pd.DataFrame:
    """One hour in a hundred has no record."""
    rng = np.random.default_rng(1)
    table = pd.MultiIndex.from_product([ORIGINS, HOURS], names=["origin", "time_hour"]).to_frame(
        index=False
    )
    n = len(table)
    temp = 55 - 22 * np.cos(table["time_hour"].dt.dayofyear / 58) + rng.normal(0, 7, n)
    wind = rng.gamma(4, 2.6, n)
    table = table.assign(
        temp=temp,
        dewp=temp - rng.gamma(4, 3, n),
        humid=rng.uniform(15, 100, n),
        wind_speed=wind,
        wind_gust=np.where(wind > 14, wind * 1.4, np.nan),
        precip=rng.exponential(0.05, n) * (rng.random(n) < 0.07),
        pressure=np.where(rng.random(n) < 0.1, np.nan, rng.normal(1017, 7, n)),
        visib=np.minimum(rng.exponential(50, n), 10),
    )
    return table.round(dict.fromkeys(table.columns[2:], 2))[rng.random(n) > 0.01]


def planes() -> pd.DataFrame:
    """One plane in seven is not registered."""
    rng = np.random.default_rng(2)
    model = _skewed(rng, 120, N_PLANES)
    columns = {
        "tailnum": _named("N", np.arange(N_PLANES)),
        "built": rng.integers(1980, 2014, N_PLANES),
        "manufacturer": _named("MAKER ", model // 4),
        "model": _named("A-", model),
        "seats": 20 + 3 * model,
    }
    return pd.DataFrame(columns)[rng.random(N_PLANES) > 1 / 7]


def flights(file: int, n_files: int, n_rows: int) -> pd.DataFrame:
    """One file's share of the year. The id is text, and every row has its own."""
    rng = np.random.default_rng([3, file])
    hour = ((file + np.sort(rng.random(n_rows))) * len(HOURS) / n_files).astype(np.int64)
    plane, dest, carrier = (_skewed(rng, n, n_rows) for n in (N_PLANES, 100, 16))
    odds = -2 + hour % 24 / 16 + (np.sin(plane) + np.sin(dest) + np.sin(carrier)) / 3
    columns = {
        "id": _named("F", 10**9 + file * n_rows + np.arange(n_rows)),
        "time_hour": HOURS[hour],
        "sched_dep_time": hour % 24 * 100 + rng.integers(0, 60, n_rows),
        "carrier": _named("C", carrier),
        "flight": _skewed(rng, 8500, n_rows),
        "tailnum": _named("N", plane),
        "origin": pd.array(ORIGINS, "string[pyarrow]").take(rng.integers(0, 3, n_rows)),
        "dest": _named("D", dest),
        "distance": 100 + dest * 37 % 2500,
        "late": rng.logistic(size=n_rows) < odds,
    }
    return pd.DataFrame(columns)


def write_flights(folder: Path, gigabytes: float) -> int:
    """Enough that the joined table has this size in memory. Returns the number of rows."""
    n_rows = round(gigabytes * 1e9 / ROW_BYTES)
    n_files = max(-(-n_rows // ROWS_A_FILE), 4)
    sizes = {"n_files": n_files, "n_rows": n_rows // n_files}
    dp.write(dd.from_map(flights, range(n_files), meta=flights(0, 1, 1)[:0], **sizes), folder)
    return n_rows // n_files * n_files
