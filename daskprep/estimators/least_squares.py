"""Least squares on a design, from the QR factor of its model matrix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from daskprep.core.step import Transform, Trial
from daskprep.formula.computed import values_of
from daskprep.formula.design import Design
from daskprep.formula.variables import FactorVariable, Variable
from daskprep.stats.base import Statistic
from daskprep.stats.moments.dependence import eliminate
from daskprep.stats.moments.qr import Factor, TallQR
from daskprep.stats.refusals import refuse_infinite
from daskprep.support.wording import counted
from daskprep.table import Block, Floats, Label, Labels
from daskprep.table.schema import Placeholder

PREDICTION = "prediction"
# A partition's matrix can be far larger than the partition, so it is built in slices.
SLICE_CELLS = 2**21
MIN_SLICE_ROWS = 4096


def _slices(block: Block, design: Design) -> Iterator[Block]:
    length = max(SLICE_CELLS // len(design.writes), MIN_SLICE_ROWS)
    for start in range(0, max(block.n_rows, 1), length):
        yield block.take(slice(start, start + length))


@dataclass(frozen=True)
class DesignQR(Statistic[Factor]):
    """The factor of the model matrix, with the response as its last column."""

    design: Design
    response: Variable
    qr: TallQR

    name = "QR factor"
    any_order = True

    @classmethod
    def of(cls, design: Design, response: Variable) -> Self:
        reads = tuple(dict.fromkeys(design.reads + response.reads))
        qr = TallQR((*design.writes, Placeholder.OUTCOME))
        return cls(reads, design, response, qr)

    @property
    def nbytes(self) -> int:
        return self.qr.nbytes

    def chunk(self, block: Block) -> Factor:
        factors = map(self._factor, _slices(block.select(self.columns), self.design))
        return reduce(lambda *pair: self.merge(pair), factors)

    def _factor(self, block: Block) -> Factor:
        variables = (*self.design.variables, self.response)
        _, complete = values_of(variables, block)
        rows = block if complete.all() else block.take(complete)
        # Checked here because in a product infinity can turn into NaN, and pass for a gap.
        numeric = [v for v in variables if not isinstance(v, FactorVariable)]
        is_infinite = (np.isinf(v.numbers(rows)).any() for v in numeric)
        refuse_infinite([v.label for v in numeric], is_infinite, "lm")
        matrix = self.design.apply(rows).assign({Placeholder.OUTCOME: self.response.numbers(rows)})
        return self.qr.chunk(matrix)._replace(n_rows=block.n_rows)

    def merge(self, states: Sequence[Factor]) -> Factor:
        return self.qr.merge(states)


@dataclass(frozen=True, eq=False)
class LeastSquares(Transform):
    design: Design
    response: Variable
    coefficients: Floats
    """NaN for a column that depends on those before it."""
    n_rows: int
    n_left_out: int
    sigma: float
    r_squared: float

    exclusive = True
    takes_codes = True

    @classmethod
    def solve(cls, design: Design, response: Variable, factor: Factor) -> Self:
        width = len(design.writes)
        refuse_infinite((*design.writes, response.label), factor.infinite, "lm")
        found = eliminate(factor, width)
        coefficients = np.full(width, np.nan)
        coefficients[found.kept] = found.coefficients([width])[:, 0]
        rank, n_rows = len(found.kept), factor.n_complete
        # The response at unit norm, along each kept column in turn and then along none.
        squares = found.reduced[:, width] ** 2
        explained, residual = squares[int(() in design.terms) : rank].sum(), squares[rank:].sum()
        sigma = found.norms[width] * np.sqrt(residual / (n_rows - rank or np.nan))
        r_squared = explained / (explained + residual)
        n_left_out = factor.n_rows - n_rows
        return cls(design, response, coefficients, n_rows, n_left_out, sigma, r_squared)

    @property
    def reads(self) -> Labels:
        return self.design.reads

    @property
    def writes(self) -> Labels:
        return (PREDICTION,)

    def apply(self, block: Block) -> Block:
        parts = [self._predict(part) for part in _slices(block, self.design)]
        return block.with_columns({PREDICTION: np.concatenate(parts)})

    def known_levels(self) -> dict[Label, Sequence[str]]:
        return self.design.known_levels()

    def trials(self) -> list[Trial]:
        return self.design.trials()

    def _predict(self, block: Block) -> Floats:
        matrix = self.design.apply(block).matrix(self.design.writes)
        # A factor with one level has no column in which its gaps would show.
        _, complete = values_of(self.design.variables, block)
        return np.where(complete, np.nan_to_num(self.coefficients) @ matrix, np.nan)

    def describe(self) -> list[tuple[str, str]]:
        gaps = f" ({self.n_left_out:,} with gaps left out)" if self.n_left_out else ""
        fit = f"R-squared {self.r_squared:.4g}, residual standard error {self.sigma:.4g}"
        return [(counted(self.n_rows, "row") + gaps, fit)] + [
            (str(name), " dependent on the columns above" if np.isnan(value) else f"{value: .6g}")
            for name, value in zip(self.design.writes, self.coefficients, strict=True)
        ]
