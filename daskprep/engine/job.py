"""The work of one pass over the data: transform each block, chunk it, merge the states."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from daskprep.engine.chain import Chain
from daskprep.engine.source import blocks_of
from daskprep.engine.step import Transform
from daskprep.stats.base import Statistic
from daskprep.table import Block, Label


class Tap(NamedTuple):
    """A statistic of the data as it stands after ``depth`` transforms."""

    depth: int
    statistic: Statistic[Any]


class Partial(NamedTuple):
    """Of consecutive partitions: a state for each tap, and each partition's length."""

    states: list[Any]
    lengths: list[int]


@dataclass(frozen=True)
class Job:
    taps: Sequence[Tap]
    chain: Chain
    starts: Sequence[int] | None
    """The position of each partition's first row, if known."""

    @classmethod
    def plan(
        cls, taps: Sequence[Tap], transforms: Sequence[Transform], lengths: list[int] | None
    ) -> Job:
        wanted: dict[int, set[Label]] = defaultdict(set, {0: set()})
        for depth, statistic in taps:
            wanted[depth].update(statistic.reads)
        starts = None if lengths is None else np.cumsum([0, *lengths]).tolist()
        return cls(taps, Chain.trace(transforms, wanted), starts)

    def blocks(self, number: int, partition: Any) -> Iterator[Block]:
        start = None if self.starts is None else self.starts[number]
        for block in blocks_of(partition):
            block.number, block.start = number, start
            yield block
            start = None if start is None else start + block.n_rows

    def fold(self, first_number: int, *partitions: Any) -> Partial:
        """Read consecutive partitions one at a time, so that one task needs one state."""
        states, lengths = None, [0] * len(partitions)
        for i, partition in enumerate(partitions):
            for block in self.blocks(first_number + i, partition):
                lengths[i] += block.n_rows
                states = (
                    self._chunk(block)
                    if states is None
                    else self._merge([states, self._chunk(block)])
                )
                del block  # or it would stay in memory while the next is read
        assert states is not None
        return Partial(states, lengths)

    def merge(self, *partials: Partial) -> Partial:
        lengths = [length for partial in partials for length in partial.lengths]
        return Partial(self._merge([partial.states for partial in partials]), lengths)

    # Statistics record infinities and empty columns in their states; NumPy need not warn.
    @np.errstate(all="ignore")
    def _chunk(self, block: Block) -> list[Any]:
        states: list[Any] = [None] * len(self.taps)
        for depth, transformed in enumerate(self.chain.blocks(block)):
            for i, tap in enumerate(self.taps):
                if tap.depth == depth:
                    states[i] = tap.statistic.chunk(transformed)
        return states

    @np.errstate(all="ignore")
    def _merge(self, by_block: Sequence[list[Any]]) -> list[Any]:
        # Statistics may share a state through Block.memo. Merging it once keeps it shared.
        merged: dict[Any, Any] = {}
        states = []
        for tap, parts in zip(self.taps, zip(*by_block, strict=True), strict=True):
            key = (type(tap.statistic).merge, *map(id, parts))
            if key not in merged:
                merged[key] = tap.statistic.merge(parts)
            states.append(merged[key])
        return states
