"""Replacing each level with its mean outcome, never a row's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Lesson, Outline
from daskprep.estimators.base import Options
from daskprep.estimators.encoders import LevelEncoder
from daskprep.estimators.target_means import TargetMeans
from daskprep.formula.levels import sorted_labels
from daskprep.stats.base import UNKNOWN, Statistic
from daskprep.stats.counts.by_level import Cells
from daskprep.stats.counts.outcome_by_level import HALVES, OutcomeByLevel, RowFolds
from daskprep.stats.moments.shrinkage import Weighted, medians_of, moments_of, rows_in, shrunk
from daskprep.stats.moments.spread import Moments
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.rows.fingerprint import Fingerprint, Fingerprints
from daskprep.stats.rows.keys import key_columns
from daskprep.stats.rows.known import RowWords, Words
from daskprep.support.limits import MAX_FOLDS
from daskprep.support.options import check_choice, check_number
from daskprep.table import Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE
from daskprep.table.threads import map_each

GROUPS = {"auto": 5, "continuous": 0, "multiclass": None}
"""By ``target_type``, how many whole numbers are still classes."""


class TargetEncode(LevelEncoder):
    """Replace each level with its mean outcome, drawn towards the overall mean.

    One scan, after a count of the rows if a Dask frame's lengths are unknown. The rows that it
    was fitted on are encoded out of fold, also once they are sorted, filtered or repeated, so that
    none is given its own outcome; new rows get the means of all. A gap is a level, and a level not
    seen in fit gets the overall mean. Rows with no outcome are not learned from.

    Of two classes, the share of the later in sorted order is given; of more, a column
    ``<column>_<class>`` for each.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every text or categorical column but the outcome.
    smooth : "auto" or float
        How many rows the overall mean counts for. "auto" takes the variance within the level
        over that of the outcome, as scikit-learn's ``TargetEncoder`` does.
    folds : int or label
        How many folds to deal the rows to, or a column that gives each row's fold.
    random_state : int
    target_type : {"auto", "continuous", "multiclass"}
        Whether a numeric outcome is a quantity or classes. "auto" takes it for classes if it has
        at most 5 distinct values, all whole; so pass "continuous" for a rating from 1 to 5.

    Attributes
    ----------
    encodings_ : dict
        By column, a DataFrame of what each level becomes in new data.
    classes_ : list
        The classes whose share is given. Empty for a quantity.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat", "Fiat", "Saab", "Saab"], "stars": [1, 3, 3, 5]})
    >>> fit = dp.TargetEncode(smooth=0, target_type="continuous").fit(cars, "stars")
    >>> fit.transform(pd.DataFrame({"make": ["Fiat", "Saab", "Kia"]}))["make"].tolist()
    [2.0, 4.0, 3.0]
    >>> fit.transform(cars)["make"].tolist()
    [3.0, 1.0, 5.0, 3.0]
    """

    needs_outcome = True

    def __init__(
        self,
        columns: Any = None,
        *,
        smooth: float | str = "auto",
        folds: Any = 5,
        random_state: int = 0,
        target_type: str = "auto",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.smooth = smooth
        self.folds = folds
        self.random_state = random_state
        self.target_type = target_type

    def _columns(self, schema: Schema) -> Labels:
        return tuple(c for c in super()._columns(schema) if c != self._row_folds(schema).column)

    def _row_folds(self, schema: Schema) -> RowFolds:
        if not isinstance(self.folds, str):
            check_number("folds", self.folds, 2, MAX_FOLDS, whole=True)
            check_number("random_state", self.random_state, 0, 2**63 - 1, whole=True)
            return RowFolds(int(self.folds), int(self.random_state))
        schema.check_known([self.folds], self.title)
        if self.folds == schema.outcome:
            raise ValueError("TargetEncode: the outcome cannot give the folds. Name an id column.")
        return RowFolds(column=self.folds)

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        if self.smooth != "auto":
            check_number("smooth, unless it is 'auto',", self.smooth, 0)
        folds, columns, outcome = self._row_folds(schema), self._columns(schema), schema.outcome
        if outcome is None:
            raise ValueError(
                "TargetEncode requires y to be passed, but the target y is None. "
                "Pass the name of the outcome's column."
            )
        groups, key = self._groups(schema), key_columns(schema)
        wanted: list[Statistic[Any]] = [
            OutcomeByLevel(columns, outcome, groups, folds, key if folds.column is None else ()),
            Fingerprints(columns, folds.column),
            *([RowWords(columns, outcome, key)] if key else []),
        ]
        return wanted if columns else []

    def _groups(self, schema: Schema) -> int | None:
        check_choice("target_type", self.target_type, GROUPS)
        kind, is_quantity = schema.kind(schema.outcome), self.target_type == "continuous"
        if kind not in NUMBER_LIKE and (is_quantity or kind is not Kind.FACTOR):
            raise ValueError(
                f"TargetEncode: the outcome {schema.outcome!r} must be numbers"
                f"{' for this target_type' if is_quantity else ' or classes'}, but its dtype is "
                f"{schema.empty.dtype(schema.outcome)}. Convert it."
            )
        return {Kind.FACTOR: None, Kind.BOOLEAN: 0}.get(kind, GROUPS[self.target_type])

    def outline(self, schema: Schema) -> Outline:
        outline, declared = super().outline(schema), schema.categories(schema.outcome)
        if groups := self._groups(schema):
            return replace(outline, stems=tuple(f"{label}_" for label in outline.adds))
        may_widen = groups is None and (declared is None or len(declared.categories) > 2)
        return replace(outline, open=may_widen and bool(outline.adds))

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        if not results:
            return []
        by_column, fingerprint, *words = results
        first = next(iter(by_column.values()))
        self._check(first, schema.outcome)
        classes, smooth = _wanted_classes(first, schema), self.smooth
        has_halves = tuple(first.folds[: len(HALVES)]) == HALVES
        shortest = min(by_column.values(), key=lambda cells: cells.index.n_places)
        by_level = rows_in(shortest)[:, : len(HALVES) if has_halves else None].sum(axis=1)

        def encode(cells: Cells) -> Floats:
            dealings = cells.split(len(HALVES)) if has_halves else [cells]
            return shrunk(dealings, classes, None if isinstance(smooth, str) else smooth)

        return TargetMeans(
            {label: cells.index.levels for label, cells in by_column.items()},
            dict(zip(by_column, map_each(encode, list(by_column.values())), strict=True)),
            classes,
            tuple(first.folds),
            self._row_folds(schema).seed,
            fingerprint,
            words[0].known(tuple(by_column), key_columns(schema), by_level) if words else None,
        )

    def offers(self, schema: Schema) -> dict[Statistic[Any], Callable[..., Any]]:
        columns = self._columns(schema)
        if not columns:
            return {}
        return {
            Moments(columns): partial(_of_output, moments_of),
            Quantiles(columns, (0.5,)): partial(_of_output, medians_of),
        }

    def _check(self, cells: Cells, outcome: Label) -> None:
        if not cells.classes and np.isnan(cells.anchor):
            raise ValueError(f"TargetEncode: the outcome {outcome!r} has only gaps.")
        if not np.isfinite(cells.array.sum()):
            raise ValueError(
                f"TargetEncode: the outcome {outcome!r} has infinite values. Make them gaps."
            )
        if len(cells.folds) < 2:
            raise ValueError(
                f"TargetEncode: column {self.folds!r} puts every row in one fold. Give two or more."
            )

    @property
    def encodings_(self) -> dict[Label, pd.DataFrame]:
        return {
            c: fit.by_level(c, table[:, -1], fit.names[c])
            for fit in self.learned(TargetMeans)
            for c, table in fit.tables.items()
        }

    @property
    def classes_(self) -> list[str]:
        return [name for fit in self.learned(TargetMeans) for name in fit.classes]


def _of_output(
    work_out: Callable[[list[Weighted]], Any],
    learned: Sequence[TargetMeans],
    by_column: dict[Label, Cells],
    fingerprint: Fingerprint,
    *_: Words,
) -> Any:
    """A statistic of the values out of fold, if every row has an outcome and so was counted."""
    [fit], columns = learned, []
    for label, cells in by_column.items():
        counts = rows_in(cells)[:, fit.own_folds]
        if counts.sum() < fingerprint.n_rows or len(fit.classes) > 1:
            return UNKNOWN
        occur = counts > 0
        columns.append(Weighted(label, fit.tables[label][0, fit.own_folds].T[occur], counts[occur]))
    return work_out(columns)


def _wanted_classes(cells: Cells, schema: Schema) -> tuple[str, ...]:
    found, declared = set(cells.classes or ()), schema.categories(schema.outcome)
    rest = sorted(found, key=str if schema.kind(schema.outcome) is Kind.FACTOR else float)
    order = [*(sorted_labels(declared.categories) if declared else ()), *rest]
    classes = tuple(name for name in dict.fromkeys(order) if name in found)
    return classes if len(classes) > 2 else classes[-1:]
