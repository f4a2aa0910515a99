"""An everyday recipe, on a table of numbers with gaps and of text."""

from __future__ import annotations

from typing import Any

import polars as pl
from polars_ds.pipeline import Blueprint

from benchmarks.answers import close_but_for_divisor
from benchmarks.features import Fit
from benchmarks.job import Job, Peer
from benchmarks.tables import ORDERS, Files

NUMBERS = [f"x{i}" for i in range(ORDERS.width)]
FEW_LEVELS = ["g0", "g1", "g2", "g3"]
RECIPE = Fit({"PreProcess": {"method": ["medianImpute", "center", "scale"]}, "DummyVars": {}})


def with_polars_ds(files: Files) -> tuple[Any, Files]:
    blueprint = Blueprint(pl.scan_parquet(files.paths).select(files.columns))
    # In caret's order, which scales before it imputes.
    blueprint = blueprint.scale(NUMBERS, "standard").impute(NUMBERS, "median")
    return blueprint.one_hot_encode(FEW_LEVELS, separator=".").materialize(), files


def same_output(ours: Any, theirs: tuple[Any, Files]) -> None:
    pipeline, files = theirs
    rows = pl.read_parquet(files.paths[0], columns=files.columns, n_rows=20_000)
    expected = pipeline.transform(rows).to_pandas()
    close_but_for_divisor(*ours.transform(rows.to_pandas()).align(expected, axis=1))


JOBS = [
    Job(
        "impute, scale, dummies: fit, orders",
        ORDERS,
        RECIPE,
        [Peer("polars-ds", with_polars_ds, same_output, goal=1.5)],
        columns=NUMBERS + FEW_LEVELS,
        headline=True,
    )
]
