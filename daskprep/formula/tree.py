"""What a formula or an expression is parsed into."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from daskprep.support.wording import plain

NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_UNSPACED = ("/", "^", ":", "%%", "%/%")


class Span(NamedTuple):
    """A stretch of what the user wrote."""

    whole: str
    start: int
    stop: int

    @property
    def text(self) -> str:
        return self.whole[self.start : self.stop]

    def to(self, last: Span) -> Span:
        return Span(self.whole, self.start, last.stop)

    def error(self, message: str) -> ValueError:
        """The message, over the text with this span underlined."""
        first, stop = max(0, self.start - 40), min(self.stop, self.start + 40)
        before, here, after = (
            plain(re.sub(r"\s", " ", self.whole[a:b]))
            for a, b in ((first, self.start), (self.start, stop), (stop, stop + 30))
        )
        before = "..." * (first > 0) + before
        after += "..." * (stop + 30 < len(self.whole))
        marks = " " * len(before) + "^" * max(1, len(here))
        return ValueError(f"{plain(message)}\n  {before}{here}{after}\n  {marks}")


class Token(NamedTuple):
    kind: str
    text: str
    span: Span


@dataclass(frozen=True, eq=False)
class Node:
    """``str`` spells a node as R would, which is how a call names its columns."""

    span: Span

    @property
    def children(self) -> tuple[Node, ...]:
        return ()

    def walk(self) -> Iterator[tuple[Node, int]]:
        """This node and all below it, left to right, each with its depth."""
        stack: list[tuple[Node, int]] = [(self, 0)]
        while stack:
            node, depth = stack.pop()
            yield node, depth
            stack += [(child, depth + 1) for child in reversed(node.children)]


@dataclass(frozen=True, eq=False)
class Literal(Node):
    value: float | str

    def __str__(self) -> str:
        return quote(self.value, '"') if isinstance(self.value, str) else self.span.text


@dataclass(frozen=True, eq=False)
class Name(Node):
    name: str

    def __str__(self) -> str:
        return self.name if re.fullmatch(NAME, self.name) else quote(self.name, "`")


@dataclass(frozen=True, eq=False)
class Call(Node):
    """Plain parentheses are a call of the function with no name."""

    function: str
    arguments: tuple[tuple[str | None, Node], ...]
    """Each with its keyword, if it was given one."""

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(node for _, node in self.arguments)

    def __str__(self) -> str:
        spelled = [
            f"{keyword} = {node}" if keyword else str(node) for keyword, node in self.arguments
        ]
        return f"{self.function}({', '.join(spelled)})"

    def match(self, parameters: tuple[str, ...], n_required: int) -> dict[str, Node]:
        """The arguments by parameter. As in R, those without a keyword fill what is left."""
        usage = f"Write {self.function}({', '.join(parameters)})."
        matched: dict[str, Node] = {}
        for keyword, node in sorted(self.arguments, key=lambda argument: argument[0] is None):
            free = [name for name in parameters if name not in matched]
            name = keyword.lower().replace(".", "_") if keyword else next(iter(free), None)
            if name is None or name not in free:
                fault = f"cannot take {keyword!r} here" if keyword else "has too many arguments"
                raise node.span.error(f"{self.function}() {fault}. {usage}")
            matched[name] = node
        for name in parameters[:n_required]:
            if name not in matched:
                raise self.span.error(f"{self.function}() lacks its argument {name!r}. {usage}")
        return {name: matched[name] for name in parameters if name in matched}


@dataclass(frozen=True, eq=False)
class Prefix(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def __str__(self) -> str:
        return f"{self.operator}{self.operand}"


@dataclass(frozen=True, eq=False)
class Run(Node):
    """Operands joined left to right at one precedence. Flat, so a long sum is not a deep tree."""

    first: Node
    rest: tuple[tuple[Token, Node], ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.first, *(node for _, node in self.rest))

    def __str__(self) -> str:
        return str(self.first) + "".join(
            f"{operator.text}{node}" if operator.text in _UNSPACED else f" {operator.text} {node}"
            for operator, node in self.rest
        )


def quote(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
