"""The triangular factor of a tall matrix: its columns' norms and angles, in a small square."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import UNKNOWN, ColumnMap, Statistic, Unknown, positions
from daskprep.stats.moments.householder import absorb
from daskprep.stats.moments.patterns import PatternQR, Patterns, select
from daskprep.stats.rows.complete import Exclusions
from daskprep.support.limits import check_matrix_columns
from daskprep.table import Block, Floats, Mask


class Factor(NamedTuple):
    r: Floats
    """X = QR for the complete rows X. Column j is zero below row ``depth[j]``."""
    depth: np.ndarray
    n_rows: int
    n_complete: int
    excluded: Exclusions
    left_out: Patterns | None
    """The other rows, if their gaps fall into few patterns. It spares a scan to look at them."""
    gaps: np.ndarray
    """By column, as are the rest."""
    nonzero: Mask
    """Whether it has a value other than zero in an *incomplete* row."""
    infinite: Mask


@dataclass(frozen=True)
class TallQR(Statistic[Factor]):
    """Unlike X'X, which squares the condition number, this resolves a residual of 1e-7."""

    name = "QR factor"
    any_order = True
    extends = True

    def __post_init__(self) -> None:
        check_matrix_columns(len(self.columns))

    @property
    def nbytes(self) -> int:
        return 8 * len(self.columns) ** 2

    @property
    def least_bytes(self) -> int:
        return self.nbytes

    @property
    def _few_patterns(self) -> PatternQR:
        return PatternQR(self.columns, most_patterns=64, most_cells=2**20)

    def chunk(self, block: Block) -> Factor:
        width = len(self.columns)
        r, gaps = np.zeros((width, width), order="F"), np.zeros(width, dtype=np.int64)
        nonzero, infinite = np.zeros((2, width), dtype=bool)
        return self.extend(
            Factor(r, np.arange(width), 0, 0, Exclusions(), {}, gaps, nonzero, infinite), block
        )

    def extend(self, state: Factor, block: Block) -> Factor:
        r, depth, n_rows, n_complete, excluded, patterns, gaps, nonzero, infinite = state
        complete = block.complete(self.columns)
        for rows, tile in block.tiles(self.columns):
            if not complete[rows].all():
                left_out = tile.compress(~complete[rows], axis=1)
                gaps += np.isnan(left_out).sum(axis=1)
                nonzero |= (np.abs(left_out) > 0).any(axis=1)
                patterns = self._few_patterns.with_tile(patterns, left_out)
                tile = tile.compress(complete[rows], axis=1)
            r = absorb(r, tile.T)
        if not np.isfinite(r.sum()):
            infinite |= [np.isinf(block.numbers(c)[complete]).any() for c in self.columns]
        n_rows, n_complete = n_rows + block.n_rows, n_complete + int(complete.sum())
        excluded |= Exclusions.of(block, self.columns)
        return Factor(r, depth, n_rows, n_complete, excluded, patterns, gaps, nonzero, infinite)

    def merge(self, states: Sequence[Factor]) -> Factor:
        factors, depths, n_rows, n_complete, excluded, patterns, gaps, nonzero, infinite = zip(
            *states, strict=True
        )
        r = reduce(
            lambda r, more: absorb(r, more.copy("F"), triangular=True),
            factors[1:],
            factors[0].copy("F"),
        )
        flags = np.any(nonzero, axis=0), np.any(infinite, axis=0)
        counts = sum(n_rows), sum(n_complete)
        others = reduce(or_, excluded), self._few_patterns.merge(patterns)
        return Factor(r, depths[0], *counts, *others, np.sum(gaps, axis=0), *flags)

    def covers(self, wanted: Statistic[Any]) -> bool:
        return isinstance(wanted, TallQR) and set(wanted.columns) <= set(self.columns)

    def derive(
        self, source: Statistic[Any], result: Factor, maps: Sequence[ColumnMap]
    ) -> Factor | Unknown:
        wanted = positions(self.columns, source.columns)
        # A dropped column's gaps may have cost rows, and its infinities have spoiled the rest.
        if not result.excluded.hold_for(self.columns) or np.delete(result.infinite, wanted).any():
            return UNKNOWN
        r, depth, n_rows, n_complete, excluded, patterns, *by_column = result
        by_column = [field[wanted] for field in by_column]
        others = excluded, patterns and select(patterns, wanted)
        return Factor(r[:, wanted], depth[wanted], n_rows, n_complete, *others, *by_column)
