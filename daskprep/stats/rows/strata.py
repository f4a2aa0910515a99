"""How the strata of an outcome are spread over the partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from daskprep.stats.base import Statistic
from daskprep.stats.order.bins import QuantileBins
from daskprep.stats.rows.checksum import levels_of
from daskprep.support.limits import check_classes
from daskprep.table import Block

PROBE_ROWS = 256


class StratumCounts(NamedTuple):
    """The strata of consecutive rows."""

    strata: pd.Index
    """The gaps, as None; then every bin, or the classes in order of appearance."""
    counts: np.ndarray

    @classmethod
    def merged(cls, parts: Sequence[StratumCounts]) -> StratumCounts:
        if len(parts) == 1:
            return parts[0]
        names = pd.Index(np.concatenate([part.strata for part in parts]), dtype=object)
        strata = names.unique()
        counts = np.zeros(len(strata), np.int64)
        np.add.at(counts, strata.get_indexer(names), np.concatenate([p.counts for p in parts]))
        return cls(strata, counts)


ByPartition: TypeAlias = dict[int, StratumCounts]


@dataclass(frozen=True)
class Strata(Statistic[ByPartition]):
    """A ``StratumCounts`` by partition. With no column, all rows are in the stratum of gaps."""

    bins: QuantileBins | None = None
    """For an outcome that is not classes."""

    by_partition = True
    name = "strata"

    def classify(self, block: Block) -> tuple[np.ndarray, StratumCounts]:
        """Each row's position among the block's strata, and their counts."""
        if not self.columns:
            codes, names = np.zeros(block.n_rows, np.int64), [None]
        elif self.bins is None:
            codes, classes = levels_of(block, self.columns[0])
            check_classes(len(classes), self.columns[0])
            codes, names = codes + 1, [None, *classes]
        else:
            codes = self.bins.codes(block.numbers(self.columns[0])) + 1
            names = [None, *range(len(self.bins.tops))]
        strata = pd.Index(np.fromiter(names, object), dtype=object)
        return codes, StratumCounts(strata, np.bincount(codes, minlength=len(strata)))

    def chunk(self, block: Block) -> ByPartition:
        return {block.number: self.classify(block)[1]}

    def merge(self, states: Sequence[ByPartition]) -> ByPartition:
        merged = _merged(states)
        for outcome in self.columns:
            check_classes(_n_classes(merged), outcome)
        return merged


@dataclass(frozen=True)
class FewStrata(Statistic[ByPartition | None]):
    """``Strata`` of a column's values if they are few, else None. Classes then take one scan."""

    most: int

    by_partition = True
    name = "strata"

    def chunk(self, block: Block) -> ByPartition | None:
        [outcome] = self.columns
        # The first rows rule out nearly every quantity.
        for rows in (block.select(self.columns).take(slice(PROBE_ROWS)), block):
            if len(levels_of(rows, outcome)[1]) > self.most:
                return None
        return Strata(self.columns).chunk(block)

    def merge(self, states: Sequence[ByPartition | None]) -> ByPartition | None:
        found = [state for state in states if state is not None]
        if len(found) < len(states):
            return None
        merged = _merged(found)
        return merged if _n_classes(merged) <= self.most else None


def _merged(states: Sequence[ByPartition]) -> ByPartition:
    merged: ByPartition = {}
    for state in states:
        for number, counted in state.items():
            merged[number] = (
                StratumCounts.merged([merged[number], counted]) if number in merged else counted
            )
    return merged


def _n_classes(state: ByPartition) -> int:
    return len({name for counted in state.values() for name in counted.strata[1:].tolist()})
