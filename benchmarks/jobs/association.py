"""Association with the outcome, and selecting by it."""

from __future__ import annotations

from typing import Any

import pandas as pd
import polars_ds as pds
from sklearn.feature_selection import SelectKBest, f_classif, f_regression, r_regression

from benchmarks import generators
from benchmarks.answers import close, equal
from benchmarks.features import Call, Fit
from benchmarks.job import Job, Peer
from benchmarks.tables import FACTORS, TALL, Files, Table

CLASSES = Table(generators.classes, 2_000_000, 50)
DENSE = Table(generators.dense, TALL.rows, TALL.width)


def split(files: Files, y: str) -> tuple[Any, Any]:
    frame = files.polars()
    return frame.drop(y), frame[y]


def r_with_scikit_learn(files: Files) -> Any:
    predictors, outcome = split(files, "x0")
    return r_regression(predictors.to_numpy(), outcome.to_numpy())


def r_with_polars_ds(files: Files) -> Any:
    frame = files.polars()
    return frame.select(pds.corr(c, "x0").alias(c) for c in frame.columns[1:]).row(0)


def f_with_scikit_learn(files: Files) -> Any:
    predictors, outcome = split(files, "y")
    return f_classif(predictors.to_numpy(), outcome.rank("dense").to_numpy())[0]


def chi_squared_with_polars_ds(files: Files) -> list[float]:
    frame = files.polars()
    tests = frame.select(pds.chi2(c, "g0").alias(c) for c in frame.columns[1:])
    return [test["statistic"] for test in tests.row(0)]


def dropped_by_scikit_learn(files: Files) -> list[str]:
    predictors, outcome = split(files, "x0")
    is_kept = SelectKBest(f_regression, k=10).fit(predictors, outcome).get_support()
    return [c for c, kept in zip(predictors.columns, is_kept, strict=True) if not kept]


def same_statistic(ours: pd.DataFrame, theirs: Any) -> None:
    close(ours["statistic"], theirs, 1e-6)


JOBS = [
    Job(
        "association, numbers",
        DENSE,
        Call("association", {"y": "x0"}),
        [
            Peer("scikit-learn", r_with_scikit_learn, same_statistic),
            Peer("polars-ds", r_with_polars_ds, same_statistic),
        ],
    ),
    Job(
        "association, classes",
        CLASSES,
        Call("association", {"y": "y"}),
        [Peer("scikit-learn", f_with_scikit_learn, same_statistic)],
    ),
    Job(
        "association, factors",
        FACTORS,
        Call("association", {"y": "g0"}),
        [Peer("polars-ds", chi_squared_with_polars_ds, same_statistic)],
    ),
    Job(
        "SelectBest, fit",
        DENSE,
        Fit({"SelectBest": {"k": 10}}, "x0"),
        [Peer("scikit-learn", dropped_by_scikit_learn, lambda fit, c: equal([*fit.removed_], c))],
    ),
]
