"""Estimators that replace numeric columns by spline bases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.formula.basis import SplineBasis
from daskprep.formula.knots import KnotRule
from daskprep.stats.base import Statistic
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema


def _names(column: Label, natural: bool, width: int) -> Labels:
    return tuple(f"{column}_{'ns' if natural else 'bs'}{j + 1}" for j in range(width))


@dataclass(frozen=True, eq=False)
class Splined(Transform):
    column: Label
    basis: SplineBasis

    @property
    def reads(self) -> Labels:
        return (self.column,)

    @cached_property
    def writes(self) -> Labels:
        return _names(self.column, self.basis.natural, self.basis.width)

    def apply(self, block: Block) -> Block:
        functions = self.basis.evaluate(block.numbers(self.column))
        return block.expand({self.column: zip(self.writes, functions, strict=True)})

    def describe(self) -> list[tuple[str, str]]:
        heading = "ns" if self.basis.natural else "bs"
        return [(heading, f"{self.column} into {self.basis.width}: {self.basis.describe()}")]


class _Spline(Estimator):
    columns: Any

    def _rule(self) -> KnotRule:
        raise NotImplementedError

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(self.columns, Kind.NUMBER, user=self.title)

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        columns = self._columns(schema)
        statistic = self._rule().statistic(columns)
        return [statistic] if statistic and columns else []

    def outline(self, schema: Schema) -> Outline:
        rule, columns = self._rule(), self._columns(schema)
        names = [name for column in columns for name in _names(column, rule.natural, rule.width)]
        return Outline(adds=dict.fromkeys(names, float), drops=columns)

    def learn(self, schema: Schema, *results: Any) -> list[Transform]:
        rule = self._rule()
        return [
            Splined(column, rule.place(column, results[0][column] if results else None))
            for column in self._columns(schema)
        ]

    @property
    def knots_(self) -> dict[Label, Floats]:
        return {step.column: step.basis.knots.copy() for step in self.learned(Splined)}

    @property
    def boundary_knots_(self) -> dict[Label, tuple[float, float]]:
        return {step.column: step.basis.boundary for step in self.learned(Splined)}


class BSpline(_Spline):
    """Replace each column ``c`` by its B-spline basis ``c_bs1``, ``c_bs2``, ..., as R's ``bs``.

    One scan, or two for knots at the exact quantiles of a column that drifts; none if all knots
    are given. A gap gives NaN. Beyond the boundary the end polynomials continue.

    Parameters
    ----------
    columns : label, list or selector
    df : int, optional
        The number of new columns. It puts ``df - degree - intercept`` knots at even quantiles.
    degree : int
    knots : list of float, optional
        The interior knots, instead of ``df``.
    boundary_knots : pair of float, optional
        By default the smallest and largest value seen in fit.
    intercept : bool
        Keep the first function too, so that each row sums to 1.

    Attributes
    ----------
    knots_, boundary_knots_ : dict
        By column.

    Examples
    --------
    >>> people = pd.DataFrame({"age": [20, 30, 40, 50, 60]})
    >>> dp.BSpline("age", df=2, degree=1).fit_transform(people)
       age_bs1  age_bs2
    0      0.0      0.0
    1      0.5      0.0
    2      1.0      0.0
    3      0.5      0.5
    4      0.0      1.0
    """

    def __init__(
        self,
        columns: Any,
        *,
        df: int | None = None,
        degree: int = 3,
        knots: Sequence[float] | None = None,
        boundary_knots: Sequence[float] | None = None,
        intercept: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.df = df
        self.degree = degree
        self.knots = knots
        self.boundary_knots = boundary_knots
        self.intercept = intercept

    def _rule(self) -> KnotRule:
        return KnotRule(
            False, self.df, self.degree, self.knots, self.boundary_knots, self.intercept
        )


class NaturalSpline(_Spline):
    """Replace each column ``c`` by a natural cubic basis ``c_ns1``, ``c_ns2``, ..., as R's ``ns``.

    Like ``BSpline``, but straight beyond the boundary, so it extrapolates calmly.

    Parameters
    ----------
    columns : label, list or selector
    df : int, optional
        The number of new columns. It puts ``df - 1 - intercept`` knots at even quantiles.
    knots, boundary_knots, intercept
        As for ``BSpline``.

    Attributes
    ----------
    knots_, boundary_knots_ : dict
        By column.

    Examples
    --------
    >>> people = pd.DataFrame({"age": [20, 30, 40, 50, 60]})
    >>> dp.NaturalSpline("age", df=2).fit(people)
    NaturalSpline: 1 column in, 2 out, fitted in 1 scan
      ns  age into 2: knots at 40, boundary 20 to 60
    """

    def __init__(
        self,
        columns: Any,
        *,
        df: int | None = None,
        knots: Sequence[float] | None = None,
        boundary_knots: Sequence[float] | None = None,
        intercept: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.df = df
        self.knots = knots
        self.boundary_knots = boundary_knots
        self.intercept = intercept

    def _rule(self) -> KnotRule:
        return KnotRule(True, self.df, 3, self.knots, self.boundary_knots, self.intercept)
