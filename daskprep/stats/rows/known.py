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
HAS_TWIN = np.uint64(1)

ROWS_TRIED = 2048
"""Of a block, to spare new data a search for every row."""
BY_CHANCE = 1e-5
"""The most often that a block of new rows may pass for fitted ones."""
SHARE_OF_BLOCK = 0.1
"""That must be fitted rows, for all of it to be treated as such."""
SHARE_OF_COPIES = 0.05
MANY_DISTINCT, MANY_UNIQUE = 500, 100


@dataclass(frozen=True, eq=False)
class KnownRows(Saveable):
    columns: Labels
    keyed_by: Labels
    words: Hashes
    """Sorted, with ``HAS_TWIN`` or nothing in place of the outcome."""
    is_complete: bool
    chance: float
    """That a new row has the word of a fitted one."""
    has_copies: bool

    def find(self, block: Block) -> Mask | None:
        """The rows that may have been fitted, unless chance would explain them."""
        if block.origin is None or not self._are_telling(block.n_rows, block.n_rows):
            return None
        if is_by_index(self.keyed_by) and _is_numbered_afresh(block.origin):
            return None
        share_kept = 1 if self.is_complete else float(self.words[-1]) / WORD
        step = max(int(block.n_rows * share_kept) // ROWS_TRIED, 1)
        tried = block if step == 1 else block.select(self.columns).take(slice(None, None, step))
        excess = self._excess(tried)
        n_tried, n_found = len(excess), int(np.count_nonzero(excess <= HAS_TWIN))
        # New data drifts, so it must also be well beyond what chance gives on average,
        least = max(3 * self.chance, 0 if self.is_complete else SHARE_OF_BLOCK) * n_tried
        # or all be found. New rows can be only if they keep to the common ones, which have twins.
        n_single = np.count_nonzero(excess == 0)
        is_whole = n_found == n_tried and n_single > (1 - self.chance) / 2 * n_tried
        if not (self._are_telling(n_found, n_tried) and (n_found > least or is_whole)):
            return None
        if not self.is_complete:
            return np.ones(block.n_rows, bool)
        return (excess if tried is block else self._excess(block)) <= HAS_TWIN

    def _are_telling(self, n_found: int, n_tried: int) -> bool:
        """Where no two of many rows were alike, even a lone row is, as it would be among others."""
        n_kept = len(self.words)
        are_unique = self.is_complete and n_kept >= MANY_UNIQUE and self.chance <= 2 / n_kept
        if are_unique and not is_by_index(self.keyed_by) and 0 < n_found == n_tried:
            return True
        return bool(bdtrc(n_found - 1, n_tried, self.chance) <= BY_CHANCE)

    def holds(self, block: Block) -> bool:
        return block.origin is not None and bool((self._excess(block) <= HAS_TWIN).all())

    def _excess(self, block: Block) -> Hashes:
        """Of the next kept word over each row's, for the rows that would have been kept."""
        words = _words(block, self.columns)
        words = words if self.is_complete else words[words <= self.words[-1]]
        # In order, each search finds its way still in the cache.
        order, places = words.argsort(), np.empty(len(words), np.intp)
        places[order] = self.words.searchsorted(words.take(order))
        return self.words.take(places, mode="clip") - words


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

        ``by_level`` counts the rows of the column with the fewest levels.
        """
        words = np.sort(self.least)
        rows = words & ~OUTCOME_BITS
        starts = np.flatnonzero(np.r_[True, rows[1:] != rows[:-1]])
        kept, has_copies, chance = rows[starts], False, 2 / len(words)
        if len(starts) < len(words):
            sizes = np.diff(starts, append=len(words))
            kept[sizes > 1] |= HAS_TWIN
            # A new row is as likely to have a twin as a fitted one.
            chance += int(np.sum(sizes, where=sizes > 1)) / len(words)
            # Rows also agree where the outcome follows from a few columns, but few then differ.
            are_varied = (np.mean(sizes <= 3) >= 0.5 or len(starts) >= MANY_DISTINCT) and (
                len(starts) / len(words) * self.n_rows >= 1.1 * np.count_nonzero(by_level)
            )
            if are_varied and (coinciding := _chance_beside_copies(words, starts, sizes)):
                has_copies, chance = True, coinciding
        if is_by_index(keyed_by):  # which any other table may have too
            chance = max(chance, float(by_level @ by_level / by_level.sum() ** 2))
        is_complete = self.n_rows <= ALL_ROWS
        return KnownRows(columns, keyed_by, kept, is_complete, min(chance, 1.0), has_copies)


def _chance_beside_copies(words: Hashes, starts: np.ndarray, sizes: np.ndarray) -> float | None:
    """That rows coincide, or None unless many runs of like rows agree too well on their outcome."""
    firsts, lasts = words[starts], words[starts + sizes - 1]
    outcomes = (np.r_[firsts, lasts] & OUTCOME_BITS).astype(np.intp)
    shares = np.bincount(outcomes) / len(outcomes)
    clash = float(1 - shares @ shares)
    # Copies of a rare class count for more: a few of them give most of that class away.
    agree = firsts == lasts
    would_clash = np.sum((sizes - 1) * (1 - shares[outcomes[: len(starts)]]), where=agree)
    n_clashes = int(np.count_nonzero(~agree))
    if would_clash < max(4 * (n_clashes + 2), SHARE_OF_COPIES * clash * len(words)):
        return None
    return 2 * (n_clashes + 1) / clash / len(starts)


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
