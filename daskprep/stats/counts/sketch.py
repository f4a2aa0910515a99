"""A uniform sample of a column's distinct values, chosen by hash."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep.stats.counts.values import runs
from daskprep.stats.hashing import Hashes, mix, unmix
from daskprep.stats.moments.profile import on_a_line
from daskprep.table import Floats
from daskprep.table.text import hash_text

SIZE = 2048
ALL = 2**64 - 1


def keys_of(values: np.ndarray) -> Floats:
    """A number for each value: the same for equal values, whatever dtype a partition gave them.

    Different values may share a key. That only makes distinct counts err low.
    """
    if values.dtype.kind in "Mm":
        return on_a_line(values)
    if values.dtype == object:
        if pd.api.types.infer_dtype(values) not in {"boolean", "integer", "floating"}:
            return hash_text(values).astype(np.float64)
        values = values.astype(np.float64)
    return np.add(values, 0.0, dtype=np.float64)  # adding 0 turns -0.0 into 0.0


class Sketch(NamedTuple):
    hashes: Hashes
    """Sorted: that of every key seen whose hash is at most the ceiling."""
    ceiling: int

    @classmethod
    def of(cls, values: np.ndarray) -> Sketch:
        hashes = mix(keys_of(values).view(np.uint64))
        ceiling = min(ALL, ALL * SIZE // max(len(hashes), 1))
        return cls(runs(np.sort(hashes.compress(hashes <= np.uint64(ceiling)))).values, ceiling)

    @classmethod
    def union(cls, sketches: Sequence[Sketch]) -> Sketch:
        ceiling = min(sketch.ceiling for sketch in sketches)
        hashes = runs(np.sort(np.concatenate([sketch.hashes for sketch in sketches]))).values
        hashes = hashes[: hashes.searchsorted(np.uint64(ceiling), side="right")]
        if len(hashes) > SIZE:
            return cls(hashes[:SIZE].copy(), int(hashes[SIZE - 1]))
        return cls(hashes.copy(), ceiling)

    @property
    def at_least(self) -> float:
        """A number of distinct values that the truth is under with chance below 1e-12.

        The sample size is Poisson; by Chernoff's bound it exceeds its mean by 7.5 times its own
        square root with chance below exp(-7.5**2 / 2).
        """
        size = len(self.hashes)
        return max(size, (size - 7.5 * math.sqrt(size)) * ALL / self.ceiling)

    def splitters(self, n_buckets: int) -> Floats:
        """Keys that cut the distinct values into about equal buckets."""
        keys = np.sort(unmix(self.hashes.copy()).view(np.float64))
        if not len(keys):
            return np.zeros(n_buckets - 1)
        return keys[np.arange(1, n_buckets) * len(keys) // n_buckets]
