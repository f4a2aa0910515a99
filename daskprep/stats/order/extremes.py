"""The smallest and largest value of each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daskprep import kernels
from daskprep.stats.base import Change, ColumnMap, GroupStatistic
from daskprep.table import Block, Floats, Label, Labels


class Extent(NamedTuple):
    """Both ends are NaN if the column has no values."""

    low: float
    high: float
    has_gaps: bool


@dataclass(frozen=True)
class Extremes(GroupStatistic[Floats]):
    """An ``Extent`` by column."""

    name = "extremes"
    any_order = True
    survives = Change.MONOTONE | Change.FILL

    def chunk(self, block: Block) -> dict[Labels, Floats]:
        return {self.columns: self.chunk_group(block, self.columns)}

    def chunk_group(self, block: Block, labels: Labels) -> Floats:
        ends = np.empty((3, len(labels)))
        block.view(labels).run(kernels.moments.find_ends, np.empty(kernels.columns.RUN), ends)
        ends[2] = ends[2] < block.n_rows
        return ends

    def merge_group(self, parts: Sequence[Floats]) -> Floats:
        return np.vstack([np.fmin.reduce(parts)[:1], np.fmax.reduce(parts)[1:]])

    def finish(self, state: dict[Labels, Floats]) -> dict[Label, Extent]:
        return {
            label: Extent(low, high, bool(has_gaps))
            for labels, ends in state.items()
            for label, low, high, has_gaps in zip(labels, *ends, strict=True)
        }

    def carry(self, label: Label, result: Extent, column_map: ColumnMap) -> Extent:
        values = column_map.map(label, np.array([*result[:2], *[np.nan] * result.has_gaps]))
        return Extent(
            np.fmin.reduce(values), np.fmax.reduce(values), bool(np.isnan(values[2:]).any())
        )
