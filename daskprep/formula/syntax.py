"""From text to a tree. Formulas and expressions share this grammar, which is a subset of R's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from daskprep.support.wording import plain

MAX_LENGTH = 100_000
MAX_NESTING = 100

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|[-+*/^:%<>!&|~=(),]|(?:and|or|not)(?![\w.]))
      | (?P<name>{_NAME})
      | (?P<quoted>`(?:[^`\\]|\\.)*`)
      | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"or": "|", "||": "|", "and": "&", "&&": "&", "not": "!", "**": "^"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_INFIX = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/", "%", "//"), 6),
    **dict.fromkeys(("%%", "%/%", "%in%"), 7),
    ":": 8,
    "^": 10,
}
_PREFIX = {"!": 3, "+": 9, "-": 9}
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
        return self.name if re.fullmatch(_NAME, self.name) else quote(self.name, "`")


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


def _unquote(text: str) -> str:
    return re.sub(r"\\([ntr\\`'\"])", lambda m: _ESCAPES.get(m[1], m[1]), text[1:-1])


def _tokens(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        span = Span(text, *found.span())
        if found.lastgroup == "stray":
            if found[0] in "`'\"":
                raise span.error("This quote is never closed.")
            raise span.error(
                f"The character {found[0]!r} has no meaning here. "
                "If it is part of a column's name, put the name in `backticks`."
            )
        yield Token(str(found.lastgroup), _SYNONYMS.get(found[0], found[0]), span)
    yield Token("end", "", Span(text, len(text), len(text)))


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(
                f"A formula or expression of {len(text):,} characters is past the limit of "
                f"{MAX_LENGTH:,}. In a formula, '.' stands for all the columns."
            )
        self.ahead = list(_tokens(text))[::-1]

    def accept(self, symbol: str) -> Token | None:
        return self.ahead.pop() if self.ahead[-1].text == symbol else None

    def tree(self) -> Node:
        tree = self.operation(0, 0)
        for node, depth in tree.walk():
            _check_nesting(depth, node.span)
        return tree

    def finish(self) -> None:
        if self.ahead[-1].kind != "end":
            raise self.unexpected()

    def unexpected(self) -> ValueError:
        token = self.ahead[-1]
        advice = {
            "=": "Write == to compare.",
            ")": "It closes no parenthesis.",
            "~": "A formula has one, between the response and the terms; an expression has none.",
        }.get(token.text, "An operator should come first; a name with spaces needs `backticks`.")
        return token.span.error(f"Unexpected {token.span.text[:40]!r}. {advice}")

    def operation(self, weakest: int, depth: int) -> Node:
        """The longest operation whose operators all bind more tightly than ``weakest``."""
        _check_nesting(depth, self.ahead[-1].span)
        node = self.operand(depth + 1)
        while (strength := _INFIX.get(self.ahead[-1].text, 0)) > weakest:
            rest: list[tuple[Token, Node]] = []
            while _INFIX.get(self.ahead[-1].text) == strength:
                operator = self.ahead.pop()
                if rest and operator.text in COMPARISONS:
                    raise operator.span.error("Comparisons do not chain. Write a < x & x < b.")
                # Powers group from the right.
                rest.append(
                    (operator, self.operation(strength - (operator.text == "^"), depth + 1))
                )
            node = Run(node.span.to(rest[-1][1].span), node, tuple(rest))
        return node

    def operand(self, depth: int) -> Node:
        kind, text, span = self.ahead.pop()
        if text in _PREFIX:
            operand = self.operation(_PREFIX[text], depth)
            return Prefix(span.to(operand.span), text, operand)
        if text == "(":
            inner = self.operation(0, depth)
            return Call(span.to(self.close(span)), "", ((None, inner),))
        if kind == "name" and (opening := self.accept("(")):
            arguments = []
            if self.ahead[-1].text != ")":
                arguments.append(self.argument(depth))
                while self.accept(","):
                    arguments.append(self.argument(depth))
            return Call(span.to(self.close(opening.span)), text, tuple(arguments))
        if kind in ("name", "quoted"):
            return Name(span, text if kind == "name" else _unquote(text))
        if kind in ("number", "text"):
            return Literal(span, float(text.rstrip("L")) if kind == "number" else _unquote(text))
        found = f"not {span.text!r}" if text else "but the text ends"
        raise span.error(f"Expected a column, a number or a call, {found}.")

    def argument(self, depth: int) -> tuple[str | None, Node]:
        keyword = None
        if self.ahead[-1].kind == "name" and self.ahead[-2].text == "=":
            keyword = self.ahead.pop().text
            self.ahead.pop()
        return keyword, self.operation(0, depth)

    def close(self, opening: Span) -> Span:
        if closing := self.accept(")"):
            return closing.span
        if self.ahead[-1].kind == "end":
            raise opening.error("This parenthesis is never closed.")
        raise self.unexpected()


def _check_nesting(depth: int, span: Span) -> None:
    if depth > MAX_NESTING:
        raise span.error(f"This is nested past the limit of {MAX_NESTING} levels. Split it up.")


@lru_cache(maxsize=256)
def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    tree = parser.tree()
    parser.finish()
    return tree


def parse_formula(text: str) -> tuple[Node | None, Node]:
    """The response, if there is one, and the terms."""
    if not isinstance(text, str):
        raise ValueError(f"A formula is text, such as 'y ~ a + b' or '~ .', not {type(text)}.")
    parser = _Parser(text)
    response = None if parser.ahead[-1].text == "~" else parser.tree()
    if not parser.accept("~"):
        parser.finish()
        raise Span(text, 0, 0).error("A formula needs a '~' before its terms, as in '~ a + b'.")
    terms = parser.tree()
    parser.finish()
    return response, terms
