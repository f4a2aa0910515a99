"""From text to a tree. Formulas and expressions share this grammar, which is a subset of R's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from daskprep.formula.tree import NAME, Call, Literal, Name, Node, Prefix, Run, Span, Token

MAX_LENGTH = 100_000
MAX_NESTING = 100

_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|[-+*/^:%<>!&|~=(),]|(?:and|or|not)(?![\w.]))
      | (?P<name>{NAME})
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
