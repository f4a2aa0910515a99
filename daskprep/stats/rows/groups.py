"""Dealing whole groups of rows out evenly, however many groups there are.

While groups are few each is counted. Past that they are counted by bucket, the top bits of a
group's hash, and whole buckets are dealt. Which it comes to depends on the table alone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep.stats.base import Statistic
from daskprep.stats.hashing import Hashes, mix
from daskprep.stats.order.bins import QuantileBins
from daskprep.stats.rows.assignment import Assignment, check_unchanged
from daskprep.stats.rows.checksum import hash_rows
from daskprep.table import Block, Floats, Labels

GROUP_BITS = 14
STRATUM_BITS = 6


class Buckets(NamedTuple):
    """Of hashes: one each while they are few, else one for each value of their top bits."""

    bits: int
    hashes: Hashes | None
    """Sorted."""

    @classmethod
    def of(cls, bits: int, parts: Sequence[Hashes | None]) -> Buckets:
        found = [part for part in parts if part is not None]
        if len(found) < len(parts):
            return cls(bits, None)
        hashes = np.concatenate(found)
        # The first rows spare a table of millions.
        for some in (hashes[: 2 ** (bits + 1)], hashes):
            if len(distinct := pd.unique(some)) > 2**bits:
                return cls(bits, None)
        return cls(bits, np.sort(distinct))

    @property
    def size(self) -> int:
        return 2**self.bits if self.hashes is None else len(self.hashes)

    def find(self, hashes: Hashes) -> np.ndarray:
        if self.hashes is None:
            return (hashes >> np.uint64(64 - self.bits)).view(np.int64)
        return pd.Index(self.hashes).get_indexer(pd.Index(hashes, copy=False))

    def holding(self, finer: Buckets) -> np.ndarray:
        return np.arange(finer.size) if finer.hashes is None else self.find(finer.hashes)


class GroupSizes(NamedTuple):
    groups: Buckets
    strata: Buckets
    counts: np.ndarray
    """Rows by group and stratum."""

    def deal(self, shares: Floats, seed: np.random.SeedSequence) -> np.ndarray:
        """Each group's cell, so that each cell has about its share of rows and of each stratum.

        Each goes where it adds least to a chi-squared distance, roughly the weightiest first.
        """
        sizes = self.counts.sum(axis=1)
        counts = np.column_stack([self.counts[:, self.counts.any(axis=0)], sizes]).astype(float)
        weighted = counts / counts.sum(axis=0)
        own = (counts * weighted).sum(axis=1) / 2
        order = np.argsort(-own * np.random.default_rng(seed).uniform(1, 3, len(sizes)))
        order = order[: np.count_nonzero(sizes)]
        loads = np.zeros((len(shares), counts.shape[1]))
        cells = np.zeros(len(sizes), np.min_scalar_type(len(shares)))
        with np.errstate(divide="ignore"):
            for group in order.tolist():
                cells[group] = cell = ((loads @ weighted[group] + own[group]) / shares).argmin()
                loads[cell] += counts[group]
        # Unequal shares can leave a cell with nothing.
        for cell in np.flatnonzero((loads[:, -1] == 0) & (shares > 0)):
            cells[order[-1]] = cell
        return cells


def _group_hashes(block: Block, columns: Labels, salt: int) -> Hashes:
    return mix(hash_rows(block, columns) ^ np.uint64(salt))


@dataclass(frozen=True)
class Groups(Statistic[GroupSizes]):
    """Of the groups that the columns make together. A gap is a value like any other."""

    salt: int
    """So that the groups that share a bucket differ by seed."""
    outcome: Labels = ()
    bins: QuantileBins | None = None

    name = "groups"

    @property
    def reads(self) -> Labels:
        return self.columns + self.outcome

    def chunk(self, block: Block) -> GroupSizes:
        by_group = _group_hashes(block, self.columns, self.salt)
        if self.bins is None:
            by_stratum = hash_rows(block, self.outcome)
        else:
            by_stratum = mix(self.bins.codes(block.numbers(self.outcome[0])).view(np.uint64))
        groups, strata = Buckets.of(GROUP_BITS, [by_group]), Buckets.of(STRATUM_BITS, [by_stratum])
        pairs = groups.find(by_group) * strata.size + strata.find(by_stratum)
        counts = np.bincount(pairs, minlength=groups.size * strata.size)
        return GroupSizes(groups, strata, counts.reshape(groups.size, strata.size))

    def merge(self, states: Sequence[GroupSizes]) -> GroupSizes:
        groups = Buckets.of(GROUP_BITS, [state.groups.hashes for state in states])
        strata = Buckets.of(STRATUM_BITS, [state.strata.hashes for state in states])
        counts = np.zeros(groups.size * strata.size, np.int64)
        for state in states:
            rows, columns = groups.holding(state.groups), strata.holding(state.strata)
            np.add.at(counts, (rows[:, None] * strata.size + columns).ravel(), state.counts.ravel())
        return GroupSizes(groups, strata, counts.reshape(groups.size, strata.size))


@dataclass(frozen=True, eq=False)
class Dealt(Assignment):
    """Cells by group. A round is a cell for each bucket."""

    salt: int
    groups: Buckets

    def begin(self) -> Callable[[Block], np.ndarray]:
        def assign(block: Block) -> np.ndarray:
            buckets = self.groups.find(_group_hashes(block, self.columns, self.salt))
            check_unchanged((buckets >= 0).all())
            return self.rounds.take(buckets, axis=1)

        return assign
