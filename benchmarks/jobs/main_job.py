"""The main job: filter, scale and rotate; then apply the fit and write the result."""

from __future__ import annotations

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
import dask_ml.decomposition
import dask_ml.preprocessing
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import daskprep as dp
from benchmarks import generators
from benchmarks.answers import close, close_but_for_divisor, equal
from benchmarks.features import MAIN_JOB, Apply, fresh_path, pre_process
from benchmarks.job import FEWER_ROWS, Job, Peer
from benchmarks.jobs.diagnostics import correlate, is_near_zero, near_zero_columns
from benchmarks.tables import SMALL, TALL, WIDE, Files, Table
from benchmarks.timing import SelfTimed

SHORT = replace(TALL, rows=500_000)


def _uncorrelated(matrix: pd.DataFrame) -> list[str]:
    # No Python peer has caret's rule. It reads no data, and the job with R checks it.
    return matrix.columns.drop(dp.find_correlation(matrix)).tolist()


def _rotation(columns: list[str], variances: np.ndarray, vectors: np.ndarray) -> pd.DataFrame:
    n_components = np.searchsorted(variances.cumsum() / variances.sum(), 0.95) + 1
    return pd.DataFrame(vectors[:, :n_components], columns)


def with_numpy(files: Files) -> pd.DataFrame:
    frame = files.polars().select(cs.numeric())
    frame = frame.drop(near_zero_columns(frame))
    matrix = correlate(frame)
    kept = _uncorrelated(matrix)
    if any(frame[label].has_nulls() for label in kept):
        matrix = correlate(frame.select(kept).drop_nulls())
    variances, vectors = np.linalg.eigh(matrix.loc[kept, kept])
    return _rotation(kept, variances[::-1], vectors[:, ::-1])


def with_dask_ml(files: Files) -> pd.DataFrame:
    frame = files.dask()
    counts = {label: frame[label].value_counts() for label in frame.columns}
    summaries = {label: (c.nlargest(2), c.size, c.sum()) for label, c in counts.items()}
    [found] = dask.compute(summaries)
    frame = frame[[c for c, (top, *sizes) in found.items() if not is_near_zero(top, *sizes)]]
    kept = _uncorrelated(frame.corr().compute())
    scaled = dask_ml.preprocessing.StandardScaler().fit_transform(frame[kept].astype(float))
    # Optimised first, or the lengths are those of files that Dask goes on to merge.
    values = scaled.optimize().to_dask_array(lengths=True)
    pca = dask_ml.decomposition.PCA(svd_solver="full").fit(values)
    return _rotation(kept, pca.explained_variance_, pca.components_.T)


def with_caret(files: Files) -> SelfTimed:
    command = ["Rscript", Path(__file__).with_suffix(".R"), files.path]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return SelfTimed(pd.DataFrame(found["rotation"], found["columns"]), found["seconds"])


def same_rotation(ours: Any, theirs: pd.DataFrame) -> None:
    equal(ours.rotation_.index, theirs.index)
    close(ours.rotation_.abs(), theirs.abs(), 1e-6)


def moments_with_dask_ml(files: Files) -> tuple[Any, Any]:
    scaler = dask_ml.preprocessing.StandardScaler().fit(files.dask())
    return scaler.mean_, scaler.scale_


def moments_with_polars(files: Files) -> tuple[Any, Any]:
    frame = files.polars().select(cs.numeric().cast(pl.Float64))
    deviations = frame.std().to_numpy()[0]
    return frame.mean().row(0), np.where(deviations == 0, 1, deviations)


def same_moments(ours: Any, theirs: tuple[Any, Any]) -> None:
    close(ours.mean_, theirs[0])
    close(ours.std_, theirs[1], 1e-3)  # dask-ml divides by n


def apply_with_dask(files: Files, fit: Any) -> Path:
    rotation = fit.rotation_
    kept = rotation.index.tolist()
    scaled = (files.dask()[kept] - fit.mean_[kept].to_numpy()) / fit.std_[kept].to_numpy()
    scores = scaled.map_partitions(lambda part: part @ rotation, meta=rotation.iloc[:0])
    scores.to_parquet(output := fresh_path(), write_index=False)
    return output


def small_with_sklearn(files: Files) -> np.ndarray:
    return make_pipeline(StandardScaler(), PCA(0.95)).fit_transform(files.in_memory)


def same_scores(ours: Any, theirs: np.ndarray) -> None:
    close_but_for_divisor(np.abs(ours), np.abs(theirs))


def _sklearn_rotation(values: np.ndarray, columns: Any) -> pd.DataFrame:
    pipeline = make_pipeline(StandardScaler(copy=False), PCA(0.95, copy=False))
    return pd.DataFrame(pipeline.fit(values)[-1].components_.T, columns)


def pca_with_sklearn(files: Files) -> pd.DataFrame:
    frame = files.polars()
    return _sklearn_rotation(frame.to_numpy(), frame.columns)


def few_rows_with_sklearn(files: Files) -> pd.DataFrame:
    return _sklearn_rotation(files.in_memory.to_numpy(copy=True), files.in_memory.columns)


NUMPY = Peer("Polars + NumPy", with_numpy, same_rotation, goal=4.5)
DASK_ML = Peer("Dask + dask-ml", with_dask_ml, same_rotation, goal=50, slow=True)
CARET = Peer(
    "R caret", with_caret, same_rotation, 200, slow=True, available=bool(shutil.which("Rscript"))
)
POLARS_MOMENTS = Peer("Polars", moments_with_polars, same_moments, goal=None)

JOBS = [
    Job("main job", TALL, MAIN_JOB, [NUMPY, DASK_ML], headline=True),
    Job("main job, wide", WIDE, MAIN_JOB, [replace(NUMPY, goal=2.5)], headline=True),
    Job(
        "main job, 400 small files",
        replace(TALL, rows=200_000, n_files=400),
        MAIN_JOB,
        [replace(NUMPY, goal=None)],
        most_reads=1.5,
        headline=True,
    ),
    Job("main job" + FEWER_ROWS, SHORT, MAIN_JOB, [CARET, replace(NUMPY, goal=None)]),
    Job(
        "apply and write",
        TALL,
        Apply(MAIN_JOB),
        [Peer("Dask arithmetic, to_parquet", apply_with_dask, goal=2.5)],
    ),
    Job(
        "center, scale: fit",
        TALL,
        pre_process(["center", "scale"]),
        [Peer("dask-ml", moments_with_dask_ml, same_moments, goal=2.5), POLARS_MOMENTS],
    ),
    Job(
        "pca: fit",
        TALL,
        pre_process("pca"),
        [Peer("scikit-learn", pca_with_sklearn, same_rotation)],
    ),
    Job(
        "pca: fit, few rows",
        Table(generators.dense, 80, 4000, n_files=1),
        pre_process("pca"),
        [Peer("scikit-learn", few_rows_with_sklearn, same_rotation, goal=1)],
        in_memory=True,
        headline=True,
    ),
    Job(
        "center, scale, pca, in pandas",
        SMALL,
        pre_process(["center", "scale", "pca"], transform=True),
        [Peer("scikit-learn", small_with_sklearn, same_scores, goal=1)],
        in_memory=True,
    ),
]
