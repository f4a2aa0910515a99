"""Replacing each level with its mean outcome, never a row's own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Lesson, Outline, Transform
from daskprep.estimators.base import Options
from daskprep.estimators.encoders import LevelEncoder, LevelLookup
from daskprep.formula.levels import sorted_labels
from daskprep.stats.base import UNKNOWN, Statistic
from daskprep.stats.counts.by_level import Cells
from daskprep.stats.counts.outcome_by_level import OutcomeByLevel, RowFolds
from daskprep.stats.moments.shrinkage import Weighted, medians_of, moments_of, rows_in, shrunk
from daskprep.stats.moments.spread import Moments
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.rows.fingerprint import Fingerprint, Fingerprints
from daskprep.support.limits import MAX_FOLDS
from daskprep.support.options import check_choice, check_number
from daskprep.support.wording import counted, quoted
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE
from daskprep.table.threads import map_each

GROUPS = {"auto": 5, "continuous": 0, "multiclass": None}
"""By ``target_type``, how many whole numbers are still classes."""


@dataclass(frozen=True, eq=False)
class TargetMeans(LevelLookup):
    """Its tables are by output, by the fold left out (lastly none), and by place."""

    classes: tuple[str, ...]
    """Those whose share is given; none for a quantity."""
    folds: tuple[str, ...]
    seed: int
    fingerprint: Fingerprint

    @cached_property
    def names(self) -> dict[Label, Labels]:
        if len(self.classes) <= 1:
            return {label: (label,) for label in self.levels}
        return {label: tuple(f"{label}_{name}" for name in self.classes) for label in self.levels}

    @property
    def writes(self) -> Labels:
        return tuple(name for names in self.names.values() for name in names)

    def fitted_table(self) -> Fingerprint:
        return self.fingerprint

    def for_fitted_table(self) -> Transform:
        return _OutOfFold(*(getattr(self, field.name) for field in fields(self)))

    def apply(self, block: Block) -> Block:
        left_out = self._left_out(block)

        def encode(label: Label) -> Iterator[tuple[Label, Floats]]:
            table = self.tables[label]
            cells = left_out * table.shape[-1] + self.places(block, label)
            return zip(self.names[label], [output.take(cells) for output in table], strict=True)

        return block.expand(
            dict(zip(self.levels, map_each(encode, list(self.levels)), strict=True))
        )

    def _left_out(self, block: Block) -> Any:
        return len(self.folds)

    def describe(self) -> list[tuple[str, str]]:
        what = f"share of {quoted(self.classes)}" if self.classes else "mean outcome"
        return self.lines("target", f", by {what}, in {counted(len(self.folds), 'fold')}")


@dataclass(frozen=True, eq=False)
class _OutOfFold(TargetMeans):
    @property
    def reads(self) -> Labels:
        return Fingerprints(tuple(self.levels), self.fingerprint.key).reads

    @property
    def positional(self) -> bool:
        return self.fingerprint.key is None

    def _left_out(self, block: Block) -> Any:
        folds, names = RowFolds(len(self.folds), self.seed, self.fingerprint.key).of(block)
        return np.array([self.folds.index(name) for name in names], np.int64).take(folds)


class TargetEncode(LevelEncoder):
    """Replace each level with its mean outcome, drawn towards the overall mean.

    One scan, after a count of the rows if a Dask frame's lengths are unknown. The table that it
    was fitted on is always encoded out of fold, so that no row is given its own outcome; any other
    table gets the means of all rows. A gap is a level, and a level not seen in fit gets the
    overall mean. Rows with no outcome are not learned from.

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
        by_level = OutcomeByLevel(columns, outcome, self._groups(schema), folds)
        return [by_level, Fingerprints(columns, folds.column)] if columns else []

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
        by_column, fingerprint = results
        first = next(iter(by_column.values()))
        self._check(first, schema.outcome)
        classes, smooth = _wanted_classes(first, schema), self.smooth
        encode = partial(
            shrunk, classes=classes, smooth=None if isinstance(smooth, str) else smooth
        )
        return TargetMeans(
            {label: cells.index.levels for label, cells in by_column.items()},
            dict(zip(by_column, map_each(encode, list(by_column.values())), strict=True)),
            classes,
            tuple(first.folds),
            self._row_folds(schema).seed,
            fingerprint,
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
) -> Any:
    """A statistic of the values out of fold, if every row has an outcome and so was counted."""
    [fit], columns = learned, []
    for label, cells in by_column.items():
        counts = rows_in(cells)
        if counts.sum() < fingerprint.n_rows or len(fit.classes) > 1:
            return UNKNOWN
        occur = counts > 0
        columns.append(Weighted(label, fit.tables[label][0, :-1].T[occur], counts[occur]))
    return work_out(columns)


def _wanted_classes(cells: Cells, schema: Schema) -> tuple[str, ...]:
    found, declared = set(cells.classes or ()), schema.categories(schema.outcome)
    rest = sorted(found, key=str if schema.kind(schema.outcome) is Kind.FACTOR else float)
    order = [*(sorted_labels(declared.categories) if declared else ()), *rest]
    classes = tuple(name for name in dict.fromkeys(order) if name in found)
    return classes if len(classes) > 2 else classes[-1:]
