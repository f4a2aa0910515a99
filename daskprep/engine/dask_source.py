"""A Dask frame as a source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import has_known_categories
from dask.task_spec import Task, TaskRef

from daskprep.engine.settings import dtypes_as_given
from daskprep.engine.source import (
    INLINE_BYTES,
    Data,
    Partitions,
    Source,
    blocks_of,
    frame_graph,
    pickled_size,
)
from daskprep.table import Block, BlockReader, Label, Schema, from_frame
from daskprep.table.frames import map_frame

MANY_PARTITIONS = 500


def are_self_contained(tasks: Sequence[Any]) -> bool:
    return all(isinstance(task, Task) and not task.dependencies for task in tasks)


def plain_reads(frame: dd.DataFrame) -> list[Task]:
    """A task for each partition, if the frame is nothing but some columns of a ``BlockReader``."""
    expression, columns = frame.expr, frame.columns.tolist()
    while type(expression).__name__ == "Projection":
        expression = expression.frame
    if not isinstance(getattr(expression, "func", None), BlockReader):
        return []
    # Not the frame's own graph, where a change of column order is fused with the read.
    graph = expression.__dask_graph__()
    tasks = (graph[key] for key in expression.__dask_keys__())
    return [Task(task.key, task.func, *task.args, columns=columns) for task in tasks]


def task_blocks(task: Task, in_turn: bool = False) -> Iterator[Block]:
    if isinstance(task.func, BlockReader):
        read = task.func.blocks_in_turn if in_turn else task.func.blocks
        return read(*task.args, **task.kwargs)
    return blocks_of(task())


def schema_block(meta: pd.DataFrame) -> Block:
    """Dask's unknown categories hold a placeholder; their levels are found like those of text."""
    empty = from_frame(meta)
    categorical = [c for c in empty.labels if isinstance(empty.dtype(c), pd.CategoricalDtype)]
    unknown = [label for label in categorical if not has_known_categories(meta[label])]
    return empty.assign(dict.fromkeys(unknown, pd.array([], dtype="string")))


class DaskSource(Source):
    def __init__(
        self, frame: dd.DataFrame, outcome: Label | None, row_chunks: tuple[int, ...] | None = None
    ) -> None:
        self.frame, self.is_array, self._row_chunks = frame, row_chunks is not None, row_chunks
        if row_chunks is not None and not np.isnan(row_chunks).any():
            self.lengths = list(row_chunks)
        self.meta: pd.DataFrame = dd.utils.make_meta(frame)
        self.schema = Schema(schema_block(self.meta), outcome)

    def select(self, columns: Set[Label]) -> dd.DataFrame:
        labels = self.meta.columns.tolist()
        wanted = [label for label in labels if label in columns] or labels[:1]
        return self.frame if len(wanted) == len(labels) else self.frame[wanted]

    def partitions(
        self, columns: Set[Label], codable: Set[Label] = frozenset(), in_turn: bool = False
    ) -> Partitions:
        frame = self.select(columns)
        if not (tasks := plain_reads(frame)):
            graph, keys = frame_graph(frame)
            tasks = [graph[key] for key in keys]
            if not are_self_contained(tasks):
                return Partitions([TaskRef(key) for key in keys], graph)
        is_one_read = all(task.func is tasks[0].func for task in tasks)
        if is_one_read and (reader := self._coded_reader(tasks[0].func, codable)):
            tasks = [Task(task.key, reader, *task.args, **task.kwargs) for task in tasks]
        lengths: Sequence[int | None] = self.lengths or [
            task.func.most_rows(*task.args) if isinstance(task.func, BlockReader) else None
            for task in tasks
        ]
        most_rows = None if None in lengths else max(n or 0 for n in lengths)
        return Partitions(
            [partial(task_blocks, task, in_turn) for task in tasks], most_rows=most_rows
        )

    def _coded_reader(self, function: object, codable: Set[Label]) -> BlockReader | None:
        if not isinstance(function, BlockReader):
            return None
        empty = self.schema.empty.select(codable)
        text = {c for c in empty.labels if isinstance(empty.dtype(c), pd.StringDtype)}
        return function.coded(text) if text else None

    def _coded(self, frame: dd.DataFrame, codable: Set[Label]) -> dd.DataFrame:
        """The same rows, from a reader that codes text if there is one."""
        reader = self._coded_reader(getattr(self.frame.expr, "func", None), codable)
        # Dask pairs the rows of two reads by their index, which only with divisions is sure to be
        # unique and in order. Otherwise result.assign(y=data.y) could match the wrong rows.
        if reader is None or not frame.known_divisions:
            return frame
        parts, meta = [task.args[0] for task in plain_reads(frame)], dd.utils.make_meta(frame)
        with dtypes_as_given():
            return dd.from_map(reader, parts, meta=meta, divisions=frame.divisions, label="read")

    def map(
        self,
        function: Callable[[Block], Block],
        columns: Set[Label],
        codable: Set[Label] = frozenset(),
    ) -> Data:
        # Dask answers a selection by merging Parquet files, in time that grows with the square of
        # their number. With many, it is quicker to read a few columns too many.
        # Of other frames not even the number is asked: after set_index that would read the data.
        is_parquet = type(self.frame.expr).__name__.startswith("ReadParquet")
        is_many = is_parquet and self.frame.npartitions > MANY_PARTITIONS
        if is_many and 2 * len(columns) > len(self.labels):
            columns = set(self.labels)
        frame = self._coded(self.select(columns), codable)
        meta = _map_frame(dd.utils.make_meta(frame), function)
        is_small = pickled_size(function) <= INLINE_BYTES
        shipped = function if is_small else dask.delayed(function, traverse=False)
        return frame.map_partitions(_map_frame, shipped, meta=meta, enforce_metadata=False)

    def to_array(self, frame: Data) -> Data:
        assert self._row_chunks is not None
        is_known = not np.isnan(self._row_chunks).any()
        return frame.to_dask_array(lengths=self._row_chunks if is_known else None)


@np.errstate(all="ignore")
def _map_frame(frame: pd.DataFrame, function: Callable[[Block], Block]) -> pd.DataFrame:
    return map_frame(frame, from_frame(frame), function)
