"""Knowing rows of a fitted table again, in any order and among any others.

A row is kept as one word: a hash of its key and levels, above a few bits for its outcome. Of a
long table only the least words are kept, and they answer for the block that they are found in.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from daskprep.stats.base import Statistic
from daskprep.stats.hashing import Hashes, mix
from daskprep.stats.rows.checksum import WORD
from daskprep.stats.rows.keys import is_by_index, level_hashes, row_keys, value_hashes
from daskprep.support.saveable import Saveable
from daskprep.table import Block, Floats, Label, Labels
from daskprep.table.columns import Mask

ALL_ROWS = 2**20
SOME_ROWS = 2**18
OUTCOME_BITS = np.uint64(2**12 - 1)

ROWS_TRIED = 2048
"""Of a block, to spare new data a search for every row."""
BY_CHANCE = 1e-5
"""The most often that a block of new rows may pass for fitted ones."""
SHARE_OF_BLOCK = 0.1
"""That must be fitted rows, for all of it to be treated as such."""
SHARE_OF_COPIES = 0.05


@dataclass(frozen=True, eq=False)
class KnownRows(Saveable):
    columns: Labels
    keyed_by: Labels
    words: Hashes
    """Sorted, and without outcomes."""
    is_complete: bool
    chance: float
    """That a new row has the word of a fitted one."""
    has_copies: bool

    def find(self, block: Block) -> Mask | None:
        """The rows that may have been fitted, unless chance would explain them."""
        if block.origin is None or self.chance**block.n_rows > BY_CHANCE:
            return None
        if is_by_index(self.keyed_by) and _is_numbered_afresh(block.origin):
            return None
        share_kept = 1 if self.is_complete else float(self.words[-1]) / WORD
        step = max(int(block.n_rows * share_kept) // ROWS_TRIED, 1)
        found = self._found(block.select(self.columns).take(slice(None, None, step)))
        n_found = int(found.sum())
        # New data drifts, so it must also be well beyond what chance gives on average.
        least = max(3 * self.chance, 0 if self.is_complete else SHARE_OF_BLOCK) * len(found)
        if n_found <= least or bdtrc(n_found - 1, len(found), self.chance) > BY_CHANCE:
            return None
        return self._found(block) if self.is_complete else np.ones(block.n_rows, bool)

    def holds(self, block: Block) -> bool:
        return block.origin is not None and bool(self._found(block).all())

    def _found(self, block: Block) -> Mask:
        """Of the rows that would have been kept."""
        words = _words(block, self.columns)
        words = words if self.is_complete else words[words <= self.words[-1]]
        return self.words.take(self.words.searchsorted(words), mode="clip") == words


def _is_numbered_afresh(block: Block) -> bool:
    """As any new table is, so that its index is no sign of anything."""
    return block.index is None or block.index.equals(pd.RangeIndex(block.n_rows))


def _words(block: Block, columns: Labels) -> Hashes:
    return mix(row_keys(block) + level_hashes(block, columns)) & ~OUTCOME_BITS


class Words(NamedTuple):
    n_rows: int
    least: Hashes

    @classmethod
    def of(cls, n_rows: int, words: Hashes) -> Words:
        if n_rows > ALL_ROWS and len(words) > SOME_ROWS:
            words.partition(SOME_ROWS)
            words = words[:SOME_ROWS].copy()
        return cls(n_rows, words)

    def known(self, columns: Labels, keyed_by: Labels, by_level: Floats) -> KnownRows:
        """Rows that are alike are copies if they share their outcome too, and else coincide.

        ``by_level`` counts the rows of the column with the most levels.
        """
        words = np.sort(self.least)
        rows = words & ~OUTCOME_BITS
        starts = np.flatnonzero(np.r_[True, rows[1:] != rows[:-1]])
        n_repeats = len(words) - len(starts)
        has_copies, chance = False, min(2 * (n_repeats + 1) / len(words), 1)
        if n_repeats >= SHARE_OF_COPIES * len(words):
            outcomes = np.bincount((words & OUTCOME_BITS).astype(np.intp)) / len(words)
            would_clash = n_repeats * float(1 - outcomes @ outcomes)
            n_clashes = int(np.count_nonzero(np.diff(words))) + 1 - len(starts)
            # So they do where the outcome follows from a few columns, but then rows are all alike.
            are_varied = np.median(np.diff(starts, append=len(words))) <= 3 and (
                len(starts) / len(words) * self.n_rows >= 1.5 * np.count_nonzero(by_level)
            )
            if has_copies := bool(are_varied and 4 * (n_clashes + 2) <= would_clash):
                chance = 2 * (n_clashes + 1) * n_repeats / would_clash / len(starts)
        if is_by_index(keyed_by):  # which any other table may have too
            chance = max(chance, float(by_level @ by_level / by_level.sum() ** 2))
        is_complete = self.n_rows <= ALL_ROWS
        return KnownRows(columns, keyed_by, rows[starts], is_complete, chance, has_copies)


@dataclass(frozen=True)
class RowWords(Statistic[Words]):
    outcome: Label
    key: Labels

    name = "hashes of the rows"
    by_partition = True  # blocks that are joined lose their index

    @property
    def reads(self) -> Labels:
        return (*self.columns, self.outcome)

    @property
    def keyed_by(self) -> Labels:
        return self.key

    @property
    def nbytes(self) -> int:
        return 8 * ALL_ROWS

    def chunk(self, block: Block) -> Words:
        outcomes = value_hashes(block, (self.outcome,))
        return Words.of(block.n_rows, _words(block, self.columns) | outcomes & OUTCOME_BITS)

    def merge(self, states: Sequence[Words]) -> Words:
        n_rows = sum(state.n_rows for state in states)
        return Words.of(n_rows, np.concatenate([state.least for state in states]))
