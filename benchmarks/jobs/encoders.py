"""Factors with many levels, each level as one number."""

from __future__ import annotations

from typing import Any

import ibis
import ibis_ml
import polars as pl
from polars_ds.pipeline import Blueprint
from sklearn.preprocessing import TargetEncoder

from benchmarks.answers import Check, close, close_but_for_divisor
from benchmarks.features import Fit
from benchmarks.job import Job, Peer
from benchmarks.jobs.orders import FEW_LEVELS, NUMBERS, RECIPE
from benchmarks.tables import ORDERS, Files

MANY_LEVELS = ["g4", "g5", "g6", "g7"]
TARGET = {"TargetEncode": {"columns": MANY_LEVELS}}


def blueprint(files: Files) -> Blueprint:
    return Blueprint(pl.scan_parquet(files.paths).select(files.columns), target="y")


def recipe_with_polars_ds(files: Files) -> tuple[Any, Files]:
    steps = blueprint(files).scale(NUMBERS, "standard").impute(NUMBERS, "median")
    steps = steps.target_encode(MANY_LEVELS).one_hot_encode(FEW_LEVELS, separator=".")
    return steps.materialize(), files


def target_with_polars_ds(files: Files) -> tuple[Any, Files]:
    return blueprint(files).target_encode(MANY_LEVELS).materialize(), files


def alike(ours: Any, theirs: tuple[Any, Files]) -> None:
    """polars-ds has no folds and shrinks by another rule, so its encodings only resemble ours."""
    pipeline, files = theirs
    rows = pl.read_parquet(files.paths[0], columns=files.columns, n_rows=20_000)
    found, expected = ours.transform(rows.to_pandas()).align(
        pipeline.transform(rows).to_pandas(), axis=1
    )
    assert found["g4"].corr(expected["g4"]) > 0.5, "both follow the mean outcome"
    close_but_for_divisor(found.drop(columns=MANY_LEVELS), expected.drop(columns=MANY_LEVELS))


def target_with_scikit_learn(files: Files) -> TargetEncoder:
    frame = files.pandas()
    return TargetEncoder(target_type="continuous").fit(frame[MANY_LEVELS], frame["y"])


def same_means(ours: Any, theirs: TargetEncoder) -> None:
    for column, means in zip(MANY_LEVELS, theirs.encodings_, strict=True):
        close(ours.encodings_[column][column][:-1], means)


def with_ibis(step: str, check: Check) -> Peer:
    def run(files: Files) -> tuple[Any, Files]:
        table = ibis.duckdb.connect().read_parquet(files.paths)
        recipe = ibis_ml.Recipe(getattr(ibis_ml, step)(MANY_LEVELS))
        return recipe.fit(table.select(MANY_LEVELS), table["y"]), files

    def compare(ours: Any, theirs: tuple[Any, Files]) -> None:
        recipe, files = theirs
        rows = pl.read_parquet(files.paths[0], columns=MANY_LEVELS, n_rows=20_000).to_pandas()
        # Its joins do not keep the rows' order.
        found = ours.transform(rows)["g4"], recipe.to_pandas(rows)["g4"]
        check(*(column.sort_values(ignore_index=True) for column in found))

    return Peer("IbisML", run, compare)


def same_average(ours: Any, theirs: Any) -> None:
    assert abs(ours.mean() / theirs.mean() - 1) < 0.05, "IbisML has no folds and does not shrink"


def counts_with_polars(files: Files) -> list[pl.DataFrame]:
    table = pl.scan_parquet(files.paths)
    return pl.collect_all([table.group_by(column).len() for column in MANY_LEVELS])


def same_counts(ours: Any, theirs: list[pl.DataFrame]) -> None:
    for column, counts in zip(MANY_LEVELS, theirs, strict=True):
        close(ours.counts_[column][:-1], counts.sort(column)["len"])


def codes_with_polars_ds(files: Files) -> tuple[Any, Files]:
    steps = Blueprint(pl.scan_parquet(files.paths).select(files.columns))
    return steps.ordinal_encode(MANY_LEVELS).materialize(), files


def same_codes(ours: Any, theirs: tuple[Any, Files]) -> None:
    pipeline, files = theirs
    rows = pl.read_parquet(files.paths[0], columns=files.columns, n_rows=20_000)
    close(ours.transform(rows.to_pandas()), pipeline.transform(rows).to_pandas())


JOBS = [
    Job(
        "impute, scale, target encoding, dummies: fit, orders",
        ORDERS,
        Fit({"PreProcess": RECIPE.steps["PreProcess"], **TARGET, "DummyVars": {}}, "y"),
        [Peer("polars-ds", recipe_with_polars_ds, alike)],
        columns=[*NUMBERS, *FEW_LEVELS, *MANY_LEVELS, "y"],
        headline=True,
    ),
    Job(
        "TargetEncode, fit",
        ORDERS,
        Fit(TARGET, "y"),
        [
            Peer("polars-ds", target_with_polars_ds, alike),
            with_ibis("TargetEncode", same_average),
            Peer("scikit-learn", target_with_scikit_learn, same_means),
        ],
        columns=[*MANY_LEVELS, "y"],
    ),
    Job(
        "CountEncode, fit",
        ORDERS,
        Fit({"CountEncode": {}}),
        [
            Peer("Polars", counts_with_polars, same_counts, goal=None),
            with_ibis("CountEncode", close),
        ],
        columns=MANY_LEVELS,
    ),
    Job(
        "OrdinalEncode, fit",
        ORDERS,
        Fit({"OrdinalEncode": {}}),
        [Peer("polars-ds", codes_with_polars_ds, same_codes)],
        columns=MANY_LEVELS,
    ),
]
