"""A fitted formula: from a block of data to the columns of its model matrix."""

from __future__ import annotations

from collections.abc import Sequence, Set
from copy import copy
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, product
from typing import Any, TypeAlias

import numpy as np

from daskprep.core.step import Transform, Trial
from daskprep.formula.contrasts import BY_LEVEL
from daskprep.formula.variables import FactorVariable, SplineVariable, Variable
from daskprep.stats.base import Change
from daskprep.support.wording import counted, listed
from daskprep.table import Block, Label, Labels
from daskprep.table.schema import Placeholder
from daskprep.table.sparse import indicators
from daskprep.table.threads import map_each

INTERCEPT = "(Intercept)"

CodedTerm: TypeAlias = tuple[tuple[int, str], ...]
"""The position and the coding of each of its variables. The intercept has none."""


@dataclass(frozen=True, eq=False)
class Design(Transform):
    variables: tuple[Variable, ...]
    terms: tuple[CodedTerm, ...]
    outcome: Label | None
    ids: Labels = ()

    exclusive = True
    takes_codes = True
    _keeps_codes = False

    @cached_property
    def reads(self) -> Labels:
        return tuple(dict.fromkeys(c for variable in self.variables for c in variable.reads))

    @cached_property
    def writes(self) -> Labels:
        return tuple(name for term in self.terms for name in self._names[term])

    @cached_property
    def _names(self) -> dict[CodedTerm, list[Label]]:
        return {term: self._names_of(term) for term in self.terms}

    def _names_of(self, term: CodedTerm) -> list[Label]:
        parts = [self.variables[i].names(coding) for i, coding in term]
        if len(parts) <= 1:
            return list(parts[0]) if parts else [INTERCEPT]
        # The first variable varies fastest.
        return [":".join(map(str, names[::-1])) for names in product(*parts[::-1])]

    def _reads_of(self, term: CodedTerm) -> list[Label]:
        return [label for i, _ in term for label in self.variables[i].reads]

    @cached_property
    def _passed_on(self) -> frozenset[Label]:
        alone = (self.variables[term[0][0]] for term in self.terms if len(term) == 1)
        return frozenset(v.label for v in alone if type(v) is Variable and v.expression is None)

    def change_of(self, label: Label) -> Change:
        return Change.NONE if label in self._passed_on else super().change_of(label)

    def inputs_for(self, outputs: Set[Label]) -> set[Label]:
        wanted = (term for term in self.terms if not outputs.isdisjoint(self._names[term]))
        return {*(outputs - self.written), *(c for term in wanted for c in self._reads_of(term))}

    def apply(self, block: Block) -> Block:
        outcome = block.select((self.outcome, Placeholder.OUTCOME))
        columns = chain(*self.by_term(block).values(), ((c, outcome[c]) for c in outcome.labels))
        return block.select(self.ids).append(columns)

    def known_levels(self) -> dict[Label, Sequence[str]]:
        factors = (v for v in self.variables if isinstance(v, FactorVariable))
        return {v.reads[0]: v.levels for v in factors if not v.expression or v.expression.is_column}

    def trials(self) -> list[Trial]:
        factors = (v for v in self.variables if isinstance(v, FactorVariable))
        return [(v.reads, v.codes) for v in factors if v.unseen == "error"]

    def by_term(self, block: Block) -> dict[CodedTerm, list[tuple[Label, np.ndarray]]]:
        """The columns of those terms whose inputs were read."""
        terms = list(self.terms)
        if not all(map(block.__contains__, self.reads)):
            terms = [term for term in terms if all(c in block for c in self._reads_of(term))]
        block = block.computed(self.reads)
        as_codes = self._indicators(block, terms) if self._keeps_codes else {}
        needed = list(dict.fromkeys(chain(*(term for term in terms if term not in as_codes))))
        matrices = map_each(lambda part: self.variables[part[0]].columns(block, part[1]), needed)
        coded = dict(zip(needed, matrices, strict=True))
        columns = {}
        for term in terms:
            if (made := as_codes.get(term)) is None:
                parts = [coded[part] for part in term] or [np.ones((1, block.n_rows))]
                made = reduce(_interact, parts)
            columns[term] = list(zip(self._names[term], made, strict=True))
        return columns

    def _indicators(self, block: Block, terms: Sequence[CodedTerm]) -> dict[CodedTerm, Any]:
        found: dict[CodedTerm, Any] = {}
        for term in (term for term in terms if len(term) == 1 and term[0][1] in BY_LEVEL):
            if isinstance(factor := self.variables[term[0][0]], FactorVariable):
                n = len(factor.levels)
                found[term] = indicators(factor.codes(block), n, range(n)[BY_LEVEL[term[0][1]]])
        return found

    def for_sparse_output(self) -> Design:
        design = copy(self)
        vars(design)["_keeps_codes"] = True  # not a field, since it is never saved
        return design

    def describe(self) -> list[tuple[str, str]]:
        lines = [("columns", f"{len(self.writes):,}: {listed(self.writes, 6)}")]
        for v in self.variables:
            if isinstance(v, FactorVariable):
                levels = f"{counted(len(v.levels), 'level')}: {listed(v.levels, 6)}"
                lines.append(("factor", f"{v.label} has {levels.removesuffix(': ')}"))
            elif isinstance(v, SplineVariable):
                lines.append(("spline", f"{v.label} has {v.basis.describe()}"))
        return lines


@dataclass(frozen=True, eq=False)
class InPlace(Transform):
    """A design of single columns, each replaced where it stands."""

    design: Design

    takes_codes = True

    @property
    def reads(self) -> Labels:
        return self.design.reads

    @property
    def writes(self) -> Labels:
        return self.design.writes

    def inputs_for(self, outputs: Set[Label]) -> set[Label]:
        return self.design.inputs_for(outputs)

    def apply(self, block: Block) -> Block:
        by_term, variables = self.design.by_term(block), self.design.variables
        return block.expand({variables[i].label: new for ((i, _),), new in by_term.items()})

    def known_levels(self) -> dict[Label, Sequence[str]]:
        return self.design.known_levels()

    def trials(self) -> list[Trial]:
        return self.design.trials()

    def for_sparse_output(self) -> InPlace:
        return InPlace(self.design.for_sparse_output())

    def describe(self) -> list[tuple[str, str]]:
        (_, columns), *factors = self.design.describe()
        return [("indicators", columns), *factors]


def _interact(fast: np.ndarray, slow: np.ndarray) -> np.ndarray:
    return (slow[:, None] * fast).reshape(len(slow) * len(fast), fast.shape[1])
