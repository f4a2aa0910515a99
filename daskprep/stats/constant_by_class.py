"""Which columns take a single value within some class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from daskprep.limits import check_classes
from daskprep.stats.base import ColumnStatistic
from daskprep.stats.classes import class_codes
from daskprep.table import Block, Label, Labels
from daskprep.table.columns import is_missing

_MERGES = {"min": "min", "max": "max", "count": "sum", "size": "sum"}


@dataclass(frozen=True)
class ConstantByClass(ColumnStatistic[pd.DataFrame]):
    """By column, the classes in which it is constant; a gap counts as a value."""

    outcome: Label

    name = "extremes by class"

    @property
    def reads(self) -> Labels:
        return (*self.columns, self.outcome)

    def chunk_column(self, block: Block, label: Label) -> pd.DataFrame:
        codes, classes = class_codes(block, self.outcome)
        groups = pd.Categorical.from_codes(codes, range(len(classes)), validate=False)
        values = pd.Series(block[label], copy=False)
        if values.dtype.kind == "f":
            values = values.mask(is_missing(block[label]))
        return values.groupby(groups, observed=False).agg(list(_MERGES)).set_axis(classes)

    def merge_column(self, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
        filled = [part for part in parts if len(part)] or parts[:1]
        merged = pd.concat(filled).groupby(level=0, sort=False).agg(_MERGES)
        check_classes(len(merged), self.outcome)
        return merged

    def finish(self, state: dict[Label, pd.DataFrame]) -> dict[Label, list[Any]]:
        def constant_in(table: pd.DataFrame) -> list[Any]:
            one_value = (table["count"] == table["size"]) & (table["min"] == table["max"])
            return sorted(table.index[(table["count"] == 0) | one_value], key=str)

        return {label: constant_in(table) for label, table in state.items()}
