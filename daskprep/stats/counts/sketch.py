"""A uniform sample of a column's distinct values, chosen by hash."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep import kernels
from daskprep.stats.hashing import Hashes
from daskprep.stats.moments.profile import on_a_line
from daskprep.table import Floats
from daskprep.table.text import hash_text

SIZE = 2048
EMPTY = np.uint64(2**64 - 1)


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
    minima: Hashes
    """The least hash seen in each of some equal ranges. Their number is a power of two."""

    @classmethod
    def of(cls, values: np.ndarray) -> Sketch:
        kernels.counting.sketch(keys_of(values), minima := np.full(SIZE, EMPTY))
        return cls(minima)

    @classmethod
    def union(cls, sketches: Sequence[Sketch]) -> Sketch:
        size = min(len(sketch.minima) for sketch in sketches)
        return cls(np.minimum.reduce([s.minima.reshape(size, -1).min(axis=1) for s in sketches]))

    def _sampled(self) -> tuple[int, float]:
        """How many hashes it holds, and the share of all hashes that was searched to find them."""
        width = np.uint64(2**64 // len(self.minima))
        searched = (self.minima & (width - 1)).sum(dtype=np.float64) / 2**64
        return int(np.count_nonzero(self.minima != EMPTY)), float(searched)

    @property
    def estimate(self) -> float:
        """Of the number of distinct values. At full size its standard error is under 3%."""
        size, share = self._sampled()
        return size / share

    @property
    def at_least(self) -> float:
        """A number of distinct values that the truth is under with chance below 1e-12.

        Hashes fall as a Poisson process; by Chernoff's bound the number found exceeds its mean by
        7.5 times its own square root with chance below exp(-7.5**2 / 2).
        """
        size, share = self._sampled()
        return max(size, (size - 7.5 * math.sqrt(size)) / share)

    def splitters(self, n_buckets: int) -> Floats:
        """Keys that cut the distinct values into about equal buckets."""
        keys = np.sort(kernels.counting.unhash(self.minima[self.minima != EMPTY]))
        if not len(keys):
            return np.zeros(n_buckets - 1)
        return keys[np.arange(1, n_buckets) * len(keys) // n_buckets]
