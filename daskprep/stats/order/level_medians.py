"""Exact medians within each of many levels, in memory that does not grow with the rows.

A scan keeps the values that lie inside each level's bracket, which at first is everything. Past
a budget it keeps only every so-many-th in order. If it kept all, that settles the medians.
Otherwise it has found far narrower brackets for the next scan, and a small sample does for that.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from daskprep import kernels
from daskprep.stats.grouped import ByLevel, Level, LevelStatistic, group_rows
from daskprep.table import Block, Floats

KEPT_VALUES = 2**22
"""Shared among the columns."""
KEPT_BY_LEVEL = 64
"""The least that a column keeps on average, so that each scan narrows the brackets well."""
SAMPLE_FACTOR = 8
"""Once some must be left out, a column keeps this times the root of its values times levels."""
FORESEEN_ROWS = 2**26
"""Sampling without sorting must leave brackets that a second scan of so many rows can keep."""
MARGIN = 4.5
"""Half a bracket, in standard deviations. A miss costs scans, never the answer."""


class _Kept(NamedTuple):
    """Of one column, every ``stride``-th value of each level from a random start."""

    codes: np.ndarray
    values: Floats
    stride: int
    variance: float
    """A bound on that of any rank estimated from it."""
    seed: int

    def counts(self) -> np.ndarray:
        counts = np.zeros(int(self.codes.max()) + 1 if len(self.codes) else 0, np.int64)
        kernels.brackets.count(self.codes, counts)
        return counts

    def in_order(self) -> tuple[np.ndarray, Floats]:
        """How many each level has, and the values by level and then by size."""
        counts, values = self.counts(), np.empty(len(self.values))
        kernels.brackets.deal(self.codes, self.values, counts.cumsum() - counts, values)
        for start, stop in pairwise([0, *counts.cumsum().tolist()]):
            values[start:stop].sort()
        return counts, values

    def thinned(self, stride: int, most: int) -> _Kept:
        return self._sampled(stride, most)._in_steps(stride)

    def _sampled(self, stride: int, most: int) -> _Kept:
        """One value at random from each run. If the levels are few, that spares sorting most."""
        if not (self.stride == 1 < stride and len(self.values)):
            return self
        counts = self.counts()
        crowding = len(counts) ** 2 * counts.max() / len(self.codes)
        affordable = most**2 / max(2 * MARGIN**2 * crowding * FORESEEN_ROWS, 1)
        if (step := min(stride, 2 ** int(math.log2(max(affordable, 1))))) == 1:
            return self
        rows = np.arange(0, len(self.values), step)
        rows += np.random.default_rng(abs(self.seed)).integers(step, size=len(rows))
        rows, variance = rows[rows < len(self.values)], step * int(counts.max()) / 2
        return _Kept(self.codes.take(rows), self.values.take(rows), step, variance, self.seed)

    def _in_steps(self, stride: int) -> _Kept:
        if stride <= self.stride or not len(self.values):
            return self._replace(stride=max(stride, self.stride))
        (counts, values), step = self.in_order(), stride // self.stride
        generator = random.Random(self.seed)
        rows = slice(generator.randrange(step), None, step)
        codes = np.arange(len(counts), dtype=np.uint16).repeat(counts)[rows].copy()
        variance = self.variance + stride**2 / 4
        return _Kept(codes, values[rows].copy(), stride, variance, generator.getrandbits(32))

    def within(self, most: int, n_levels: int) -> _Kept:
        return self.thinned(_stride_for(len(self.values), self.stride, most, n_levels), most)

    @classmethod
    def merged(
        cls, parts: Sequence[_Kept], places: Sequence[np.ndarray], most: int, n_levels: int
    ) -> _Kept:
        stride = max(part.stride for part in parts)
        if stride == 1:  # what sampling will leave out is not worth copying first
            wanted = _stride_for(sum(len(part.values) for part in parts), 1, most, n_levels)
            parts = [part._sampled(wanted, most) for part in parts]
            stride = max(part.stride for part in parts)
        alike = (part.thinned(stride, most) for part in parts)
        codes, values, _, variances, seeds = zip(*alike, strict=True)
        moved = [
            own if (at == np.arange(len(at))).all() else at.astype(np.uint16).take(own)
            for at, own in zip(places, codes, strict=True)
        ]
        joined = np.concatenate(moved), np.concatenate(values)
        return cls(*joined, stride, sum(variances), sum(seeds)).within(most, n_levels)


def _stride_for(n_kept: int, stride: int, most: int, n_levels: int) -> int:
    if stride == 1 and n_kept <= most:
        return 1
    enough = int(SAMPLE_FACTOR * math.sqrt(n_kept * stride * n_levels))
    length = min(max(enough, KEPT_BY_LEVEL * n_levels, 1), most)
    return stride << (max(n_kept - 1, 0) // length).bit_length()


class _Search(NamedTuple):
    levels: list[Level]
    counts: np.ndarray
    """By column and level, the values under, at the low end of, inside, at the high end of and
    over the bracket."""
    kept: list[_Kept]


@dataclass(frozen=True)
class LevelMedians(LevelStatistic[_Search]):
    known: dict[Level, int] = field(default_factory=dict)
    brackets: Floats | None = None
    """The low and the high ends, by column and known level. Those settled have the two middle
    values, between which there is none."""
    n_scans: int = 0

    name = "medians by level"
    scans = 2

    @property
    def nbytes(self) -> int:
        return 10 * KEPT_VALUES

    def _most(self, n_levels: int) -> int:
        return max(KEPT_VALUES // len(self.columns), KEPT_BY_LEVEL * n_levels, 1)

    def _brackets(self, levels: Sequence[Level]) -> Floats:
        if self.brackets is None:
            return np.broadcast_to([[[-np.inf]], [[np.inf]]], (2, len(self.columns), len(levels)))
        if not self.known.keys() >= set(levels):
            raise ValueError("The data changed between two scans. Fit on a table that does not.")
        return self.brackets[:, :, [self.known[level] for level in levels]]

    def chunk(self, block: Block) -> _Search:
        codes, levels = group_rows(block, self.by)
        self.check(len(levels))
        # In sorted order, most blocks number their levels alike, and a merge need not renumber.
        order = sorted(range(len(levels)), key=levels.__getitem__)
        codes, levels = np.r_[np.argsort(order), -1].take(codes), [levels[i] for i in order]
        counts, kept = np.zeros((len(self.columns), len(levels), 5), np.int64), []
        view, seed = block.view(self.columns), hash((self.n_scans, block.number, block.n_rows))
        lows, highs = np.ascontiguousarray(self._brackets(levels))
        for i, own in enumerate(counts):
            inside = np.empty(block.n_rows, np.uint16), np.empty(block.n_rows)
            n = view.run(kernels.brackets.place, i, codes, lows[i], highs[i], own.ravel(), *inside)
            for array in inside:
                array.resize(n, refcheck=False)
            found = _Kept(*inside, 1, 0, seed)
            kept.append(found.within(self._most(len(levels)), len(levels)))
        return _Search(levels, counts, kept)

    def merge(self, states: Sequence[_Search]) -> _Search:
        levels, places = self.align([state.levels for state in states])
        counts = np.zeros((len(self.columns), len(levels), 5), np.int64)
        for state, at in zip(states, places, strict=True):
            counts[:, at] += state.counts
        most, by_column = self._most(len(levels)), zip(*(s.kept for s in states), strict=True)
        kept = [_Kept.merged(its, places, most, len(levels)) for its in by_column]
        return _Search(levels, counts, kept)

    def finish(self, state: _Search) -> Any:
        old = self._brackets(state.levels).transpose(1, 0, 2)
        ends, settled = zip(*map(_narrowed, state.counts, state.kept, old), strict=True)
        low, high = brackets = np.stack(ends, axis=1)
        if not all(settled):
            known = {level: i for i, level in enumerate(state.levels)}
            return replace(self, known=known, brackets=brackets, n_scans=self.n_scans + 1)
        medians = np.where(low == high, low, low / 2 + high / 2)
        return ByLevel.of(state.levels, np.where(state.counts.any(axis=2), medians, np.nan))


def _narrowed(counts: np.ndarray, kept: _Kept, bracket: Floats) -> tuple[Floats, bool]:
    """One column's new brackets, and whether their ends are the middle values themselves."""
    under, to_low, to_inside, to_high, n = counts.cumsum(axis=1).T
    ranks = np.array([(n - 1) // 2, n // 2])
    is_missed = ((ranks < under) | (ranks >= to_high)) & (n > 0)
    is_inside = (ranks >= to_low) & (ranks < to_inside)
    n_kept, values = kept.in_order()
    n_kept = np.pad(n_kept, (0, len(n) - len(n_kept)))
    reach = math.ceil(MARGIN * math.sqrt(kept.variance) / kept.stride) + (kept.stride > 1)
    places = (ranks - to_low) // kept.stride + [[-reach], [reach]]
    # A rank that the sample cannot place keeps the old end on its own side.
    ends = np.where(is_inside, bracket, np.where(ranks < to_low, bracket[0], bracket[1]))
    is_placed = is_inside & (places >= 0) & (places < n_kept)
    ends[is_placed] = values[(places + n_kept.cumsum() - n_kept)[is_placed]]
    ends = np.where(is_missed.any(axis=0), [[-np.inf], [np.inf]], ends)
    return ends, not is_missed.any() and (kept.stride == 1 or not is_inside.any())
