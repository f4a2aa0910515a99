"""Every operator and function that an expression may use. Each sees one row at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.formula.tree import Call
from daskprep.formula.values import Type, Value, common_type, from_arrow
from daskprep.support.wording import suggestion

Result: TypeAlias = tuple[Type, Any]


class Function(NamedTuple):
    compute: Callable[..., Result]
    parameters: tuple[str, ...] = ("x",)
    """Empty if it takes any number of arguments."""
    n_required: int = 1


def _numeric(function: Callable[..., Any]) -> Callable[..., Result]:
    return lambda *values: ("number", function(*(value.numbers() for value in values)))


def _logical(is_true: Any, is_gap: Any) -> Result:
    return "logical", np.where(is_gap, np.nan, is_true)


def _compare(test: Callable[..., Any], left: Value, right: Value) -> Result:
    a, b = left.numbers(), right.numbers()
    return _logical(test(a, b), np.isnan(a) | np.isnan(b))


def _equal(left: Value, right: Value) -> Result:
    if common_type([left, right]) == "text":
        return "logical", from_arrow(pc.equal(left.texts(), right.texts()))
    return _compare(np.equal, left, right)


def _unequal(left: Value, right: Value) -> Result:
    return "logical", 1 - _equal(left, right)[1]


def _not(value: Value) -> Result:
    return _logical(value.numbers() == 0, value.gaps())


# As in R and SQL, a gap does not matter where the other side settles the answer.
def _and(left: Value, right: Value) -> Result:
    may_hold = (left.numbers() != 0) & (right.numbers() != 0)
    return _logical(may_hold, may_hold & (left.gaps() | right.gaps()))


def _or(left: Value, right: Value) -> Result:
    holds = (np.abs(left.numbers()) > 0) | (np.abs(right.numbers()) > 0)
    return _logical(holds, ~holds & (left.gaps() | right.gaps()))


def is_among(value: Value, choices: list[Value]) -> Result:
    """``choices`` are constants."""
    if common_type([value, *choices]) == "text":
        wanted = pa.array([choice.texts().as_py() for choice in choices], pa.large_string())
        found = from_arrow(pc.is_in(value.texts(), wanted))
    else:
        found = np.isin(value.numbers(), [choice.numbers() for choice in choices])
    return _logical(found, value.gaps())


def _if_else(test: Value, yes: Value, no: Value) -> Result:
    kind, holds, gaps = common_type([yes, no]), test.numbers() != 0, test.gaps()
    if kind != "text":
        return kind, np.where(gaps, np.nan, np.where(holds, yes.numbers(), no.numbers()))
    condition = pa.array(np.atleast_1d(holds), mask=np.atleast_1d(gaps))
    return kind, pc.if_else(condition if np.ndim(holds) else condition[0], yes.texts(), no.texts())


def _coalesce(*values: Value) -> Result:
    if (kind := common_type(values)) == "text":
        return kind, pc.coalesce(*(value.texts() for value in values))
    return kind, reduce(lambda a, b: np.where(np.isnan(a), b, a), (v.numbers() for v in values))


def _round(x: Value, digits: Value | None = None) -> Result:
    places = 0 if digits is None else digits.numbers()
    if digits is not None and (np.ndim(places) or places not in range(-15, 16)):
        raise digits.span.error("digits must be a whole number from -15 to 15.")
    return "number", np.round(x.numbers(), int(places))


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _on_text(kernel: Callable[..., Any]) -> Function:
    return Function(lambda x: ("text", kernel(x.texts())))


def _text_test(kernel: Callable[..., Any]) -> Function:
    def test(x: Value, part: Value) -> Result:
        if not isinstance(part.data, pa.Scalar) or not part.data.is_valid:
            raise part.span.error("Expected text in quotes.")
        return "logical", from_arrow(kernel(x.texts(), part.data.as_py()))

    return Function(test, ("x", "part"), 2)


PREFIX_OPERATORS = {"-": _numeric(np.negative), "+": _numeric(np.positive), "!": _not}
INFIX_OPERATORS: dict[str, Callable[..., Result]] = {
    "+": _numeric(np.add),
    "-": _numeric(np.subtract),
    "*": _numeric(np.multiply),
    "/": _numeric(np.divide),
    "^": _numeric(lambda base, power: base**power),
    **dict.fromkeys(("%%", "%"), _numeric(np.mod)),
    **dict.fromkeys(("%/%", "//"), _numeric(np.floor_divide)),
    "<": partial(_compare, np.less),
    "<=": partial(_compare, np.less_equal),
    ">": partial(_compare, np.greater),
    ">=": partial(_compare, np.greater_equal),
    "==": _equal,
    "!=": _unequal,
    "&": _and,
    "|": _or,
}

_AS_IN_NUMPY = (
    *("abs", "sign", "sqrt", "exp", "expm1", "log2", "log10", "log1p", "floor", "trunc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh"),
)
_FUNCTIONS = {
    **dict.fromkeys(("", "I"), Function(lambda x: (x.type, x.data))),
    **{name: Function(_numeric(getattr(np, name))) for name in _AS_IN_NUMPY},
    "ceiling": Function(_numeric(np.ceil)),
    "log": Function(_numeric(_log), ("x", "base")),
    "round": Function(_round, ("x", "digits")),
    "pmin": Function(_numeric(lambda *numbers: reduce(np.minimum, numbers)), ()),
    "pmax": Function(_numeric(lambda *numbers: reduce(np.maximum, numbers)), ()),
    "as.numeric": Function(_numeric(lambda x: x)),
    "as.integer": Function(_numeric(np.trunc)),
    "is.na": Function(lambda x: _logical(x.gaps(), False)),
    "is.finite": Function(lambda x: _logical(np.isfinite(x.numbers()), False)),
    "ifelse": Function(_if_else, ("test", "yes", "no"), 3),
    "coalesce": Function(_coalesce, ()),
    "nchar": Function(lambda x: ("number", from_arrow(pc.utf8_length(x.texts())))),
    "tolower": _on_text(pc.utf8_lower),
    "toupper": _on_text(pc.utf8_upper),
    "trimws": _on_text(pc.utf8_trim_whitespace),
    "startsWith": _text_test(pc.starts_with),
    "endsWith": _text_test(pc.ends_with),
    "contains": _text_test(pc.match_substring),
}

_ACROSS_ROWS = {
    *("mean", "median", "sum", "prod", "sd", "std", "var", "min", "max", "range", "quantile"),
    *("scale", "rank", "sort", "length", "len", "count", "any", "all", "cumsum", "diff", "lag"),
    *("shift", "poly", "cut"),
}
_INSTEAD = {
    "min": "pmin(a, b) is the smaller value in each row.",
    "max": "pmax(a, b) is the larger value in each row.",
    "poly": "Write x + I(x^2), or bs(x, degree = 2), which fits the same curves.",
    "cut": "Write the bins with ifelse().",
}


def function_of(call: Call) -> Function:
    name = call.function
    if name in _FUNCTIONS:
        return _FUNCTIONS[name]
    # The last part catches pandas' x.mean() and NumPy's np.log(x).
    if (last := name.rpartition(".")[2]) in _ACROSS_ROWS:
        advice = _INSTEAD.get(last, "PreProcess learns means, scales and ranges from all the rows.")
        raise call.span.error(
            f"{last}() is an aggregate: it depends on other rows, so each partition would give "
            f"its own answer. {advice}"
        )
    if name in ("factor", "as.factor", "bs", "ns"):
        raise call.span.error(f"{name}() can only stand on its own, as a term of a formula.")
    if name == "c":
        raise call.span.error("c() lists constants, after %in% or as the knots of a spline.")
    known = [*filter(None, _FUNCTIONS), "factor", "bs", "ns"]
    raise call.span.error(
        f"{name[:60]}() is not an allowed function. {suggestion(name[:60], known, 'Allowed')}"
    )
