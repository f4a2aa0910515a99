"""Sums of products of all pairs of columns: finding them, merging them and reading them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from operator import itemgetter

import numpy as np

from daskprep import kernels
from daskprep.stats.moments.spread import Spread
from daskprep.stats.refusals import refuse_infinite
from daskprep.stats.rows.complete import Exclusions
from daskprep.table import Floats, Labels, Mask
from daskprep.table.view import View


@dataclass(frozen=True)
class Comoments:
    """Sums of products of deviations, each pair on the rows where both columns are present.

    ``pairs[i, slots[j]]`` holds the moments of column i on the rows that have column j. All
    columns without gaps share slot 0, so a table without gaps costs only the triangle.
    """

    n_rows: int
    products: Floats
    """The lower triangle, row after row; see ``place_of``."""
    pairs: Spread
    slots: np.ndarray
    excluded: Exclusions = field(default_factory=Exclusions)
    """When only complete rows count."""

    @property
    def spread(self) -> Spread:
        return self.pairs.each(lambda array: array[:, 0])

    @property
    def has_gaps(self) -> Mask:
        return self.slots > 0

    def check_finite(self, labels: Labels, user: str) -> None:
        refuse_infinite(labels, ~np.isfinite(self.spread.squares), user)

    def covariance(self) -> Floats:
        matrix = _square(self.products, len(self.slots))
        for row, n in zip(matrix, self.pairs.n, strict=True):
            row /= np.where(n > 1, n - 1, np.nan)[self.slots]
        return matrix

    def correlation(self) -> Floats:
        varies = self.pairs.squares > 0
        ratios = self._divided(
            np.sqrt(self.pairs.squares, np.where(varies, 0, np.nan), where=varies)
        )
        matrix = _square(ratios.clip(-1, 1, out=ratios), len(self.slots))
        np.fill_diagonal(matrix, np.where(varies[:, 0], 1, np.nan))
        return matrix

    def _divided(self, by_slot: Floats) -> Floats:
        slots = self.slots if by_slot.shape[1] > 1 else np.zeros_like(self.slots)
        return _combined(self.products.copy(), by_slot, slots, divide=True)

    def merged(self, other: Comoments) -> Comoments:
        slots = slots_for(self.has_gaps | other.has_gaps)
        pairs = new_pairs(slots)
        shifts = np.empty_like(pairs.n)
        # A few rows at a time, or the temporaries would be several times the state.
        height = max(1, 2**14 // shifts.shape[1])
        for top in range(0, len(slots), height):
            rows = slice(top, top + height)
            left, right = self._pairs_for(rows, slots), other._pairs_for(rows, slots)
            weight = np.sqrt(left.n * right.n / np.maximum(left.n + right.n, 1))
            shifts[rows] = left.distance(right) * weight
            for array, part in zip(pairs, left.merged(right), strict=True):
                array[rows] = part
        products = _combined(self.products + other.products, shifts, slots, divide=False)
        n_rows, excluded = self.n_rows + other.n_rows, self.excluded | other.excluded
        return Comoments(n_rows, products, pairs, slots, excluded)

    def _pairs_for(self, rows: slice, slots: np.ndarray) -> Spread:
        old_slots = np.append(0, self.slots[slots > 0])
        kept = slice(None) if len(old_slots) == self.pairs.n.shape[1] else old_slots
        return self.pairs.each(lambda array: array[rows, kept])

    def select(self, wanted: list[int]) -> Comoments:
        old_slots = self.slots[wanted]
        cells = np.ix_(wanted, np.r_[0, old_slots[old_slots > 0]])
        pairs, products = self.pairs.each(lambda array: array[cells]), new_triangle(len(wanted))
        kernels.products.select(self.products, np.array(wanted, np.int64), products)
        return replace(self, products=products, pairs=pairs, slots=slots_for(old_slots > 0))

    def rescaled(self, shift: Floats, divisor: Floats, offset: Floats) -> Comoments:
        pairs = self.pairs.rescaled(shift[:, None], divisor[:, None], offset[:, None])
        products = self.products if (divisor == 1).all() else self._divided(divisor[:, None])
        return replace(self, products=products, pairs=pairs)

    def filled(self, fills: Floats) -> Comoments:
        """As if each column's gaps held its fill, unless that is NaN."""
        is_filled, slots = self.has_gaps & ~np.isnan(fills), self.slots
        if not is_filled.any():
            return self
        products, pairs = self.products.copy(), self.pairs.each(np.copy)
        sizes, everyone = np.r_[self.n_rows, self.spread.n[slots > 0]], np.arange(len(slots))
        for column in np.flatnonzero(is_filled).tolist():
            slot = slots[column]
            own, whole, shared = (
                pairs.each(itemgetter(cells)) for cells in (column, np.s_[:, 0], np.s_[:, slot])
            )
            added = Spread.constant(sizes - own.n, fills[column])
            # Measured from the fill, the added rows are 0, and only the other's mean moves.
            shifts = shared.n * whole.distance(shared) * added.distance(own)[slots]
            products[place_of(column, everyone)] += shifts
            for array, values in zip(pairs, own.merged(added), strict=True):
                array[column] = values
                array[:, slot] = array[:, 0]
            products[place_of(column, column)], sizes[slot] = pairs.squares[column, 0], self.n_rows
        is_left = self.has_gaps & ~is_filled
        pairs = pairs.each(itemgetter(np.s_[:, np.r_[0, slots[is_left]]]))
        return replace(self, products=products, pairs=pairs, slots=slots_for(is_left))


def slots_for(has_gaps: Mask) -> np.ndarray:
    return np.cumsum(has_gaps, dtype=np.int64) * has_gaps


def new_pairs(slots: np.ndarray) -> Spread:
    return Spread(*(np.empty((len(slots), 1 + slots.max(initial=0))) for _ in Spread._fields))


def new_triangle(n_columns: int) -> Floats:
    return np.zeros(n_columns * (n_columns + 1) // 2)


def place_of(i: np.ndarray | int, j: np.ndarray | int) -> np.ndarray:
    """Where a triangle holds each pair of columns."""
    row = np.maximum(i, j)
    return row * (row + 1) // 2 + np.minimum(i, j)


def _square(triangle: Floats, n_columns: int) -> Floats:
    kernels.products.mirror(triangle, matrix := np.empty((n_columns, n_columns)))
    return matrix


def _combined(triangle: Floats, by_slot: Floats, slots: np.ndarray, divide: bool) -> Floats:
    kernels.products.combine(triangle, np.ascontiguousarray(by_slot), slots, divide)
    return triangle


def comoments_of(view: View, has_gaps: Mask | None = None) -> Comoments:
    """Raises ``UnforeseenGap`` at a gap in a column that was not said to have any."""
    n_columns = view.n_columns
    slots = np.zeros(n_columns, np.int64) if has_gaps is None else slots_for(has_gaps)
    n_slots = 1 + int(slots.max(initial=0))
    widths = np.arange(1 + n_slots + n_columns * (1 + (n_slots > 1)))
    widths[1 + n_slots + n_columns :] = n_slots
    edges = widths.cumsum()
    anchors, sums = np.empty(n_columns), np.zeros(edges[-1])
    if not view.run(kernels.products.sum_products, slots, edges, anchors, sums):
        raise UnforeseenGap
    pairs, products = new_pairs(slots), new_triangle(n_columns)
    n, _, offsets, squares = pairs
    spoiled = np.empty(n.size, bool)
    kernels.products.centre(sums, slots, edges, products, n, offsets, squares, spoiled)
    pairs.anchor[:] = anchors[:, None]
    state = Comoments(view.n_rows, products, pairs, slots)
    if spoiled.any():
        _redo(state, view, spoiled)
    return state


class UnforeseenGap(Exception):
    pass


def _redo(state: Comoments, view: View, spoiled: Mask) -> None:
    """Pairs in which a column is (nearly) constant on just the rows that it shares."""
    firsts, slots = np.divmod(np.flatnonzero(spoiled), state.pairs.n.shape[1])
    seconds, sums = np.flatnonzero(state.slots)[slots - 1], np.empty((5, len(slots)))
    view.run(kernels.moments.sum_pairs, firsts, seconds, sums)
    for array, values in zip(state.pairs, Spread.from_sums(*sums[:4]), strict=True):
        array[firsts, slots] = values
    state.products[place_of(firsts, seconds)] = sums[4]
