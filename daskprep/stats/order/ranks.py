"""Two mergeable digests of sorted values, held as one row for each column with the gaps last."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from daskprep import kernels
from daskprep.table import Floats
from daskprep.table.view import View

PIVOT_MARGIN = 2.75
"""In square roots of a sample's length: 5.5 standard deviations of its median's rank."""
HELD_CELLS = 2**20


class Ranked(NamedTuple):
    """For each probability, the two values that its quantile lies between, and how far."""

    lower: Floats
    upper: Floats
    fraction: Floats
    n: int
    """The number of values."""

    @property
    def values(self) -> Floats:
        """The quantiles by R's default definition; NaN if there are no values."""
        with np.errstate(invalid="ignore"):
            between = (1 - self.fraction) * self.lower + self.fraction * self.upper
        return np.where(self.lower == self.upper, self.lower, between)


def ranks_of(n: np.ndarray | int, probs: Sequence[float]) -> tuple[np.ndarray, Floats]:
    """The 0-based ranks below and above each quantile as R rounds them, and how far between."""
    place = 1 + np.maximum(n - 1, 0) * np.array(probs, dtype=np.float64)
    below = np.floor(place)
    return np.array([below, np.ceil(place)], dtype=np.int64) - 1, place - below


def _sorted_together(parts: Sequence[Floats]) -> Floats:
    values = np.concatenate(parts, axis=-1)
    values.sort()
    return values


class Summary(NamedTuple):
    """Every ``stride``-th value from a random start, which biases no rank."""

    values: Floats
    stride: int
    """A power of two."""
    variance: float
    """A bound on the variance of any rank estimated from it."""
    seed: int

    def thinned(self, stride: int) -> Summary:
        if stride <= self.stride:
            return self
        step, generator = stride // self.stride, random.Random(self.seed)
        values = self.values[:, generator.randrange(step) :: step].copy()
        return Summary(values, stride, self.variance + stride**2 / 4, generator.getrandbits(32))

    @classmethod
    def merged(cls, parts: Sequence[Summary]) -> Summary:
        stride = max(part.stride for part in parts)
        values, _, variances, seeds = zip(*(part.thinned(stride) for part in parts), strict=True)
        return cls(_sorted_together(values), stride, sum(variances), sum(seeds))

    def brackets(self, column: int, ranks: np.ndarray, margin: float) -> Floats:
        """Disjoint closed intervals, in order, that should hold these ranks."""
        values = self.values[column]
        padded = np.r_[-np.inf, values[: values.searchsorted(np.nan)], np.inf]
        places, reach = np.unique(ranks) / self.stride, margin * math.sqrt(self.variance) + 2
        lows = padded.take(np.floor(places - reach / self.stride).astype(np.intp), mode="clip")
        highs = padded.take(np.ceil(places + reach / self.stride).astype(np.intp) + 1, mode="clip")
        is_apart = lows[1:] > highs[:-1]
        return np.c_[lows[np.r_[True, is_apart]], highs[np.r_[is_apart, True]]]


class Windows(NamedTuple):
    """By column and probability, the values next to that quantile of the rows seen so far.

    A value between ``floor`` and ``ceiling`` has a known rank: its place, plus ``n_below``.
    """

    values: Floats
    n_held: np.ndarray
    n_below: np.ndarray
    floor: Floats
    """No value that was left out below is over this."""
    ceiling: Floats
    n: np.ndarray
    """The values seen, as a matrix of one column."""

    @classmethod
    def of(cls, ordered: Floats, n_probs: int) -> Windows:
        """Holding everything."""
        (n_columns, n_rows), shape = ordered.shape, (len(ordered), n_probs)
        n = np.full((n_columns, 1), n_rows)
        if not n_rows:
            ordered = np.full((n_columns, 1), np.nan)
        for column in np.flatnonzero(np.isnan(ordered[:, -1])):
            n[column] = ordered[column].searchsorted(np.nan)
        values = np.broadcast_to(ordered[:, None], (*shape, ordered.shape[1]))
        none, infinite = np.zeros(shape, np.int64), np.full(shape, np.inf)
        return cls(values, none + n, none, -infinite, infinite, n)

    @classmethod
    def around(
        cls,
        view: View,
        sample: Summary,
        probs: Sequence[float],
        width: int,
        within: tuple[float, float],
    ) -> Windows:
        """Holding what lies near the quantiles of a sample of the rows."""
        n_sampled = 2 * (PIVOT_MARGIN * math.sqrt(sample.values.shape[1]) + 3)
        room = int(2 * n_sampled * sample.stride) + width + kernels.ranks.RUN
        # Fresh memory for all the columns of a wide table would cost more than filling it does.
        held = np.empty((min(view.n_columns, max(1, HELD_CELLS // room)), room))

        def window(columns: slice, prob: float) -> Windows:
            some = view.select(columns)
            counts, ends = np.empty((3, some.n_columns), np.int64), np.empty((2, some.n_columns))
            pivots = sample.values[columns], prob, PIVOT_MARGIN
            some.run(kernels.ranks.surround, *pivots, width, *within, held, counts, ends)
            values = held[: some.n_columns, None, : max(counts[0].max(), width)]
            values.sort()
            n_held, n_below, n = counts[..., None]
            return cls._make([values, n_held, n_below, *ends[..., None], n]).narrowed([prob], width)

        groups = []
        for first in range(0, view.n_columns, len(held)):
            *fields, n = zip(
                *(window(slice(first, first + len(held)), p) for p in probs), strict=True
            )
            groups.append(cls._make([*(np.concatenate(field, axis=1) for field in fields), n[0]]))
        return cls.side_by_side(groups)

    @classmethod
    def side_by_side(cls, parts: Sequence[Windows]) -> Windows:
        """Of other columns of the same rows."""
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def merged(cls, parts: Sequence[Windows]) -> Windows:
        values, held, below, floors, ceilings, seen = zip(*parts, strict=True)
        floor, ceiling = np.max(floors, axis=0), np.min(ceilings, axis=0)
        n_held, n_below, n = (np.sum(counts, axis=0) for counts in (held, below, seen))
        return cls(_sorted_together(values), n_held, n_below, floor, ceiling, n)

    @property
    def _cells(self) -> tuple[np.ndarray, ...]:
        return np.indices(self.n_held.shape, sparse=True)

    def narrowed(self, probs: Sequence[float], width: int) -> Windows:
        width = min(width, self.values.shape[-1])
        centre = ((self.n - 1) * np.array(probs)).astype(np.int64) + 1 - self.n_below
        start = np.maximum(np.minimum(centre - width // 2, self.n_held - width), 0)
        values = sliding_window_view(self.values, width, axis=-1)[*self._cells, start]
        floor = np.where(start > 0, np.maximum(self.floor, values[..., 0]), self.floor)
        is_cut = start + width < self.n_held
        ceiling = np.where(is_cut, np.minimum(self.ceiling, values[..., -1]), self.ceiling)
        n_held = np.minimum(self.n_held, width)
        return Windows(values, n_held, self.n_below + start, floor, ceiling, self.n)

    def select(self, probs: Sequence[float]) -> list[Ranked | None]:
        """By column; None where a quantile fell outside its window."""
        ranks, fractions = ranks_of(self.n, probs)
        places = ranks - self.n_below
        found = self.values[*self._cells, places.clip(0, self.values.shape[-1] - 1)]
        is_held = (places >= 0) & (places < self.n_held)
        is_known = (is_held & (found >= self.floor) & (found <= self.ceiling)) | (self.n == 0)
        ranked = map(Ranked, found[0], found[1], fractions, self.n[:, 0].tolist())
        return [r if is_known[:, column].all() else None for column, r in enumerate(ranked)]
