"""Expressions, tied to the columns of a table and computed by walking their tree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from daskprep.formula.functions import INFIX_OPERATORS, PREFIX_OPERATORS, function_of, is_among
from daskprep.formula.syntax import parse_expression
from daskprep.formula.tree import Call, Literal, Name, Node, Prefix, Run
from daskprep.formula.values import Type, Value
from daskprep.support.saveable import Saveable
from daskprep.support.wording import suggestion
from daskprep.table import Block, Column, Kind, Label, Labels, Schema
from daskprep.table.schema import Placeholder
from daskprep.table.text import as_text

_CONSTANTS: dict[str, tuple[Type, np.float64 | None]] = {
    **dict.fromkeys(("TRUE", "True", "T"), ("logical", np.float64(1))),
    **dict.fromkeys(("FALSE", "False", "F"), ("logical", np.float64(0))),
    "NA": ("untyped", None),
    "Inf": ("number", np.float64(np.inf)),
    "pi": ("number", np.float64(np.pi)),
}
_TYPES: dict[Kind, Type] = {Kind.NUMBER: "number", Kind.BOOLEAN: "logical", Kind.FACTOR: "text"}


@dataclass(frozen=True)
class Expression(Saveable):
    """Saved as text, which is parsed again on loading and never run as Python."""

    text: str
    inputs: dict[str, tuple[Label, Type]]
    """The column that each name stands for, and the type that it had in fit."""
    type: Type

    @property
    def reads(self) -> Labels:
        return tuple(label for label, _ in self.inputs.values())

    @property
    def is_column(self) -> bool:
        return bool(self.inputs) and isinstance(parse_expression(self.text), Name)

    def values(self, block: Block) -> Column:
        return _evaluate(parse_expression(self.text), self.inputs, block).column(block.n_rows)


@dataclass(frozen=True)
class Scope:
    """The columns that names can refer to."""

    schema: Schema

    @cached_property
    def _by_name(self) -> dict[str, Label]:
        # An array's columns are numbers, written `0`. A column called "0" comes before those.
        labels = [c for c in self.schema.labels if not isinstance(c, Placeholder)]
        return {str(c): c for c in sorted(labels, key=lambda label: isinstance(label, str))}

    def column(self, node: Name, *, is_response: bool = False) -> Label:
        label = self._by_name.get(node.name, node.name)
        if not self.schema.may_hold(label):
            nearest = suggestion(node.name[:200], self._by_name, "Columns")
            raise node.span.error(f"The data has no column {node.name[:200]!r}. {nearest}")
        if (role := self.schema.role(label)) and not is_response:
            raise node.span.error(f"Column {label!r} is {role}, which is never a predictor.")
        return label

    def columns(self, tree: Node, *, is_response: bool = False) -> dict[str, Label]:
        """All that a tree names. A column called ``pi`` or ``T`` hides the constant."""
        nodes = [node for node, _ in tree.walk()]
        for node in nodes:
            if isinstance(node, Call) and node.function != "c":
                function_of(node)
        return {
            node.name: self.column(node, is_response=is_response)
            for node in nodes
            if isinstance(node, Name)
            and (node.name in self._by_name or node.name not in _CONSTANTS)
        }

    def is_settled(self, label: Label) -> bool:
        """Whether its dtype is known, or depends on what an earlier step has yet to learn."""
        return label in self.schema and label not in self.schema.unsure

    def bind(self, tree: Node, *, is_response: bool = False) -> Expression:
        """Check an expression, by computing it on no rows."""
        labels = self.columns(tree, is_response=is_response)
        inputs = {name: (label, self._type(label)) for name, label in labels.items()}
        unsettled = {c: np.empty(0, object) for c in labels.values() if not self.is_settled(c)}
        empty = self.schema.empty.select(labels.values()).assign(unsettled)
        return Expression(tree.span.text, inputs, _evaluate(tree, inputs, empty).type)

    def _type(self, label: Label) -> Type:
        if not self.is_settled(label) or self.schema.empty.dtype(label) == np.dtype(object):
            return "untyped"
        return _TYPES.get(self.schema.kind(label), "other")


def constants(node: Node) -> list[Value]:
    """The values of ``c(...)``, or of one constant."""
    items = node.children if isinstance(node, Call) and node.function == "c" else (node,)
    return [_evaluate(item, {}, Block({}, 0)) for item in items]


@np.errstate(all="ignore")
def _evaluate(tree: Node, inputs: Mapping[str, tuple[Label, Type]], block: Block) -> Value:
    def read(label: Label, kind: Type) -> Column:
        if kind in ("number", "logical"):
            return block.numbers(label)
        return (
            block.memo(("text", label), as_text, block[label]) if kind == "text" else block[label]
        )

    def value_of(node: Node) -> Value:
        match node:
            case Literal(value=str(text)):
                return Value("text", pa.scalar(text, pa.large_string()), node.span)
            case Literal(value=number):
                return Value("number", np.float64(number), node.span)
            case Name(name=name) if name in inputs:
                return Value(inputs[name][1], read(*inputs[name]), node.span)
            case Name(name=name) if name in _CONSTANTS:
                return Value(*_CONSTANTS[name], node.span)
            case Prefix(operator=operator, operand=operand):
                return Value(*PREFIX_OPERATORS[operator](value_of(operand)), node.span)
            case Call():
                compute, parameters, n_required = function_of(node)
                if parameters:
                    return Value(
                        *compute(*map(value_of, node.match(parameters, n_required).values())),
                        node.span,
                    )
                if not node.arguments or any(keyword for keyword, _ in node.arguments):
                    raise node.span.error(f"Write {node.function}(a, b, ...), with no keywords.")
                return Value(*compute(*map(value_of, node.children)), node.span)
            case Run():
                return value_of_run(node)
        raise node.span.error("Expected a constant.")

    def value_of_run(run: Run) -> Value:
        left = value_of(run.first)
        for operator, operand in run.rest:
            if operator.text == ":":
                raise operator.span.error("':' joins the terms of a formula. To multiply, use '*'.")
            if operator.text == "%in%":
                result = is_among(left, constants(operand))
            else:
                result = INFIX_OPERATORS[operator.text](left, value_of(operand))
            left = Value(*result, left.span.to(operand.span))
        return left

    return value_of(tree)
