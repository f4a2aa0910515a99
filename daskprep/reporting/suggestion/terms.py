"""What straight lines would miss: bends, numbers that are really codes, and products."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from daskprep.formula.tree import quote
from daskprep.reporting.sample import Outcome, Rows, has_levels
from daskprep.reporting.suggestion.scoring import ridge, standardized, worth_adding
from daskprep.table import Floats, Label

QUOTE = '"'
KNOTS = (0.1, 0.25, 0.5, 0.75, 0.9)
FEWEST_ROWS = 20
"""On each side of a bend, and in a level that is part of a product."""
MOST_PRESENT, MOST_PAIRED = 300, 20
BEND_THRESHOLD, PRODUCT_THRESHOLD = 5, 10
"""Of chi-squared. Products are many, and each is less likely, so they need more evidence."""


class Term(NamedTuple):
    name: str
    expression: str
    """For ``Derive``."""
    values: Floats
    source: Label


def reference(label: Label) -> str:
    """A column, as an expression names it."""
    name = str(label)
    is_plain = re.fullmatch(r"(?!(and|or|not)$)[A-Za-z][\w.]*", name, re.ASCII)
    return name if is_plain else quote(name, "`")


def _rounded(value: float, values: Floats) -> float:
    """To the digits that matter beside the spread of the values."""
    spread = float(np.subtract(*np.quantile(values, [0.75, 0.25])) or values.std())
    return round(float(value), 2 - math.floor(math.log10(spread))) + 0.0


def _spelled(number: float) -> str:
    return repr(number).removesuffix(".0")


def _minus(label: Label, number: float) -> str:
    shift = f" {'-' if number > 0 else '+'} {_spelled(abs(number))}" if number else ""
    return reference(label) + shift


def _is_workable(column: pd.Series) -> bool:
    """Whether its numbers vary, on a scale at which products can be squared."""
    return not has_levels(column) and column.nunique() > 1 and 1e-50 < column.std() < 1e50


def _straight(rows: Rows) -> Iterator[Term]:
    """What the model has anyway: each number about its mean, and each level that is not rare."""
    for label, column in rows.items():
        if has_levels(column):
            counts = column.value_counts().sort_index()
            for level in counts.index[counts >= FEWEST_ROWS][len(counts) == 2 :]:
                values = (column == level).to_numpy(float, na_value=0)
                expression = f"({reference(label)} == {quote(level, QUOTE)})"
                yield Term(f"{label}_{level}", expression, values, label)
        elif _is_workable(column):
            values = column.to_numpy(float)
            # A 0/1 column reads better as it is.
            centre = _rounded(values.min() if column.nunique() == 2 else values.mean(), values)
            expression = f"({_minus(label, centre)})" if centre else reference(label)
            yield Term(str(label), expression, values - centre, label)


def _bends(rows: Rows) -> Iterator[Term]:
    for label, column in rows.items():
        if _is_workable(column) and column.nunique() > 2:
            values = column.to_numpy(float)
            # The middle of the distinct values serves a column that is mostly one value.
            middle = np.quantile(np.unique(values), 0.5, method="lower")
            knots = [*np.quantile(values, KNOTS, method="nearest"), middle]
            for knot in sorted({_rounded(knot, values) for knot in np.unique(knots)}):
                sides = values[values < knot], values[values > knot]
                if min(map(len, sides)) >= FEWEST_ROWS:
                    name, beyond = f"{label}_over_{_spelled(knot)}", np.maximum(values - knot, 0)
                    yield Term(name, f"pmax({_minus(label, knot)}, 0)", beyond, label)


def _products(terms: Sequence[Term], outcome: Floats) -> Iterator[Term]:
    """Of the terms that weigh most in a model of them all."""
    weights = ridge(standardized(_matrix(terms)), standardized(outcome), 0.1 * len(outcome))
    strongest = np.sort(np.argsort(-np.abs(weights), kind="stable")[:MOST_PAIRED])
    for a, b in combinations([terms[i] for i in strongest], 2):
        values = a.values * b.values
        if a.source != b.source and np.count_nonzero(values) >= FEWEST_ROWS:
            yield Term(f"{a.name}_x_{b.name}", f"{a.expression} * {b.expression}", values, a.source)


def _matrix(terms: Sequence[Term]) -> Floats:
    return np.transpose([term.values for term in terms])


def _choose(have: Floats, terms: list[Term], y: Floats, is_class: bool, least: float) -> list[int]:
    return worth_adding(have, _matrix(terms), y, is_class, least) if terms else []


class Terms(NamedTuple):
    codes: list[Label]
    bends: list[Term]
    products: list[Term]


def find_terms(rows: Rows, others: Rows, codes: Rows, outcome: Outcome) -> Terms:
    """From rows that have an outcome and no gap in a number, the likeliest predictors first.

    The model also has ``others``, which no term may use. ``codes`` holds, for columns that may
    be codes, each row's mean outcome out of fold.
    """
    straight = list(islice(_straight(rows), MOST_PRESENT))
    if not straight:
        return Terms([], [], [])
    present = standardized(_matrix([*straight, *_straight(others)]))
    singles = [*_bends(rows), *(Term("", "", c.to_numpy(), label) for label, c in codes.items())]
    kept: dict[int, Term] = {}
    products: dict[str, Term] = {}
    is_class = bool(outcome.classes)
    for target in outcome.values.T:
        chosen = {
            i: singles[i] for i in _choose(present, singles, target, is_class, BEND_THRESHOLD)
        }
        bent = np.column_stack([present, *(standardized(term.values) for term in chosen.values())])
        pairs = list(_products(straight, target))
        kept |= chosen
        for i in _choose(bent, pairs, target, is_class, PRODUCT_THRESHOLD):
            products[pairs[i].expression] = pairs[i]
    terms = [kept[i] for i in sorted(kept)]
    bends = [term for term in terms if term.name]
    return Terms([term.source for term in terms if not term.name], bends, [*products.values()])
