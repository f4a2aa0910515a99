"""Covariance of all pairs of columns, pairwise or on complete rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from daskprep.stats.base import Change, ColumnMap, Statistic, positions
from daskprep.stats.moments.spread import Moments, Spread, anchors, spread_of
from daskprep.stats.moments.triangle import Triangle
from daskprep.stats.refusals import refuse_infinite
from daskprep.stats.rows.complete import CompleteRows, Exclusions
from daskprep.support.limits import check_matrix_columns
from daskprep.table import Block, Floats, Labels

# A sum of squares that shrinks this much on centring has lost too many digits.
CANCELLATION = 1e-4


@dataclass(frozen=True)
class Comoments:
    """Sums of products of deviations, each pair on the rows where both columns are present.

    ``pairs[i, slots[j]]`` holds the moments of column i on the rows that have column j. All
    columns without gaps share slot 0, so a table without gaps costs a single square matrix.
    """

    n_rows: int
    products: Triangle
    pairs: Spread
    slots: np.ndarray
    excluded: Exclusions = field(default_factory=Exclusions)
    """When only complete rows count."""

    @property
    def spread(self) -> Spread:
        return self.pairs.each(lambda array: array[:, 0])

    def check_finite(self, labels: Labels, user: str) -> None:
        refuse_infinite(labels, ~np.isfinite(self.spread.squares), user)

    def covariance(self) -> Floats:
        n = self.pairs.n
        return self.products.square() / np.where(n > 1, n - 1, np.nan)[:, self.slots]

    def correlation(self) -> Floats:
        squares = self.pairs.squares
        norms = np.sqrt(np.where(squares > 0, squares, np.nan))
        slabs = [slab / _outer(norms, self.slots, rows) for rows, slab in self.products]
        matrix = Triangle(slabs).square()
        np.fill_diagonal(matrix, np.where(squares[:, 0] > 0, 1, np.nan))
        return matrix.clip(-1, 1, out=matrix)

    def merged(self, other: Comoments) -> Comoments:
        slots = _slots((self.slots > 0) | (other.slots > 0))
        left, right = self._pairs_for(slots), other._pairs_for(slots)
        weight = np.sqrt(left.n * right.n / np.maximum(left.n + right.n, 1))
        products = self.products + other.products
        _add_outer(products, left.distance(right) * weight, slots, sign=1)
        n_rows, excluded = self.n_rows + other.n_rows, self.excluded | other.excluded
        return Comoments(n_rows, products, left.merged(right), slots, excluded)

    def _pairs_for(self, slots: np.ndarray) -> Spread:
        if np.array_equal(slots, self.slots):
            return self.pairs
        old_slots = np.r_[0, self.slots[slots > 0]]
        return self.pairs.each(lambda array: array[:, old_slots])

    def select(self, wanted: list[int]) -> Comoments:
        old_slots = self.slots[wanted]
        cells = np.ix_(wanted, np.r_[0, old_slots[old_slots > 0]])
        pairs = self.pairs.each(lambda array: array[cells])
        products = Triangle.of(self.products.square()[np.ix_(wanted, wanted)])
        return replace(self, products=products, pairs=pairs, slots=_slots(old_slots > 0))

    def rescaled(self, shift: Floats, divisor: Floats, offset: Floats) -> Comoments:
        pairs = self.pairs.rescaled(shift[:, None], divisor[:, None], offset[:, None])
        if (divisor == 1).all():
            return replace(self, pairs=pairs)
        slabs = [
            slab / np.outer(divisor[rows], divisor[: rows.stop]) for rows, slab in self.products
        ]
        return replace(self, products=Triangle(slabs), pairs=pairs)


def _slots(has_gaps: np.ndarray) -> np.ndarray:
    return np.cumsum(has_gaps) * has_gaps


def _outer(by_slot: Floats, slots: np.ndarray, rows: slice) -> Floats:
    """For each pair in a slab, the one column's figure for that pair times the other's."""
    if by_slot.shape[1] == 1:
        return by_slot[rows] * by_slot[: rows.stop].T
    return by_slot[rows][:, slots[: rows.stop]] * by_slot[: rows.stop][:, slots[rows]].T


def _add_outer(products: Triangle, by_slot: Floats, slots: np.ndarray, sign: int) -> None:
    for rows, slab in products:
        (np.add if sign > 0 else np.subtract)(slab, _outer(by_slot, slots, rows), out=slab)


def comoments_of(tile: Floats) -> tuple[Comoments, np.ndarray]:
    """Comoments of the tile's rows, and the (column, slot) cells that cancellation spoiled."""
    n_columns, n_rows = tile.shape
    anchor = anchors(tile)[:, None]
    tile -= anchor
    # Not the @ operator, which holds the GIL when the result is small.
    sums = np.dot(tile, np.ones((n_rows, 1)))
    has_gaps = np.isnan(sums[:, 0])
    slots = _slots(has_gaps)
    n = np.full((n_columns, 1 + has_gaps.sum()), float(n_rows))
    if has_gaps.any():
        present = np.ones((n.shape[1], n_rows))
        for slot, row in enumerate(np.flatnonzero(has_gaps), start=1):
            gaps = np.flatnonzero(np.isnan(tile[row]))
            tile[row, gaps] = present[slot, gaps] = 0
        shared = np.dot(present, present.T)
        n, sums = shared[slots], np.dot(tile, present.T)
        products = Triangle.gram(tile)
        squares = np.dot(np.square(tile, out=tile), present.T)
    else:
        products = Triangle.gram(tile)
        squares = products.diagonal()[:, None]
    pairs = Spread.from_sums(n, np.repeat(anchor, n.shape[1], axis=1), sums, squares)
    _add_outer(products, pairs.offset * np.sqrt(n), slots, sign=-1)
    spoiled = pairs.squares < CANCELLATION * squares
    spoiled[:, 0] = False
    return Comoments(n_rows, products, pairs, slots), spoiled


def _recomputed(state: Comoments, raw: Floats, spoiled: np.ndarray) -> Comoments:
    """Redo pairs in which a column is (nearly) constant on just the rows that it shares."""
    products = state.products.square()
    for j in np.flatnonzero(spoiled.sum(axis=0)[state.slots]):
        others = np.flatnonzero(spoiled[:, state.slots[j]])
        own = np.where(np.isnan(raw[others]), np.nan, raw[j])
        theirs = np.where(np.isnan(own), np.nan, raw[others])
        spread, partner = spread_of(theirs), spread_of(own)
        for array, value in zip(state.pairs, spread, strict=True):
            array[others, state.slots[j]] = value
        sums = np.vecdot(theirs, own) - spread.n * spread.offset * partner.offset
        products[others, j] = products[j, others] = sums
    return replace(state, products=Triangle.of(products))


def _pairwise(block: Block, labels: Labels) -> Comoments:
    def tile_states() -> Iterator[Comoments]:
        for rows, tile in block.tiles(labels):
            state, spoiled = comoments_of(tile)
            yield (
                _recomputed(state, block.matrix(labels, rows), spoiled) if spoiled.any() else state
            )

    state = reduce(Comoments.merged, tile_states())
    block.note_gaps(labels, (state.spread.n < block.n_rows).tolist())
    return state


@dataclass(frozen=True)
class Covariance(Statistic[Comoments]):
    """Each pair of columns on the rows where both are present."""

    name = "pairwise covariance"
    survives = Change.AFFINE

    def __post_init__(self) -> None:
        check_matrix_columns(len(self.columns))

    @property
    def nbytes(self) -> int:
        return 4 * len(self.columns) ** 2

    def chunk(self, block: Block) -> Comoments:
        return block.memo(("comoments", self.columns), _pairwise, block, self.columns)

    def merge(self, states: Sequence[Comoments]) -> Comoments:
        return reduce(Comoments.merged, states)

    def covers(self, wanted: Statistic[Any]) -> bool:
        return type(wanted) in (Covariance, Moments) and set(wanted.columns) <= set(self.columns)

    def derive(
        self, source: Statistic[Any], result: Comoments, maps: Sequence[ColumnMap]
    ) -> Comoments | None:
        if self.columns != source.columns:
            result = result.select(positions(self.columns, source.columns))
        for column_map in maps:
            result = result.rescaled(*column_map.affine(self.columns))
        return result


@dataclass(frozen=True)
class CompleteCovariance(CompleteRows[Comoments], Covariance):
    """All pairs on the same rows: those with no gap in the columns or the guards."""

    name = "covariance of complete rows"

    def chunk(self, block: Block) -> Comoments:
        gappy = block.gappy(self.reads)
        if not gappy:
            return super().chunk(block)
        complete = block.complete(gappy)
        tiles = (tile.compress(complete[rows], axis=1) for rows, tile in block.tiles(self.columns))
        state = reduce(Comoments.merged, (comoments_of(tile)[0] for tile in tiles))
        return replace(state, excluded=Exclusions.of(block, gappy))

    def derive(
        self, source: Statistic[Any], result: Comoments, maps: Sequence[ColumnMap]
    ) -> Comoments | None:
        return (
            super().derive(source, result, maps) if result.excluded.hold_for(self.reads) else None
        )
