"""Partitions whose blocks say which splits each of their rows belongs to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task

from daskprep.engine.folds.statistics import PARTITION, Mark
from daskprep.engine.sources.base import Partitions, blocks_of
from daskprep.stats.rows.assignment import Assignment
from daskprep.table import Block

MOST_MARKS = 2**22
"""In one block, whatever the number of splits."""


class Start(NamedTuple):
    """Of a split's training rows in one partition."""

    round: int
    times: np.ndarray
    position: int


@dataclass(frozen=True, eq=False)
class Marker:
    """Of one partition."""

    number: int
    rounds: Sequence[int]
    cells: Assignment | np.ndarray
    """For those rounds: how to find the cells, or a row of them for each."""
    starts: Mapping[Mark, Start]

    def opener(self, partition: Any) -> Callable[[], Iterator[Block]]:
        return partial(self._blocks, partition)

    def _blocks(self, partition: Any) -> Iterator[Block]:
        reached = {mark: start.position for mark, start in self.starts.items()}
        cut = methodcaller("pieces", MOST_MARKS // (len(self.rounds) + len(self.starts)))
        for block, cells in self._cells(chain.from_iterable(map(cut, blocks_of(partition)))):
            marks = {Mark("cell", r): its for r, its in zip(self.rounds, cells, strict=True)}
            marks[PARTITION] = np.broadcast_to(self.number, block.n_rows)
            for mark, (round, times, _) in self.starts.items():
                edges = np.r_[np.int64(reached[mark]), times.take(marks[Mark("cell", round)])]
                marks[mark], reached[mark] = edges.cumsum(out=edges)[:-1], edges[-1]
            yield block.assign(dict(marks.items()))
            del block  # or it would stay in memory while the next is read

    def _cells(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, np.ndarray]]:
        if isinstance(self.cells, Assignment):
            yield from self.cells.cells(blocks)
            return
        start = 0
        for block in blocks:
            yield block, self.cells[:, start : start + block.n_rows]
            start += block.n_rows


def marked(partitions: Partitions, markers: Sequence[Marker]) -> Partitions:
    items: list[Any] = [
        Task(None, marker.opener, item) if partitions.graph else marker.opener(item)
        for marker, item in zip(markers, partitions.items, strict=True)
    ]
    return replace(partitions, items=items)
