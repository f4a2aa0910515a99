"""How many gaps a column has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daskprep.stats.base import Change, ColumnMap, ColumnStatistic
from daskprep.table import Block, Label
from daskprep.table.columns import is_missing


class Gaps(NamedTuple):
    n_gaps: int
    n_rows: int


@dataclass(frozen=True)
class GapCounts(ColumnStatistic[Gaps]):
    name = "gap counts"
    any_order = True
    survives = Change.MONOTONE | Change.FILL

    def chunk_column(self, block: Block, label: Label) -> Gaps:
        n_gaps = np.count_nonzero(is_missing(block[label])) if block.gappy([label]) else 0
        return Gaps(int(n_gaps), block.n_rows)

    def merge_column(self, parts: Sequence[Gaps]) -> Gaps:
        return Gaps(*map(sum, zip(*parts, strict=True)))

    def carry(self, label: Label, result: Gaps, column_map: ColumnMap) -> Gaps:
        return result._replace(n_gaps=0) if Change.FILL in column_map.change_of(label) else result
