"""The distinct values of columns that should have few."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from daskprep.stats.base import ColumnStatistic
from daskprep.table import Block, Label


@dataclass(frozen=True)
class Levels(ColumnStatistic[set[Any]]):
    """A set by column, gaps aside. It stops growing once it is past the limit."""

    limit: int
    fail_fast: bool = field(default=True, compare=False)
    """Whether passing the limit ends the scan. Not for columns that may yet be dropped."""

    name = "levels"

    def chunk_column(self, block: Block, label: Label) -> set[Any]:
        try:
            values = pd.unique(block[label])
        except (TypeError, NotImplementedError) as error:
            raise ValueError(
                f"Column {label!r} holds values that cannot be levels, such as lists. Leave it out."
            ) from error
        # One more than it takes to pass the limit, because Arrow's NaN is not yet seen as a gap.
        values = np.asarray(values[~pd.isna(values)][: self.limit + 2])
        return set(values[~pd.isna(values)])

    def merge_column(self, parts: Sequence[set[Any]]) -> set[Any]:
        return set(islice(set().union(*parts), self.limit + 1))

    def chunk(self, block: Block) -> dict[Label, set[Any]]:
        return self._checked(super().chunk(block))

    def merge(self, states: Sequence[dict[Label, set[Any]]]) -> dict[Label, set[Any]]:
        return self._checked(super().merge(states))

    def _checked(self, state: dict[Label, set[Any]]) -> dict[Label, set[Any]]:
        if self.fail_fast:
            for label, values in state.items():
                check_levels(label, len(values), self.limit)
        return state


def check_levels(label: Label, n_levels: int, limit: int) -> None:
    if n_levels > limit:
        raise ValueError(
            f"Column {label!r} has more than {limit:,} levels. Merge the rare ones with PoolRare, "
            "leave the column out, or raise max_levels."
        )
