"""``lm``, and the scans that take it from a formula to its coefficients."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import pandas as pd

from daskprep.core.step import Step, Transform
from daskprep.engine.sources.base import Data
from daskprep.estimators.least_squares import PREDICTION, DesignQR, LeastSquares
from daskprep.estimators.matrix import _ModelFormula
from daskprep.formula.computed import OfVariables
from daskprep.formula.expression import Scope
from daskprep.formula.tree import Span
from daskprep.formula.unfitted_design import UnfittedDesign
from daskprep.formula.variables import Variable
from daskprep.stats.base import Statistic
from daskprep.support.wording import counted, plain
from daskprep.table import Schema

# Up to this many columns, a QR factor that may prove useless costs less than another scan.
HOPEFUL_COLUMNS = 200


class LinearModel(_ModelFormula):
    """What ``lm`` returns. It prints its coefficients, and can be saved.

    Attributes
    ----------
    coef_ : Series
        By column of the model matrix; NaN for one that depends on those before it.
    n_rows_ : int
        The complete rows, on which it was fitted.
    r_squared_, sigma_ : float
        As in R's ``summary``; ``sigma_`` is the residual standard error.
    """

    is_step = False

    def expand(self, schema: Schema) -> list[Step]:
        return [_FindDesign(self._unfitted(schema))]

    def explain(self, X: Data, y: Any = None) -> NoReturn:
        raise ValueError("lm plans each scan from the one before. n_scans_ says how many it took.")

    def predict(self, X: Data) -> Data:
        """A Series, lazy for Dask, with NaN where a predictor has a gap.

        A vector for an array, a number for a record, and a list for a list of records.
        """
        result = self.transform(X)
        if isinstance(result, list):
            return [record[PREDICTION] for record in result]
        has_names = isinstance(result, dict) or hasattr(result, "columns")
        return result[PREDICTION] if has_names else result[:, 0]

    @property
    def _solution(self) -> LeastSquares:
        return self.learned(LeastSquares)[0]

    @property
    def coef_(self) -> pd.Series:
        return pd.Series(self._solution.coefficients, self._solution.design.writes, copy=True)

    @property
    def n_rows_(self) -> int:
        return self._solution.n_rows

    @property
    def r_squared_(self) -> float:
        return self._solution.r_squared

    @property
    def sigma_(self) -> float:
        return self._solution.sigma

    def _heading(self) -> str:
        return f"lm: {plain(self.formula)}, fitted in {counted(self.n_scans_, 'scan')}"


def _response(unfitted: UnfittedDesign) -> Variable:
    if unfitted.response is None:
        raise Span(unfitted.formula, 0, 0).error(
            "lm needs a response before the '~', as in 'y ~ x'."
        )
    expression = Scope(unfitted.schema).bind(unfitted.response, is_response=True)
    if expression.type in ("text", "other"):
        raise unfitted.response.span.error("lm needs a response that is numeric or boolean.")
    return Variable(str(unfitted.response), expression)


class _FindDesign(Step):
    """Learns the levels that complete rows have, and the knots; then the coefficients follow."""

    def __init__(self, unfitted: UnfittedDesign) -> None:
        self._unfitted, self._response = unfitted, _response(unfitted)
        self._knots, self._levels = unfitted.knot_statistics(), []
        if factors := tuple(factor.label for factor in unfitted.factors if not factor.is_boolean):
            variables = [*(pending.variable for pending in unfitted.variables), self._response]
            self._levels = [OfVariables.of(variables, unfitted.count(factors))]
        # Declared levels are usually all in use, so the scan that checks them may be the only one.
        is_hopeful = not self._knots and _declared_width(unfitted) <= HOPEFUL_COLUMNS
        self._hoped = [DesignQR.of(unfitted.design([], []), self._response)] if is_hopeful else []

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [*self._levels, *self._knots, *self._hoped]

    def learn(self, schema: Schema, *results: Any) -> Step:
        levels, knots = results[: len(self._levels)], results[len(self._levels) :]
        _check_rows(all(len(counts.values) for found in levels for counts in found.values()))
        design = self._unfitted.design(levels, knots[: len(self._knots)])
        as_hoped = (qr for qr in self._hoped if qr.design.variables == design.variables)
        return _Solve(next(as_hoped, None) or DesignQR.of(design, self._response))


@dataclass(frozen=True)
class _Solve(Step):
    qr: DesignQR

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [self.qr]

    def learn(self, schema: Schema, *results: Any) -> Transform:
        _check_rows(results[0].n_complete > 0)
        return LeastSquares.solve(self.qr.design, self.qr.response, results[0])


def _declared_width(unfitted: UnfittedDesign) -> float:
    widths = [len(v.levels or ()) or math.inf if v.is_factor else 1 for v in unfitted.variables]
    return sum(math.prod(widths[i] for i in term) for term in unfitted.terms)


def _check_rows(are_any: bool) -> None:
    if not are_any:
        raise ValueError(
            "lm: no row has the response and every predictor. "
            "Impute the gaps, or leave out the columns that have most."
        )


def lm(formula: str, data: Data, **options: Any) -> LinearModel:
    """Fit a linear model by least squares, as R's ``lm``.

    One scan, after any that ``ModelMatrix`` would take to find levels and knots. Memory grows
    with the square of the columns, not with the rows. Rows with a gap in the response or a
    predictor are left out, and so are the levels that only they have.

    Parameters
    ----------
    formula : str
        With a response, such as ``"log(wage) ~ bs(age, df=3) + education"``.
    data : DataFrame or 2-D array
    **options
        ``contrasts``, ``levels``, ``unseen`` and ``max_levels``, as for ``ModelMatrix``.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "price": [9, 7, None, 3]})
    >>> fit = dp.lm("price ~ age", cars)
    >>> fit.coef_.round(6).to_dict()
    {'(Intercept)': 11.0, 'age': -2.0}
    >>> fit.predict(cars).round(6).tolist()
    [9.0, 7.0, 5.0, 3.0]
    """
    return LinearModel(formula, **options).fit(data)
