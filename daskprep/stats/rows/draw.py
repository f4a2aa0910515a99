"""Drawing an exact number of rows at random from each stratum."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daskprep import kernels
from daskprep.stats.rows.assignment import Assignment, check_unchanged
from daskprep.stats.rows.checksum import Checksum
from daskprep.stats.rows.strata import Strata, StratumCounts
from daskprep.table import Block, Labels


class CountedStrata(NamedTuple):
    """A table's strata, counted."""

    strata: Strata
    whole: StratumCounts
    by_partition: Sequence[StratumCounts]
    checked: Labels
    checksums: Sequence[Checksum]

    def folds(self, k: int, seeds: Sequence[np.random.SeedSequence]) -> list[Draw]:
        """A cell for each fold. A stratum starts where the last stopped, so folds stay even."""
        counts = self.whole.counts
        return list(self._draws(counts.cumsum() - counts, counts, k, seeds))

    def quotas(
        self, quotas: np.ndarray, seeds: Sequence[np.random.SeedSequence], apart: bool = False
    ) -> list[Draw]:
        """Cell 1 for the rows drawn and 0 for the rest; or, ``apart``, two cells a stratum."""
        return list(self._draws(np.arange(len(quotas)) * 2 * apart, quotas, 0, seeds))

    def _draws(
        self,
        first_cells: np.ndarray,
        quotas: np.ndarray,
        n_folds: int,
        seeds: Sequence[np.random.SeedSequence],
    ) -> Iterator[Draw]:
        names, sizes = self.whole
        keys = np.array([seed.generate_state(len(names), np.uint64) for seed in seeds])
        earlier = np.zeros_like(sizes)
        table = np.column_stack([earlier, sizes, earlier, first_cells, quotas]).astype(np.int64)
        for counted, checksum in zip(self.by_partition, self.checksums, strict=True):
            here = names.get_indexer(counted.strata)
            rounds = keys[:, here].view(np.int64)
            yield Draw(self.checked, checksum, rounds, self.strata, counted, table[here], n_folds)
            table[here, 0] += counted.counts


@dataclass(frozen=True, eq=False)
class Draw(Assignment):
    """Cells by a random rank within each stratum. A round is a key for each.

    The rows of a stratum are numbered through the whole table, and the numbers are permuted. So
    counts are exact, and the same for any partitioning.
    """

    strata: Strata
    counted: StratumCounts
    table: np.ndarray
    """A row for each stratum counted; see ``kernels.draws``."""
    n_folds: int

    def begin(self) -> Callable[[Block], np.ndarray]:
        seen = np.zeros_like(self.counted.counts)

        def assign(block: Block) -> np.ndarray:
            codes, counted = self.strata.classify(block)
            here = self.counted.strata.get_indexer(counted.strata)
            check_unchanged((here >= 0).all())
            table = self.table[here]
            table[:, kernels.draws.PLACE] += seen[here]
            seen[here] += counted.counts
            check_unchanged((seen <= self.counted.counts).all())
            return self._assign(codes, table, self.rounds[:, here])

        return assign

    def unread_cells(self) -> np.ndarray:
        codes = np.arange(len(self.table)).repeat(self.counted.counts)
        return self._assign(codes, self.table.copy(), self.rounds)

    def _assign(self, codes: np.ndarray, table: np.ndarray, rounds: np.ndarray) -> np.ndarray:
        cells = np.empty((len(rounds), len(codes)), np.int64)
        for keys, out in zip(rounds, cells, strict=True):
            table[:, kernels.draws.KEY] = keys
            kernels.draws.assign(codes, table, self.n_folds, out)
        return cells
