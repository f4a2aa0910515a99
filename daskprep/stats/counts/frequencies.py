"""The two commonest values and the number of distinct ones, in bounded memory.

The first scan counts exactly up to a cap and keeps bounds past it. Columns that the bounds do
not settle are counted exactly by a shuffle.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from daskprep.stats.base import UNKNOWN, ColumnMap, Shuffled, Statistic
from daskprep.stats.counts.counter import Tally
from daskprep.stats.counts.sketch import SIZE, Sketch, keys_of
from daskprep.stats.counts.tally import NO_ROWS, Limits, Tallies, Tallying
from daskprep.stats.counts.values import (
    Counts,
    add_counts,
    count_values,
    present_values,
    runs,
    with_repeats,
)
from daskprep.table import Block, Column, Floats, Label, Labels
from daskprep.table.columns import is_missing

PROBED_FROM = 4096
SHORT_PROBE = 768
COUNTED_VALUES = 2**21
"""Shared among the columns."""
BUCKET_VALUES = 2_500_000


class Frequency(NamedTuple):
    """Exact, or else bounds that are enough for the verdict."""

    first: int
    second: int
    distinct: float
    n_rows: int
    exact: bool = True

    @property
    def freq_ratio(self) -> float:
        return self.first / self.second if self.second else 0.0

    @property
    def percent_unique(self) -> float:
        return 100 * self.distinct / self.n_rows if self.n_rows else 0.0

    def is_near_zero(self, freq_cut: float, unique_cut: float) -> bool:
        lopsided = self.freq_ratio > freq_cut and self.percent_unique <= unique_cut
        return self.distinct <= 1 or lopsided


def _top_two(counts: Sequence[int] | np.ndarray) -> tuple[int, int]:
    padded = np.concatenate([counts, [0, 0]])
    top = padded.argmax()
    first, padded[top] = padded[top], 0
    return int(first), int(padded.max())


def _looks_distinct(column: Column, label: Label, probe: np.ndarray) -> bool:
    if isinstance(column, pd.Categorical) or not len(probe):
        return False
    values, counts = count_values(column.take(probe), label)
    return 4 * len(values) > 3 * len(probe) and int(counts.sum()) - len(values) <= 2


@lru_cache(maxsize=8)
def _probed_rows(n_rows: int, cap: int) -> np.ndarray:
    """Neighbours and distant rows both: sorted data repeats only among the former.

    They are enough to show dozens of repeats in a column that could be counted in full.
    """
    n_each = min(int(6 * math.sqrt(cap)), 1024 if n_rows > cap else SHORT_PROBE)
    return np.r_[:n_each, n_each : n_rows : n_rows // n_each - 1]


@dataclass(frozen=True)
class Frequencies(Tallying):
    """A ``Frequency`` by column: exact or, given the cuts, just enough to apply them."""

    cuts: tuple[float, float] | None = None
    """``freq_cut`` and ``unique_cut``."""

    name = "value frequencies"
    any_order = True

    @property
    def _cap(self) -> int:
        return min(max(COUNTED_VALUES // max(len(self.columns), 1), 2**9), 2**15)

    def limits(self, n_rows: int) -> Limits:
        # Some of the rows of a column that looks distinct hold enough values to clear it.
        share = min(1, max(self.cuts[1], 1) / 40) if self.cuts else 1
        size = SIZE if len(self.columns) <= 256 else SIZE // 4
        # Where a sketch can clear a column, even the short blocks of folds need not be counted.
        is_probed = n_rows >= (PROBED_FROM if share == 1 else 2 * SHORT_PROBE)
        probe = _probed_rows(n_rows, self._cap) if is_probed else NO_ROWS
        return Limits(self._cap, size, probe=probe, n_sketched=int(n_rows * share))

    def tally_other(self, column: Column, label: Label) -> Any:
        n_rows = len(column)
        limits = self.limits(n_rows)
        if not _looks_distinct(column, label, limits.probe):
            return Tally.of(count_values(column, label), n_rows).sketched_past(limits.cap)
        some = column[: limits.n_sketched]
        if (values := present_values(some)) is None:
            values = np.asarray(some[~is_missing(some)], dtype=object)
        return Tally(runs(values[:0].copy()), n_rows, n_rows, n_rows, Sketch.of(values))

    def finish(self, state: dict[Labels, Tallies]) -> Any:
        tallies = self.tallies(state)
        settled = {c: found for c, tally in tallies.items() if (found := self._settle(tally))}
        unsettled = {label: tally for label, tally in tallies.items() if label not in settled}
        if not unsettled:
            return settled
        splitters = {
            label: tally.sketched().splitters(-(-tally.most_distinct // BUCKET_VALUES))
            for label, tally in unsettled.items()
        }
        n_rows = next(iter(tallies.values())).n_rows
        return ExactFrequencies(tuple(unsettled), splitters, n_rows, settled)

    def covers(self, wanted: Statistic[Any]) -> bool:
        if type(self) is type(wanted) is Frequencies and self.cuts and wanted.cuts:
            wanted = replace(wanted, cuts=self.cuts)
        return super().covers(wanted)

    def derive(self, source: Any, result: dict[Label, Any], maps: Sequence[ColumnMap]) -> Any:
        """A bound that settled other cuts settles these too, if it gives the same verdict."""
        if self.cuts and self.cuts != source.cuts:
            for found in (result[label] for label in self.columns if not result[label].exact):
                if found.is_near_zero(*self.cuts) != found.is_near_zero(*source.cuts):
                    return UNKNOWN
        return super().derive(source, result, maps)

    def _settle(self, tally: Tally) -> Frequency | None:
        first, second = _top_two(tally.kept.counts)
        if tally.sketch is None:
            return Frequency(first, second, len(tally.kept.values), tally.n_rows)
        if self.cuts is None:
            return None
        fewest = max(tally.sketch.at_least, len(tally.kept.values), 2)
        worst = Frequency(first + tally.slack, max(second, 1), fewest, tally.n_rows, False)
        best = Frequency(first, second + tally.slack, tally.most_distinct, tally.n_rows, False)
        if not worst.is_near_zero(*self.cuts):
            return worst
        return best if best.is_near_zero(*self.cuts) else None


class _Piece(NamedTuple):
    """Part of a column's counts. Most values occur once, so only the others carry a count."""

    label: Label
    values: np.ndarray
    repeated: Counts


@dataclass(frozen=True)
class ExactFrequencies(Shuffled[dict[Label, Frequency]]):
    """A bucket is a range of one column's keys."""

    splitters: dict[Label, Floats]
    n_rows: int
    settled: dict[Label, Frequency]

    name = "exact value counts"
    separable = True

    @property
    def n_buckets(self) -> int:
        return sum(len(self.splitters[label]) + 1 for label in self.columns)

    def scatter(self, block: Block) -> Iterator[_Piece]:
        return (piece for label in self.columns for piece in self._cut(block, label))

    def _cut(self, block: Block, label: Label) -> list[_Piece]:
        values, counts = count_values(block[label], label)
        keys = values if values.dtype == np.float64 else keys_of(values)
        if values.dtype == object:
            order = np.argsort(keys)
            keys, values, counts = keys[order], values[order], counts[order]
        edges = np.r_[0, keys.searchsorted(self.splitters[label]), len(keys)]
        repeated = np.flatnonzero(counts > 1)
        groups = np.split(repeated, repeated.searchsorted(edges[1:-1]))
        return [
            _Piece(label, values[start:stop], Counts(values[group], counts[group] - 1))
            for start, stop, group in zip(edges[:-1], edges[1:], groups, strict=True)
        ]

    def gather(self, pieces: Sequence[_Piece]) -> dict[Label, Frequency]:
        label = pieces[0].label
        filled = [piece.values for piece in pieces if len(piece.values)] or [pieces[0].values]
        found = count_values(np.concatenate(filled), label)
        values, counts = with_repeats(found, add_counts([piece.repeated for piece in pieces]))
        return {label: Frequency(*_top_two(counts), len(values), self.n_rows)}

    def merge(self, states: Sequence[dict[Label, Frequency]]) -> dict[Label, Frequency]:
        def total(parts: list[Frequency]) -> Frequency:
            top = _top_two([count for part in parts for count in (part.first, part.second)])
            return Frequency(*top, sum(part.distinct for part in parts), self.n_rows)

        by_column = defaultdict(list)
        for state in states:
            for label, found in state.items():
                by_column[label].append(found)
        return {label: total(parts) for label, parts in by_column.items()}

    def finish(self, state: dict[Label, Frequency]) -> dict[Label, Frequency]:
        return self.settled | state
