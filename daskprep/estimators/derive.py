"""New columns from old ones, row by row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from daskprep.core.step import Outline, Step, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.callables import CallStep, RowFunction
from daskprep.formula.expression import Expression, Scope
from daskprep.formula.syntax import parse_expression
from daskprep.stats.base import Change, Statistic
from daskprep.table import Block, Label, Labels, Schema
from daskprep.table.text import NULLABLE_TEXT

_DTYPES = {"number": float, "logical": "boolean", "text": NULLABLE_TEXT}


@dataclass(frozen=True, eq=False)
class Derived(Transform):
    column: Label
    expression: Expression

    @property
    def reads(self) -> Labels:
        return self.expression.reads

    @property
    def writes(self) -> Labels:
        return (self.column,)

    def apply(self, block: Block) -> Block:
        return block.assign({self.column: self.expression.values(block)})

    def describe(self) -> list[tuple[str, str]]:
        return [("derive", f"{self.column} = {self.expression.text}")]


@dataclass(frozen=True)
class _ExpressionStep(Step):
    column: Label
    text: str

    title = "Derive"

    def _bound(self, schema: Schema) -> Expression:
        try:
            return Scope(schema).bind(parse_expression(self.text))
        except ValueError as error:
            raise ValueError(f"Derive, column {self.column!r}: {error}") from None

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        self._bound(schema)
        return []

    def outline(self, schema: Schema) -> Outline:
        expression = self._bound(schema)
        is_sure = expression.type in _DTYPES and all(
            map(Scope(schema).is_settled, expression.reads)
        )
        changes = {} if is_sure else {self.column: Change.OTHER}
        return Outline(changes, {self.column: _DTYPES.get(expression.type, float)})

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return Derived(self.column, self._bound(schema))


class Derive(Estimator):
    """Compute new columns from each row's other values.

    Expressions are written as in R, from a fixed list of operators and functions, and never run
    as Python. They need no scan. A gap gives a gap; an aggregate such as ``mean(x)`` is refused.

    Parameters
    ----------
    columns : dict
        For each new column, an expression or a function of a pandas frame. Each sees the columns
        before it, but not the outcome. A column that exists is replaced where it stands. A fit
        with functions works on a cluster, but cannot be saved.

    Examples
    --------
    >>> people = pd.DataFrame({"kg": [64, 120, None], "m": [1.6, 2.0, 1.8]})
    >>> dp.Derive({"bmi": "kg / m^2", "obese": "bmi > 25"}).fit_transform(people)
          kg    m   bmi  obese
    0   64.0  1.6  25.0  False
    1  120.0  2.0  30.0   True
    2    NaN  1.8   NaN   <NA>
    """

    def __init__(
        self, columns: Mapping[Label, str | Callable[..., Any]], **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        self.columns = columns

    def expand(self, schema: Schema) -> list[Step]:
        if not isinstance(self.columns, Mapping):
            raise ValueError(
                f"Derive needs a dict such as {{'obese': 'bmi > 25'}}, not {self.columns!r}."
            )
        return [_step(column, rule, schema) for column, rule in self.columns.items()]


def _step(column: Label, rule: Any, schema: Schema) -> Step:
    if role := schema.role(column):
        raise ValueError(
            f"Derive: column {column!r} is {role}, which passes through unchanged. "
            "Compute it before the fit."
        )
    if isinstance(rule, str):
        return _ExpressionStep(column, rule)
    if callable(rule):
        return CallStep(RowFunction(column, rule))
    raise ValueError(f"Derive: column {column!r} needs an expression or a function, not {rule!r}.")
