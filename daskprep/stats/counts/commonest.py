"""The commonest text values, exactly, in bounded memory.

The first scan counts up to a cap and keeps bounds past it, which usually settles the choice.
Close rivals are counted again in a second scan. If the counts are so even that a value left out
could still win, the second scan counts every value, by a shuffle.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.stats.base import ColumnStatistic, Shuffled
from daskprep.table import Block, Label
from daskprep.table.text import count_codes, level_codes

KEPT_VALUES = 2**15
BUCKET_VALUES = 2**20

Chosen: TypeAlias = dict[Label, tuple[str, ...]]


class TextCounts(NamedTuple):
    """Distinct values. None's true count is over its count here, or 0, plus ``slack``."""

    values: pa.Array
    counts: np.ndarray
    total: int
    """The sum of the true counts."""
    slack: int = 0
    n_dropped: int = 0

    @classmethod
    def of(cls, codes: np.ndarray, values: pa.Array) -> TextCounts:
        """From positions among ``values``, with -1 for a gap."""
        counts = count_codes(codes, len(values))
        return cls(values, counts, int(counts.sum()))

    @classmethod
    def merged(cls, parts: Sequence[TextCounts]) -> TextCounts:
        if len(parts) == 1:
            return parts[0]
        values, counts, totals, slacks, dropped = zip(*parts, strict=True)
        encoded = pa.concat_arrays(values).dictionary_encode()
        sums = np.bincount(encoded.indices.to_numpy(), np.concatenate(counts)).astype(np.int64)
        return cls(encoded.dictionary, sums, sum(totals), sum(slacks), sum(dropped))

    def take(self, rows: np.ndarray) -> TextCounts:
        return self._replace(values=self.values.take(rows), counts=self.counts[rows])

    def capped(self, cap: int) -> TextCounts:
        if len(self.counts) <= cap:
            return self
        cut = int(np.sort(self.counts)[-cap - 1])
        kept = self.take(np.flatnonzero(self.counts > cut))
        n_dropped = self.n_dropped + len(self.counts) - len(kept.counts)
        return kept._replace(slack=self.slack + cut, n_dropped=n_dropped)

    def best(self, most: int, fewest: int) -> TextCounts:
        """The ``most`` commonest that occur ``fewest`` times, ties going by code point."""
        bar = np.sort(self.counts)[-most] if len(self.counts) > most else 0
        rivals = self.take(np.flatnonzero(self.counts >= max(bar, fewest)))
        table = pa.table({"count": -rivals.counts, "value": rivals.values})
        order = pc.sort_indices(table, [("count", "ascending"), ("value", "ascending")])
        return rivals.take(order.to_numpy()[:most])

    def sorted_values(self) -> tuple[str, ...]:
        return tuple(sorted(self.values.to_pylist()))


@dataclass(frozen=True)
class Commonest(ColumnStatistic[TextCounts]):
    """By column, its ``most`` commonest values that have ``min_share``, sorted by code point."""

    most: int
    min_share: float = 0

    name = "commonest levels"
    any_order = True

    def count(self, block: Block, label: Label) -> Iterator[TextCounts]:
        """Exact counts of the block, in one piece or more."""
        yield TextCounts.of(*level_codes(block[label]))

    def fewest(self, total: int) -> int:
        """The least count that has the share. Divides, as 100 * 0.07 is over 7 in floats."""
        below = max(1, math.floor(total * self.min_share))
        return below + (below / max(total, 1) < self.min_share)

    @property
    def _cap(self) -> int:
        return max(KEPT_VALUES, 4 * int(min(self.most, 1 / max(self.min_share, 1e-18))))

    def chunk_column(self, block: Block, label: Label) -> TextCounts:
        return self.merge_column([part.capped(self._cap) for part in self.count(block, label)])

    def merge_column(self, parts: Sequence[TextCounts]) -> TextCounts:
        return TextCounts.merged(parts).capped(self._cap)

    def finish(self, state: dict[Label, TextCounts]) -> Any:
        settled, rivals, needs_shuffle = {}, {}, False
        for label, found in state.items():
            fewest = self.fewest(found.total)
            best = found.best(self.most, fewest)
            # No value with a true count under this bar can be chosen.
            bar = best.counts[-1] if len(best.counts) == self.most else fewest
            close = found.values.filter(found.counts + found.slack >= bar)
            if not found.slack or (found.slack < bar and len(close) == len(best.values)):
                settled[label] = best.sorted_values()
            else:
                rivals[label] = close
                needs_shuffle |= bool(found.slack >= bar)
        if not rivals:
            return settled
        if not needs_shuffle:
            return _Recount(tuple(rivals), self, rivals, settled)
        most_distinct = sum(len(state[c].counts) + state[c].n_dropped for c in rivals)
        return _CountAll(tuple(rivals), -(-most_distinct // BUCKET_VALUES), self, settled)

    def choose(self, exact: dict[Label, TextCounts]) -> Chosen:
        return {
            label: found.best(self.most, self.fewest(found.total)).sorted_values()
            for label, found in exact.items()
        }


@dataclass(frozen=True)
class _Recount(ColumnStatistic[TextCounts]):
    request: Commonest
    rivals: dict[Label, pa.Array]
    settled: Chosen

    name = "exact counts of close rivals"

    def chunk_column(self, block: Block, label: Label) -> TextCounts:
        parts = [
            part.take(pc.indices_nonzero(pc.is_in(part.values, self.rivals[label])).to_numpy())
            for part in self.request.count(block, label)
        ]
        return TextCounts.merged(parts)

    def merge_column(self, parts: Sequence[TextCounts]) -> TextCounts:
        return TextCounts.merged(parts)

    def finish(self, state: dict[Label, TextCounts]) -> Chosen:
        return self.settled | self.request.choose(state)


@dataclass(frozen=True)
class _CountAll(Shuffled[dict[Label, TextCounts]]):
    size: int
    request: Commonest
    settled: Chosen

    name = "exact counts of all values"
    separable = True

    @property
    def n_buckets(self) -> int:
        return self.size

    def scatter(self, block: Block) -> list[dict[Label, TextCounts]]:
        by_column = [self._cut(block, label) for label in self.columns]
        by_bucket = zip(*by_column, strict=True)
        return [dict(zip(self.columns, pieces, strict=True)) for pieces in by_bucket]

    def _cut(self, block: Block, label: Label) -> list[TextCounts]:
        found = TextCounts.merged(list(self.request.count(block, label)))
        hashes = pd.util.hash_array(found.values.to_numpy(zero_copy_only=False), categorize=False)
        buckets = hashes % np.uint64(self.n_buckets)
        order = np.argsort(buckets)
        groups = np.split(order, buckets[order].searchsorted(np.arange(1, self.n_buckets)))
        return [found.take(rows)._replace(total=int(found.counts[rows].sum())) for rows in groups]

    def gather(self, pieces: Sequence[dict[Label, TextCounts]]) -> dict[Label, TextCounts]:
        return {
            label: TextCounts.merged([piece[label] for piece in pieces]).best(self.request.most, 1)
            for label in self.columns
        }

    def merge(self, states: Sequence[dict[Label, TextCounts]]) -> dict[Label, TextCounts]:
        # Buckets share no value, so the best of all are among the best of each.
        return self.gather(states)

    def finish(self, state: dict[Label, TextCounts]) -> Chosen:
        return self.settled | self.request.choose(state)
