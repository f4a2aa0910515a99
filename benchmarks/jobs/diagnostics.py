"""Near-zero variance, correlations, linear combinations, quantiles and the report."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import scipy.linalg
import scipy.stats
from sklearn.covariance import empirical_covariance

import daskprep as dp
from benchmarks.answers import close, equal
from benchmarks.features import Call, Report, Script
from benchmarks.job import Job, Peer
from benchmarks.tables import GAPS, TALL, WIDE, Files

PROBS = [0.01, 0.25, 0.5, 0.75, 0.99]


def is_near_zero(counts: Any, n_distinct: int, n_rows: int) -> bool:
    if n_distinct < 2:
        return True
    if n_distinct > 0.1 * n_rows:
        return False
    second, first = np.partition(counts, -2)[-2:]
    return bool(first / second > 19)


def near_zero_columns(frame: pl.DataFrame) -> list[str]:
    def count(column: pl.Series) -> np.ndarray:
        if column.dtype.is_numeric():
            return np.unique(column.to_numpy(), return_counts=True)[1]
        return column.unique_counts().to_numpy()

    counted = ((column.name, count(column.drop_nulls())) for column in frame)
    return [label for label, counts in counted if is_near_zero(counts, len(counts), len(frame))]


def metrics_with_duckdb(files: Files) -> list[tuple[float, float]]:
    table = duckdb.read_parquet(f"{files.path}/*.parquet")
    metrics = []
    for label in table.columns:
        counts = table.aggregate("count(*) AS n", label)
        [(top, n_distinct, n_rows)] = counts.aggregate("max(n, 2), count(*), sum(n)").fetchall()
        metrics.append((top[0] / top[1] if n_distinct > 1 else 0, 100 * n_distinct / n_rows))
    return metrics


def correlate(frame: pl.DataFrame) -> pd.DataFrame:
    """With NumPy, unless there are gaps, which it cannot skip."""
    frame = frame.select(cs.numeric())
    if any(column.has_nulls() for column in frame):
        return frame.to_pandas().corr()
    return pd.DataFrame(np.corrcoef(frame.to_numpy(), rowvar=False), frame.columns, frame.columns)


def same_covariance(ours: pd.DataFrame, theirs: np.ndarray) -> None:
    close(ours, theirs, 1e-3)  # scikit-learn divides by n


def dependent_with_scipy(files: Files) -> list[str]:
    frame = files.polars()
    values = frame.to_numpy(writable=True)
    _, r = scipy.linalg.qr(values, mode="raw", overwrite_a=True, check_finite=False)
    return np.array(frame.columns)[abs(r.diagonal()) < 1e-7 * np.linalg.norm(r, axis=0)].tolist()


def medians_with_duckdb(files: Files) -> list[Any]:
    return duckdb.sql(f"SELECT median(COLUMNS(*)) FROM '{files.path}/*.parquet'").fetchall()


def medians_with_polars(files: Files) -> np.ndarray:
    return files.polars().select(cs.numeric().cast(pl.Float64).median()).to_numpy()


def report_with_pandas(files: Files) -> list[str]:
    frame = files.polars()
    frame.to_pandas().describe()
    return near_zero_columns(frame) + dp.find_correlation(correlate(frame))


def names_them_all(report: object, flagged: list[str]) -> None:
    assert flagged and all(label in str(report) for label in flagged)


NUMPY_UNIQUE = Peer("Polars + NumPy", lambda files: near_zero_columns(files.polars()), equal)
NUMPY_CORRELATION = Peer("Polars + NumPy", lambda files: correlate(files.polars()), goal=1.3)
POLARS_MEDIANS = Peer("Polars", medians_with_polars, goal=None)
MEDIANS = Call("quantiles", {"probs": 0.5})
QUANTILES = Job(
    "quantiles",
    TALL,
    Call("quantiles", {"probs": PROBS}),
    [Peer("SciPy", lambda files: scipy.stats.quantile(files.numpy(), np.c_[PROBS]))],
)

JOBS = [
    Job("near_zero_var", TALL, Call("near_zero_var"), [NUMPY_UNIQUE]),
    Job(
        "near_zero_var, metrics",
        TALL,
        Call("near_zero_var", {"save_metrics": True}),
        [Peer("DuckDB", metrics_with_duckdb, lambda ours, theirs: close(ours.iloc[:, :2], theirs))],
    ),
    Job(
        "correlation, gaps",
        GAPS,
        Call("correlation"),
        [Peer("pandas", lambda files: files.pandas().corr(), goal=10)],
    ),
    Job("correlation, wide", WIDE, Call("correlation"), [NUMPY_CORRELATION]),
    Job(
        "covariance",
        TALL,
        Call("covariance"),
        [Peer("scikit-learn", lambda files: empirical_covariance(files.numpy()), same_covariance)],
    ),
    Job(
        "find_correlation",
        TALL,
        Script(
            lambda data: dp.find_correlation(dp.correlation(data)),
            lambda data: data.prep.find_correlation(),
        ),
        [Peer("Polars + NumPy", lambda f: dp.find_correlation(correlate(f.polars())), equal, None)],
    ),
    Job(
        "find_linear_combos",
        TALL,
        Call("find_linear_combos"),
        [Peer("SciPy", dependent_with_scipy, lambda ours, theirs: equal(ours.remove, theirs), 2.5)],
    ),
    Job(
        "exact medians",
        GAPS,
        MEDIANS,
        [Peer("DuckDB", medians_with_duckdb, goal=3), POLARS_MEDIANS],
    ),
    QUANTILES,
    QUANTILES.with_fewer_rows(500_000),
    Job(
        "report",
        replace(TALL, rows=500_000),
        Report(),
        [Peer("pandas + NumPy", report_with_pandas, names_them_all, goal=None)],
    ),
]
