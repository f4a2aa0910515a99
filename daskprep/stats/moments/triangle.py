"""A symmetric matrix in half the memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from daskprep.table import Floats

# Tall enough for BLAS to run at full speed, and for most tables to be a single slab.
HEIGHT = 512


@dataclass(frozen=True)
class Triangle:
    """Runs of rows, each as far as the end of its square on the diagonal.

    Working a slab at a time also keeps temporaries small beside hundreds of megabytes.
    """

    slabs: list[Floats]

    @classmethod
    def of(cls, matrix: Floats) -> Triangle:
        return cls([matrix[rows, : rows.stop].copy() for rows in _runs(len(matrix))])

    @classmethod
    def gram(cls, tile: Floats) -> Triangle:
        """``tile @ tile.T``."""
        slabs = []
        for rows in _runs(len(tile)):
            slab, own = np.empty((rows.stop - rows.start, rows.stop)), tile[rows]
            np.matmul(own, tile[: rows.start].T, out=slab[:, : rows.start])
            slab[:, rows.start :] = np.dot(own, own.T)  # @ would hold the GIL for few columns
            slabs.append(slab)
        return cls(slabs)

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        return ((slice(s.shape[1] - len(s), s.shape[1]), s) for s in self.slabs)

    def __add__(self, other: Triangle) -> Triangle:
        return Triangle([a + b for a, b in zip(self.slabs, other.slabs, strict=True)])

    def diagonal(self) -> Floats:
        return np.concatenate([slab.diagonal(rows.start) for rows, slab in self])

    def square(self) -> Floats:
        matrix = np.empty((self.slabs[-1].shape[1],) * 2)
        for rows, slab in self:
            matrix[rows, : rows.stop], matrix[: rows.start, rows] = slab, slab[:, : rows.start].T
        return matrix


def _runs(size: int) -> list[slice]:
    return [slice(start, min(start + HEIGHT, size)) for start in range(0, max(size, 1), HEIGHT)]
