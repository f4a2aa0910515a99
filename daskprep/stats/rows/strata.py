"""How the strata of an outcome are spread over the partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep.stats.base import Statistic
from daskprep.stats.counts.classes import class_codes
from daskprep.stats.hashing import mix
from daskprep.stats.order.bins import QuantileBins
from daskprep.support.limits import check_classes
from daskprep.table import Block
from daskprep.table.text import hash_text

WORD = 2**64


class StratumCounts(NamedTuple):
    """The strata of consecutive rows."""

    strata: pd.Index
    """The gaps, as None; then every bin, or the classes in order of appearance."""
    counts: np.ndarray
    checksum: tuple[int, int]
    """The sum of the outcomes' hashes, and that sum weighted by position, to notice reordering."""

    @classmethod
    def merged(cls, parts: Sequence[StratumCounts]) -> StratumCounts:
        if len(parts) == 1:
            return parts[0]
        strata = pd.Index(np.concatenate([part.strata for part in parts]), dtype=object).unique()
        counts, plain, weighted = np.zeros(len(strata), np.int64), 0, 0
        for part in parts:
            plain += part.checksum[0]
            weighted += part.checksum[1] + part.checksum[0] * int(counts.sum())
            counts[strata.get_indexer(part.strata)] += part.counts
        return cls(strata, counts, (plain % WORD, weighted % WORD))


@dataclass(frozen=True)
class Strata(Statistic[dict[int, StratumCounts]]):
    """A ``StratumCounts`` by partition, of the one column."""

    bins: QuantileBins | None
    """For a numeric outcome."""

    by_partition = True
    name = "strata"

    def classify(self, block: Block) -> tuple[np.ndarray, StratumCounts]:
        """Each row's position among the block's strata, and their counts."""
        [outcome] = self.columns
        if self.bins is None:
            codes, classes = class_codes(block, outcome)
            codes, names = codes + 1, [None, *classes]
            hashes = hash_text(np.fromiter(map(str, names), object)).take(codes)
        else:
            values = block.numbers(outcome)
            codes, names = self.bins.codes(values) + 1, [None, *range(len(self.bins.tops))]
            hashes = mix(np.where(codes, values, 0).view(np.uint64))
        checksum = int(hashes.sum()), int(hashes @ np.arange(len(hashes), dtype=np.uint64))
        strata = pd.Index(np.fromiter(names, object), dtype=object)
        return codes, StratumCounts(strata, np.bincount(codes, minlength=len(strata)), checksum)

    def chunk(self, block: Block) -> dict[int, StratumCounts]:
        return {block.number: self.classify(block)[1]}

    def merge(self, states: Sequence[dict[int, StratumCounts]]) -> dict[int, StratumCounts]:
        merged: dict[int, StratumCounts] = {}
        for state in states:
            for number, counted in state.items():
                merged[number] = (
                    StratumCounts.merged([merged[number], counted]) if number in merged else counted
                )
        classes = {name for counted in merged.values() for name in counted.strata[1:].tolist()}
        check_classes(len(classes), self.columns[0])
        return merged
