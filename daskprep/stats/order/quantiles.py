"""Exact quantiles in one scan or two, in memory that grows with the square root of the rows.

The first scan keeps a window of values around each of a block's own quantiles.
Where partitions are alike, the table's quantile lies in every window, and that settles it.
Where they drift, a summary from the same scan brackets the rank, and a second scan counts the
values below the bracket and collects those inside. Either way the answer is a value of the data.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import Change, ColumnMap, ColumnStatistic, GroupStatistic
from daskprep.stats.counts.values import Counts, add_counts, runs
from daskprep.stats.order.ranks import Ranked, Summary, Windows, ranks_of
from daskprep.table import Block, Floats, Label, Labels
from daskprep.table.view import View

KEPT_WHOLE = 4096
"""Tables up to this long are kept as they are, and never need a second scan."""
SAMPLED = 16
"""Of a longer block, one row in this many is sorted."""
SORTED_CELLS = 2**21
"""Copied at a time, where all are sorted."""
WINDOW_MARGIN = 4.5
"""Half a window, in standard deviations of a block's median."""
WINDOW_VALUES = 2**20
"""Shared among the columns and probabilities."""
NARROWEST = 4
"""Holds the two ranks of a quantile, however its place is rounded."""
MARGIN = 5.5
"""Half a bracket, in standard deviations. By Hoeffding it misses with chance below 1e-6."""


class _Digest(NamedTuple):
    n_rows: int
    summary: Summary
    windows: Windows

    @classmethod
    def side_by_side(cls, parts: Sequence[_Digest]) -> _Digest:
        """Of other columns of the same rows, thinned alike."""
        if len(parts) == 1:
            return parts[0]
        lengths, summaries, windows = zip(*parts, strict=True)
        summary = summaries[0]._replace(values=np.concatenate([s.values for s in summaries]))
        return cls(lengths[0], summary, Windows.side_by_side(windows))


@dataclass(frozen=True)
class Quantiles(GroupStatistic[_Digest]):
    """A ``Ranked`` by column, of the values that are not gaps."""

    probs: tuple[float, ...]
    within: tuple[float, float] | None = None
    """Skip the values outside this closed interval."""

    name = "quantiles"
    any_order = True
    scans = 2

    @property
    def survives(self) -> Change:  # type: ignore[override]
        return Change.NONE if self.within else Change.MONOTONE

    @property
    def nbytes(self) -> int:
        """Of many quantiles, the summary of some 25 million rows."""
        n_probs = len(self.probs)
        return int(80_000 * math.sqrt(n_probs)) * len(self.columns) if n_probs > 100 else 0

    def chunk(self, block: Block) -> dict[Labels, _Digest]:
        return {self.columns: self.chunk_group(block, self.columns)} if self.columns else {}

    def chunk_group(self, block: Block, labels: Labels) -> _Digest:
        view, n_rows = block.view(labels), block.n_rows
        # The blocks of a partition share its number, and must not all thin from the same start.
        seed = zlib.crc32(view.select(slice(1)).matrix(range(min(n_rows, 16))).data, block.number)
        # In the time of sorting everything: a pass for each probability, and sorting what it keeps.
        cost = len(self.probs) * (0.2 + 22 / math.sqrt(max(n_rows, 1)))
        if n_rows <= KEPT_WHOLE or cost > 0.8:
            width = max(1, SORTED_CELLS // max(n_rows, 1))
            groups = (view.select(slice(i, i + width)) for i in range(0, len(labels), width))
            return _Digest.side_by_side([self._by_sorting(group, seed) for group in groups])
        # One row at random from each run biases no rank, and errs by at most the run's length.
        rows = np.arange(0, n_rows, SAMPLED)
        rows += np.random.default_rng(seed).integers(SAMPLED, size=len(rows))
        values = self._sorted(view.take(rows[rows < n_rows]))
        sample = Summary(values, SAMPLED, len(rows) * SAMPLED**2 / 4, seed)
        within = self.within or (-np.inf, np.inf)
        windows = Windows.around(view, sample, self.probs, self._width(n_rows), within)
        return self._digest(n_rows, sample, windows)

    def _by_sorting(self, view: View, seed: int) -> _Digest:
        summary = Summary(self._sorted(view), 1, 0, seed)
        return self._digest(view.n_rows, summary, Windows.of(summary.values, len(self.probs)))

    def _sorted(self, view: View) -> Floats:
        values = view.matrix()
        if self.within:
            np.putmask(values, (values < self.within[0]) | (values > self.within[1]), np.nan)
        values.sort()
        return values

    def merge_group(self, parts: Sequence[_Digest]) -> _Digest:
        lengths, summaries, all_windows = zip(*parts, strict=True)
        summary = Summary.merged(summaries)
        if summary.stride == 1:
            # It holds every value, so the windows can be placed afresh.
            return self._digest(sum(lengths), summary, Windows.of(summary.values, len(self.probs)))
        return self._digest(sum(lengths), summary, Windows.merged(all_windows))

    def _digest(self, n_rows: int, summary: Summary, windows: Windows) -> _Digest:
        n_probs = len(self.probs)
        if n_rows > KEPT_WHOLE:
            # This stride keeps the summary about as long as the brackets that it gives.
            stride = math.sqrt(n_rows / n_probs) / 2
            summary = summary.thinned(2 ** int(math.log2(max(stride, 1))))
        return _Digest(n_rows, summary, windows.narrowed(self.probs, self._width(n_rows)))

    def _width(self, n_rows: int) -> int:
        # Windows must not outgrow their budget or, with many probabilities, the rows themselves.
        room = min(WINDOW_VALUES // len(self.columns), max(2 * n_rows, KEPT_WHOLE))
        width = min(int(WINDOW_MARGIN * math.sqrt(n_rows)), room // len(self.probs))
        # Of so many windows this narrow, one is sure to miss, so they are not worth sorting.
        return NARROWEST + (0 if len(self.probs) > 100 and width < math.sqrt(n_rows) / 2 else width)

    def finish(self, state: dict[Labels, _Digest]) -> Any:
        settled, unsettled = {}, {}
        for labels, (_, summary, windows) in state.items():
            for column, ranked in enumerate(windows.select(self.probs)):
                if ranked is None:
                    ranks, _ = ranks_of(windows.n[column], self.probs)
                    unsettled[labels[column]] = _Search(summary, column, ranks[0])
                else:
                    settled[labels[column]] = ranked
        return _Bracketed((), self, unsettled, settled, MARGIN).next_scan()

    def carry(self, label: Label, result: Ranked, column_map: ColumnMap) -> Ranked:
        lower, upper = (column_map.map(label, values) for values in result[:2])
        return result._replace(lower=lower, upper=upper)


class _Search(NamedTuple):
    summary: Summary
    column: int
    ranks: np.ndarray


def _compact(found: Counts) -> Counts:
    return found._replace(
        counts=found.counts.astype(np.min_scalar_type(found.counts.max(initial=1)))
    )


class _Contents(NamedTuple):
    n: int
    below: np.ndarray
    """By bracket, the values under it that are in no bracket."""
    inside: list[Counts]
    """Counted, so that a bracket may end on a million ties. Added up only at the end."""


@dataclass(frozen=True)
class _Bracketed(ColumnStatistic[_Contents]):
    request: Quantiles
    searches: dict[Label, _Search]
    settled: dict[Label, Ranked]
    margin: float
    brackets: dict[Label, Floats] = field(default_factory=dict)

    name = "quantiles"

    def next_scan(self) -> Any:
        """For the columns that are not settled; the result if there are none."""
        brackets = {
            label: summary.brackets(column, ranks, self.margin)
            for label, (summary, column, ranks) in self.searches.items()
            if label not in self.settled
        }
        return (
            replace(self, columns=tuple(brackets), brackets=brackets) if brackets else self.settled
        )

    def chunk_column(self, block: Block, label: Label) -> _Contents:
        values = block.numbers(label)
        if within := self.request.within:
            values = values[(values >= within[0]) & (values <= within[1])]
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
        n = int(n_under + np.count_nonzero(not_under))
        return _Contents(n, below, [_compact(runs(inside))])

    def merge_column(self, parts: Sequence[_Contents]) -> _Contents:
        inside = [counts for part in parts for counts in part.inside]
        below = np.sum([part.below for part in parts], axis=0)
        n = sum(part.n for part in parts)
        return _Contents(n, below, [_compact(add_counts(inside))] if len(inside) > 64 else inside)

    def finish(self, state: dict[Label, _Contents]) -> Any:
        found = {c: ranked for c in state if (ranked := self._select(c, state[c])) is not None}
        return replace(self, settled=self.settled | found, margin=4 * self.margin).next_scan()

    def _select(self, label: Label, contents: _Contents) -> Ranked | None:
        """None if a bracket missed."""
        wanted, fraction = ranks_of(contents.n, self.request.probs)
        values, counts = add_counts(contents.inside)
        if not contents.n:
            return Ranked(fraction * np.nan, fraction * np.nan, fraction, 0)
        bracket = self.brackets[label][:, 1].searchsorted(values)
        stops = np.r_[contents.below[bracket] + counts.cumsum(dtype=np.int64), np.inf]
        starts = np.r_[stops[:-1] - counts, np.inf]
        holding = stops.searchsorted(wanted, side="right")
        if (starts[holding] > wanted).any():
            return None
        return Ranked(values[holding[0]], values[holding[1]], fraction, contents.n)
