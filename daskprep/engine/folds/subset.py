"""Some of a table's rows, chosen by where they stand.

Dask merges and renumbers partitions as it optimises, so a partition cannot be asked for its own
position. Instead the partitions are fixed once, and each is tied to the choice of its rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.io.utils import DataFrameIOFunction
from dask.task_spec import Task, TaskRef

from daskprep.engine.frames.column_types import Remembers
from daskprep.engine.frames.from_graph import Unhashed, from_graph
from daskprep.engine.runtime.graphs import frame_graph, new_name
from daskprep.engine.runtime.settings import dtypes_as_given, stable_partitions
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.dask_source import DaskSource, are_self_contained, task_blocks
from daskprep.stats.rows.assignment import Assignment
from daskprep.table import Block, BlockReader, Label, from_frame
from daskprep.table.casts import Cast, settled

# A partition that repeats its rows is cut into pieces, but none shorter than this.
SHORTEST_PIECE = 2**17


def positions(cells: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Of the rows taken, in order, when those of each cell are taken so many times."""
    if times.max() <= 1:
        return np.flatnonzero(times.astype(bool).take(cells))
    return np.arange(len(cells)).repeat(times.take(cells))


@dataclass(frozen=True, eq=False)
class Choice:
    """Of the rows of one partition."""

    assignment: Assignment
    """Of one round."""
    times: np.ndarray
    piece: tuple[int, int | None] | None = None
    """The start and stop of the part wanted, among the rows taken."""
    casts: Mapping[Label, Cast] = field(default_factory=dict)

    def rows(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, np.ndarray]]:
        n_taken = 0
        for block, [cells] in self.assignment.cells(
            map(partial(settled, casts=self.casts), blocks)
        ):
            if self.piece is None:
                yield block, positions(cells, self.times)
            else:
                edges = np.r_[n_taken, self.times.take(cells)].cumsum()
                n_taken = edges[-1]
                yield block, np.arange(len(cells)).repeat(np.diff(edges.clip(*self.piece)))

    def pieces(self, length: float, longest: int) -> list[Choice]:
        starts = range(0, max(int(length), 1), longest)
        if len(starts) == 1:
            return [self]
        return [replace(self, piece=piece) for piece in zip_longest(starts, starts[1:])]


class Subsets:
    """Makes lazy frames of a table's rows. The table is planned once, however many are made."""

    def __init__(self, source: DaskSource, looked_at: Iterable[Label]) -> None:
        self._source = source
        self._graph, self._keys = frame_graph(source.select({*source.labels, *looked_at}))
        self._meta = source.meta
        if len(source.labels) < len(source.meta.columns):
            self._meta = source.meta[list(source.labels)].set_axis(list(source.labels), axis=1)
        # The divisions that a frame declares still count the files that a filter will skip.
        with stable_partitions():
            self._divisions = source.frame.optimize().divisions

    def take(self, choices: Sequence[Choice], lengths: Sequence[float] = ()) -> Data:
        """``choices`` has one for each partition; see ``Folds.take`` for ``lengths``."""
        keys, divisions = self._keys, self._divisions
        choices = [replace(choice, casts=self._source.schema.casts) for choice in choices]
        longest = max(SHORTEST_PIECE, *(2 * c.assignment.checksum.n_rows for c in choices))
        if max(lengths, default=0) > longest:
            cut = [c.pieces(length, longest) for c, length in zip(choices, lengths, strict=True)]
            keys = [key for key, pieces in zip(keys, cut, strict=True) for _ in pieces]
            choices, divisions = list(chain(*cut)), (None,) * (len(keys) + 1)
        tasks = [self._graph[key] for key in keys]
        if are_self_contained(tasks):
            frame = self._from_tasks(tasks, choices, divisions)
        else:
            frame = self._from_keys(keys, choices, divisions)
        return frame if self._source.schema.has_names else frame.to_dask_array()

    def _from_tasks(
        self, tasks: list[Task], choices: Sequence[Choice], divisions: tuple[Any, ...]
    ) -> dd.DataFrame:
        parts = [_Part(*pair) for pair in zip(tasks, choices, strict=True)]
        options = {"meta": self._meta, "divisions": divisions, "enforce_metadata": False}
        with dtypes_as_given():
            return dd.from_map(
                Side().remember(self._source.schema), parts, label="subset", **options
            )

    def _from_keys(
        self, keys: list[Any], choices: Sequence[Choice], divisions: tuple[Any, ...]
    ) -> dd.DataFrame:
        graph, name = dict(self._graph), new_name("subset")
        kept = [(name, number) for number in range(len(keys))]
        for new, old, choice in zip(kept, keys, choices, strict=True):
            keep: Callable[..., Any] = partial(_keep, choice=choice, columns=self._meta.columns)
            graph[new] = Task(new, keep, TaskRef(old))
        return from_graph(graph, kept, self._meta, divisions, self._source.schema)


@dataclass(eq=False)
class _Part(Unhashed):
    task: Task
    choice: Choice


class Side(Remembers, BlockReader):
    """Reads a partition and keeps some rows, in one task that needs no other."""

    def __call__(self, part: _Part, columns: Sequence[Label]) -> pd.DataFrame:
        return _keep(_projected(part, columns)(), part.choice, columns)

    def blocks(self, part: _Part, columns: Sequence[Label]) -> Iterator[Block]:
        for block, rows in part.choice.rows(task_blocks(_projected(part, columns))):
            yield block.select(columns).take(rows)

    def most_rows(self, part: _Part) -> int | None:
        is_repeated = part.choice.times.max(initial=0) > 1
        return None if is_repeated else part.choice.assignment.checksum.n_rows


def _projected(part: _Part, columns: Sequence[Label]) -> Task:
    """The part's task, reading only these columns and the choice's if its reader allows."""
    task, wanted = part.task, list(dict.fromkeys([*columns, *part.choice.assignment.columns]))
    if isinstance(task.func, BlockReader):
        return Task(task.key, task.func, *task.args, **{**task.kwargs, "columns": wanted})
    if isinstance(task.func, DataFrameIOFunction):
        return Task(task.key, task.func.project_columns(wanted), *task.args, **task.kwargs)
    return task


def _keep(frame: pd.DataFrame, choice: Choice, columns: Sequence[Label]) -> pd.DataFrame:
    [(_, rows)] = choice.rows([from_frame(frame[list(choice.assignment.columns)])])
    kept = frame[list(columns)].take(rows)
    # An outcome that was joined on has turned the labels into objects.
    return kept.set_axis(pd.Index(columns, name=frame.columns.name), axis=1)
