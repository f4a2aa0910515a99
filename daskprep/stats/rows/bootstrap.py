"""Drawing as many rows as the table has, with replacement."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from daskprep.stats.hashing import mix
from daskprep.stats.rows.assignment import Assignment
from daskprep.stats.rows.checksum import Checksum
from daskprep.table import Block, Labels

RUN = 2**14
MOST_REPEATS = 24
"""A row is drawn more often than this with chance below 1e-25."""
_HALF = np.uint64(32)


@dataclass(frozen=True, eq=False)
class Bootstrap(Assignment):
    """A row's cell is how often it is drawn. A round is a key and a number of draws for each run.

    The draws are first shared among runs of rows, which lie where they do whatever the
    partitions. Each run's draws can then be made by any partition that has some of its rows.
    """

    start: int
    """Of the partition, counted from the start of its first run."""
    run_lengths: np.ndarray

    @classmethod
    def by_partition(
        cls, checked: Labels, checksums: Sequence[Checksum], seeds: Sequence[np.random.SeedSequence]
    ) -> Iterator[Bootstrap]:
        n_rows = sum(checksum.n_rows for checksum in checksums)
        lengths = np.diff([*range(0, n_rows, RUN), n_rows])
        rounds = np.empty((len(seeds), len(lengths), 2), np.uint64)
        for runs, rng in zip(rounds, map(np.random.default_rng, seeds), strict=True):
            runs[:, 0] = rng.integers(2**64, size=len(lengths), dtype=np.uint64)
            runs[:, 1] = rng.multinomial(n_rows, lengths / n_rows)
        start = 0
        for checksum in checksums:
            here = slice(start // RUN, -(-(start + checksum.n_rows) // RUN))
            yield cls(checked, checksum, rounds[:, here], start % RUN, lengths[here])
            start += checksum.n_rows

    def unread_cells(self) -> np.ndarray:
        return self.begin()(Block({}, self.checksum.n_rows))

    def begin(self) -> Callable[[Block], np.ndarray]:
        stop = self.start

        def assign(block: Block) -> np.ndarray:
            nonlocal stop
            start, stop = stop, stop + block.n_rows
            first, last = start // RUN, min(-(-stop // RUN), len(self.run_lengths))
            cells = np.empty((len(self.rounds), last - first, RUN), np.int8)
            for round, run in np.ndindex(cells.shape[:2]):
                cells[round, run] = self._repeats(round, first + run)
            return cells.reshape(len(cells), -1)[:, start % RUN :][:, : block.n_rows]

        return assign

    def _repeats(self, round: int, run: int) -> np.ndarray:
        key, n_draws = self.rounds[round, run]
        drawn = mix(mix(np.arange(n_draws, dtype=np.uint64) + key))
        drawn = (drawn >> _HALF) * np.uint64(self.run_lengths[run]) >> _HALF
        return np.bincount(drawn.view(np.int64), minlength=RUN)
