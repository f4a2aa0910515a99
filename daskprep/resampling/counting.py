"""The scans that come before a choice of rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from daskprep.core.execution import Execution
from daskprep.engine.folds.pairs import Folds
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.stable_rows import open_pinned
from daskprep.stats.base import Statistic
from daskprep.stats.counts.classes import whole_classes
from daskprep.stats.counts.distinct import FewValues
from daskprep.stats.order.bins import QuantileBins, even_probs
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.rows.assignment import Assignment, Split
from daskprep.stats.rows.checksum import Checksum, Checksums
from daskprep.stats.rows.draw import CountedStrata
from daskprep.stats.rows.groups import Dealt, Groups
from daskprep.stats.rows.strata import FewStrata, Strata, StratumCounts
from daskprep.support.options import check_number
from daskprep.support.wording import counted, quoted
from daskprep.table import Floats, Kind, Labels
from daskprep.table.columns import as_labels

MAX_SPLITS = 10_000
Seeds = Sequence[np.random.SeedSequence]


def seeds_of(random_state: int, times: int = 1) -> Seeds:
    """One for each round."""
    check_number("times", times, 1, MAX_SPLITS, whole=True)
    check_number("random_state", random_state, 0, whole=True)
    return np.random.SeedSequence(random_state).spawn(times)


class RowCounter:
    """Counts a table's rows, for the function called ``user``."""

    def __init__(self, user: str, data: Data, y: Any, execution: Execution) -> None:
        self.user, self._y = user, y
        self.source, self.data, outcome = open_pinned(data, y)
        self.schema = self.source.schema
        self.outcome: Labels = () if outcome is None else (outcome,)
        self._scanner = Scanner(self.source, execution)

    def folds(self, assignments: Sequence[Assignment], splits: list[Split]) -> Folds:
        return Folds(self.source, self.data, self._y, assignments, splits)

    def columns(self, option: str, names: Any) -> Labels:
        is_values = hasattr(names, "shape") and not np.isscalar(names)
        if is_values or not (labels := as_labels(names)):
            raise ValueError(
                f"{self.user}: {option} takes the name of a column. Put the values in the data."
            )
        self.schema.check_known(labels, self.user)
        return labels

    def witness(self) -> Labels:
        """A column that is cheap to read, by which to notice rows that have moved."""
        for kind in (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN, Kind.FACTOR):
            for label in self.schema.of_kind(kind):
                if self.schema.empty.dtype(label) != np.dtype(object):
                    return (label,)
        return ()

    def gather(
        self, checked: Labels, *statistics: Statistic[Any], early: Sequence[Statistic[Any]] = ()
    ) -> list[Any]:
        """Each partition's checksum of these columns, and then the statistics' results."""
        by_number, *results = self._scanner.gather(Checksums(checked), *statistics, early=early)
        checksums: list[Checksum] = list(by_number.values())
        if not any(checksum.n_rows for checksum in checksums):
            raise ValueError(f"{self.user}: the data has no rows, so there is nothing to split.")
        return [checksums, *results]

    def strata(self, groups: int) -> CountedStrata:
        """The outcome's classes or, for a quantity, the bins between so many quantiles."""
        checked, strata = self.outcome or self.witness(), Strata(self.outcome)
        if not self.is_numeric:
            return self._tally(checked, strata, strata)
        if (bins := self._bins(checked, groups)) is None:
            return self._tally(checked, strata, FewStrata(self.outcome, groups))
        return self._tally(checked, Strata(self.outcome, bins), Strata(self.outcome, bins))

    def classes(self) -> CountedStrata:
        """Whatever the outcome's dtype."""
        return self._tally(self.outcome, Strata(self.outcome), Strata(self.outcome))

    def deal(self, group_by: Any, groups: int, shares: Floats, seeds: Seeds) -> list[Dealt]:
        """Whole groups, to cells that are to have these shares of each stratum."""
        columns = self.columns("group_by", group_by)
        salt = int(seeds[0].generate_state(1, np.uint64)[0])
        wanted = Groups(columns, salt, self.outcome)
        if self.is_numeric:
            wanted = Groups(columns, salt, self.outcome, self._bins(columns, groups, wanted))
        checksums, sizes = self.gather(columns, wanted)
        n_groups, needed = sizes.counts.any(axis=1).sum(), np.count_nonzero(shares)
        if n_groups < needed:
            raise ValueError(
                f"{self.user}: the data has only {counted(n_groups, 'group')} of "
                f"{quoted(columns)}, too few to divide {needed:,} ways. "
                f"Group by something finer{', or lower k' if n_groups > 1 else ''}."
            )
        rounds = np.array([sizes.deal(shares, seed) for seed in seeds])
        return [Dealt(columns, checksum, rounds, salt, sizes.groups) for checksum in checksums]

    @property
    def is_numeric(self) -> bool:
        return any(self.schema.kind(label) is Kind.NUMBER for label in self.outcome)

    def _bins(
        self, checked: Labels, groups: int, *if_classes: Statistic[Any]
    ) -> QuantileBins | None:
        """None for classes. The first scan gathers what either answer will need."""
        quantiles = Quantiles(self.outcome, even_probs(max(2, groups)))
        _, few = self.gather(
            checked, FewStrata(self.outcome, groups), early=[quantiles, *if_classes]
        )
        if few is not None:
            names, counts = StratumCounts.merged(list(few.values()))
            if whole_classes(FewValues(frozenset(names[1:]), counts[0] > 0), groups):
                return None
        _, found = self.gather(checked, quantiles)
        return QuantileBins.of(found[self.outcome[0]].values)

    def _tally(self, checked: Labels, strata: Strata, counting: Statistic[Any]) -> CountedStrata:
        checksums, by_number = self.gather(checked, counting)
        parts = list(by_number.values())
        return CountedStrata(strata, StratumCounts.merged(parts), parts, checked, checksums)
