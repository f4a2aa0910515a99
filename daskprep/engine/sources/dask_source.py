"""A Dask frame as a source."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import has_known_categories
from dask.task_spec import Task, TaskRef

from daskprep.core.replay import BlockMap
from daskprep.engine.frames.column_types import casts_of, spelling_of
from daskprep.engine.frames.expressions import beneath, is_parquet_read, reader_of, tasks_of
from daskprep.engine.frames.maps import in_pieces, map_frame, map_partitions, mapped
from daskprep.engine.frames.wide_results import within_budget
from daskprep.engine.runtime.graphs import frame_graph
from daskprep.engine.sources.base import Data, Partitions, Source, blocks_of
from daskprep.table import Block, BlockReader, Label, Schema, from_frame
from daskprep.table.casts import settled

MANY_PARTITIONS = 500


def are_self_contained(tasks: Sequence[Any]) -> bool:
    return all(isinstance(task, Task) and not task.dependencies for task in tasks)


def plain_reads(frame: dd.DataFrame) -> list[Task]:
    """A task for each partition, if the frame is nothing but some columns of a ``BlockReader``."""
    read, columns = beneath(frame.expr, "Projection"), frame.columns.tolist()
    # Not the frame's own graph, where a change of column order is fused with the read.
    tasks = tasks_of(read) if reader_of(read) else []
    return [Task(task.key, task.func, *task.args, columns=columns) for task in tasks]


def task_blocks(task: Task) -> Iterator[Block]:
    if isinstance(task.func, BlockReader):
        return task.func.blocks(*task.args, **task.kwargs)
    return blocks_of(task())


def schema_block(meta: pd.DataFrame) -> Block:
    """Dask's unknown categories hold a placeholder; their levels are found like those of text."""
    empty = from_frame(meta)
    categorical = [c for c in empty.labels if isinstance(empty.dtype(c), pd.CategoricalDtype)]
    unknown = [label for label in categorical if not has_known_categories(meta[label])]
    return empty.assign(dict.fromkeys(unknown, pd.array([], dtype="string")))


class DaskSource(Source):
    def __init__(
        self,
        frame: dd.DataFrame,
        outcome: Label | None,
        row_chunks: tuple[int, ...] | None = None,
        look: bool = True,
    ) -> None:
        """``row_chunks`` are those of the array that the frame stands for; see ``casts_of``."""
        self.frame, self._as_given, self._row_chunks = frame, frame, row_chunks
        if row_chunks is not None and not np.isnan(row_chunks).any():
            self.lengths = list(row_chunks)
        self.meta: pd.DataFrame = dd.utils.make_meta(frame)
        self.schema = Schema(
            schema_block(self.meta),
            outcome,
            casts=casts_of(frame, self.meta, look),
            has_names=row_chunks is None,
            spelling=spelling_of(frame),
        )

    def select(self, columns: Set[Label]) -> dd.DataFrame:
        labels = self.meta.columns.tolist()
        wanted = [label for label in labels if label in columns] or labels[:1]
        return self.frame if len(wanted) == len(labels) else self.frame[wanted]

    def partitions(self, columns: Set[Label], codable: Set[Label] = frozenset()) -> Partitions:
        frame = self.select(columns)
        if not columns.isdisjoint(self.schema.casts):
            frame = mapped(frame, partial(settled, casts=self.schema.casts))
        if not (tasks := plain_reads(frame)):
            graph, keys = frame_graph(in_pieces(frame))
            tasks = [graph[key] for key in keys]
            if not are_self_contained(tasks):
                return Partitions([TaskRef(key) for key in keys], graph)
        is_one_read = all(task.func is tasks[0].func for task in tasks)
        if is_one_read and (reader := self.coded_reader(tasks[0].func, codable)):
            tasks = [Task(task.key, reader, *task.args, **task.kwargs) for task in tasks]
        lengths: Sequence[int | None] = self.lengths or [
            task.func.most_rows(*task.args) if isinstance(task.func, BlockReader) else None
            for task in tasks
        ]
        most_rows = None if None in lengths else max(n or 0 for n in lengths)
        return Partitions([partial(task_blocks, task) for task in tasks], most_rows=most_rows)

    def coded_reader(self, function: object, codable: Set[Label]) -> BlockReader | None:
        if not isinstance(function, BlockReader):
            return None
        empty = self.schema.empty.select(codable)
        text = {c for c in empty.labels if isinstance(empty.dtype(c), pd.StringDtype)}
        return function.coded(text) if text else None

    def map(self, work: BlockMap, output: str = "default") -> Data:
        frame = self._map(work)
        if self._row_chunks is None or output != "default":
            return frame
        is_known = not np.isnan(self._row_chunks).any()
        return frame.to_dask_array(lengths=self._row_chunks if is_known else None)

    def _map(self, work: BlockMap) -> dd.DataFrame:
        function, columns, codable = work
        # Dask answers a selection by merging Parquet files, in time that grows with the square of
        # their number. With many, it is quicker to read a few columns too many.
        # Of other frames not even the number is asked: after set_index that would read the data.
        is_many = is_parquet_read(self.frame.expr) and self.frame.npartitions > MANY_PARTITIONS
        if is_many and 2 * len(columns) > len(self.labels):
            columns = set(self.labels)
        frame = self.select(columns)
        meta = map_frame(dd.utils.make_meta(frame), function)
        frame, widening = within_budget(frame, self._as_given, meta)
        reader = self.coded_reader(reader_of(self.frame.expr), codable)
        if widening or reader is None or not frame.known_divisions:
            return mapped(frame, function, meta, widening)
        # A second dd.from_map would be another table to Dask, which could not pair its rows with
        # the input's. So read only the index through Dask, and let that say which part to read.
        parts = [task.args[0] for task in plain_reads(frame)]
        read = _ReadByIndex(reader, parts, frame.divisions, dd.utils.make_meta(frame), function)
        return map_partitions(self.frame[[]], read, meta)


@dataclass(frozen=True, eq=False)
class _ReadByIndex:
    reader: BlockReader
    parts: Sequence[Any]
    divisions: Sequence[Any]
    meta: pd.DataFrame
    function: Callable[[Block], Block]

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        if not len(rows):
            return map_frame(self.meta, self.function)
        first, last = (
            bisect_right(self.divisions, rows.index[i], hi=len(self.parts)) - 1 for i in (0, -1)
        )
        frames = [self.reader(p, self.meta.columns.tolist()) for p in self.parts[first : last + 1]]
        results = [map_frame(frame, self.function) for frame in frames]
        return pd.concat(results) if len(results) > 1 else results[0]
