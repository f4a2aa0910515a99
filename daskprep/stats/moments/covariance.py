"""Covariance of all pairs of columns, pairwise or on complete rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import UNKNOWN, Change, ColumnMap, Statistic, Unknown, positions
from daskprep.stats.moments.comoments import (
    Comoments,
    UnforeseenGap,
    comoments_of,
    new_pairs,
    new_triangle,
    place_of,
    slots_for,
)
from daskprep.stats.moments.spread import Moments
from daskprep.stats.rows.complete import CompleteRows, Exclusions
from daskprep.support.budget import check_room
from daskprep.support.limits import check_gappy_pairs, check_matrix_columns
from daskprep.table import Block, Label, Labels, Mask
from daskprep.table.view import View

WIDEST_PART = 2000
"""Columns whose state is small enough to pass between workers even if all have gaps."""
MOST_FILLED = 100
"""Columns whose gaps are worth following. With more, that takes longer than to scan again."""


class _TooManyGaps(NamedTuple):
    """In place of comoments that would be too large."""

    has_gaps: Mask


def _most_pairs(n_columns: int) -> int:
    """Of a column and a column with gaps, in one state. They may be as large as its triangle."""
    return max(WIDEST_PART**2, n_columns**2 // 8)


def _fits(has_gaps: Mask) -> bool:
    n_columns, n_gappy = len(has_gaps), int(np.count_nonzero(has_gaps))
    check_gappy_pairs(n_columns, n_gappy)
    return n_columns * n_gappy <= _most_pairs(n_columns)


def _pairs_of(view: View) -> Any:
    try:
        return comoments_of(view)
    except UnforeseenGap:
        has_gaps = view.has_gaps()
        return comoments_of(view, has_gaps) if _fits(has_gaps) else _TooManyGaps(has_gaps)


def _pairwise(block: Block, labels: Labels) -> Comoments | _TooManyGaps:
    state = _pairs_of(block.view(labels))
    block.note_gaps(labels, state.has_gaps.tolist())
    return state


@dataclass(frozen=True)
class Covariance(Statistic[Any]):
    """Each pair of columns on the rows where both are present."""

    name = "pairwise covariance"
    any_order = True
    survives = Change.AFFINE | Change.FILL

    def __post_init__(self) -> None:
        check_matrix_columns(len(self.columns))

    @property
    def nbytes(self) -> int:
        n_columns = len(self.columns)
        return 4 * n_columns**2 + 32 * min(n_columns**2, _most_pairs(n_columns))

    @property
    def least_bytes(self) -> int:
        return 4 * len(self.columns) ** 2

    def chunk(self, block: Block) -> Any:
        return block.memo(("comoments", self.columns), _pairwise, block, self.columns)

    def merge(self, states: Sequence[Any]) -> Any:
        has_gaps = np.logical_or.reduce([state.has_gaps for state in states])
        return reduce(Comoments.merged, states) if _fits(has_gaps) else _TooManyGaps(has_gaps)

    def finish(self, state: Any) -> Any:
        if isinstance(state, Comoments):
            return state
        n_columns, slots = len(self.columns), slots_for(state.has_gaps)
        n_gappy = int(slots.max())
        needed = n_columns * (16 * n_columns + 32 * n_gappy)
        check_room(f"Comparing {n_columns:,} columns, {n_gappy:,} with gaps,", needed)
        groups = np.array_split(np.arange(n_columns), -(-2 * n_columns // WIDEST_PART))
        parts = [np.concatenate(two) for two in combinations(groups, 2)]
        whole = Comoments(0, new_triangle(n_columns), new_pairs(slots), slots)
        return _Assembly(self.columns, whole, parts).next_scan()

    def before_filling(self, filled: Labels) -> Covariance | None:
        return self if len(filled) <= MOST_FILLED else None

    def covers(self, wanted: Statistic[Any]) -> bool:
        return type(wanted) in (Covariance, Moments) and set(wanted.columns) <= set(self.columns)

    def derive(
        self, source: Statistic[Any], result: Comoments, maps: Sequence[ColumnMap]
    ) -> Comoments | Unknown:
        if self.columns != source.columns:
            result = result.select(positions(self.columns, source.columns))
        for column_map in maps:
            result = result.rescaled(*column_map.affine(self.columns))
            result = result.filled(column_map.fills(self.columns))
        return result


@dataclass(frozen=True)
class CompleteCovariance(CompleteRows[Any], Covariance):
    """All pairs on the same rows: those with no gap in the columns or the guards."""

    filled: frozenset[Label] = field(default=frozenset(), kw_only=True)
    """Columns whose gaps are about to be filled. They exclude no row, and are taken pairwise."""

    name = "covariance of complete rows"

    @property
    def nbytes(self) -> int:
        return len(self.columns) * (4 * len(self.columns) + 32 * len(self.filled))

    @property
    def _excluding(self) -> Labels:
        return tuple(c for c in self.reads if c not in self.filled) if self.filled else self.reads

    def before_filling(self, filled: Labels) -> CompleteCovariance | None:
        earlier = replace(self, filled=self.filled.union(filled))
        return earlier if len(earlier.filled.intersection(self.columns)) <= MOST_FILLED else None

    def covers(self, wanted: Statistic[Any]) -> bool:
        return (
            isinstance(wanted, CompleteCovariance)
            and self.filled.intersection(wanted.reads) == wanted.filled
            and super().covers(replace(wanted, filled=self.filled))
        )

    def chunk(self, block: Block) -> Comoments:
        gappy = block.gappy(self._excluding)
        if not gappy:
            return super().chunk(block)
        state = _pairs_of(block.view(self.columns).take(block.complete(gappy)))
        return replace(state, excluded=Exclusions.of(block, gappy))

    def derive(
        self, source: Statistic[Any], result: Comoments, maps: Sequence[ColumnMap]
    ) -> Comoments | Unknown:
        holds = result.excluded.hold_for(self._excluding)
        return super().derive(source, result, maps) if holds else UNKNOWN


class _Assembly(NamedTuple):
    """The pairs of a wide table with many gaps, from a scan for every two groups of columns."""

    columns: Labels
    whole: Comoments
    parts: list[np.ndarray]
    """The positions of the columns in each scan to come."""

    def next_scan(self) -> Any:
        if not self.parts:
            return self.whole
        return _Part(tuple(self.columns[i] for i in self.parts[0]), self)

    def add(self, part: Comoments) -> _Assembly:
        own, whole = self.parts[0], self.whole
        gappy = np.flatnonzero(whole.slots[own])
        cells, slots = np.ix_(own, np.r_[0, whole.slots[own[gappy]]]), np.r_[0, part.slots[gappy]]
        for array, values in zip(whole.pairs, part.pairs, strict=True):
            array[cells] = values[:, slots]
        whole.products[place_of(*own[np.array(np.tril_indices(len(own)))])] = part.products
        return _Assembly(self.columns, replace(whole, n_rows=part.n_rows), self.parts[1:])


@dataclass(frozen=True)
class _Part(Covariance):
    assembly: _Assembly = field(compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Tasks only chunk and merge. What has been assembled stays with the client."""
        return Covariance, (self.columns,)

    def finish(self, state: Comoments) -> Any:
        return self.assembly.add(state).next_scan()
