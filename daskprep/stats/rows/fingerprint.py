"""What tells a table from others, whatever its container, dtypes and partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from daskprep.stats.base import Statistic, by_key
from daskprep.stats.hashing import Hashes
from daskprep.stats.rows.checksum import WORD, Checksum
from daskprep.stats.rows.keys import level_hashes, stir_levels
from daskprep.support.saveable import Saveable
from daskprep.support.wording import quoted
from daskprep.table import Block, Label, Labels

HEAD_ROWS = 64


@dataclass(frozen=True, eq=False)
class Fingerprint(Saveable):
    """Of some columns' levels, row by row."""

    columns: Labels
    key: Label | None
    """A column that stands in for the rows' positions, so that their order does not matter."""
    parts: dict[int, tuple[int, int, int]]
    """A ``Checksum`` by partition."""
    head: Hashes
    """Of the first rows."""
    keyed: int | None
    """The sum of the rows' hashes with their keys, if the table has that column."""
    files: dict[str, int] = field(default_factory=dict)
    """Where each part of a file starts in the table, by its version."""

    @property
    def n_rows(self) -> int:
        return self.whole.n_rows

    @cached_property
    def whole(self) -> Checksum:
        return Checksum.joined(self.parts.values())

    def parts_of(self, n_rows: int) -> dict[int, int]:
        """Where the partitions of this length start, unless a short table could match by chance."""
        lengths = {number: part[0] for number, part in sorted(self.parts.items())}
        starts = zip(lengths, accumulate(lengths.values(), initial=0), strict=False)
        return {n: start for n, start in starts if lengths[n] == n_rows >= HEAD_ROWS}

    def is_part(self, number: int, other: Fingerprint) -> bool:
        has_folds = self.key is None or other.keyed is not None
        return has_folds and other.whole == Checksum(*self.parts.get(number, ()))

    def may_start_with(self, first: Fingerprint) -> bool:
        n_rows = min(len(self.head), len(first.head))
        return first.keyed is not None or np.array_equal(self.head[:n_rows], first.head[:n_rows])

    def matches(self, other: Fingerprint) -> bool:
        if self.key is None:
            return self.whole == other.whole
        if self.keyed != other.keyed and self.whole == other.whole:
            raise ValueError(
                f"These are the rows that {quoted(self.columns)} was encoded from, but their folds "
                "are missing or have changed, so each would be given its own outcome. Keep column "
                f"{self.key!r} as it was in fit."
            )
        return self.keyed == other.keyed


@dataclass(frozen=True)
class Fingerprints(Statistic[Fingerprint]):
    key: Label | None = None

    name = "a fingerprint"
    by_partition = True

    @property
    def reads(self) -> Labels:
        return self.columns if self.key is None else (*self.columns, self.key)

    @property
    def positional(self) -> bool:
        return self.key is None

    def chunk(self, block: Block) -> Fingerprint:
        hashes, keyed = level_hashes(block, self.columns), None
        parts = {block.number: Checksum.of_hashes(hashes)[:]}
        head = hashes[:HEAD_ROWS].copy()
        if self.key is not None and self.key in block:
            keyed = int(stir_levels(block, self.key, hashes.copy()).sum())
        return Fingerprint(self.columns, self.key, parts, head, keyed)

    def merge(self, states: Sequence[Fingerprint]) -> Fingerprint:
        parts = {n: Checksum.joined(its)[:] for n, its in by_key(s.parts for s in states).items()}
        head = np.concatenate([state.head for state in states])[:HEAD_ROWS].copy()
        keyed = None if states[0].keyed is None else sum(s.keyed or 0 for s in states) % WORD
        return replace(states[0], parts=parts, head=head, keyed=keyed)
