"""A QR factor for each pattern of gaps, from which any set of columns gets all its rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from daskprep.stats.base import Statistic
from daskprep.stats.moments.householder import absorb
from daskprep.stats.moments.qr import Factor, TallQR
from daskprep.table import Block, Floats, Label, Labels, Mask

MOST_PATTERNS = 2048
MOST_CELLS = 2**22

ByPattern: TypeAlias = dict[bytes, Floats] | None
"""By packed mask of the columns present, its rows or their factor. None if there are too many."""


class Patterns(NamedTuple):
    columns: Labels
    present: Mask
    """A row for each pattern."""
    rows: list[Floats]

    def having(self, labels: Set[Label]) -> np.ndarray:
        """The patterns with no gap in these columns."""
        return np.flatnonzero(self.present[:, [c in labels for c in self.columns]].all(axis=1))

    def factor(self, labels: Set[Label]) -> tuple[Factor, Labels]:
        """Of these columns, in table order, on every row that has them all."""
        wanted = [i for i, label in enumerate(self.columns) if label in labels]
        rows = np.concatenate([self.rows[i][:, wanted] for i in self.having(labels)])
        columns = tuple(self.columns[i] for i in wanted)
        block = Block(dict(zip(columns, rows.T, strict=True)), len(rows))
        return TallQR(columns).chunk(block), columns


@dataclass(frozen=True)
class PatternQR(Statistic[ByPattern]):
    """Its result is ``Patterns``, or None if there are too many. Infinity counts as a gap."""

    name = "QR factor by pattern of gaps"

    @property
    def nbytes(self) -> int:
        return 8 * (MOST_CELLS + 2 * len(self.columns) ** 2)

    def chunk(self, block: Block) -> ByPattern:
        state: ByPattern = {}
        for _, tile in block.tiles(self.columns):
            if state is not None and tile.size:
                state = self.merge([state, _by_pattern(tile)])
        return state

    def merge(self, states: Sequence[ByPattern]) -> ByPattern:
        parts = defaultdict(list)
        for state in states:
            if state is None:
                return None
            for pattern, rows in state.items():
                parts[pattern].append(rows)
        if len(parts) > MOST_PATTERNS:
            return None
        merged = {pattern: _shortened(np.concatenate(rows)) for pattern, rows in parts.items()}
        return merged if sum(rows.nbytes for rows in merged.values()) <= self.nbytes else None

    def finish(self, state: ByPattern) -> Patterns | None:
        if state is None:
            return None
        keys, width = sorted(state, reverse=True), len(self.columns)
        packed = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -(-width // 8))
        present = np.unpackbits(packed, axis=1, count=width).view(bool)
        return Patterns(self.columns, present, [state[key] for key in keys])


def _by_pattern(tile: Floats) -> ByPattern:
    present = np.isfinite(tile)
    packed = np.packbits(present, axis=0)
    order = np.lexsort(packed)
    starts = np.flatnonzero(np.diff(packed[:, order]).any(axis=0)) + 1
    if len(starts) >= MOST_PATTERNS:
        return None
    rows = np.where(present, tile, 0).T
    return {packed[:, some[0]].tobytes(): rows[some] for some in np.split(order, starts)}


def _shortened(rows: Floats) -> Floats:
    n_rows, width = rows.shape
    return rows if n_rows <= width else absorb(np.zeros((width, width)), rows)
