"""Spline bases, and the curves fitted with them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from daskprep.core.step import Transform
from daskprep.engine.sources.base import Data
from daskprep.estimators.base import Estimator
from daskprep.estimators.least_squares import PREDICTION, LeastSquares
from daskprep.estimators.splines import Splined
from daskprep.formula.basis import SplineBasis
from daskprep.formula.design import Design
from daskprep.formula.variables import FactorVariable, SplineVariable
from daskprep.plot import canvas
from daskprep.reporting import phrases
from daskprep.support.options import check_choice
from daskprep.support.wording import counted, listed
from daskprep.table import Label, from_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

N_POINTS = 400
MOST_NAMED = 10
MOST_HELD = 3


def _bases(transform: Transform) -> dict[Label, SplineBasis]:
    """By column or, in a formula, by term."""
    if isinstance(transform, Splined):
        return {transform.column: transform.basis}
    design = transform.design if isinstance(transform, LeastSquares) else transform
    variables = design.variables if isinstance(design, Design) else ()
    return {v.label: v.basis for v in variables if isinstance(v, SplineVariable)}


def spline_basis(fit: Estimator, column: Label | None = None, *, ax: Axes | None = None) -> Axes:
    """The functions of a spline basis between its boundary knots. Reads no data.

    Parameters
    ----------
    fit : BSpline, NaturalSpline, ModelMatrix, Recipe or the result of ``lm``
    column : label, optional
        Which spline: its column, or its term in a formula. By default, the first.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> people = pd.DataFrame({"age": range(18, 81)})
    >>> dp.plot.spline_basis(dp.BSpline("age", df=5).fit(people)).get_title("right")
    '5 functions, 2 interior knots'
    """
    bases = {label: basis for t in canvas.transforms(fit) for label, basis in _bases(t).items()}
    if not bases:
        raise ValueError("spline_basis takes a fitted spline, or a formula with bs() or ns().")
    column = next(iter(bases)) if column is None else column
    check_choice("column", column, bases)
    basis, ax = bases[column], canvas.axes(ax)
    x = np.union1d(np.linspace(*basis.boundary, N_POINTS), basis.knots)
    for number, function in enumerate(basis.evaluate(x), 1):
        ax.plot(x, function, label=f"{'ns' if basis.natural else 'bs'}{number}")
    for knot in basis.knots:
        ax.axvline(knot, color=canvas.GREY, linestyle=":", zorder=0)
    if basis.width <= MOST_NAMED:
        ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    ax.set_xlabel(canvas.text(column))
    knots = counted(len(basis.knots), "interior knot")
    canvas.title(ax, "Spline basis", f"{counted(basis.width, 'function')}, {knots}")
    return ax


def fitted_curve(
    fit: Estimator,
    data: Data,
    column: Label | None = None,
    *,
    sample_rows: int = 3000,
    ax: Axes | None = None,
) -> Axes:
    """A linear model's prediction along one column, over the rows themselves.

    Other predictors are held at their middle or commonest value among the rows drawn. One scan,
    or two for a table longer than ``sample_rows``.

    Parameters
    ----------
    fit : the result of ``lm``
    data : DataFrame or 2-D array
    column : label, optional
        By default, the first numeric predictor.
    sample_rows : int
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "price": [9, 7, 6, 3]})
    >>> dp.plot.fitted_curve(dp.lm("log(price) ~ age", cars), cars).get_ylabel()
    'log(price)'
    """
    user = "fitted_curve"
    model = canvas.last(fit, LeastSquares, user, "the result of lm")
    labels = tuple(dict.fromkeys(model.reads + model.response.reads))
    frame, caption = canvas.sample(data, labels, sample_rows, user)
    frame = frame.replace([np.inf, -np.inf], np.nan).dropna()
    as_factors = {
        c for v in model.design.variables if isinstance(v, FactorVariable) for c in v.reads
    }
    numeric = [c for c in model.reads if frame[c].dtype == np.float64 and c not in as_factors]
    if not numeric or frame.empty:
        raise ValueError(f"{user} needs a numeric predictor, and rows with no gap in the model.")
    column = numeric[0] if column is None else column
    check_choice("column", column, numeric)

    held = {c: _typical(frame[c], c in numeric) for c in model.reads if c != column}
    x = np.linspace(frame[column].min(), frame[column].max(), N_POINTS)
    along = pd.DataFrame({column: x, **held}).astype({c: frame[c].dtype for c in held})
    with np.errstate(all="ignore"):
        observed = model.response.numbers(from_frame(frame))
        predicted = model.apply(from_frame(along))[PREDICTION]

    ax = canvas.axes(ax)
    ax.scatter(frame[column], observed, s=10, color=canvas.GREY, alpha=0.6, linewidths=0)
    [line] = ax.plot(x, predicted, color=canvas.ORANGE, linewidth=2.5)
    if held:
        settings = (f"{label} = {phrases.value(value)}" for label, value in held.items())
        ax.legend([line], [canvas.text(f"at {listed(settings, MOST_HELD)}", 80)], fontsize="small")
    ax.set(xlabel=canvas.text(column), ylabel=canvas.text(model.response.label))
    canvas.title(ax, "Fitted curve", caption)
    return ax


def _typical(values: pd.Series, is_numeric: bool) -> Any:
    return values.quantile(0.5, "lower") if is_numeric else values.mode().iloc[0]
