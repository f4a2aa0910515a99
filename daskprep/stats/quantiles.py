"""Exact quantiles in two scans, in memory that grows with the square root of the rows.

The first scan keeps a weighted random sample, which brackets each wanted rank. The second counts
the values below each bracket and collects those inside, so the answer is a value of the data.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import Change, ColumnMap, ColumnStatistic
from daskprep.stats.counts import Counts, add_counts, runs
from daskprep.table import Block, Floats, Label
from daskprep.table.columns import as_numbers

KEPT_WHOLE = 4096
"""Columns up to this long are kept as they are, and need no second scan."""
MARGIN = 5.5
"""Half a bracket, in standard deviations. By Hoeffding it misses with chance below 1e-6."""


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


def _ranks(n: int, probs: Sequence[float]) -> tuple[np.ndarray, np.ndarray, Floats]:
    """0-based ranks below and above each quantile, rounded as R rounds them."""
    place = 1 + max(n - 1, 0) * np.array(probs, dtype=np.float64)
    below, above = np.floor(place), np.ceil(place)
    return below.astype(np.int64) - 1, above.astype(np.int64) - 1, place - below


class Summary(NamedTuple):
    """Sorted values, each standing for ``weights`` rows."""

    values: Floats
    weights: Floats | float
    """One for each value, or one for all."""
    variance: float
    """A bound on the variance of any rank estimated from it; 0 while it holds every value."""
    seed: int

    @property
    def each_weight(self) -> Floats:
        return np.broadcast_to(self.weights, len(self.values))

    @property
    def n_rows(self) -> float:
        is_even = isinstance(self.weights, float)
        return float(self.weights * len(self.values) if is_even else np.sum(self.weights))

    def thinned(self, size: int) -> Summary:
        """Values at even ranks from a random start, which biases no rank."""
        if len(self.values) <= (size if self.variance else max(size, KEPT_WHOLE)):
            return self
        step, start = self.n_rows / size, random.Random(f"{self.seed} {len(self.values)}").random()
        ranks = np.arange(start, size)[:size] * step
        if isinstance(self.weights, float):
            chosen = (ranks / self.weights).astype(np.intp)
        else:
            chosen = self.weights.cumsum().searchsorted(ranks, side="right")
        values = self.values.take(chosen, mode="clip")
        return Summary(values, step, self.variance + step**2 / 4, self.seed)

    def brackets(self, probs: Sequence[float], margin: float) -> Floats:
        """Disjoint closed intervals, in order, that should hold the wanted ranks."""
        ends = np.r_[0, self.each_weight.cumsum()]
        padded = np.r_[-np.inf, self.values, np.inf]
        targets, reach = np.unique(probs) * ends[-1], margin * math.sqrt(self.variance) + 2
        lows = padded[ends.searchsorted(targets - reach)]
        highs = padded[ends.searchsorted(targets + reach, side="right")]
        is_apart = lows[1:] > highs[:-1]
        return np.c_[lows[np.r_[True, is_apart]], highs[np.r_[is_apart, True]]]


@dataclass(frozen=True)
class Quantiles(ColumnStatistic[Summary]):
    """A ``Ranked`` by column, of the values that are not gaps."""

    probs: tuple[float, ...]
    within: tuple[float, float] | None = None
    """Skip the values outside this closed interval."""

    name = "quantiles"
    scans = 2

    @property
    def survives(self) -> Change:  # type: ignore[override]
        return Change.NONE if self.within else Change.MONOTONE

    def chunk_column(self, block: Block, label: Label) -> Summary:
        stride = 1
        # Sampling saves most of the sorting, but widens brackets, which many would not afford.
        if block.n_rows > 2 * KEPT_WHOLE and len(self.probs) * len(self.columns) <= 256:
            # The longer the table turns out to be, the more the brackets' memory matters.
            stride = max(1, max(8 >> block.number // 32, 2) // len(self.probs) ** 2)
        column = block[label]
        if stride > 1:
            column = column.take(block.memo(("strata", stride), _one_per_stride, block, stride))
        values = np.sort(_inside(as_numbers(column, label), self.within))
        values = values[: values.searchsorted(np.nan)]
        variance = (block.n_rows + stride) * (stride - 1) / 4
        summary = Summary(values, float(stride), variance, block.number)
        return self._thinned(summary)

    def merge_column(self, parts: Sequence[Summary]) -> Summary:
        values, _, variances, seeds = zip(*parts, strict=True)
        weights = [part.each_weight for part in parts]
        merged = np.concatenate(values)
        order = np.argsort(merged)
        summary = Summary(merged[order], np.concatenate(weights)[order], sum(variances), sum(seeds))
        return self._thinned(summary)

    def _thinned(self, summary: Summary) -> Summary:
        return summary.thinned(int(3 * math.sqrt(len(self.probs) * summary.n_rows)) + 1)

    def finish(self, state: dict[Label, Summary]) -> Any:
        settled = {}
        for label, (values, _, variance, _) in state.items():
            if not variance:
                below, above, fraction = _ranks(len(values), self.probs)
                ordered = values if len(values) else np.array([np.nan])
                settled[label] = Ranked(ordered[below], ordered[above], fraction, len(values))
        return _Bracketed.of_unsettled(self, state, settled, MARGIN)

    def carry(self, label: Label, result: Ranked, column_map: ColumnMap) -> Ranked:
        lower, upper = (column_map.map(label, values) for values in result[:2])
        return result._replace(lower=lower, upper=upper)


def _one_per_stride(block: Block, stride: int) -> np.ndarray:
    starts = np.arange(0, block.n_rows, stride)
    rows = starts + np.random.default_rng(block.number).integers(stride, size=len(starts))
    return rows[rows < block.n_rows]


def _inside(values: Floats, bounds: tuple[float, float] | None) -> Floats:
    return values if bounds is None else values[(values >= bounds[0]) & (values <= bounds[1])]


def _compact(found: Counts) -> Counts:
    return found._replace(
        counts=found.counts.astype(np.min_scalar_type(found.counts.max(initial=1)))
    )


class Contents(NamedTuple):
    n: int
    below: np.ndarray
    """By bracket, the values under it that are in no bracket."""
    inside: list[Counts]
    """Counted, so that a bracket may end on a million ties. Added up only at the end."""


@dataclass(frozen=True)
class _Bracketed(ColumnStatistic[Contents]):
    request: Quantiles
    brackets: dict[Label, Floats]
    summaries: dict[Label, Summary]
    settled: dict[Label, Ranked]
    margin: float

    name = "quantiles"

    @classmethod
    def of_unsettled(
        cls,
        request: Quantiles,
        summaries: dict[Label, Summary],
        settled: dict[Label, Ranked],
        margin: float,
    ) -> Any:
        brackets = {
            label: summary.brackets(request.probs, margin)
            for label, summary in summaries.items()
            if label not in settled
        }
        return (
            cls(tuple(brackets), request, brackets, summaries, settled, margin)
            if brackets
            else settled
        )

    def chunk_column(self, block: Block, label: Label) -> Contents:
        values = _inside(block.numbers(label), self.request.within)
        lows, highs = self.brackets[label].T
        not_under, not_over = values >= lows[0], values <= highs[-1]
        is_near = not_under & not_over
        n_near = np.count_nonzero(is_near)
        n_under = int(np.count_nonzero(not_over) - n_near)
        # Picking most of the values out would cost more than sorting the rest along with them.
        if n_near > len(values) // 2:
            near, n_skipped = np.sort(values), 0
        else:
            near, n_skipped = np.sort(values.compress(is_near)), n_under
        starts, stops = near.searchsorted(lows), near.searchsorted(highs, side="right")
        inside = np.concatenate([near[rows] for rows in map(slice, starts, stops)])
        below = n_skipped + starts - np.r_[0, (stops - starts).cumsum()[:-1]]
        return Contents(int(n_under + np.count_nonzero(not_under)), below, [_compact(runs(inside))])

    def merge_column(self, parts: Sequence[Contents]) -> Contents:
        inside = [counts for part in parts for counts in part.inside]
        below = np.sum([part.below for part in parts], axis=0)
        n = sum(part.n for part in parts)
        return Contents(n, below, [_compact(add_counts(inside))] if len(inside) > 64 else inside)

    def finish(self, state: dict[Label, Contents]) -> Any:
        found = {c: ranked for c in state if (ranked := self._select(c, state[c])) is not None}
        return self.of_unsettled(
            self.request, self.summaries, self.settled | found, self.margin * 4
        )

    def _select(self, label: Label, contents: Contents) -> Ranked | None:
        """None if a bracket missed."""
        below, above, fraction = _ranks(contents.n, self.request.probs)
        values, counts = add_counts(contents.inside)
        if not contents.n:
            return Ranked(fraction * np.nan, fraction * np.nan, fraction, 0)
        bracket = self.brackets[label][:, 1].searchsorted(values)
        stops = np.r_[contents.below[bracket] + counts.cumsum(dtype=np.int64), np.inf]
        starts = np.r_[stops[:-1] - counts, np.inf]
        wanted = np.array([below, above])
        holding = stops.searchsorted(wanted, side="right")
        if (starts[holding] > wanted).any():
            return None
        return Ranked(values[holding[0]], values[holding[1]], fraction, contents.n)
