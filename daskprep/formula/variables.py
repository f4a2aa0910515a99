"""The variables of a formula: a column or an expression, as numbers, levels or a spline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from daskprep import kernels
from daskprep.formula.basis import SplineBasis
from daskprep.formula.contrasts import BY_LEVEL, contrast_matrix, suffixes
from daskprep.formula.expression import Expression
from daskprep.support.saveable import Saveable
from daskprep.support.wording import quoted
from daskprep.table import Block, Column, Floats, Label, Labels
from daskprep.table.columns import as_numbers
from daskprep.table.text import KnownLevels, as_text
from daskprep.table.view import View


@dataclass(frozen=True)
class Variable(Saveable):
    """On its own, one column of numbers."""

    label: Label
    """The column, or how the formula spells the call."""
    expression: Expression | None

    @property
    def reads(self) -> Labels:
        return (self.label,) if self.expression is None else self.expression.reads

    def values(self, block: Block) -> Column:
        if self.expression is None:
            return block[self.label]
        return block.memo(("expression", self.expression.text), self.expression.values, block)

    def numbers(self, block: Block) -> Floats:
        return as_numbers(self.values(block), self.label)

    def names(self, coding: str) -> Sequence[Label]:
        return [self.label]

    def columns(self, block: Block, coding: str) -> np.ndarray:
        """A row for each of ``names``. Only factors have a use for the coding."""
        return self.numbers(block)[None]


@dataclass(frozen=True)
class SplineVariable(Variable):
    basis: SplineBasis

    def names(self, coding: str) -> Sequence[Label]:
        width = self.basis.width
        return [f"{self.label}{j + 1}" for j in range(width)] if width > 1 else [self.label]

    def columns(self, block: Block, coding: str) -> np.ndarray:
        return self.basis.evaluate(self.numbers(block))


@dataclass(frozen=True)
class FactorVariable(Variable):
    levels: tuple[str, ...]
    prefix: str
    """What comes before a level in a column's name."""
    unseen: str

    def names(self, coding: str) -> Sequence[Label]:
        prefix = self.prefix if coding in BY_LEVEL else self.label
        return [f"{prefix}{suffix}" for suffix in suffixes(coding, self.levels)]

    def codes(self, block: Block) -> np.ndarray:
        return block.memo(("codes", self.label, self.levels, self.unseen), self._codes, block)

    def columns(self, block: Block, coding: str) -> np.ndarray:
        n_levels = len(self.levels)
        codes = self.codes(block)
        if coding in BY_LEVEL:
            wanted = range(n_levels)[BY_LEVEL[coding]]
            # On threads, this is quicker than to scatter ones over the untouched pages of np.zeros.
            columns = np.full((len(wanted), block.n_rows), 0, np.float32)
            View.of([codes], block.n_rows).run(
                kernels.levels.indicate, wanted.start, n_levels, columns
            )
            return columns
        by_level = contrast_matrix(coding, n_levels)
        return np.c_[by_level, np.tile([np.nan, 0], (len(by_level), 1))].take(codes, axis=1)

    @cached_property
    def _known(self) -> KnownLevels:
        """After the levels come a gap, then an unseen value."""
        n_levels = len(self.levels)
        return KnownLevels(self.levels, n_levels, n_levels + (self.unseen != "missing"))

    def _codes(self, block: Block) -> np.ndarray:
        codes = self._known.codes(values := self.values(block))
        if self.unseen == "error" and codes.max(initial=0) > len(self.levels):
            strangers = as_text(values[codes > len(self.levels)]).unique().to_pylist()
            raise ValueError(
                f"Column {self.label!r} has a level not seen in fit: {quoted(strangers)}.\n"
                f"Known levels: {quoted(self.levels)}. Fit on data that includes it, declare it "
                "as a category, or pass unseen='missing' or unseen='zero'."
            )
        return codes
