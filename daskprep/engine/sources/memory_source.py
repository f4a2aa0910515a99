"""A table in memory as a source."""

from __future__ import annotations

from collections.abc import Set
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from daskprep.core.replay import BlockMap
from daskprep.engine.runtime.execute import on_local_threads
from daskprep.engine.sources.base import Data, Partitions, Source
from daskprep.table import Block, Column, Label, Schema
from daskprep.table.casts import casts_for
from daskprep.table.containers import Container

# A table in memory is cut into slices of about this many cells, for threads to share.
SLICE_CELLS = 2**23
WORTH_THREADS = 2**16


class MemorySource(Source):
    def __init__(self, container: Container, outcome: Label | None, y: Column = None) -> None:
        """``y`` holds the values of an outcome that is not in the table."""
        self.container = container
        self.block = block = container.block if y is None else container.block.assign({outcome: y})
        empty = Block({label: block[label][:0] for label in block.labels}, 0)
        self.schema = Schema(empty, outcome, casts=casts_for(block), has_names=container.has_names)
        cells = block.n_rows * len(block.labels)
        n_slices = max(1, min(-(-cells // SLICE_CELLS) * 2, block.n_rows // 2**15))
        self._edges = [block.n_rows * i // n_slices for i in range(n_slices + 1)]
        self.lengths = [stop - start for start, stop in pairwise(self._edges)]

    @cached_property
    def _settled(self) -> Block:
        return self.schema.settle(self.block)

    def partitions(self, columns: Set[Label], codable: Set[Label] = frozenset()) -> Partitions:
        whole = self.block if columns.isdisjoint(self.schema.casts) else self._settled
        block = whole.select(label for label in whole.labels if label in columns)
        if len(self._edges) == 2:
            return Partitions([partial(iter, [block])], in_memory=True)
        slices = map(slice, self._edges, self._edges[1:])
        return Partitions([partial(iter, [block.take(rows)]) for rows in slices], in_memory=True)

    def threads(self, allow_parallel: bool) -> AbstractContextManager[None]:
        return on_local_threads(allow_parallel and self.block.n_rows >= WORTH_THREADS)

    @np.errstate(all="ignore")
    def map(self, work: BlockMap, output: str = "default") -> Data:
        return self.container.rebuild(work.function(self.container.block), output)
