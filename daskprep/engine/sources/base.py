"""Every kind of input behind one interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd
from dask.task_spec import TaskRef

from daskprep.core.replay import BlockMap
from daskprep.engine.runtime.graphs import Graph
from daskprep.table import Block, Label, Labels, Schema, from_frame

Data: TypeAlias = Any
"""A Dask, pandas, Polars or Arrow table, a 2-D NumPy or Dask array, or records."""


@dataclass(frozen=True)
class Partitions:
    """A table's partitions, each either a function that yields its blocks or a graph key.

    A function runs inside the task that uses its rows, so the rows never become a Dask result
    to be stored, moved or spilled.
    """

    items: list[Callable[[], Iterator[Block]] | TaskRef]
    graph: Graph = field(default_factory=dict)
    in_memory: bool = False
    most_rows: int | None = None
    """In any one partition, if known."""


def blocks_of(partition: Callable[[], Iterator[Block]] | pd.DataFrame) -> Iterator[Block]:
    """The blocks of one of ``Partitions.items``, once Dask has resolved it."""
    if isinstance(partition, pd.DataFrame):
        return iter([from_frame(partition)])
    return partition()


class Source(ABC):
    """A table to scan or to map over."""

    schema: Schema
    lengths: list[int] | None = None
    """Rows by partition, once a scan has counted them."""

    @property
    def labels(self) -> Labels:
        return self.schema.own_labels

    def check_not_empty(self) -> None:
        if self.lengths is not None and not sum(self.lengths):
            raise ValueError("The data has no rows, so there is nothing to learn from.")

    def must_count_first(self, columns: Set[Label]) -> bool:
        """Whether these columns can only be read once ``lengths`` is known."""
        return False

    @abstractmethod
    def partitions(self, columns: Set[Label], codable: Set[Label] = frozenset()) -> Partitions:
        """With at least these columns, as the schema has them.

        Text among ``codable`` may come as categoricals.
        """

    def threads(self, allow_parallel: bool) -> AbstractContextManager[None]:
        """While this holds, ``map`` may use every core. A lazy result leaves that to Dask."""
        return nullcontext()

    @abstractmethod
    def map(self, work: BlockMap, output: str = "default") -> Data:
        """The new blocks as a table like the input, lazy if that is; see ``OUTPUTS``.

        The function is given columns as the table stores them.
        """
