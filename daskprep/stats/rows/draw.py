"""Drawing an exact number of rows at random from each stratum."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from daskprep.stats.hashing import Hashes
from daskprep.stats.rows.permutation import permute
from daskprep.stats.rows.strata import Strata, StratumCounts
from daskprep.table import Block, Label, Mask

TILE_ROWS = 2**15


@dataclass(frozen=True, eq=False)
class Draw:
    """Which of one partition's rows are drawn.

    The rows of a stratum are numbered through the whole table, the numbers are permuted, and the
    lowest win. So the count is exact, and no partition needs to hear from another.
    """

    strata: Strata
    counted: StratumCounts
    # The rest go by the strata counted.
    earlier: np.ndarray
    """Rows in earlier partitions."""
    sizes: Hashes
    quotas: Hashes
    keys: Hashes

    @classmethod
    def by_partition(
        cls,
        strata: Strata,
        all_counted: Sequence[StratumCounts],
        whole: StratumCounts,
        quotas: np.ndarray,
        seed: np.random.SeedSequence,
    ) -> Iterator[Draw]:
        keys = seed.generate_state(len(whole.strata), np.uint64)
        by_stratum = whole.counts.astype(np.uint64), quotas.astype(np.uint64), keys
        earlier = np.zeros_like(whole.counts)
        for counted in all_counted:
            here = whole.strata.get_indexer(counted.strata)
            yield cls(strata, counted, earlier[here], *(values[here] for values in by_stratum))
            earlier[here] += counted.counts

    @property
    def column(self) -> Label:
        return self.strata.columns[0]

    def masks(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, Mask]]:
        """Each block of the partition, and which of its rows are drawn."""
        seen, parts = np.zeros_like(self.earlier), []
        for block in blocks:
            codes, counted = self.strata.classify(block)
            here = self.counted.strata.get_indexer(counted.strata)
            self._check((here >= 0).all())
            firsts = (self.earlier + seen)[here]
            seen[here] += counted.counts
            self._check((seen <= self.counted.counts).all())
            parts.append(counted)
            yield block, self._mask(codes, counted.counts, here, firsts)
        self._check((seen == self.counted.counts).all())
        self._check(StratumCounts.merged(parts).checksum == self.counted.checksum)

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
