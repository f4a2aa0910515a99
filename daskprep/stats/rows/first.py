"""The table's first rows, to show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from daskprep.stats.base import ColumnStatistic
from daskprep.table import Block, Label
from daskprep.table.columns import is_missing


@dataclass(frozen=True)
class FirstRows(ColumnStatistic[list[Any]]):
    """By column, its first cells, with None for a gap."""

    size: int = 5

    name = "first rows"

    def chunk_column(self, block: Block, label: Label) -> list[Any]:
        cells = block[label][: self.size]
        return [None if gap else cell for cell, gap in zip(cells, is_missing(cells), strict=True)]

    def merge_column(self, parts: Sequence[list[Any]]) -> list[Any]:
        return list(islice(chain(*parts), self.size))
