"""Whether a column has at least a few distinct values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import UNKNOWN, Change, ColumnMap, Unknown
from daskprep.stats.counts.counter import Tally
from daskprep.stats.counts.tally import Limits, Tallies, Tallying
from daskprep.stats.counts.values import Counts, count_values
from daskprep.table import Column, Label, Labels

PROBE_ROWS = 32


class FewValues(NamedTuple):
    values: frozenset[Any]
    """All the distinct values or, if there are enough, at least that many."""
    has_gaps: bool
    """Only meaningful if there are not enough values."""


@dataclass(frozen=True)
class Distinct(Tallying):
    enough: int

    name = "distinct values"
    any_order = True
    survives = Change.AFFINE | Change.FILL

    def limits(self, n_rows: int) -> Limits:
        # Counting stops well short of this cap, so nothing is ever dropped.
        return Limits(cap=2 * self.enough + 4096, enough=self.enough)

    def tally_other(self, column: Column, label: Label) -> Tally:
        # The first rows settle nearly every column.
        found = count_values(column[:PROBE_ROWS], label)
        if len(found.values) < self.enough:
            found = count_values(column, label)
        return self.merge_others([Tally.of(found, len(column))])

    def merge_others(self, parts: Sequence[Tally]) -> Tally:
        tally = Tally.merged(parts)
        return tally._replace(kept=Counts(*(array[: self.enough].copy() for array in tally.kept)))

    def finish(self, state: dict[Labels, Tallies]) -> dict[Label, FewValues]:
        return {
            label: FewValues(frozenset(kept.values.tolist()), sum(kept.counts.tolist()) < n_rows)
            for label, (kept, n_rows, *_) in self.tallies(state).items()
        }

    def carry(self, label: Label, result: FewValues, column_map: ColumnMap) -> FewValues | Unknown:
        if not column_map.change_of(label):
            return result
        *mapped, gap = column_map.map(label, np.array([*result.values, np.nan], float)).tolist()
        if len(set(mapped)) < len(mapped):  # rounding has joined two, and others were not kept
            return UNKNOWN
        is_filled = result.has_gaps and len(mapped) < self.enough and not np.isnan(gap)
        return FewValues(frozenset(mapped + [gap] * is_filled), result.has_gaps and not is_filled)
