"""Means within each of many levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from daskprep.stats.grouped import ByLevel, Level, LevelStatistic, group_rows
from daskprep.stats.moments.spread import Spread, merged_by_level, spread_by_level
from daskprep.table import Block

_Spreads = tuple[list[Level], Spread]
"""By column and level."""


@dataclass(frozen=True)
class LevelMeans(LevelStatistic[_Spreads]):
    name = "means by level"

    def chunk(self, block: Block) -> _Spreads:
        codes, levels = group_rows(block, self.by)
        self.check(len(levels))
        return levels, spread_by_level(block.view(self.columns), codes, len(levels))

    def merge(self, states: Sequence[_Spreads]) -> _Spreads:
        levels, places = self.align([own for own, _ in states])
        return levels, merged_by_level([spread for _, spread in states], places, len(levels))

    def finish(self, state: _Spreads) -> ByLevel:
        return ByLevel.of(state[0], state[1].mean)
