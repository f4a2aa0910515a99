"""Rules that choose columns, and their spelling as text."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from daskprep.support.saveable import Saveable
from daskprep.table.columns import Kind, Label, as_labels

if TYPE_CHECKING:
    from daskprep.table.schema import Schema

KINDS = {
    "numeric": Kind.NUMBER,
    "factors": Kind.FACTOR,
    "booleans": Kind.BOOLEAN,
    "dates": Kind.DATE,
}
_OPERATORS = {ast.BitOr: "|", ast.BitAnd: "&", ast.Sub: "-"}
_CALL = re.compile(rf"\bselect\.({'|'.join(KINDS)}|matches|names)\(")


@dataclass(frozen=True, repr=False)
class Selector(Saveable):
    """Chooses among a step's predictors. Combine with ``|``, ``&``, ``-`` and ``~``."""

    rule: str
    arguments: tuple[Any, ...] = ()

    # NumPy and pandas would otherwise apply the operator to each of their own elements.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __post_init__(self) -> None:
        if self.rule == "matches":
            try:
                re.compile(*self.arguments)
            except (re.error, TypeError) as error:
                raise ValueError(f"{self!r} needs a regular expression: {error}.") from None

    def __or__(self, other: Any) -> Selector:
        return Selector("|", (self, _as_selector(other)))

    def __and__(self, other: Any) -> Selector:
        return Selector("&", (self, _as_selector(other)))

    def __sub__(self, other: Any) -> Selector:
        return Selector("-", (self, _as_selector(other)))

    def __rsub__(self, other: Any) -> Selector:
        return _as_selector(other) - self

    def __invert__(self) -> Selector:
        return Selector("~", (self,))

    __ror__, __rand__ = __or__, __and__

    def __repr__(self) -> str:
        if self.rule == "~":
            return f"~{self.arguments[0]._as_operand()}"
        if self.rule in _OPERATORS.values():
            left, right = self.arguments
            is_list = right.rule == "names"
            shown = repr(list(right.arguments)) if is_list else right._as_operand()
            return f"{left._as_operand()} {self.rule} {shown}"
        return f"dp.select.{self.rule}({', '.join(map(repr, self.arguments))})"

    def _as_operand(self) -> str:
        return f"({self!r})" if self.rule in _OPERATORS.values() else repr(self)

    def among(self, schema: Schema, user: str) -> set[Label]:
        """The predictors that it chooses."""
        if self.rule in KINDS:
            return set(schema.of_kind(KINDS[self.rule]))
        if self.rule == "matches":
            return {c for c in schema.predictors if re.search(self.arguments[0], str(c))}
        if self.rule == "names":
            schema.check_known([c for c in self.arguments if c not in schema.gone], user)
            return set(self.arguments).intersection(schema.predictors)
        first, *rest = (selector.among(schema, user) for selector in self.arguments)
        if self.rule == "~":
            return set(schema.predictors) - first
        return {"|": first.union, "&": first.intersection, "-": first.difference}[self.rule](*rest)


def _as_selector(columns: Any) -> Selector:
    items = as_labels(columns)
    chosen = [item for item in items if isinstance(item, Selector)]
    if len(chosen) < len(items) or not items:
        chosen.append(Selector("names", tuple(c for c in items if not isinstance(c, Selector))))
    first, *rest = chosen
    return first | rest if rest else first


def is_spelled_selector(value: Any) -> bool:
    return isinstance(value, str) and _CALL.search(value) is not None


def parse_selector(text: str) -> Selector:
    """The inverse of ``repr``. The text is taken apart, never run."""
    try:
        return _built(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, MemoryError) as error:
        raise ValueError(
            f"{text[:200]!r} is no selector ({error}). Write one as in "
            "dp.select.numeric() - ['age']."
        ) from None


def _built(node: ast.expr) -> Selector:
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return Selector(_OPERATORS[type(operator)], (_built(left), _built(right)))
        case ast.UnaryOp(ast.Invert(), operand):
            return ~_built(operand)
        case ast.Call(ast.Attribute(owner, rule), arguments, []) if (
            ast.unparse(owner) in ("dp.select", "select")
            and len(arguments) == {"matches": 1, "names": len(arguments)}.get(rule, 0)
            and rule in (*KINDS, "matches", "names")
        ):
            return Selector(rule, tuple(map(ast.literal_eval, arguments)))
    return _as_selector(ast.literal_eval(node))
