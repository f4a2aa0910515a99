"""A recipe in the making. Steps are tried on the sample, so the next is judged on its input."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import pandas as pd

from daskprep.estimators.base import Estimator
from daskprep.estimators.drop import Drop
from daskprep.reporting.findings import Findings
from daskprep.reporting.sample import Outcome, Rows, has_levels
from daskprep.reporting.suggestion.advice import Advice
from daskprep.table import Kind, Label

Maker: TypeAlias = Callable[..., Estimator]


class Draft:
    """The steps so far, and what they make of the sample.

    Attributes
    ----------
    rows : dict
        The sample's predictors after the steps so far.
    aside : dict
        More of them, which no step may name: a fit on other rows might not make them.
    outcome : Outcome or None
        None also if nothing can be learned from it.
    """

    def __init__(self, found: Findings, rows: Rows) -> None:
        self.found, self.y = found, rows.get(found.outcome)
        self.outcome = _usable_outcome(found, rows)
        self.rows = {c.name: rows[c.name] for c in found.predictors if c.name in rows}
        self.aside: Rows = {}
        self.steps: list[Advice] = []
        self.names = set(map(str, found.columns))

    def add(self, reason: str, maker: Maker, first: Any = None, **options: Any) -> None:
        """Unless it is for an empty list of columns."""
        if first is None or first:
            self.steps.append(Advice(reason, maker, first, options))

    def tried(self, maker: Maker, labels: list[Label], y: Any = None, **options: Any) -> Rows:
        """What a step would make of these columns."""
        if not labels:
            return {}
        columns, outcome = {label: self.rows[label] for label in labels}, None
        if y is not None:
            outcome = max(self.names, key=len) + " outcome"
            columns[outcome] = y
        frame = pd.DataFrame(dict(enumerate(columns.values())))
        frame.columns = pd.Index(list(columns), dtype=object, tupleize_cols=False)
        made = maker(labels, allow_parallel=False, **options).fit_transform(frame, outcome)
        return {label: values for label, values in made.items() if label != outcome}

    def apply(self, reason: str, maker: Maker, labels: list[Label], **options: Any) -> None:
        self.add(reason, maker, labels, **options)
        self.replace(labels, self.tried(maker, labels, **options))

    def replace(self, labels: Iterable[Label], made: Rows) -> None:
        gone = set(labels) - set(made)
        self.rows = {c: values for c, values in (self.rows | made).items() if c not in gone}
        self.names |= set(map(str, made))

    def drop(self, reason: str, labels: list[Label]) -> None:
        self.add(reason, Drop, labels)
        self.replace(labels, {})

    def fresh(self, name: str) -> str:
        while name in self.names:
            name += "_"
        self.names.add(name)
        return name

    def of_kind(self, *kinds: Kind) -> list[Label]:
        """Those that are left of the predictors that were of these kinds in the table."""
        return [c.name for c in self.found.predictors if c.kind in kinds and c.name in self.rows]

    def gappy(self, labels: Iterable[Label]) -> list[Label]:
        return [label for label in labels if self.found.columns[label].n_missing]

    @property
    def factors(self) -> list[Label]:
        return [label for label, values in self.rows.items() if has_levels(values)]

    @property
    def numbers(self) -> list[Label]:
        return [label for label, values in self.rows.items() if not has_levels(values)]


def _usable_outcome(found: Findings, rows: Rows) -> Outcome | None:
    if found.association is None or found.outcome not in rows:
        return None
    column, values = found.columns[found.outcome], rows[found.outcome]
    is_unbounded = column.n_infinite or (column.kind is Kind.NUMBER and column.sd is None)
    if values.nunique() < 2 or is_unbounded:
        return None
    return Outcome.of(values, has_levels(values) or values.nunique() == 2)
