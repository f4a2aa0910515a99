"""The main job on ten folds, beside one fit and beside loops over a table in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import daskprep as dp
from benchmarks.answers import equal
from benchmarks.features import MAIN_JOB, Script
from benchmarks.job import Job, Peer
from benchmarks.jobs.diagnostics import correlate, near_zero_columns
from benchmarks.jobs.main_job import _rotation, _uncorrelated, same_rotation
from benchmarks.tables import TALL, Files

K = 10
METHODS = MAIN_JOB.steps["PreProcess"]


@cache
def _tested(path: Path) -> list[np.ndarray]:
    """The test rows of our folds. Worked out in the turn that warms up, so free to the peers."""
    rows = np.zeros((len(dp.read(path)), 1))
    return [test for _, test in dp.create_folds(rows, k=K).split()]


def _rotated(matrix: pd.DataFrame) -> pd.DataFrame:
    kept = _uncorrelated(matrix)
    variances, vectors = np.linalg.eigh(matrix.loc[kept, kept])
    return _rotation(kept, variances[::-1], vectors[:, ::-1])


def loop_with_numpy(files: Files) -> Iterator[pd.DataFrame]:
    frame = files.polars()
    for test in _tested(files.path):
        is_train = np.ones(len(frame), bool)
        is_train[test] = False
        train = frame.filter(is_train)
        yield _rotated(correlate(train.drop(near_zero_columns(train))))


def with_cvmatrix(files: Files) -> Iterator[pd.DataFrame]:
    """It has no filter for near-zero variance, so that is run just once, on all the rows."""
    from cvmatrix import CVMatrix

    frame = files.polars()
    frame = frame.drop(near_zero_columns(frame))
    matrices = CVMatrix(copy=False)
    matrices.fit(frame.to_numpy())
    for test in _tested(files.path):
        products, _ = matrices.training_XTX(test)
        matrix = products / (len(frame) - len(test) - 1)
        yield _rotated(pd.DataFrame(matrix, frame.columns, frame.columns))


def _listed(peer: Callable[[Files], Iterator[pd.DataFrame]]) -> Callable[[Files], Any]:
    return lambda files: list(peer(files))


def same_rotations(ours: list[Any], theirs: list[pd.DataFrame]) -> None:
    for fit, rotation in zip(ours, theirs, strict=True):
        same_rotation(fit, rotation)


def same_scans(ours: list[Any], one: Any) -> None:
    equal([fit.n_scans_ for fit in ours], [one.n_scans_] * K)


JOBS = [
    Job(
        f"main job on {K} folds",
        TALL,
        Script(lambda data: dp.PreProcess(**METHODS).fit_folds(dp.create_folds(data, k=K))),
        [
            Peer("one fit", lambda files: MAIN_JOB.run(files.daskprep()), same_scans, goal=0.5),
            Peer(
                "a loop of Polars + NumPy",
                _listed(loop_with_numpy),
                same_rotations,
                goal=10,
                slow=True,
            ),
            Peer(
                "cvmatrix",
                _listed(with_cvmatrix),
                same_rotations,
                goal=None,
                available=bool(find_spec("cvmatrix")),
            ),
        ],
        headline=True,
    )
]
