"""One record through a fitted recipe, as a service would send it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.answers import close
from benchmarks.features import Feature
from benchmarks.job import Job, Peer
from benchmarks.jobs.orders import FEW_LEVELS, NUMBERS, RECIPE
from benchmarks.tables import ORDERS, Files

RECORD = dict.fromkeys(NUMBERS, 2.5) | {"x0": np.nan} | dict.fromkeys(FEW_LEVELS, "level001")


@dataclass(frozen=True)
class OneRecord(Feature):
    fitted: Any = None

    def prepared(self, files: Files) -> OneRecord:
        return replace(self, fitted=RECIPE.run(files.in_memory))

    def run(self, data: Any) -> Any:
        return self.fitted.transform(RECORD)


@cache
def _column_transformer(path: Path) -> Any:
    """Fitted in the turn that warms up."""
    numbers = make_pipeline(StandardScaler(), SimpleImputer(strategy="median"))
    levels = OneHotEncoder(sparse_output=False)
    transformer = make_column_transformer((numbers, NUMBERS), (levels, FEW_LEVELS))
    return transformer.fit(pd.read_parquet(path, columns=list(RECORD)))


def with_sklearn(files: Files) -> np.ndarray:
    return _column_transformer(files.path).transform(pd.DataFrame([RECORD]))[0]


JOBS = [
    Job(
        "one record: impute, scale, dummies",
        replace(ORDERS, rows=20_000, n_files=1),
        OneRecord(),
        [
            Peer(
                "scikit-learn",
                with_sklearn,
                lambda ours, theirs: close([*ours.values()], theirs, 1e-3),  # it divides by n
                goal=10,
            )
        ],
        columns=list(RECORD),
        in_memory=True,
        headline=True,
    )
]
