"""The commonest values and the number of distinct ones from a single scan, estimated if need be."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.stats.counts.counter import Tally
from daskprep.stats.counts.frequencies import PROBED_FROM, Frequencies, Frequency
from daskprep.stats.counts.sketch import SIZE
from daskprep.stats.counts.tally import NO_ROWS, Limits, Tallies
from daskprep.table import Column, Label, Labels


class ValueSummary(NamedTuple):
    commonest: list[tuple[Any, int]]
    """Values and their counts, less any that are too rare to be told from the uncounted."""
    counts_are_exact: bool
    """If not, they are a little low."""
    frequency: Frequency
    """Where it is not ``exact``, estimates."""
    near_zero: bool
    verdict_is_sure: bool


def _is_countable(column: Column) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        arrow = column.dtype.pyarrow_dtype
        return not (pa.types.is_nested(arrow) or isinstance(arrow, pa.BaseExtensionType))
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return True
    return all(map(pd.api.types.is_hashable, column))


@dataclass(frozen=True)
class ValueSummaries(Frequencies):
    """A ``ValueSummary`` by column; None for one that holds lists or the like."""

    cuts: tuple[float, float] = (95 / 5, 10)
    n_commonest: int = 5

    def limits(self, n_rows: int) -> Limits:
        # Every row is sketched, rather than just enough for a verdict.
        probe = super().limits(n_rows).probe if n_rows > max(self._cap, PROBED_FROM) else NO_ROWS
        return Limits(self._cap, SIZE, probe=probe, n_sketched=n_rows)

    def tally_other(self, column: Column, label: Label) -> Any:
        return super().tally_other(column, label) if _is_countable(column) else None

    def merge_others(self, parts: Sequence[Any]) -> Any:
        return None if any(part is None for part in parts) else super().merge_others(parts)

    def finish(self, state: dict[Labels, Tallies]) -> dict[Label, ValueSummary | None]:
        return {c: tally and self._summary(tally) for c, tally in self.tallies(state).items()}

    def _summary(self, tally: Tally) -> ValueSummary:
        commonest, settled = self._commonest(tally), self._settle(tally)
        if settled and settled.exact:
            frequency = settled
        else:
            distinct = min(tally.sketched().estimate, tally.most_distinct)
            first, second = heapq.nlargest(2, [*tally.kept.counts.tolist(), 1, 1])
            frequency = Frequency(first, second, max(distinct, 2), tally.n_rows, exact=False)
        near_zero = (settled or frequency).is_near_zero(*self.cuts)
        return ValueSummary(commonest, not tally.slack, frequency, near_zero, settled is not None)

    def _commonest(self, tally: Tally) -> list[tuple[Any, int]]:
        values, counts = tally.kept
        order = np.argsort(-counts) if values.dtype == object else np.lexsort((values, -counts))
        order = order[counts[order] > tally.slack]
        if values.dtype == object:
            # Text is tallied in no set order, so break its ties by spelling.
            order = np.array(
                heapq.nsmallest(self.n_commonest, order, lambda i: (-counts[i], str(values[i])))
            )
        return [(values[i], int(counts[i])) for i in order[: self.n_commonest]]
