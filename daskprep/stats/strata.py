"""How the strata of an outcome are spread over the partitions, and drawing rows from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep.limits import check_classes
from daskprep.stats.base import Statistic
from daskprep.stats.bins import QuantileBins
from daskprep.stats.classes import class_codes
from daskprep.stats.hashing import Hashes, mix
from daskprep.stats.permutation import permute
from daskprep.stats.text import hash_text
from daskprep.table import Block, Label, Mask

TILE_ROWS = 2**15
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
        """Each row's position among the block's strata, and their census."""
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
            for number, census in state.items():
                merged[number] = (
                    StratumCounts.merged([merged[number], census]) if number in merged else census
                )
        classes = {name for census in merged.values() for name in census.strata[1:].tolist()}
        check_classes(len(classes), self.columns[0])
        return merged


@dataclass(frozen=True, eq=False)
class Draw:
    """Which of one partition's rows are drawn.

    The rows of a stratum are numbered through the whole table, the numbers are permuted, and the
    lowest win. So the count is exact, and no partition needs to hear from another.
    """

    strata: Strata
    census: StratumCounts
    # The rest go by the strata of the census.
    earlier: np.ndarray
    """Rows in earlier partitions."""
    sizes: Hashes
    quotas: Hashes
    keys: Hashes

    @classmethod
    def by_partition(
        cls,
        strata: Strata,
        censuses: Sequence[StratumCounts],
        whole: StratumCounts,
        quotas: np.ndarray,
        seed: np.random.SeedSequence,
    ) -> Iterator[Draw]:
        keys = seed.generate_state(len(whole.strata), np.uint64)
        by_stratum = whole.counts.astype(np.uint64), quotas.astype(np.uint64), keys
        earlier = np.zeros_like(whole.counts)
        for census in censuses:
            here = whole.strata.get_indexer(census.strata)
            yield cls(strata, census, earlier[here], *(values[here] for values in by_stratum))
            earlier[here] += census.counts

    @property
    def column(self) -> Label:
        return self.strata.columns[0]

    def masks(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, Mask]]:
        """Each block of the partition, and which of its rows are drawn."""
        seen, parts = np.zeros_like(self.earlier), []
        for block in blocks:
            codes, census = self.strata.classify(block)
            here = self.census.strata.get_indexer(census.strata)
            self._check((here >= 0).all())
            firsts = (self.earlier + seen)[here]
            seen[here] += census.counts
            self._check((seen <= self.census.counts).all())
            parts.append(census)
            yield block, self._mask(codes, census.counts, here, firsts)
        self._check((seen == self.census.counts).all())
        self._check(StratumCounts.merged(parts).checksum == self.census.checksum)

    def _mask(
        self, codes: np.ndarray, counts: np.ndarray, here: np.ndarray, firsts: np.ndarray
    ) -> Mask:
        # NumPy sorts integers this narrow by radix.
        order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
        edges = np.r_[0, counts.cumsum()]
        by_stratum = (
            (firsts - edges[:-1]).view(np.uint64),
            self.sizes[here],
            self.quotas[here],
            self.keys[here],
        )
        mask = np.empty(len(codes), bool)
        for start in range(0, len(codes), TILE_ROWS):
            stop = min(start + TILE_ROWS, len(codes))
            runs = np.diff(edges.clip(start, stop))
            shifts, sizes, quotas, keys = (values.repeat(runs) for values in by_stratum)
            places = np.arange(start, stop, dtype=np.uint64) + shifts
            mask[order[start:stop]] = permute(places, sizes, keys) < quotas
        return mask

    def _check(self, is_unchanged: bool | np.bool_) -> None:
        if not is_unchanged:
            raise ValueError(
                "The data's rows have changed, in number, order or outcome, since "
                "create_data_partition counted them, so train and test could overlap. Split again; "
                "if the rows differ each time they are computed, write or persist them first."
            )
