"""Means within each of many levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daskprep import kernels
from daskprep.stats.grouped import ByLevel, Level, LevelStatistic, group_rows
from daskprep.stats.moments.spread import Spread
from daskprep.table import Block

_Spreads = tuple[list[Level], Spread]
"""By column and level."""


@dataclass(frozen=True)
class LevelMeans(LevelStatistic[_Spreads]):
    name = "means by level"

    def chunk(self, block: Block) -> _Spreads:
        codes, levels = group_rows(block, self.by)
        self.check(len(levels))
        sums = np.zeros((len(self.columns), 4 * len(levels)))
        block.view(self.columns).run(kernels.pairs.sum_by_level, codes, sums)
        return levels, Spread.from_sums(*(sums[:, i::4] for i in range(4)))

    def merge(self, states: Sequence[_Spreads]) -> _Spreads:
        levels, places = self.align([own for own, _ in states])
        whole = np.zeros((4, len(self.columns), len(levels)))
        for (_, spread), at in zip(states, places, strict=True):
            whole[:, :, at] = Spread(*whole[:, :, at]).merged(spread)
        return levels, Spread(*whole)

    def finish(self, state: _Spreads) -> ByLevel:
        return ByLevel.of(state[0], state[1].mean)
