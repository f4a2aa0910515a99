"""The commonest text values, exactly, in bounded memory.

The first scan counts up to a cap and keeps bounds past it, which usually settles the choice.
Close rivals are counted again in a second scan. If the counts are so even that a value left out
could still win, the second scan counts every value, by a shuffle.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.stats.base import ColumnStatistic, Shuffled
from daskprep.stats.counts.counter import Tally
from daskprep.stats.counts.values import Counts
from daskprep.table import Block, Label
from daskprep.table.text import level_codes

KEPT_VALUES = 2**15
BUCKET_VALUES = 2**20

Chosen: TypeAlias = dict[Label, tuple[str, ...]]


def _best(tally: Tally, most: int, fewest: int) -> Tally:
    """The ``most`` commonest that occur ``fewest`` times, ties going by code point."""
    counts = tally.kept.counts
    bar = np.sort(counts)[-most] if len(counts) > most else 0
    rivals = tally.take(np.flatnonzero(counts >= max(bar, fewest)))
    table = pa.table({"count": -rivals.kept.counts, "value": rivals.kept.values})
    order = pc.sort_indices(table, [("count", "ascending"), ("value", "ascending")])
    return rivals.take(order.to_numpy()[:most])


def _sorted(kept: Counts) -> tuple[str, ...]:
    return tuple(sorted(kept.values.to_pylist()))


@dataclass(frozen=True)
class Commonest(ColumnStatistic[Tally]):
    """By column, its ``most`` commonest values that have ``min_share``, sorted by code point."""

    most: int
    min_share: float = 0

    name = "commonest levels"
    any_order = True

    def count(self, block: Block, label: Label) -> Iterator[Tally]:
        """Exact counts of the block, in one piece or more."""
        yield Tally.of_codes(*level_codes(block[label]))

    def fewest(self, total: int) -> int:
        """The least count that has the share. Divides, as 100 * 0.07 is over 7 in floats."""
        below = max(1, math.floor(total * self.min_share))
        return below + (below / max(total, 1) < self.min_share)

    @property
    def _cap(self) -> int:
        return max(KEPT_VALUES, 4 * int(min(self.most, 1 / max(self.min_share, 1e-18))))

    def chunk_column(self, block: Block, label: Label) -> Tally:
        return self.merge_column([part.capped(self._cap) for part in self.count(block, label)])

    def merge_column(self, parts: Sequence[Tally]) -> Tally:
        return Tally.merged(parts).capped(self._cap)

    def finish(self, state: dict[Label, Tally]) -> Any:
        settled, rivals, needs_shuffle = {}, {}, False
        for label, found in state.items():
            fewest = self.fewest(found.n_rows)
            best = _best(found, self.most, fewest).kept
            # No value with a true count under this bar can be chosen.
            bar = best.counts[-1] if len(best.counts) == self.most else fewest
            close = found.kept.values.filter(found.kept.counts + found.slack >= bar)
            if not found.slack or (found.slack < bar and len(close) == len(best.values)):
                settled[label] = _sorted(best)
            else:
                rivals[label] = close
                needs_shuffle |= bool(found.slack >= bar)
        if not rivals:
            return settled
        if not needs_shuffle:
            return _Recount(tuple(rivals), self, rivals, settled)
        most_distinct = sum(state[c].most_distinct for c in rivals)
        return _CountAll(tuple(rivals), -(-most_distinct // BUCKET_VALUES), self, settled)

    def choose(self, exact: dict[Label, Tally]) -> Chosen:
        return {
            label: _sorted(_best(found, self.most, self.fewest(found.n_rows)).kept)
            for label, found in exact.items()
        }


@dataclass(frozen=True)
class _Recount(ColumnStatistic[Tally]):
    request: Commonest
    rivals: dict[Label, pa.Array]
    settled: Chosen

    name = "exact counts of close rivals"

    def chunk_column(self, block: Block, label: Label) -> Tally:
        parts = [
            part.take(pc.indices_nonzero(pc.is_in(part.kept.values, self.rivals[label])).to_numpy())
            for part in self.request.count(block, label)
        ]
        return Tally.merged(parts)

    def merge_column(self, parts: Sequence[Tally]) -> Tally:
        return Tally.merged(parts)

    def finish(self, state: dict[Label, Tally]) -> Chosen:
        return self.settled | self.request.choose(state)


@dataclass(frozen=True)
class _CountAll(Shuffled[dict[Label, Tally]]):
    size: int
    request: Commonest
    settled: Chosen

    name = "exact counts of all values"
    separable = True

    @property
    def n_buckets(self) -> int:
        return self.size

    def scatter(self, block: Block) -> list[dict[Label, Tally]]:
        by_column = [self._cut(block, label) for label in self.columns]
        by_bucket = zip(*by_column, strict=True)
        return [dict(zip(self.columns, pieces, strict=True)) for pieces in by_bucket]

    def _cut(self, block: Block, label: Label) -> list[Tally]:
        found = Tally.merged(list(self.request.count(block, label)))
        hashes = pd.util.hash_array(
            found.kept.values.to_numpy(zero_copy_only=False), categorize=False
        )
        buckets = hashes % np.uint64(self.n_buckets)
        order = np.argsort(buckets)
        groups = np.split(order, buckets[order].searchsorted(np.arange(1, self.n_buckets)))
        return [Tally.of(found.take(rows).kept) for rows in groups]

    def gather(self, pieces: Sequence[dict[Label, Tally]]) -> dict[Label, Tally]:
        return {
            label: _best(Tally.merged([piece[label] for piece in pieces]), self.request.most, 1)
            for label in self.columns
        }

    def merge(self, states: Sequence[dict[Label, Tally]]) -> dict[Label, Tally]:
        # Buckets share no value, so the best of all are among the best of each.
        return self.gather(states)

    def finish(self, state: dict[Label, Tally]) -> Chosen:
        return self.settled | self.request.choose(state)
