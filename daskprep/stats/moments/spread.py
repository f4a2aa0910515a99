"""Count, mean and variance of each column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from daskprep import kernels
from daskprep.stats.base import Change, ColumnMap, Statistic, positions
from daskprep.table import Block, Floats
from daskprep.table.view import View


class Spread(NamedTuple):
    """Moments of one or many series, as arrays of one shape.

    The mean is held as a value from the data plus a small offset. That keeps its digits when
    the data sits far from zero, and makes ``squares`` exactly 0 for a constant series.
    """

    n: Floats
    anchor: Floats
    offset: Floats
    squares: Floats
    """Sum of squared deviations from the mean."""

    @classmethod
    def from_sums(cls, n: Floats, anchor: Floats, sums: Floats, squares: Floats) -> Spread:
        """From the sums, and sums of squares, of the distances to the anchor."""
        offset = sums / np.maximum(n, 1)
        return cls(n, anchor, offset, np.maximum(squares - sums * offset, 0))

    @property
    def mean(self) -> Floats:
        return np.where(self.n > 0, self.anchor + self.offset, np.nan)

    @property
    def variance(self) -> Floats:
        return np.where(self.n > 1, self.squares / np.maximum(self.n - 1, 1), np.nan)

    def each(self, function: Callable[[Floats], Floats]) -> Spread:
        return Spread(*map(function, self))

    def distance(self, other: Spread) -> Floats:
        """The other's mean less this one's; 0 where either has no values."""
        distance = (other.anchor - self.anchor) + (other.offset - self.offset)
        return np.where((self.n > 0) & (other.n > 0), distance, 0)

    def merged(self, other: Spread) -> Spread:
        """Chan, Golub and LeVeque's pairwise update."""
        n, distance, filled = self.n + other.n, self.distance(other), self.n > 0
        step = distance * (other.n / np.maximum(n, 1))
        return Spread(
            n,
            np.where(filled, self.anchor, other.anchor),
            np.where(filled, self.offset + step, other.offset),
            self.squares + other.squares + self.n * step * distance,
        )

    @classmethod
    def constant(cls, n: Floats, value: Floats | float) -> Spread:
        zeros = np.zeros_like(n)
        return cls(n, np.where(n > 0, value, 0), zeros, zeros)

    def rescaled(self, shift: Floats, divisor: Floats, offset: Floats) -> Spread:
        anchor = (self.anchor - shift) / divisor + offset
        return Spread(self.n, anchor, self.offset / divisor, self.squares / divisor / divisor)


def spread_by_level(view: View, codes: np.ndarray, n_levels: int) -> Spread:
    """By column and level. A row whose code is -1 is left out."""
    sums = np.zeros((view.n_columns, 4 * n_levels))
    view.run(kernels.pairs.sum_by_level, codes.astype(np.int64, copy=False), sums)
    return Spread.from_sums(*(sums[:, i::4] for i in range(4)))


def merged_by_level(parts: Sequence[Spread], places: Sequence[np.ndarray], n_levels: int) -> Spread:
    """``places`` says where each part's levels are among all of them."""
    fields = np.zeros((4, len(parts[0].n), n_levels))
    fields[..., places[0]] = parts[0]
    for part, at in zip(parts[1:], places[1:], strict=True):
        fields[..., at] = Spread(*fields.take(at, axis=2)).merged(part)
    return Spread(*fields)


def spread_of(view: View) -> Spread:
    sums = np.zeros((4, view.n_columns))
    view.run(kernels.moments.sum_up, np.empty(kernels.columns.RUN), sums)
    return Spread.from_sums(*sums)


class ColumnMoments(NamedTuple):
    n_rows: int
    spread: Spread


@dataclass(frozen=True)
class Moments(Statistic[ColumnMoments]):
    name = "moments"
    any_order = True
    survives = Change.AFFINE | Change.FILL
    separable = True

    def chunk(self, block: Block) -> ColumnMoments:
        spread = spread_of(block.view(self.columns))
        block.note_gaps(self.columns, (spread.n < block.n_rows).tolist())
        return ColumnMoments(block.n_rows, spread)

    def merge(self, states: Sequence[ColumnMoments]) -> ColumnMoments:
        spread = reduce(Spread.merged, (state.spread for state in states))
        return ColumnMoments(sum(state.n_rows for state in states), spread)

    def join(self, states: Sequence[ColumnMoments]) -> ColumnMoments:
        fields = zip(*(state.spread for state in states), strict=True)
        return ColumnMoments(states[0].n_rows, Spread(*map(np.concatenate, fields)))

    def covers(self, wanted: Statistic[Any]) -> bool:
        return isinstance(wanted, Moments) and set(wanted.columns) <= set(self.columns)

    def derive(
        self, source: Statistic[Any], result: Any, maps: Sequence[ColumnMap]
    ) -> ColumnMoments:
        spread: Spread = result.spread
        if self.columns != source.columns:
            wanted = positions(self.columns, source.columns)
            spread = spread.each(lambda field: field[wanted])
        for column_map in maps:
            spread = spread.rescaled(*column_map.affine(self.columns))
            if not np.isnan(fills := column_map.fills(self.columns)).all():
                n_filled = np.where(np.isnan(fills), 0, result.n_rows - spread.n)
                spread = spread.merged(Spread.constant(n_filled, fills))
        return ColumnMoments(result.n_rows, spread)
