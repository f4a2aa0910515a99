"""A pandas frame or a NumPy array as a source."""

from __future__ import annotations

from collections.abc import Callable, Set
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import pandas as pd

from daskprep.engine.execute import on_local_threads
from daskprep.engine.source import Data, Partitions, Source
from daskprep.table import Block, Column, Label, Schema, from_frame, to_frame
from daskprep.table.frames import map_frame

# A table in memory is cut into slices of about this many cells, for threads to share.
SLICE_CELLS = 2**23
WORTH_THREADS = 2**16


class MemorySource(Source):
    def __init__(
        self, table: pd.DataFrame | np.ndarray, outcome: Label | None, y: Column = None
    ) -> None:
        """``y`` holds the values of an outcome that is not in the table."""
        self.is_array = isinstance(table, np.ndarray)
        self._table = table
        block = Block(dict(enumerate(table.T)), len(table)) if self.is_array else from_frame(table)
        self.block = block = block if y is None else block.assign({outcome: y})
        empty = Block({label: block[label][:0] for label in block.labels}, 0)
        self.schema = Schema(empty, outcome)
        cells = block.n_rows * len(block.labels)
        n_slices = max(1, min(-(-cells // SLICE_CELLS) * 2, block.n_rows // 2**15))
        self._edges = [block.n_rows * i // n_slices for i in range(n_slices + 1)]
        self.lengths = np.diff(self._edges).tolist()

    def partitions(
        self, columns: Set[Label], codable: Set[Label] = frozenset(), in_turn: bool = False
    ) -> Partitions:
        block = self.block.select(label for label in self.block.labels if label in columns)
        if len(self._edges) == 2:
            return Partitions([partial(iter, [block])], in_memory=True)
        slices = map(slice, self._edges, self._edges[1:])
        return Partitions([partial(iter, [block.take(rows)]) for rows in slices], in_memory=True)

    def threads(self, allow_parallel: bool) -> AbstractContextManager[None]:
        return on_local_threads(allow_parallel and self.block.n_rows >= WORTH_THREADS)

    def map(
        self,
        function: Callable[[Block], Block],
        columns: Set[Label],
        codable: Set[Label] = frozenset(),
    ) -> Data:
        with np.errstate(all="ignore"):
            if self.is_array:
                return to_frame(function(self.block), self.block)
            return map_frame(self._table, self.block, function)

    def to_array(self, frame: Data) -> Data:
        array = frame.to_numpy()
        # pandas hands out a read-only view, but this frame is ours and nothing else holds it.
        array.flags.writeable = True
        return array
