"""Cutting rows by the values of a date or number column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from daskprep.stats.base import Statistic
from daskprep.stats.rows.assignment import Assignment
from daskprep.table import Block, Label, Mask
from daskprep.table.columns import is_missing

SAMPLE = 2**13


@dataclass(frozen=True)
class Clock:
    """Reads a column as plain numbers, losing no digit: dates as ticks since 1970 in UTC."""

    label: Label
    dtype: np.dtype[Any]
    unit: str | None = None
    """For dates."""

    def read(self, block: Block) -> tuple[np.ndarray, Mask]:
        """The values, and which of them stand for gaps."""
        column = block[self.label]
        gaps = is_missing(column)
        if gaps.all():
            return np.zeros(len(gaps), self.dtype), gaps
        if self.unit is not None:
            return pd.DatetimeIndex(column, copy=False).as_unit(self.unit).asi8, gaps
        if not isinstance(column, np.ndarray):
            return column.to_numpy(self.dtype, na_value=0), gaps
        return (np.where(gaps, 0, column) if gaps.any() else column).astype(self.dtype), gaps

    def cells(self, block: Block, edges: np.ndarray) -> np.ndarray:
        """How many edges each row has reached; none, if it has no time."""
        values, gaps = self.read(block)
        if len(edges) > 32:
            cells = edges.searchsorted(values, side="right")
        else:
            # With few edges, comparing against each beats a search's mispredicted branches.
            cells = np.zeros(len(values), np.int8)
            for edge in edges:
                cells += values >= edge
        cells[gaps] = 0
        return cells


@dataclass(frozen=True)
class SomeTimes(Statistic[np.ndarray]):
    """The least and the greatest time and, in order between them, some of the others."""

    clock: Clock

    name = "times"

    def chunk(self, block: Block) -> np.ndarray:
        values, gaps = self.clock.read(block)
        if not len(values := values[~gaps] if gaps.any() else values):
            return values
        return np.unique(np.r_[values.min(), values[:: len(values) // SAMPLE + 1], values.max()])

    def merge(self, states: Sequence[np.ndarray]) -> np.ndarray:
        values = np.unique(np.concatenate(states))
        # Thinned by value, or each merge would halve what is left of the earliest.
        if len(values) <= 2 * SAMPLE:
            return values
        marks = values.searchsorted(np.linspace(values[0], values[-1], SAMPLE)[1:-1])
        return np.unique(np.r_[values[0], values.take(marks, mode="clip"), values[-1]])


@dataclass(frozen=True)
class PeriodCounts(Statistic[np.ndarray]):
    """Rows by cell."""

    clock: Clock
    edges: tuple[Any, ...]

    name = "rows by period"

    def chunk(self, block: Block) -> np.ndarray:
        cells = self.clock.cells(block, np.array(self.edges, self.clock.dtype))
        return np.bincount(cells, minlength=len(self.edges) + 1)

    def merge(self, states: Sequence[np.ndarray]) -> np.ndarray:
        return np.sum(states, axis=0)


@dataclass(frozen=True, eq=False)
class Periods(Assignment):
    """A cell for each stretch of time. A round is the edges between them."""

    clock: Clock

    def begin(self) -> Callable[[Block], np.ndarray]:
        return lambda block: np.array([self.clock.cells(block, edges) for edges in self.rounds])
