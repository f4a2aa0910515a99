"""A formula matched with a table's columns: all of a design but its levels and knots."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from daskprep.core.step import Outline
from daskprep.formula.computed import OfVariables
from daskprep.formula.contrasts import CONTRASTS
from daskprep.formula.design import CodedTerm, Design
from daskprep.formula.levels import labels_of, sorted_labels
from daskprep.formula.syntax import parse_formula
from daskprep.formula.terms import Expansion, contrasted
from daskprep.formula.unfitted_variables import UnfittedVariable, VariableFinder
from daskprep.formula.variables import FactorVariable, SplineVariable, Variable
from daskprep.stats.base import Statistic
from daskprep.stats.counts.values import Counts, ValueCounts
from daskprep.support.options import check_choice, check_number
from daskprep.support.wording import quoted, suggestion, warn
from daskprep.table import Label, Labels, Schema
from daskprep.table.schema import Placeholder

MAX_COLUMNS = 50_000
_TOO_MANY_LEVELS = (
    "Column {column} has more than {limit} levels. Merge the rare ones with PoolRare, "
    "leave the column out, or raise max_levels."
)


@dataclass(frozen=True)
class Coding:
    """How factors become columns. The defaults are those of R's ``model.matrix``."""

    unseen: str
    max_levels: int
    contrasts: Mapping[Label, str] = field(default_factory=dict)
    levels: Mapping[Label, Sequence[Any]] = field(default_factory=dict)
    sep: str = ""
    levels_only: bool = False
    full_rank: bool = True
    drop2nd: bool = False
    show_intercept: bool = True

    def __post_init__(self) -> None:
        check_choice("unseen", self.unseen, ("error", "missing", "zero"))
        check_number("max_levels", self.max_levels, 1, whole=True)
        for flag in "levels_only", "full_rank", "drop2nd":
            check_choice(flag, getattr(self, flag), (False, True))
        if not isinstance(self.sep, str):
            raise ValueError(f"sep must be text, not {self.sep!r}.")
        for name, option in ("contrasts", self.contrasts), ("levels", self.levels):
            if not isinstance(option, Mapping):
                raise ValueError(f"{name} must be a dict by column, not {option!r}.")
        for label, contrast in self.contrasts.items():
            check_choice(f"The contrast of {label!r}", str(contrast), CONTRASTS)
        for label, levels in self.levels.items():
            is_list = pd.api.types.is_list_like(levels, allow_sets=False)
            if not is_list or pd.isna(list(levels)).any() or len(labels_of(levels)) < len(levels):
                raise ValueError(
                    f"The levels of {label!r} must be a list with no gaps or repeats, "
                    f"not {levels!r}."
                )


class UnfittedDesign:
    def __init__(self, formula: str, schema: Schema, coding: Coding) -> None:
        self.formula, self.schema, self.coding = formula, schema, coding
        self.response, right = parse_formula(formula)
        finder = VariableFinder(schema, self.response, coding.levels)
        expansion = Expansion(right, finder.numbers_of)
        self.intercept = expansion.intercept
        used = sorted(set().union(*expansion.terms))
        position = {number: i for i, number in enumerate(used)}
        self.terms = [frozenset(map(position.__getitem__, term)) for term in expansion.terms]
        self.variables = [finder.resolve(number) for number in used]
        self.factors = [pending for pending in self.variables if pending.is_factor]
        if not schema.provisional:
            self._check_options()
        for pending in self.factors:
            if len(pending.levels or ()) > coding.max_levels and not schema.provisional:
                limit = f"{coding.max_levels:,}"
                raise ValueError(_TOO_MANY_LEVELS.format(column=repr(pending.label), limit=limit))

    def _check_options(self) -> None:
        known = dict.fromkeys(key for pending in self.factors for key in pending.keys)
        for name, option in ("contrasts", self.coding.contrasts), ("levels", self.coding.levels):
            for label in option:
                if label not in known:
                    raise ValueError(
                        f"{name} names {label!r}, which is not a factor in the formula. "
                        + suggestion(label, known, "Factors")
                    )

    def count(self, factors: Labels) -> ValueCounts:
        return ValueCounts(factors, self.coding.max_levels, _TOO_MANY_LEVELS)

    def level_statistics(self) -> list[Statistic[Any]]:
        """Those of columns as they are come apart from the rest, to be gathered early."""
        unknown = [pending.variable for pending in self.factors if pending.levels is None]
        plain = [variable.label for variable in unknown if variable.expression is None]
        groups = [
            tuple(label for label in plain if label not in self.schema.unsure),
            tuple(label for label in plain if label in self.schema.unsure),
        ]
        return [self.count(labels) for labels in groups if labels] + [
            OfVariables.of([variable], self.count((variable.label,)))
            for variable in unknown
            if variable.expression is not None
        ]

    def knot_statistics(self) -> list[Statistic[Any]]:
        return [statistic for pending in self.variables if (statistic := pending.knot_statistic)]

    def outline(self) -> Outline:
        alone = [self.variables[min(term)] for term in self.terms if len(term) == 1]
        passed_on = {pending.label for pending in alone if pending.is_plain_number}
        drops = tuple(label for label in self.schema.predictors if label not in passed_on)
        adds_others = len(passed_on) < len(self.terms) + self._has_intercept_column
        return Outline(drops=drops, open=adds_others or Placeholder.UNKNOWN in self.schema)

    @property
    def _has_intercept_column(self) -> bool:
        return self.intercept and self.coding.show_intercept

    def design(self, levels: Sequence[Mapping[Label, Counts]], knots: Sequence[Any]) -> Design:
        """From the results of ``level_statistics`` and of ``knot_statistics``."""
        found: dict[Label, Any] = {c: counts for result in levels for c, counts in result.items()}
        splines = [pending for pending in self.variables if pending.knot_statistic]
        for pending, result in zip(splines, knots, strict=True):
            (found[pending.label],) = result.values()
        variables = tuple(self._fit(each, found.get(each.label)) for each in self.variables)
        terms = ((),) * self._has_intercept_column + tuple(self._coded_terms(variables))
        _check_width(variables, terms)
        if self.coding.levels_only:
            _check_distinct(
                [v for v in variables if isinstance(v, FactorVariable) and not v.prefix]
            )
        outcome = None if self.schema.outcome is Placeholder.OUTCOME else self.schema.outcome
        return Design(variables, terms, outcome, self.schema.ids)

    def _fit(self, pending: UnfittedVariable, found: Any) -> Variable:
        label, expression, coding = pending.label, pending.variable.expression, self.coding
        if pending.knots:
            return SplineVariable(label, expression, pending.knots.place(label, found))
        if not pending.is_factor:
            return pending.variable
        levels = (pending.levels or ()) if found is None else _in_order(found.values, pending.order)
        if not levels:
            warn(f"Column {label!r} has no values, so the terms that use it have no columns.")
        if pending.is_boolean or expression is not None:
            prefix = str(label)
        else:
            prefix = "" if coding.levels_only else f"{label}{coding.sep}"
        return FactorVariable(label, expression, levels, prefix, coding.unseen)

    def _coded_terms(self, variables: Sequence[Variable]) -> Iterator[CodedTerm]:
        factors = {i: v for i, v in enumerate(variables) if isinstance(v, FactorVariable)}
        with_contrasts = contrasted(self.terms, frozenset(factors), self.intercept)
        for term, chosen in zip(self.terms, with_contrasts, strict=True):
            codings = dict.fromkeys(sorted(term), "")
            for i in filter(factors.__contains__, term):
                pending = self.variables[i]
                if i in chosen and (self.coding.full_rank or pending.is_ordered):
                    default = "poly" if pending.is_ordered else "treatment"
                    codings[i] = pending.option(self.coding.contrasts, default)
                elif self.coding.drop2nd and len(term) == 1 and len(factors[i].levels) == 2:
                    codings[i] = "first"
                else:
                    codings[i] = "indicators"
            yield tuple(codings.items())


def _in_order(values: Iterable[Any], order: Sequence[str]) -> tuple[str, ...]:
    labels = sorted_labels(values)
    return tuple(filter(set(labels).__contains__, order)) if order else labels


def _check_width(variables: Sequence[Variable], terms: Sequence[CodedTerm]) -> None:
    parts = {part for term in terms for part in term}
    width_of = {(i, coding): len(variables[i].names(coding)) for i, coding in parts}
    widths = {term: math.prod(width_of[part] for part in term) for term in terms}
    if (total := sum(widths.values())) > MAX_COLUMNS:
        widest = max(terms, key=widths.__getitem__)
        raise ValueError(
            f"The formula makes {total:,} columns, which is past the limit of {MAX_COLUMNS:,}. "
            f"The widest term is {':'.join(str(variables[i].label) for i, _ in widest)!r}, with "
            f"{widths[widest]:,}. Cross fewer factors, or merge rare levels with PoolRare."
        )
    if not total:
        raise ValueError("The formula makes no columns. Give it a term that varies.")


def _check_distinct(factors: Sequence[FactorVariable]) -> None:
    owners: dict[str, Label] = {}
    for factor in factors:
        if shared := [level for level in factor.levels if level in owners]:
            raise ValueError(
                f"levels_only needs levels that belong to one factor, but {factor.label!r} "
                f"shares {quoted(shared)} with {owners[shared[0]]!r}. Pass levels_only=False."
            )
        owners |= dict.fromkeys(factor.levels, factor.label)
