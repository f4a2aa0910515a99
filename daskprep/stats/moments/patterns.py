"""A QR factor for each pattern of gaps, from which any set of columns gets all its rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeAlias

import numpy as np

from daskprep.stats.base import Statistic
from daskprep.stats.moments.householder import absorb
from daskprep.table import Block, Floats, Label

Patterns: TypeAlias = dict[frozenset[Label], Floats]
"""By the columns that they lack: rows, with 0 for a gap, or the factor of those rows."""


@dataclass(frozen=True)
class PatternQR(Statistic[Patterns | None]):
    """None if there are too many patterns to hold. Infinity counts as a gap."""

    most_patterns: int = 2048
    most_cells: int = 2**22

    name = "QR factor by pattern of gaps"

    @property
    def nbytes(self) -> int:
        return 8 * min(self.most_cells, self.most_patterns * len(self.columns) ** 2)

    def chunk(self, block: Block) -> Patterns | None:
        state: Patterns | None = {}
        for _, tile in block.tiles(self.columns):
            state = self.with_tile(state, tile)
        return state

    def with_tile(self, state: Patterns | None, tile: Floats) -> Patterns | None:
        if state is None or not tile.size:
            return state
        missing = ~np.isfinite(tile)
        packed = np.packbits(missing, axis=0)
        order = np.lexsort(packed)
        starts = np.flatnonzero(np.diff(packed[:, order]).any(axis=0)) + 1
        if len(starts) >= self.most_patterns:
            return None
        more = {}
        for some in np.split(order, starts):
            rows, gaps = tile.take(some, axis=1), missing[:, some[0]]
            rows[gaps] = 0
            more[frozenset(compress(self.columns, gaps.tolist()))] = _shortened(rows.T)
        return self.merge([state, more])

    def merge(self, states: Sequence[Patterns | None]) -> Patterns | None:
        parts = defaultdict(list)
        for state in states:
            if state is None:
                return None
            for pattern, rows in state.items():
                parts[pattern].append(rows)
        width = len(self.columns)
        n_cells = sum(width * min(width, sum(map(len, rows))) for rows in parts.values())
        if len(parts) > self.most_patterns or n_cells > self.most_cells:
            return None
        return {pattern: _shortened(np.concatenate(rows)) for pattern, rows in parts.items()}


def _shortened(rows: Floats) -> Floats:
    n_rows, width = rows.shape
    return rows if n_rows <= width else absorb(np.zeros((width, width)), rows)


def select(patterns: Patterns, wanted: list[int]) -> Patterns:
    return {pattern: rows[:, wanted] for pattern, rows in patterns.items()}
