"""What each name and call in a formula stands for, as far as the schema tells."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from daskprep.formula.computed import OfVariables
from daskprep.formula.expression import Scope, constants
from daskprep.formula.knots import KnotRule
from daskprep.formula.levels import labels_of
from daskprep.formula.tree import Call, Name, Node
from daskprep.formula.variables import Variable
from daskprep.stats.base import Statistic
from daskprep.table import Kind, Label, Labels, Schema
from daskprep.table.schema import Placeholder
from daskprep.table.text import BOOLEAN_LEVELS

_SPLINE_PARAMETERS = {
    "bs": ("x", "df", "knots", "degree", "intercept", "boundary_knots"),
    "ns": ("x", "df", "knots", "intercept", "boundary_knots"),
}
_FACTOR_CALLS = ("factor", "as.factor")


@dataclass(frozen=True)
class UnfittedVariable:
    """A variable before its levels or knots are learned."""

    variable: Variable
    knots: KnotRule | None = None
    is_factor: bool = False
    is_boolean: bool = False
    is_ordered: bool = False
    levels: tuple[str, ...] | None = None
    """Those of a factor, if they need no scan."""
    order: tuple[str, ...] = ()
    """The order for levels that a scan finds, if they are not to be sorted."""

    @property
    def label(self) -> Label:
        return self.variable.label

    @property
    def is_plain_number(self) -> bool:
        return self.variable.expression is None and not self.is_factor

    @property
    def knot_statistic(self) -> Statistic[Any] | None:
        if self.knots is None or self.variable.expression is None:
            return None
        if self.variable.expression.is_column:
            # Asked of the column itself, it can be carried through an earlier step's scaling.
            return self.knots.statistic(self.variable.reads)
        statistic = self.knots.statistic((self.label,))
        return statistic and OfVariables.of([self.variable], statistic)

    @property
    def keys(self) -> Labels:
        """What options may call it: ``factor(cyl)`` also answers to ``cyl``."""
        is_cast = str(self.label) in (
            f"{f}({c})" for f in _FACTOR_CALLS for c in self.variable.reads
        )
        return (self.label, *self.variable.reads) if is_cast else (self.label,)

    def option(self, by_column: Mapping[Label, Any], default: Any = None) -> Any:
        return next((by_column[key] for key in self.keys if key in by_column), default)


class VariableFinder:
    """Numbers the variables in order of first mention."""

    def __init__(
        self, schema: Schema, response: Node | None, levels: Mapping[Label, Sequence[Any]]
    ) -> None:
        self._schema, self._scope, self._levels = schema, Scope(schema), levels
        self._response = response
        left = self._scope.columns(response, is_response=True).values() if response else ()
        excluded = {*left, Placeholder.UNKNOWN}
        self._dot = [label for label in schema.predictors if label not in excluded]
        self._numbers: dict[tuple[Label, bool], int] = {}
        self._mentioned: list[tuple[Label, Node]] = []

    def numbers_of(self, node: Node) -> list[int]:
        if isinstance(node, Name):
            labels = self._dot if node.span.text == "." else [self._scope.column(node)]
        else:
            labels = [str(node)]
        numbers = []
        for label in labels:
            number = self._numbers.setdefault((label, isinstance(node, Call)), len(self._numbers))
            if number == len(self._mentioned):
                self._mentioned.append((label, node))
            numbers.append(number)
        return numbers

    def resolve(self, number: int) -> UnfittedVariable:
        label, node = self._mentioned[number]
        if self._response and str(node) == str(self._response):
            raise node.span.error(f"{label!r} is the response, so it cannot be a predictor too.")
        pending = self._call(node) if isinstance(node, Call) else self._column(label, node)
        if not pending.knots and (given := pending.option(self._levels)) is not None:
            return replace(pending, is_factor=True, levels=labels_of(given), order=labels_of(given))
        return pending

    def _column(self, label: Label, node: Node) -> UnfittedVariable:
        variable, kind = Variable(label, None), self._schema.kind(label)
        if kind is Kind.BOOLEAN:
            return _boolean(variable)
        if kind is Kind.FACTOR:
            pending = self._factor(variable, label)
            is_declared = self._schema.categories(label) is not None
            return replace(pending, levels=pending.order) if is_declared else pending
        # An earlier step may yet drop or convert it.
        if kind is not Kind.NUMBER and label not in self._levels and not self._schema.provisional:
            raise node.span.error(
                f"Column {label!r} is {kind.value} ({self._schema.empty.dtype(label)}), so it "
                "cannot be a term. Convert it first (dates with DateParts), or leave it out with "
                f"- {Name(node.span, str(label))}."
            )
        return UnfittedVariable(variable)

    def _factor(self, variable: Variable, column: Label | None) -> UnfittedVariable:
        declared = self._schema.categories(column)
        if declared is None:
            return UnfittedVariable(variable, is_factor=True)
        order = labels_of(declared.categories.to_numpy())
        return UnfittedVariable(
            variable, is_factor=True, is_ordered=bool(declared.ordered), order=order
        )

    def _call(self, call: Call) -> UnfittedVariable:
        if call.function in _SPLINE_PARAMETERS:
            return self._spline(call)
        if call.function in _FACTOR_CALLS:
            inner = call.match(("x",), 1)["x"]
            expression = self._scope.bind(inner)
            if not expression.is_column:
                return self._factor(Variable(str(call), expression), None)
            # Read as it is: whole numbers past 2**53 would merge as floats.
            ((name, (column, _)),) = expression.inputs.items()
            as_it_is = replace(expression, inputs={name: (column, "other")}, type="other")
            return self._factor(Variable(str(call), as_it_is), column)
        expression = self._scope.bind(call)
        variable = Variable(str(call), expression)
        if expression.type == "logical":
            return _boolean(variable)
        if expression.type == "other":
            raise call.span.error("This is neither a number nor text. For a date, use DateParts.")
        return UnfittedVariable(variable, is_factor=expression.type != "number")

    def _spline(self, call: Call) -> UnfittedVariable:
        arguments = call.match(_SPLINE_PARAMETERS[call.function], 1)
        expression = self._scope.bind(inner := arguments.pop("x"))
        if expression.type in ("text", "other"):
            raise inner.span.error(f"{call.function}() needs numbers, which this is not.")
        options = {name: _spline_option(name, node) for name, node in arguments.items()}
        try:
            rule = KnotRule(call.function == "ns", **options)
        except ValueError as error:
            raise call.span.error(str(error)) from None
        return UnfittedVariable(Variable(str(call), expression), knots=rule)


def _boolean(variable: Variable) -> UnfittedVariable:
    return UnfittedVariable(variable, is_factor=True, is_boolean=True, levels=BOOLEAN_LEVELS)


def _spline_option(name: str, node: Node) -> Any:
    numbers = [float(value.numbers()) for value in constants(node)]
    if name.endswith("knots") or len(numbers) != 1:
        return numbers
    return int(numbers[0]) if numbers[0].is_integer() else numbers[0]
