"""Some of a table's rows, chosen by where they stand.

Dask merges and renumbers partitions as it optimises, so a partition cannot be asked for its own
position. Instead the partitions are fixed once, and each is tied to the choice of its rows.
"""

from __future__ import annotations

from collections import UserDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.io.utils import DataFrameIOFunction
from dask.task_spec import Task, TaskRef

from daskprep.engine.dask_source import DaskSource, are_self_contained, task_blocks
from daskprep.engine.execute import new_name
from daskprep.engine.settings import dtypes_as_given, stable_partitions
from daskprep.engine.source import Data, Graph, Source, blocks_of, frame_graph
from daskprep.table import Block, BlockReader, Label, Mask, from_frame


class Choice(Protocol):
    """Of the rows of one partition."""

    @property
    def column(self) -> Label:
        """The one that it looks at."""
        ...

    def masks(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, Mask]]: ...


def repeatable_order() -> dask.config.set:
    """While this holds, joins and sorts are planned so that rows come in the same order each time.

    Dask's default shuffles, on disk and between workers, give rows in order of arrival.
    """
    return dask.config.set({"dataframe.shuffle.method": "tasks"})


def divide(data: Data, source: Source, choices: Sequence[Choice]) -> tuple[Data, Data]:
    """The chosen rows and the rest, of the kind given. ``choices`` has one for each partition."""
    if not isinstance(source, DaskSource):
        partitions = source.partitions({choices[0].column}).items
        masks = [
            mask
            for c, p in zip(choices, partitions, strict=True)
            for _, mask in c.masks(blocks_of(p))
        ]
        chosen, table = np.concatenate(masks), np.asarray(data) if source.is_array else data
        return table.take(np.flatnonzero(chosen), 0), table.take(np.flatnonzero(~chosen), 0)
    graph, keys = frame_graph(source.select({*source.labels, choices[0].column}))
    if len(keys) != len(choices):
        raise ValueError(
            "The data's partitions depend on which columns are read, as they do after "
            "repartition(partition_size=...). Split before that step, or persist its result."
        )
    tasks = [graph[key] for key in keys]
    # The divisions that a frame declares still count the files that a filter will skip.
    with stable_partitions():
        divisions = source.frame.optimize().divisions
    if are_self_contained(tasks):
        side = partial(_from_tasks, source.meta, divisions, tasks, choices)
    else:
        side = partial(_from_graph, source.meta, divisions, graph, keys, choices)
    train, test = side(True), side(False)
    return (train.to_dask_array(), test.to_dask_array()) if source.is_array else (train, test)


class _Unhashed:
    """Saves Dask from hashing the tasks inside, and whatever data they hold, to name a frame."""

    def __dask_tokenize__(self) -> str:
        return vars(self).setdefault("_token", new_name("rows"))


@dataclass(eq=False)
class _Part(_Unhashed):
    task: Task
    choice: Choice


@dataclass(frozen=True)
class _Side(BlockReader):
    """Reads a partition and keeps some rows, in one task that needs no other."""

    is_chosen: bool

    def __call__(self, part: _Part, columns: Sequence[Label]) -> pd.DataFrame:
        return _keep(_projected(part, columns)(), part.choice, self.is_chosen, columns)

    def blocks(self, part: _Part, columns: Sequence[Label]) -> Iterator[Block]:
        for block, mask in part.choice.masks(task_blocks(_projected(part, columns))):
            yield block.select(columns).take(np.flatnonzero(mask == self.is_chosen))


def _projected(part: _Part, columns: Sequence[Label]) -> Task:
    """The part's task, reading only these columns and the choice's if its reader allows."""
    task, wanted = part.task, list(dict.fromkeys([*columns, part.choice.column]))
    if isinstance(task.func, BlockReader):
        return Task(task.key, task.func, *task.args, **{**task.kwargs, "columns": wanted})
    if isinstance(task.func, DataFrameIOFunction):
        return Task(task.key, task.func.project_columns(wanted), *task.args, **task.kwargs)
    return task


def _keep(
    frame: pd.DataFrame, choice: Choice, is_chosen: bool, columns: Sequence[Label]
) -> pd.DataFrame:
    [(_, mask)] = choice.masks([from_frame(frame[[choice.column]])])
    kept = frame.loc[mask == is_chosen, columns]
    # An outcome that was joined on has turned the labels into objects.
    return kept.set_axis(pd.Index(columns, name=frame.columns.name), axis=1)


def _from_tasks(
    meta: pd.DataFrame,
    divisions: tuple[Any, ...],
    tasks: list[Task],
    choices: Sequence[Choice],
    is_chosen: bool,
) -> dd.DataFrame:
    parts = [_Part(*pair) for pair in zip(tasks, choices, strict=True)]
    with dtypes_as_given():
        return dd.from_map(
            _Side(is_chosen),
            parts,
            meta=meta,
            divisions=divisions,
            label="subset",
            enforce_metadata=False,
        )


class _Layer(_Unhashed, UserDict[Any, Any]):
    pass


def _from_graph(
    meta: pd.DataFrame,
    divisions: tuple[Any, ...],
    graph: Graph,
    keys: list[Any],
    choices: Sequence[Choice],
    is_chosen: bool,
) -> dd.DataFrame:
    layer, name = _Layer(graph), new_name("subset")
    kept = [(name, number) for number in range(len(keys))]
    for new, old, choice in zip(kept, keys, choices, strict=True):
        keep = partial(_keep, choice=choice, is_chosen=is_chosen, columns=meta.columns)
        layer[new] = Task(new, keep, TaskRef(old))
    return dd.from_graph(layer, meta, divisions, kept, "subset")
