"""The other methods of ``PreProcess``, and ``ClassDist``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import dask_ml.preprocessing
import numpy as np
import pandas as pd
import scipy.optimize
import scipy.stats
from sklearn.base import clone
from sklearn.decomposition import FastICA
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    PowerTransformer,
    StandardScaler,
)

import daskprep as dp
from benchmarks import generators
from benchmarks.answers import Check, close, condense, equal, numbers
from benchmarks.features import Script, fit_transform, pre_process
from benchmarks.job import Job, Peer
from benchmarks.tables import GAPS, TALL, Files, Table

EIGHT = [f"x{i}" for i in range(8)]
SKEWED = Table(generators.skewed, 500_000, 8)
DENSE = Table(generators.dense, 3_000_000, 20)
CLASSES = Table(generators.classes, 2_000_000, 10)


def sklearn(*steps: Any, check: Check = close, **options: Any) -> Peer:
    """A peer that fits and applies a pipeline."""
    pipeline = make_pipeline(*steps)
    return Peer(
        "scikit-learn", lambda files: clone(pipeline).fit_transform(files.numpy()), check, **options
    )


def power_lambdas(**options: Any) -> Callable[[Files], np.ndarray]:
    return lambda files: PowerTransformer(**options).fit(files.numpy()).lambdas_


def lambdas_within(distance: float) -> Check:
    def check(ours: Any, theirs: Any) -> None:
        np.testing.assert_allclose(numbers(ours.lambdas_), theirs, rtol=0, atol=distance)

    return check


def exponential_lambdas(files: Files) -> list[float]:
    def loss(power: float, centred: np.ndarray) -> float:
        return np.log(np.var(np.expm1(power * centred) / power))

    columns = (column - column.mean() for column in files.numpy().T)
    return [scipy.optimize.minimize_scalar(loss, bounds=(-4, 4), args=(x,)).x for x in columns]


def ranges_with_dask_ml(files: Files) -> tuple[Any, Any]:
    scaler = dask_ml.preprocessing.MinMaxScaler().fit(files.dask())
    return scaler.data_min_, scaler.data_max_


def ranges_with_sklearn(files: Files) -> tuple[Any, Any]:
    scaler = MinMaxScaler().fit(files.numpy())
    return scaler.data_min_, scaler.data_max_


def same_ranges(ours: Any, theirs: tuple[Any, Any]) -> None:
    close(ours.ranges_, theirs)


def constants_with_sklearn(files: Files) -> np.ndarray:
    frame = files.polars()
    return np.array(frame.columns)[~VarianceThreshold().fit(frame.to_numpy()).get_support()]


def constant_in_a_class_with_pandas(files: Files) -> pd.Index:
    by_class = files.pandas().groupby("g0")
    is_constant = (by_class.min(numeric_only=True) == by_class.max(numeric_only=True)).any()
    return is_constant.index[is_constant]


def same_removed(ours: Any, theirs: Any) -> None:
    equal(list(ours.removed_), theirs)


def imputer(*steps: Any, slack: float, **options: Any) -> Peer:
    """Imputers choose other neighbours and trees, so each is held to the values taken out."""
    peer = sklearn(*steps)

    def check(ours: pd.DataFrame, answer: tuple[np.ndarray, Files]) -> None:
        theirs, files = condense(answer[0]), answer[1]
        truth = condense(replace(files.table, gappy_columns=0).cached().numpy())
        gaps = np.isnan(condense(files.numpy()))
        close(numbers(ours)[~gaps], theirs[~gaps], 1e-3)
        errors = [np.linalg.norm((numbers(filled) - truth)[gaps]) for filled in (ours, theirs)]
        assert errors[0] <= slack * errors[1], f"errors of {errors}"

    return Peer(peer.name, lambda files: (peer.run(files), files), check, **options)


def same_components(ours: pd.DataFrame, theirs: np.ndarray) -> None:
    """In any order, and with any signs."""
    width = theirs.shape[1]
    between = abs(np.corrcoef(numbers(ours), theirs, rowvar=False)[:width, width:])
    close(between.max(axis=0), np.ones(width), 0.01)


def distances_with_scipy(files: Files) -> np.ndarray:
    frame = files.polars()
    values, distances = frame.drop("y").to_numpy(), []
    for level in frame["y"].unique().sort():
        members = values[(frame["y"] == level).to_numpy()]
        normal = scipy.stats.multivariate_normal(members.mean(axis=0), np.cov(members.T))
        distances.append(np.log(2 * (normal.logpdf(normal.mean) - normal.logpdf(values))))
    return np.column_stack(distances)


def same_distances(ours: pd.DataFrame, theirs: np.ndarray) -> None:
    close(ours.filter(like="dist."), theirs)  # a recipe passes the outcome through


def there_and_back(data: Any) -> Any:
    fit = dp.PreProcess(["center", "scale"]).fit(data)
    return fit.inverse_transform(fit.transform(data))


def there_and_back_with_sklearn(files: Files) -> np.ndarray:
    scaler = StandardScaler(copy=False)
    return scaler.inverse_transform(scaler.fit_transform(files.numpy()))


BAGGED_TREES = RandomForestRegressor(10, min_samples_leaf=7, n_jobs=-1, random_state=0)
ICA = Job(
    "ica",
    Table(generators.mixtures, 2_000_000, 20),
    pre_process("ica", transform=True),
    [sklearn(FastICA(whiten_solver="eigh", random_state=0), check=same_components)],
)

JOBS = [
    Job(
        "YeoJohnson, center, scale: fit",
        TALL,
        pre_process({method: list(EIGHT) for method in ("YeoJohnson", "center", "scale")}),
        [Peer("scikit-learn", power_lambdas(), lambdas_within(1e-4), goal=15)],
        columns=EIGHT,
    ),
    Job(
        "BoxCox: fit",
        SKEWED,
        pre_process("BoxCox"),
        # caret's lambda lies on a grid of tenths.
        [
            Peer(
                "scikit-learn",
                power_lambdas(method="box-cox", standardize=False),
                lambdas_within(0.055),
            )
        ],
    ),
    Job(
        "expoTrans: fit",
        replace(SKEWED, rows=1_500_000),
        pre_process("expoTrans"),
        [Peer("SciPy", exponential_lambdas, lambdas_within(1e-4))],
    ),
    Job(
        "invHyperbolicSine",
        DENSE,
        pre_process("invHyperbolicSine", transform=True),
        [sklearn(FunctionTransformer(np.arcsinh))],
    ),
    Job(
        "range: fit",
        DENSE,
        pre_process("range"),
        [
            Peer("scikit-learn", ranges_with_sklearn, same_ranges),
            Peer("dask-ml", ranges_with_dask_ml, same_ranges),
        ],
    ),
    Job(
        "zv: fit",
        TALL,
        pre_process("zv"),
        [Peer("scikit-learn", constants_with_sklearn, same_removed)],
    ),
    Job(
        "conditionalX: fit",
        Table(generators.everything, 1_000_000, 50),
        pre_process("conditionalX", y="g0"),
        [Peer("pandas", constant_in_a_class_with_pandas, same_removed, goal=None)],
    ),
    Job(
        "inverse_transform",
        DENSE,
        Script(there_and_back),
        [Peer("scikit-learn", there_and_back_with_sklearn)],
    ),
    Job(
        "medianImpute",
        replace(GAPS, rows=500_000),
        pre_process("medianImpute", transform=True),
        [sklearn(SimpleImputer(strategy="median", copy=False))],
    ),
    Job(
        "knnImpute",
        Table(generators.dense, 100_000, 20, gappy_columns=20),
        pre_process("knnImpute", transform=True),
        [imputer(StandardScaler(), KNNImputer(), slack=1.15, goal=10, slow=True)],
    ),
    Job(
        "bagImpute",
        Table(generators.dense, 12_000, 8, n_files=4, gappy_columns=8),
        pre_process("bagImpute", transform=True),
        [imputer(IterativeImputer(BAGGED_TREES, max_iter=1), slack=1.15)],
    ),
    ICA,
    # Few enough that both learn from all of them.
    ICA.with_fewer_rows(250_000),
    Job(
        "spatialSign",
        DENSE,
        pre_process("spatialSign", transform=True),
        [sklearn(StandardScaler(copy=False), Normalizer(copy=False))],
    ),
    Job(
        "ClassDist",
        CLASSES,
        fit_transform("ClassDist", y="y"),
        [Peer("SciPy", distances_with_scipy, same_distances)],
    ),
]
