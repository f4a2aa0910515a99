"""What statistics of the complete rows have in common."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from daskprep.stats.base import State, Statistic
from daskprep.stats.counts.values import runs
from daskprep.stats.refusals import refuse_too_few_rows
from daskprep.support.wording import counted, quoted
from daskprep.table import Block, Label, Labels
from daskprep.table.columns import is_missing

MOST_PATTERNS = 256
LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Exclusions:
    """Why rows were left out: the sets of columns that had gaps together in some row.

    Past a few hundred sets, each column is taken to have had a gap on its own.
    """

    patterns: frozenset[frozenset[Label]] = frozenset()
    n_rows: int = 0
    """How many were left out."""

    @classmethod
    def of(cls, block: Block, labels: Iterable[Label]) -> Exclusions:
        gappy = block.gappy(labels)
        return block.memo(("exclusions", gappy), cls._find, block, gappy)

    @classmethod
    def _find(cls, block: Block, gappy: Labels) -> Exclusions:
        n_rows = block.n_rows - int(np.count_nonzero(block.complete(gappy))) if gappy else 0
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
                return cls(frozenset(frozenset(compress(gappy, row)) for row in flags), n_rows)
        return cls._each_alone(gappy, n_rows)

    @classmethod
    def _each_alone(cls, labels: Iterable[Label], n_rows: int) -> Exclusions:
        return cls(frozenset(frozenset([label]) for label in labels), n_rows)

    @property
    def columns(self) -> frozenset[Label]:
        return frozenset().union(*self.patterns)

    def __or__(self, other: Exclusions) -> Exclusions:
        both = Exclusions(self.patterns | other.patterns, self.n_rows + other.n_rows)
        is_few = len(both.patterns) <= MOST_PATTERNS
        return both if is_few else self._each_alone(both.columns, both.n_rows)

    def hold_for(self, labels: Iterable[Label]) -> bool:
        """Whether gaps in just these columns would leave out the same rows."""
        remaining = set(labels)
        return not any(map(remaining.isdisjoint, self.patterns))

    def refuse_too_few(self, n_rows: int, least: int, n_columns: int, user: str) -> None:
        """Refuse too few complete rows to learn from, or a remnant that would teach nonsense."""
        refuse_too_few_rows(n_rows, least, self.columns, user)
        n_all = n_rows + self.n_rows
        if n_rows <= n_columns and n_rows < LEAST_SHARE * n_all:
            raise ValueError(
                f"{user}: gaps leave {counted(n_rows, 'complete row')} of {n_all:,}, too few for "
                f"{counted(n_columns, 'column')}. Columns with gaps: "
                f"{quoted(sorted(self.columns, key=str))}. Drop those with most gaps, or fill "
                "them first with medianImpute or bagImpute."
            )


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
