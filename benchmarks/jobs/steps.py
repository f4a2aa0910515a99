"""The steps that fill, cap, scale and cut, each fitted from Parquet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

import ibis
import ibis_ml.core
import numpy as np
import pandas as pd
import polars as pl
from polars_ds.pipeline import Blueprint
from sklearn.base import clone
from sklearn.preprocessing import (
    KBinsDiscretizer,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
)

import daskprep as dp
from benchmarks import generators
from benchmarks.answers import Check, close, equal
from benchmarks.features import Fit, Script
from benchmarks.job import Job, Peer
from benchmarks.tables import GAPS, TALL, Files, Table

MIXED = Table(generators.mixed, 4_000_000, 8, gappy_columns=4)
SKEWED = Table(generators.skewed, 2_000_000, 20)


def by_levels(rng: np.random.Generator, rows: int, width: int) -> generators.Columns:
    """Skewed numbers, a column of 10 levels and one of 2,000."""
    levels = {"few": rng.integers(10, size=rows), "many": rng.integers(2000, size=rows)}
    return generators.skewed(rng, rows, width) | levels


LEVELS = Table(by_levels, 4_000_000, 8, gappy_columns=8)


def scan(files: Files) -> pl.LazyFrame:
    return pl.scan_parquet(files.paths)


def polars_ds(step: str, probes: list[float | None], **options: Any) -> Peer:
    """The two fits are compared by what they make of a few values."""

    def run(files: Files) -> Any:
        columns = scan(files).collect_schema().names()
        return getattr(Blueprint(scan(files)), step)(columns, **options).materialize(), columns

    def check(ours: Any, theirs: Any) -> None:
        pipeline, columns = theirs
        probe = pl.DataFrame(dict.fromkeys(columns, probes)).cast(pl.Float64)
        close(ours.transform(probe.to_pandas()), pipeline.transform(probe).to_numpy())

    return Peer("polars-ds", run, check)


def slopes(pipeline: Any, columns: list[str]) -> np.ndarray:
    mapped = pipeline.transform(pl.DataFrame({label: [0.0, 1.0] for label in columns}))
    return np.diff(mapped.to_numpy(), axis=0)[0]


def same(ours_of: Callable[[Any], Any]) -> Check:
    return lambda ours, theirs: close(ours_of(ours), theirs)


def sklearn(estimator: Any, attribute: str, ours_of: Callable[[Any], Any], **options: Any) -> Peer:
    def run(files: Files) -> Any:
        return np.stack(getattr(clone(estimator).fit(files.numpy()), attribute))

    return Peer("scikit-learn", run, same(ours_of), **options)


def inner_edges(ours: Any, theirs: Any) -> None:
    close(list(ours.edges_.values()), np.stack(theirs)[:, 1:-1])


def edges_with_sklearn(files: Files) -> Any:
    bins = KBinsDiscretizer(encode="ordinal", quantile_method="linear", subsample=None)
    return bins.fit(files.numpy()).bin_edges_


def edges_with_ibis(files: Files) -> Any:
    step = ibis_ml.DiscretizeKBins(ibis_ml.numeric(), n_bins=5, strategy="quantile")
    # Not through a Recipe, which also transforms, by a function that Ibis no longer has.
    step.fit_table(ibis.duckdb.connect().read_parquet(files.paths), ibis_ml.core.Metadata())
    return list(step.bins_edge_.values())


def impute_by(strategy: str, by: str, n_levels: str) -> Job:
    """None of the three libraries fills by level, so the peer is Polars itself."""
    numbers = [f"x{i}" for i in range(LEVELS.width)]

    def run(files: Files) -> pd.DataFrame:
        fills = getattr(pl.col(numbers), strategy)()
        found, _ = pl.collect_all([scan(files).group_by(by).agg(fills), scan(files).select(fills)])
        return found.cast({by: pl.String}).sort(by).drop(by).to_pandas()

    fit = Fit({"Impute": {"columns": numbers, "strategy": strategy, "by": by}})
    peer = Peer("Polars", run, same(attrgetter("level_fill_")))
    return Job(f"Impute, {strategy} by {n_levels} levels", LEVELS, fit, [peer])


def gappy_with_polars(files: Files) -> list[str]:
    shares = scan(files).select(pl.all().null_count() / pl.len()).collect().row(0, named=True)
    return [label for label, share in shares.items() if share > 0.01]


def outcome_lambda(files: Files) -> float:
    return (
        PowerTransformer(standardize=False).fit(replace(files, columns=["y"]).numpy()).lambdas_[0]
    )


def sparse_dummies(data: Any) -> Any:
    return dp.DummyVars(max_levels=10_000).set_output(transform="sparse").fit_transform(data)


def same_cells(ours: Any, theirs: Any) -> None:
    equal(np.nonzero(ours), np.nonzero(theirs))


JOBS = [
    Job(
        "DummyVars, sparse",
        Table(generators.long_tails, 2_000_000, 4),
        Script(sparse_dummies),
        [Peer("scikit-learn", lambda f: OneHotEncoder().fit_transform(f.pandas()), same_cells)],
    ),
    Job(
        "Impute, median", GAPS, Fit({"Impute": {}}), [polars_ds("impute", [None], method="median")]
    ),
    Job(
        "Impute, mean",
        GAPS,
        Fit({"Impute": {"strategy": "mean"}}),
        [polars_ds("impute", [None], method="mean")],
    ),
    *(impute_by(strategy, "few", "10") for strategy in ("median", "mean")),
    *(impute_by(strategy, "many", "2,000") for strategy in ("median", "mean")),
    Job(
        "DropMissing",
        GAPS,
        Fit({"DropMissing": {"max_share": 0.01}}),
        [Peer("Polars", gappy_with_polars, lambda ours, theirs: equal([*ours.removed_], theirs))],
    ),
    Job(
        "Clip",
        TALL,
        Fit({"Clip": {}}),
        [polars_ds("winsorize", [-1e9, 1e9], q_low=0.01, q_high=0.99, method="linear")],
    ),
    Job(
        "RobustScale",
        SKEWED,
        Fit({"RobustScale": {}}),
        [
            # polars-ds subtracts the lower quartile, so only the scales can be compared.
            replace(
                polars_ds("robust_scale", [], q_low=0.25, q_high=0.75),
                check=lambda ours, theirs: close(1 / ours.scale_, slopes(*theirs), 1e-4),
            ),
            sklearn(RobustScaler(), "scale_", attrgetter("scale_")),
        ],
    ),
    Job(
        "Bin",
        SKEWED,
        Fit({"Bin": {}}),
        [
            Peer("scikit-learn", edges_with_sklearn, inner_edges),
            Peer("IbisML", edges_with_ibis, inner_edges),
        ],
    ),
    Job(
        "RankNormalize",
        SKEWED,
        Fit({"RankNormalize": {}}),
        [sklearn(QuantileTransformer(subsample=None), "quantiles_", attrgetter("quantiles_"))],
    ),
    Job(
        "TransformOutcome",
        MIXED,
        Fit({"TransformOutcome": {"method": "YeoJohnson"}}, "y"),
        [
            Peer(
                "scikit-learn",
                outcome_lambda,
                lambda ours, theirs: close(ours.lambda_, theirs, 1e-5),
            )
        ],
    ),
]
