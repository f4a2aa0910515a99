"""Pairs of train and test, as choices among the cells that a table's rows are put in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any, overload

import numpy as np
import pandas as pd
from dask import is_dask_collection
from dask.tokenize import tokenize

from daskprep.engine.folds.subset import Choice, Subsets, positions
from daskprep.engine.sources.base import Data, Source, blocks_of
from daskprep.engine.sources.dask_source import DaskSource
from daskprep.engine.sources.memory_source import MemorySource
from daskprep.stats.rows.assignment import Assignment, Split, check_unchanged
from daskprep.support.wording import counted


class Folds(Sequence[tuple[Data, Data]]):
    """A sequence of (train, test), each made when it is asked for; for Dask, lazy.

    Folds of a table in memory are also a scikit-learn splitter: pass them as ``cv``.
    """

    def __init__(
        self,
        source: Source,
        data: Data,
        y: Any,
        assignments: Sequence[Assignment],
        splits: list[Split],
    ) -> None:
        """``source`` reads ``data`` and ``y``, in the partitions that ``assignments`` are for."""
        self.source, self.data, self.assignments, self.splits = source, data, assignments, splits
        self._y = y
        self._last_round: tuple[int, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.splits)

    @overload
    def __getitem__(self, index: int) -> tuple[Data, Data]: ...

    @overload
    def __getitem__(self, index: slice) -> Folds: ...

    def __getitem__(self, index: int | slice) -> tuple[Data, Data] | Folds:
        if isinstance(index, slice):
            return Folds(self.source, self.data, self._y, self.assignments, self.splits[index])
        round, train, test = self.splits[index]
        return self.take(round, train), self.take(round, test)

    def __repr__(self) -> str:
        return f"<Folds: {counted(len(self), 'split')} of {counted(self._n_rows, 'row')}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Folds:
        """scikit-learn copies ``cv`` with each estimator, which would copy the table."""
        return self

    def take(self, round: int, times: np.ndarray, lengths: Sequence[float] = ()) -> Data:
        """The rows of each cell of a round, so many times.

        ``lengths`` says roughly how long each partition becomes, if some may grow a lot.
        """
        if isinstance(self.source, DaskSource):
            return self._subsets.take(
                [Choice(a.only(round), times) for a in self.assignments], lengths
            )
        assert isinstance(self.source, MemorySource)
        return self.source.container.take(positions(self.cells(round), times))

    def reading(self, seen: Source, y: Any) -> Source:
        """``seen``, which is ``data`` with this outcome, and whatever its rows were dealt by."""
        reading = seen
        if isinstance(self.source, DaskSource) and self.source.schema.outcome is not None:
            if seen.schema.outcome is self.source.schema.outcome and not _are_same(y, self._y):
                raise ValueError(
                    "These folds were made with other values of y. "
                    "Put one of the two outcomes in the data, and pass its name."
                )
            reading = copy(self.source)
        if isinstance(reading, DaskSource):
            reading.lengths = [assignment.checksum.n_rows for assignment in self.assignments]
        check_unchanged(sum(reading.lengths or ()) == self._n_rows)
        return reading

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The positions of each fold's train and test rows."""
        if isinstance(self.source, DaskSource):
            raise ValueError(
                "These folds are of a Dask table, so they cannot list their rows for scikit-learn. "
                "Loop over them, or make folds of the computed table."
            )
        if X is not None and (n_rows := np.shape(X)[0]) != self._n_rows:
            raise ValueError(
                f"These folds are of a table of {counted(self._n_rows, 'row')}, but X has "
                f"{n_rows:,}. Make folds of the rows that you cross-validate on."
            )
        return (
            (positions(self.cells(round), train), positions(self.cells(round), test))
            for round, train, test in self.splits
        )

    @property
    def _n_rows(self) -> int:
        return sum(assignment.checksum.n_rows for assignment in self.assignments)

    @cached_property
    def _subsets(self) -> Subsets:
        assert isinstance(self.source, DaskSource)
        return Subsets(self.source, self.assignments[0].columns)

    def cells(self, round: int) -> np.ndarray:
        """Of a table in memory."""
        last = self._last_round
        if last is None or last[0] != round:
            partitions = self.source.partitions(set(self.assignments[0].columns)).items
            cells = [
                cells
                for assignment, partition in zip(self.assignments, partitions, strict=True)
                for _, [cells] in assignment.only(round).cells(blocks_of(partition))
            ]
            last = self._last_round = round, np.concatenate(cells)
        return last[1]


def _are_same(y: Any, other: Any) -> bool:
    if is_dask_collection(y) or is_dask_collection(other):
        return tokenize(y) == tokenize(other)
    return pd.Series(np.ravel(y)).equals(pd.Series(np.ravel(other)))
