"""Estimators that turn a formula into numeric columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import pandas as pd

from daskprep.core.step import Outline, Step, Transform
from daskprep.engine.sources.base import Data
from daskprep.estimators.base import Estimator, Options
from daskprep.formula.design import Design, InPlace
from daskprep.formula.unfitted_design import Coding, UnfittedDesign
from daskprep.formula.variables import FactorVariable
from daskprep.stats.base import Statistic
from daskprep.table import Kind, Label, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE
from daskprep.table.schema import Placeholder
from daskprep.table.text import NULLABLE_TEXT


class _FormulaEstimator(Estimator):
    def _unfitted(self, schema: Schema) -> UnfittedDesign:
        raise NotImplementedError

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        unfitted = self._unfitted(schema)
        return unfitted.level_statistics() + unfitted.knot_statistics()

    def outline(self, schema: Schema) -> Outline:
        return self._unfitted(schema).outline()

    def learn(self, schema: Schema, *results: Any) -> Transform:
        unfitted = self._unfitted(schema)
        n_levels = len(unfitted.level_statistics())
        return unfitted.design(results[:n_levels], results[n_levels:])

    @property
    def levels_(self) -> dict[Label, list[str]]:
        designs = [*self.learned(Design), *(found.design for found in self.learned(InPlace))]
        variables = (variable for design in designs for variable in design.variables)
        return {v.label: list(v.levels) for v in variables if isinstance(v, FactorVariable)}


class DummyVars(_FormulaEstimator):
    """A 0/1 column for each level of each factor, as caret's ``dummyVars``.

    One scan finds the levels of text columns; categoricals and booleans need none. The output is
    the formula's columns and no others. A gap gives NaN in the columns of the terms that use it.

    Parameters
    ----------
    formula : str
        In R's notation. The default takes every column but the outcome.
    columns : label, list or selector, optional
        Instead of a formula: encode just these, where they stand, and pass the others through.
        Numbers among them count as levels.
    sep : str
        Goes between a column's name and its level.
    levels_only : bool
        Name the new columns by level alone.
    full_rank : bool
        Leave out each factor's first level, as a model with an intercept needs.
    drop2nd : bool
        For a factor with two levels, keep only the first one's column.
    unseen : {"error", "missing", "zero"}
        What becomes of a level that the fit did not see.
    max_levels : int
        A factor with more is refused; ``PoolRare`` makes it smaller.

    Attributes
    ----------
    levels_ : dict
        The labels of each factor's levels, in order.

    Examples
    --------
    >>> trips = pd.DataFrame({"port": ["Dover", "Calais", None], "hours": [2, 3, 5]})
    >>> dp.DummyVars().fit_transform(trips)
       port.Calais  port.Dover  hours
    0          0.0         1.0    2.0
    1          1.0         0.0    3.0
    2          NaN         NaN    5.0
    """

    def __init__(
        self,
        formula: str = "~ .",
        *,
        columns: Any = None,
        sep: str = ".",
        levels_only: bool = False,
        full_rank: bool = False,
        drop2nd: bool = False,
        unseen: str = "error",
        max_levels: int = 1000,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.formula = formula
        self.columns = columns
        self.sep = sep
        self.levels_only = levels_only
        self.full_rank = full_rank
        self.drop2nd = drop2nd
        self.unseen = unseen
        self.max_levels = max_levels

    def _chosen(self, schema: Schema) -> Labels:
        if self.formula != "~ .":
            raise ValueError("DummyVars takes a formula or columns, not both.")
        return schema.select(self.columns, Kind.FACTOR, *NUMBER_LIKE, user=self.title)

    def expand(self, schema: Schema) -> Sequence[Step] | None:
        return None if self.columns is None or self._chosen(schema) else []

    def _unfitted(self, schema: Schema) -> UnfittedDesign:
        if self.columns is not None:
            chosen = schema.empty.select(self._chosen(schema))
            numbers = [label for label in chosen.labels if schema.kind(label) is Kind.NUMBER]
            as_factors = chosen.assign(dict.fromkeys(numbers, pd.array([], NULLABLE_TEXT)))
            schema = replace(schema, empty=as_factors, outcome=None, ids=(), casts={})
        coding = Coding(
            self.unseen,
            self.max_levels,
            sep=self.sep,
            levels_only=self.levels_only,
            full_rank=self.full_rank,
            drop2nd=self.drop2nd,
            show_intercept=False,
        )
        return UnfittedDesign(self.formula, schema, coding)

    def outline(self, schema: Schema) -> Outline:
        if self.columns is None:
            return super().outline(schema)
        return Outline(drops=tuple(set(self._chosen(schema)) - {Placeholder.UNKNOWN}), open=True)

    def learn(self, schema: Schema, *results: Any) -> Design | InPlace:
        design = super().learn(schema, *results)
        assert isinstance(design, Design)
        return design if self.columns is None else InPlace(design)


class _ModelFormula(Estimator):
    """The options that R's ``model.matrix`` and ``lm`` share."""

    def __init__(
        self,
        formula: str,
        *,
        contrasts: Mapping[Label, str] | None = None,
        levels: Mapping[Label, Sequence[Any]] | None = None,
        unseen: str = "error",
        max_levels: int = 1000,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.formula = formula
        self.contrasts = contrasts
        self.levels = levels
        self.unseen = unseen
        self.max_levels = max_levels

    def _unfitted(self, schema: Schema) -> UnfittedDesign:
        coding = Coding(self.unseen, self.max_levels, self.contrasts or {}, self.levels or {})
        return UnfittedDesign(self.formula, schema, coding)


class ModelMatrix(_ModelFormula, _FormulaEstimator):
    """The design matrix of a formula, as R's ``model.matrix``, but keeping rows with gaps.

    Levels and knots are learned in fit, in the same scans: one, or two for knots at the quantiles
    of a column that drifts. The output is the formula's columns and no others.

    Parameters
    ----------
    formula : str
    contrasts : dict, optional
        "treatment", "sum", "helmert" or "poly" by column. The default is "treatment", or "poly"
        for an ordered categorical.
    levels : dict, optional
        A list by column, which sets its levels and their order, and saves looking for them.
    unseen, max_levels
        As for ``DummyVars``.

    Attributes
    ----------
    levels_ : dict
        The labels of each factor's levels, in order.

    Examples
    --------
    >>> trips = pd.DataFrame({"port": ["Dover", "Calais"], "hours": [2, 3]})
    >>> dp.ModelMatrix("~ port * hours").fit_transform(trips)
       (Intercept)  portDover  hours  portDover:hours
    0          1.0        1.0    2.0              2.0
    1          1.0        0.0    3.0              0.0
    """


def model_matrix(formula: str, data: Data, **options: Any) -> Data:
    """Fit a ``ModelMatrix`` with these options, and apply it to the same data.

    To give new data the same columns, keep the estimator instead.

    Examples
    --------
    >>> dp.model_matrix("~ 0 + x + I(x^2)", pd.DataFrame({"x": [2, 3]}))
         x  I(x^2)
    0  2.0     4.0
    1  3.0     9.0
    """
    return ModelMatrix(formula, **options).fit_transform(data)
