"""The work of one pass over the data: transform each block, chunk it, merge the states."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import methodcaller
from typing import Any

import numpy as np

from daskprep.core.chain import Chain
from daskprep.core.planner import Tap
from daskprep.core.step import Transform
from daskprep.engine.runtime.graphs import pickled_size
from daskprep.engine.runtime.worker_memory import release_if_short
from daskprep.engine.scans.short_blocks import joined
from daskprep.engine.sources.base import blocks_of
from daskprep.support.budget import BLOCK_BYTES, rows_within
from daskprep.table import Block, Label


@dataclass(frozen=True)
class Partial:
    """Of consecutive partitions: a state for each tap, and each partition's length."""

    states: list[Any]
    lengths: list[int]

    def __sizeof__(self) -> int:
        """A worker spills only the results that it knows to be large."""
        return pickled_size(self.states)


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
        keyed_by = max((tap.statistic.keyed_by for tap in taps), key=len, default=())
        return cls(taps, Chain.trace(transforms, wanted, keyed_by), starts)

    @property
    def positional(self) -> bool:
        by_transform = any(t.positional for t, _ in self.chain.links if t)
        return by_transform or any(tap.statistic.positional for tap in self.taps)

    @property
    def any_order(self) -> bool:
        return all(tap.statistic.any_order for tap in self.taps) and not self.positional

    @property
    def state_bytes(self) -> int:
        return sum(tap.statistic.nbytes for tap in self.taps)

    def cut(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """To the budget, at the chain's widest."""
        # Every piece has a state to make and merge, so a smaller piece would save next to nothing.
        n_bytes = max(BLOCK_BYTES, min(self.state_bytes, 4 * BLOCK_BYTES))
        most_rows = rows_within(n_bytes, self.chain.width)
        return chain.from_iterable(map(methodcaller("pieces", most_rows), blocks))

    def blocks(self, number: int, partition: Any) -> Iterator[Block]:
        start = None if self.starts is None else self.starts[number]
        for block in blocks_of(partition):
            block.number, block.start = number, start
            start = None if start is None else start + block.n_rows
            yield block
            del block

    # Statistics record infinities and empty columns in their states; NumPy need not warn.
    @np.errstate(all="ignore")
    def fold(self, first_number: int, *partitions: Any) -> Partial:
        """Read consecutive partitions one at a time, so that one task needs one state."""
        states: list[Any] = []
        lengths = [0] * len(partitions)

        def counted(block: Block) -> Block:
            lengths[block.number - first_number] += block.n_rows
            return block

        numbers = count(first_number)
        blocks: Iterator[Block] = map(
            counted, chain.from_iterable(map(self.blocks, numbers, partitions))
        )
        if len(partitions) > 1 and not any(tap.statistic.by_partition for tap in self.taps):
            blocks = joined(blocks)
        for block in self.cut(blocks):
            states = self._add(states, block)
            del block  # or it would stay in memory while the next is read
        release_if_short()
        return Partial(states, lengths)

    @np.errstate(all="ignore")
    def merge(self, *partials: Partial) -> Partial:
        by_tap = zip(*(partial.states for partial in partials), strict=True)
        lengths = [length for partial in partials for length in partial.lengths]
        return Partial(self._merge(list(by_tap)), lengths)

    def _add(self, states: list[Any], block: Block) -> list[Any]:
        by_tap: list[Sequence[Any]] = [[state] for state in states] or [[] for _ in self.taps]
        for depth, transformed in enumerate(self.chain.blocks(block)):
            for i, (its_depth, statistic) in enumerate(self.taps):
                if its_depth == depth and states and statistic.extends:
                    by_tap[i] = [statistic.extend(states[i], transformed)]
                elif its_depth == depth:
                    by_tap[i] = [*by_tap[i], statistic.chunk(transformed)]
        return self._merge(by_tap)

    def _merge(self, by_tap: Sequence[Sequence[Any]]) -> list[Any]:
        # Statistics may share a state through Block.memo. Merging it once keeps it shared.
        merged: dict[Any, Any] = {}
        states = []
        for tap, parts in zip(self.taps, by_tap, strict=True):
            key = (type(tap.statistic).merge, *map(id, parts))
            if key not in merged:
                merged[key] = tap.statistic.merge(parts) if len(parts) > 1 else parts[0]
            states.append(merged[key])
        return states
