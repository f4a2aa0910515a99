"""R's algebra of formulas: from ``a * b - 1`` to terms, and how each codes its factors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import reduce
from operator import and_
from typing import TypeAlias

from daskprep.formula.tree import Call, Literal, Name, Node, Prefix, Run, Span, Token

MAX_TERMS = 50_000
MAX_TERM_VARIABLES = 32
MAX_PRODUCTS = 1_000_000
"""Terms formed along the way, repeats included, which bounds the time that expanding takes."""

Term: TypeAlias = frozenset[int]
"""Variables, numbered in order of first mention."""
Terms: TypeAlias = dict[Term, None]


class Expansion:
    """The ``terms`` of a formula's right side, and whether it has an ``intercept``.

    ``variables`` gives the numbers of those that a name, a call or the dot stands for.
    """

    def __init__(self, tree: Node, variables: Callable[[Node], Iterable[int]]) -> None:
        self._variables = variables
        self._n_products = 0
        self.intercept = True
        self.terms = sorted(self._expand(tree, adding=True), key=len)

    def _expand(self, node: Node, adding: bool) -> Terms:
        match node:
            case Literal(value=0 | 1):
                self.intercept = adding == bool(node.value)
                return {}
            case Call(function=""):
                return self._expand(node.children[0], adding)
            case Name() | Call():
                return self._collect((frozenset([i]) for i in self._variables(node)), node.span)
            case Prefix(operator="+"):
                return self._expand(node.operand, adding)
            case Prefix(operator="-"):
                self._expand(node.operand, not adding)
                return {}
            case Run():
                terms = self._expand(node.first, adding)
                for operator, operand in node.rest:
                    terms = self._combine(terms, operator, operand, adding)
                return terms
        raise node.span.error(
            "This is not a term. Write a column's name, in `backticks` if need be; 0 or 1 for the "
            "intercept; or arithmetic inside I(), as in I(2 * x)."
        )

    def _combine(self, left: Terms, operator: Token, operand: Node, adding: bool) -> Terms:
        _, symbol, span = operator
        if symbol == "^":
            return self._power(left, operand, span)
        if symbol not in ("+", "-", ":", "*", "/", "%in%"):
            raise span.error(f"{symbol!r} does not join terms. Put the calculation inside I().")
        right = self._expand(operand, adding != (symbol == "-"))
        if symbol == "-":
            for term in right:
                left.pop(term, None)
            return left
        if symbol == "+":
            left |= right
            _check_count(left, span)
            return left
        if symbol == ":":
            return self._products(left, right, span)
        if symbol == "%in%":
            return self._products(left, [frozenset().union(*right)], span)
        if symbol == "*":
            return self._collect([*left, *right, *self._products(left, right, span)], span)
        nested = self._products([frozenset().union(*left)], right, span)
        return self._collect([*left, *nested], span)

    def _power(self, base: Terms, exponent: Node, span: Span) -> Terms:
        order = exponent.value if isinstance(exponent, Literal) else None
        if not (isinstance(order, float) and order.is_integer() and order >= 1):
            raise exponent.span.error(
                "In a formula '^' crosses terms, and takes a whole number of at least 1. "
                "For a power, write I(x^0.5)."
            )
        terms = base
        for _ in range(min(int(order), len(base)) - 1):
            terms = self._products(base, terms, span)
        return terms

    def _products(self, left: Iterable[Term], right: Iterable[Term], span: Span) -> Terms:
        return self._collect((a | b for a in left for b in right), span)

    def _collect(self, formed: Iterable[Term], span: Span) -> Terms:
        terms: Terms = {}
        for term in formed:
            terms[term] = None
            self._n_products += 1
            _check_count(terms, span)
            if len(term) > MAX_TERM_VARIABLES:
                raise span.error(f"A term is past the limit of {MAX_TERM_VARIABLES} variables.")
            if self._n_products > MAX_PRODUCTS:
                raise span.error(
                    f"Expanding this is past the limit of {MAX_PRODUCTS:,} products. "
                    "Cross fewer terms."
                )
        return terms


def _check_count(terms: Terms, span: Span) -> None:
    if len(terms) > MAX_TERMS:
        raise span.error(f"This expands past the limit of {MAX_TERMS:,} terms. Cross fewer terms.")


def contrasted(terms: Sequence[Term], factors: Set[int], intercept: bool) -> Iterator[set[int]]:
    """For each term, the factors that get contrasts because earlier columns span the rest."""
    earlier: set[Term] = {frozenset()}
    # A bit for each interaction that holds the variable, which keeps long formulas quick.
    holders: dict[int, int] = defaultdict(int)

    def is_spanned(rest: Term) -> bool:
        return rest in earlier or reduce(and_, (holders[i] for i in rest)) != 0

    has_constant = intercept
    for number, term in enumerate(terms):
        chosen = {factor for factor in term & factors if is_spanned(term - {factor})}
        if not has_constant and term & factors:
            chosen.discard(min(term & factors))
            has_constant = True
        earlier.add(term)
        for variable in term if len(term) > 1 else ():
            holders[variable] |= 1 << number
        yield chosen
