"""Whether a column has any gap."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from daskprep.stats.base import Change, ColumnMap, ColumnStatistic
from daskprep.table import Block, Label


@dataclass(frozen=True)
class HasGaps(ColumnStatistic[bool]):
    name = "gaps"
    survives = Change.MONOTONE

    def chunk_column(self, block: Block, label: Label) -> bool:
        return bool(block.gappy([label]))

    def merge_column(self, parts: Sequence[bool]) -> bool:
        return any(parts)

    def carry(self, label: Label, result: bool, column_map: ColumnMap) -> bool:
        return result
