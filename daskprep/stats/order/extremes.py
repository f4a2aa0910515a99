"""The smallest and largest value of each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daskprep.stats.base import Change, ColumnMap, ColumnStatistic
from daskprep.table import Block, Label


class Extent(NamedTuple):
    """Both ends are NaN if the column has no values."""

    low: float
    high: float
    has_gaps: bool


@dataclass(frozen=True)
class Extremes(ColumnStatistic[Extent]):
    name = "extremes"
    survives = Change.MONOTONE

    def chunk_column(self, block: Block, label: Label) -> Extent:
        values = block.numbers(label)
        if not len(values):
            return Extent(np.nan, np.nan, False)
        low = values.min()
        if np.isnan(low):
            return Extent(np.fmin.reduce(values), np.fmax.reduce(values), True)
        return Extent(low, values.max(), False)

    def merge_column(self, parts: Sequence[Extent]) -> Extent:
        lows, highs, gaps = zip(*parts, strict=True)
        return Extent(np.fmin.reduce(lows), np.fmax.reduce(highs), any(gaps))

    def carry(self, label: Label, result: Extent, column_map: ColumnMap) -> Extent:
        low, high = column_map.map(label, np.array(result[:2]))
        return Extent(low, high, result.has_gaps)
