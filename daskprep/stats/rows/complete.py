"""What statistics of the complete rows have in common."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from daskprep.stats.base import State, Statistic
from daskprep.stats.counts.values import runs
from daskprep.table import Block, Label, Labels
from daskprep.table.columns import is_missing

MOST_PATTERNS = 256


@dataclass(frozen=True)
class Exclusions:
    """Why rows were left out: the sets of columns that had gaps together in some row.

    Past a few hundred sets, each column is taken to have had a gap on its own.
    """

    patterns: frozenset[frozenset[Label]] = frozenset()

    @classmethod
    def of(cls, block: Block, labels: Iterable[Label]) -> Exclusions:
        gappy = block.gappy(labels)
        return block.memo(("exclusions", gappy), cls._find, block, gappy)

    @classmethod
    def _find(cls, block: Block, gappy: Labels) -> Exclusions:
        if 1 < len(gappy) <= 64:
            bits, codes = (
                np.uint64(1) << np.arange(len(gappy), dtype=np.uint64),
                np.zeros(block.n_rows, np.uint64),
            )
            for bit, label in zip(bits, gappy, strict=True):
                codes[np.flatnonzero(is_missing(block[label]))] |= bit
            seen = runs(np.sort(codes.compress(codes > 0))).values
            if len(seen) <= MOST_PATTERNS:
                flags = (seen[:, None] & bits).tolist()
                return cls(frozenset(frozenset(compress(gappy, row)) for row in flags))
        return cls._each_alone(gappy)

    @classmethod
    def _each_alone(cls, labels: Iterable[Label]) -> Exclusions:
        return cls(frozenset(frozenset([label]) for label in labels))

    @property
    def columns(self) -> frozenset[Label]:
        return frozenset().union(*self.patterns)

    def __or__(self, other: Exclusions) -> Exclusions:
        both = Exclusions(self.patterns | other.patterns)
        return both if len(both.patterns) <= MOST_PATTERNS else self._each_alone(both.columns)

    def hold_for(self, labels: Iterable[Label]) -> bool:
        """Whether gaps in just these columns would leave out the same rows."""
        remaining = set(labels)
        return not any(map(remaining.isdisjoint, self.patterns))


@dataclass(frozen=True)
class CompleteRows(Statistic[State]):
    guards: Labels = field(default=(), kw_only=True)
    """More columns, of any kind, in which a gap excludes the row."""

    @property
    def reads(self) -> Labels:
        return tuple(dict.fromkeys(self.columns + self.guards))

    def covers(self, wanted: Statistic[Any]) -> bool:
        return (
            isinstance(wanted, type(self))
            and replace(self, columns=wanted.columns, guards=wanted.guards) == wanted
            and set(wanted.columns) <= set(self.columns)
            and set(wanted.reads) <= set(self.reads)
        )
