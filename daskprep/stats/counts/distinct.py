"""Whether a column has at least a few distinct values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from daskprep.stats.base import ColumnStatistic
from daskprep.stats.counts.values import count_values
from daskprep.table import Block, Label

PROBE_ROWS = 32


class FewValues(NamedTuple):
    values: frozenset[Any]
    """All the distinct values or, if there are enough, at least that many."""
    has_gaps: bool
    """Only meaningful if there are not enough values."""


@dataclass(frozen=True)
class Distinct(ColumnStatistic[FewValues]):
    enough: int

    name = "distinct values"

    def chunk_column(self, block: Block, label: Label) -> FewValues:
        column = block[label]
        # The first rows settle nearly every column.
        values, counts = count_values(column[:PROBE_ROWS], label)
        if len(values) < self.enough:
            values, counts = count_values(column, label)
        return FewValues(frozenset(values[: self.enough].tolist()), counts.sum() < len(column))

    def merge_column(self, parts: Sequence[FewValues]) -> FewValues:
        values: frozenset[Any] = frozenset()
        for part in parts:
            if len(values) < self.enough:
                values |= part.values
        return FewValues(values, any(part.has_gaps for part in parts))
