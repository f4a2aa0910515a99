"""Linear combinations that hold on every row that has their members.

The complete rows propose them. Other rows that have all the members may refute them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TypeAlias

import numpy as np

from daskprep.stats.base import Statistic, positions
from daskprep.stats.moments.dependence import RESIDUAL_TOLERANCE, Combinations, dependents
from daskprep.stats.moments.patterns import PatternQR, Patterns, select
from daskprep.stats.moments.qr import Factor, TallQR
from daskprep.stats.refusals import refuse_infinite
from daskprep.support.wording import counted, listed
from daskprep.table import Block, Floats, Label, Labels

MOST_SEARCHED = 64
"""Sets of columns in which to look for the combinations that false ones hid."""

_State: TypeAlias = tuple[Floats, Patterns | None]


def find_combinations(factor: Factor, labels: Labels, user: str) -> Combinations | CombinationCheck:
    """The combinations or, if it takes a scan to check them, a statistic for them."""
    refuse_infinite(labels, factor.infinite, user)
    if factor.n_complete < factor.n_rows and factor.n_complete <= len(labels):
        worst = [i for i in np.argsort(-factor.gaps, kind="stable") if factor.gaps[i]]
        raise ValueError(
            f"{user}: gaps leave {counted(factor.n_complete, 'complete row')} for "
            f"{counted(len(labels), 'column')}, so good columns would look dependent. Most gaps: "
            f"{listed((f'{labels[i]!r} ({factor.gaps[i]:,})' for i in worst), 5)}. "
            "Drop or impute those first."
        )
    found, nonzero = dependents(factor, labels), set(compress(labels, factor.nonzero))
    doubtful = {
        label: members
        for label, members in found.items()
        if (members or label in nonzero) and not factor.excluded.hold_for([label, *members])
    }
    if not doubtful:
        return found
    involved = set(doubtful).union(*doubtful.values())
    columns = tuple(label for label in labels if label in involved)
    sure = {label: members for label, members in found.items() if label not in doubtful}
    wanted = positions(columns, labels)
    check = CombinationCheck(columns, labels, sure, doubtful, factor.r[:, wanted])
    if factor.left_out is None:
        return check
    return check.answer(select({frozenset(): factor.r} | factor.left_out, wanted))


@dataclass(frozen=True)
class CombinationCheck(Statistic[_State]):
    """Its columns are those of the doubtful combinations. Its result is all the true ones."""

    labels: Labels
    sure: Combinations = field(hash=False)
    doubtful: Combinations = field(hash=False)
    r: Floats = field(compare=False, repr=False)
    """The factor of the columns on the complete rows."""

    name = "check of linear combinations"

    @property
    def nbytes(self) -> int:
        return PatternQR(self.columns).nbytes

    @cached_property
    def _weights(self) -> Floats:
        """A row for each doubtful combination, which gives its residual."""
        weights = np.zeros((len(self.doubtful), len(self.columns)))
        for row, (label, members) in zip(weights, self.doubtful.items(), strict=True):
            row[positions((label, *members), self.columns)] = -1, *members.values()
        return weights

    def _norms(self, matrix: Floats) -> Floats:
        """Of each residual and its dependent column, on the rows that have the members."""
        missing = ~np.isfinite(matrix)
        values = np.where(missing, 0, matrix)
        counts = (self._weights != 0).astype(np.float32) @ missing == 0
        sides = [self._weights @ values, values[positions(tuple(self.doubtful), self.columns)]]
        terms = np.abs(sides) * counts
        # The squares of large numbers would overflow.
        largest = terms.max(axis=2, initial=np.finfo(float).tiny)
        return largest * np.linalg.norm(terms / largest[..., None], axis=2)

    def chunk(self, block: Block) -> _State:
        norms = np.hypot.reduce([self._norms(tile) for _, tile in block.tiles(self.columns)])
        return norms, PatternQR(self.columns).chunk(block)

    def merge(self, states: Sequence[_State]) -> _State:
        norms, patterns = zip(*states, strict=True)
        return np.hypot.reduce(norms), PatternQR(self.columns).merge(patterns)

    def finish(self, state: _State) -> Combinations:
        (residual, size), (usual, usual_size) = state[0], self._norms(self.r.T)
        # Members too small to list leave a residual on the complete rows as well.
        allowed = np.maximum(RESIDUAL_TOLERANCE, 2 * usual / np.where(usual_size, usual_size, 1))
        holding = dict(compress(self.doubtful.items(), residual <= allowed * size))
        found, patterns = self.sure | holding, state[1]
        if patterns is not None and len(holding) < len(self.doubtful):
            suspects = frozenset(self.columns).difference(holding)
            found |= _Search(self.columns, patterns).among(suspects)
        return {label: found[label] for label in self.labels if label in found}

    def answer(self, patterns: Patterns) -> Combinations:
        """The result without a scan, from the patterns of these columns in all the rows."""
        tiles = (
            np.where([label in gaps for label in self.columns], np.nan, rows).T
            for gaps, rows in patterns.items()
        )
        return self.finish((np.hypot.reduce(list(map(self._norms, tiles))), patterns))


@dataclass(frozen=True)
class _Search:
    """A false combination may stand where a true one would, so look again without its cause."""

    columns: Labels
    patterns: Patterns

    def among(self, suspects: frozenset[Label]) -> Combinations:
        found: Combinations = {}
        queue = [suspects]
        for some in queue:
            for label, members in self._dependents(some.difference(found)).items():
                if (confirmed := self._confirmed(label, members)) is not None:
                    found[label] = confirmed
                    continue
                for fewer in self._alternatives(some, label, members):
                    if len(queue) == MOST_SEARCHED:
                        break
                    if len(fewer) > 1 and fewer not in queue:
                        queue.append(fewer)
        return found

    def _having(self, labels: Set[Label]) -> list[frozenset[Label]]:
        """The patterns with no gap in these columns, in an order that partitions do not sway."""
        fitting = filter(labels.isdisjoint, self.patterns)
        return sorted(fitting, key=lambda gaps: (len(gaps), sorted(map(repr, gaps))))

    def _dependents(self, labels: Set[Label]) -> Combinations:
        """Among these columns, on every row that has them all."""
        is_wanted = [label in labels for label in self.columns]
        rows = np.concatenate([self.patterns[gaps][:, is_wanted] for gaps in self._having(labels)])
        columns = tuple(compress(self.columns, is_wanted))
        block = Block(dict(zip(columns, rows.T, strict=True)), len(rows))
        return dependents(TallQR(columns).chunk(block), columns)

    def _confirmed(self, label: Label, members: dict[Label, float]) -> dict[Label, float] | None:
        again = self._dependents({label, *members}).get(label)
        is_settled = again is None or len(again) == len(members)
        return again if is_settled else self._confirmed(label, again or {})

    def _alternatives(
        self, some: frozenset[Label], label: Label, members: dict[Label, float]
    ) -> Iterator[frozenset[Label]]:
        """Without a member of the false combination, or with rows that may have refuted it."""
        yield from (some - {member} for member in members)
        yield from (some - gaps for gaps in self._having({label, *members}))
