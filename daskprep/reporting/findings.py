"""What a report holds: plain data, with nothing of Dask or of how it is shown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from daskprep.reporting.trend import Trend
from daskprep.table import Kind, Label


@dataclass(frozen=True)
class ColumnSummary:
    """One column. A figure that does not apply to it is None."""

    name: Label
    kind: Kind
    type: str
    """Such as "integer" or "text"."""
    dtype: str
    n_missing: int
    n_infinite: int
    example: Any
    """The first value that is not a gap."""
    n_distinct: int | None = None
    """None for values that cannot be counted, such as lists."""
    levels: tuple[tuple[Any, int], ...] = ()
    """The commonest values, each with its count."""
    freq_ratio: float | None = None
    percent_unique: float | None = None
    near_zero: bool = False
    min: Any = None
    max: Any = None
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    histogram: tuple[int, ...] = ()
    """Counts in equal bins from ``min`` to ``max``. All six describe the finite values."""
    estimated: frozenset[str] = frozenset()
    """The names of the fields that are estimates."""
    n_categories: int = 0
    """How many a categorical declares, whether or not they occur."""


class Pair(NamedTuple):
    first: Label
    second: Label
    correlation: float


class Alert(NamedTuple):
    kind: str
    """One of "rare class", "likely id" and "probable leak"."""
    column: Label
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    n_rows: int
    n_scans_: int
    columns: dict[Label, ColumnSummary]
    outcome: Label | None
    ids: tuple[Label, ...]
    cutoff: float
    correlation: pd.DataFrame | None
    pairs: list[Pair]
    n_pairs: int
    outcome_correlation: dict[Label, float]
    linear_combos: dict[Label, dict[Label, float]] | None
    not_combined: tuple[Label, ...]
    association: pd.DataFrame | None
    trends: dict[Label, Trend]
    n_sampled: int
    alerts: list[Alert]
    first_rows: dict[Label, list[Any]]
    notes: list[str]

    @property
    def predictors(self) -> list[ColumnSummary]:
        aside = {self.outcome, *self.ids}
        return [column for label, column in self.columns.items() if label not in aside]

    @property
    def near_zero(self) -> list[Label]:
        return [column.name for column in self.predictors if column.near_zero]
