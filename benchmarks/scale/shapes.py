"""Tables that are small on disk and large in memory, and what is done with them."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

import daskprep as dp
from benchmarks.features import Feature, Fit, Script, fresh_path
from benchmarks.generators import Columns, dense

SCALED_DUMMIES = Fit({"DummyVars": {}, "PreProcess": {"method": ["nzv", "center", "scale"]}})


def written(feature: Feature) -> Script:
    return Script(lambda data: dp.write(feature.run(data), fresh_path()))


def _levels(codes: np.ndarray, n_levels: int) -> pa.Array:
    return pa.array([f"level{i}" for i in range(n_levels)]).take(codes)


def one_factor(rng: Generator, rows: int, n_levels: int) -> Columns:
    return {"g": _levels(rng.integers(n_levels, size=rows), n_levels)}


def five_factors(rng: Generator, rows: int, n_levels: int) -> Columns:
    """A few levels of each are common enough to outlast nzv."""
    codes = (n_levels * rng.random((5, rows)) ** 4).astype(np.int64)
    return {f"g{i}": _levels(column, n_levels) for i, column in enumerate(codes)}


def many_classes(rng: Generator, rows: int, n_classes: int) -> Columns:
    return dense(rng, rows, 5) | {"y": _levels(np.arange(rows) % n_classes, n_classes)}


def many_terms(rng: Generator, rows: int, n_terms: int) -> Columns:
    """Ten words a row."""
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (n_terms, 8))
    words = pa.array(list(map("".join, letters))).take(rng.integers(n_terms, size=10 * rows))
    offsets = np.arange(0, 10 * rows + 1, 10, dtype=np.int32)
    return {"text": pc.binary_join(pa.ListArray.from_arrays(offsets, words), " ")}


def repeated_text(rng: Generator, rows: int, length: int) -> Columns:
    """Twenty long values, which Parquet stores once in each row group."""
    values = pa.array([f"{i:02}" * (length // 2) for i in range(20)])
    return {"x": rng.random(rows), "text": values.take(rng.integers(20, size=rows))}


def many_levels(rng: np.random.Generator, rows: int, n_levels: int) -> Columns:
    shop = np.char.add("shop ", rng.integers(n_levels, size=rows).astype(str))
    return {"shop": shop, "x": rng.normal(size=rows), "y": rng.normal(size=rows)}
