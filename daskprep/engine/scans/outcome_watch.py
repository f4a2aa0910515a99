"""Finding the columns of a Dask frame that hold an outcome which was given as values.

A fit's scans also keep the first and last rows of what they read. Those clear nearly every
column, so only one that matches y at both ends costs a scan to make sure.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from daskprep.core.planner import Scan, Scans, Tap
from daskprep.engine.runtime.execute import Executor, for_each_partition
from daskprep.engine.scans.job import Job
from daskprep.engine.sources import leaks
from daskprep.engine.sources.base import Source
from daskprep.engine.sources.outcome import DaskWithOutcome, Misaligned
from daskprep.stats.base import ColumnStatistic, Shuffled, Statistic
from daskprep.support.wording import quoted
from daskprep.table import Block, Column, Label, Labels
from daskprep.table.columns import column_of
from daskprep.table.schema import Placeholder

T = TypeVar("T")
Y = Placeholder.OUTCOME
# At each end. A wide table has the fewest.
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 128, 1000, 2**17


class HoldsOutcome(ValueError):
    def __init__(self, labels: list[Label]) -> None:
        super().__init__(labels)
        self.labels = labels

    def __str__(self) -> str:
        return (
            f"Column {quoted(self.labels)} holds the outcome that was given as y, so it would "
            "give the answer away. Pass its name as y, or leave it out of the data."
        )


def _ends(column: Column, size: int) -> Column:
    """A copy, which does not keep the rest alive."""
    n = len(column)
    return column[np.r_[: min(size, n), max(size, n - size) : n]]


def _joined_ends(parts: Sequence[Column], size: int) -> Column:
    some = [pd.Series(part, dtype=part.dtype) for part in parts if len(part)]
    return _ends(column_of(pd.concat(some, ignore_index=True)), size) if some else parts[0]


@dataclass(frozen=True)
class Ends(ColumnStatistic[Column]):
    size: int

    name = "first and last rows"

    def chunk_column(self, block: Block, label: Label) -> Column:
        return _ends(block[label], self.size)

    def merge_column(self, parts: Sequence[Column]) -> Column:
        return _joined_ends(parts, self.size)


@dataclass(frozen=True)
class Likenesses(ColumnStatistic[leaks.Likeness]):
    name = "likeness to the outcome"

    @property
    def reads(self) -> Labels:
        return (*self.columns, Y)

    def chunk_column(self, block: Block, label: Label) -> leaks.Likeness:
        return leaks.Likeness.of(block[label], block[Y])

    def merge_column(self, parts: Sequence[leaks.Likeness]) -> leaks.Likeness:
        return leaks.Likeness.merged(parts)


class OutcomeWatch:
    def __init__(self, source: Source, read: Callable[[Source, Statistic[Any]], Any]) -> None:
        """``read`` takes a scan for the state of one statistic."""
        self._source, self._read = source, read
        is_wanted = isinstance(source, DaskWithOutcome) and source.may_be_a_column
        self._unseen = source.schema.predictors if is_wanted else ()
        self._size = int(np.clip(MOST_CELLS // (len(self._unseen) or 1), FEWEST_ROWS, MOST_ROWS))
        self._y: Column = None

    def over(self, work: Scans[T]) -> Scans[T]:
        """The same work, which raises ``HoldsOutcome`` after the scan that shows one."""
        return self._watching(work) if self._unseen else work

    def _watching(self, work: Scans[T]) -> Scans[T]:
        states: Any = None
        while True:
            try:
                scan = work.send(states)
            except StopIteration as done:
                return done.value
            # Beside shuffles alone, another statistic would take a scan of its own.
            merged = [tap for tap in scan.taps if not isinstance(tap.statistic, Shuffled)]
            read = Job.plan(merged, scan.transforms, None).chain.inputs
            if not (columns := tuple(label for label in self._unseen if label in read)):
                states = yield scan
                continue
            self._unseen = tuple(label for label in self._unseen if label not in read)
            wanted = Ends((*columns, Y) if Y in read else columns, self._size)
            *states, ends = yield Scan([*scan.taps, Tap(0, wanted)], scan.transforms)
            if found := self._holding(dict(ends)):
                raise HoldsOutcome(found)

    def _holding(self, ends: dict[Label, Column]) -> list[Label]:
        source = self._source
        assert isinstance(source, DaskWithOutcome)
        if (y := ends.pop(Y, self._y)) is None:
            y = self._ends_of_y(source)
        self._y, classes = y, leaks.classes_of(y)
        suspects = tuple(
            label
            for label, column in ends.items()
            if len(column) == len(y) and leaks.may_hold(column, y, classes)
        )
        found: dict[Label, leaks.Likeness] = {}
        if sum(source.lengths or ()) == len(y):
            found = {label: leaks.Likeness.of(ends[label], y) for label in suspects}
        elif suspects:
            # A y that does not line up with the table is none of its columns.
            with suppress(Misaligned):
                found = self._read(source.by_position(), Likenesses(suspects))
        return leaks.verdict(found, len(source.labels), recodings=not source.schema.hidden)

    def _ends_of_y(self, source: DaskWithOutcome) -> Column:
        if isinstance(source.y, pd.Series):
            return _ends(column_of(source.y), self._size)
        size, executor = self._size, Executor("Reading y")
        parts = for_each_partition(
            source.lazy_y().to_frame("y"),
            lambda rows, _: _ends(column_of(rows["y"]), size),
            executor,
        )
        return _joined_ends(parts, size)
