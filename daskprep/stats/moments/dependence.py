"""Finding columns that are linear combinations of earlier ones, from a QR factor."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import solve_triangular

from daskprep.stats.moments.qr import Factor
from daskprep.table import Floats, Label, Labels

RESIDUAL_TOLERANCE = 1e-7
"""That of R's ``qr``, relative to the column's norm."""
MEMBER_TOLERANCE = 1e-6

Combinations: TypeAlias = dict[Label, dict[Label, float]]
"""For each dependent column, the coefficients of the columns it is made from."""


class Elimination(NamedTuple):
    kept: list[int]
    dependent: list[int]
    reduced: Floats
    """The factor with unit columns, rotated so that the kept ones form a triangle."""
    norms: Floats

    def shares(self, columns: list[int]) -> Floats:
        """Least-squares coefficients of these columns on the kept ones, all at unit norm."""
        top = self.reduced[: len(self.kept)]
        if not (self.kept and columns):
            return np.zeros((len(self.kept), len(columns)))
        return solve_triangular(top[:, self.kept], top[:, columns], check_finite=False)

    def coefficients(self, columns: list[int]) -> Floats:
        """The same in the columns' own units."""
        return self.shares(columns) * self.norms[columns] / self.norms[self.kept, None]


def eliminate(factor: Factor, n_candidates: int | None = None) -> Elimination:
    """Go left to right as R's QR does, keeping each column that adds a direction.

    The factor's diagonal cannot tell: it misleads after the first dependent column. Columns
    past ``n_candidates`` are only rotated along, as a response is.
    """
    largest = np.abs(factor.r).max(axis=0, initial=0)
    reduced = np.ascontiguousarray(factor.r / np.where(largest > 0, largest, 1))
    lengths = np.linalg.norm(reduced, axis=0)
    reduced /= np.where(lengths > 0, lengths, 1)
    candidates = range(len(largest) if n_candidates is None else n_candidates)
    kept: list[int] = []
    dependent: list[int] = []
    for column, depth in zip(candidates, np.maximum.accumulate(factor.depth), strict=False):
        if len(kept) == factor.n_complete:
            # R lists the columns it never reached before those it found dependent.
            dependent[:0] = candidates[column:]
            break
        rest = reduced[len(kept) : depth + 1]
        residual = np.linalg.norm(rest[:, column])
        if residual < RESIDUAL_TOLERANCE:
            dependent.append(column)
            continue
        kept.append(column)
        if len(rest) > 1:
            mirror = rest[:, column].copy()
            mirror[0] += np.copysign(residual, mirror[0])
            rest -= np.outer(mirror * (2 / (mirror @ mirror)), mirror @ rest)
    return Elimination(kept, dependent, reduced, largest * lengths)


def dependents(factor: Factor, labels: Labels) -> Combinations:
    """The combinations on the factor's rows."""
    found = eliminate(factor)
    dependent = found.dependent
    is_member = np.abs(found.shares(dependent)) > MEMBER_TOLERANCE
    coefficients = found.coefficients(dependent)
    return {
        labels[column]: {
            labels[found.kept[i]]: float(coefficients[i, j])
            for i in np.flatnonzero(is_member[:, j])
        }
        for j, column in enumerate(dependent)
    }


def equation(label: Label, coefficients: dict[Label, float], most: int = 8) -> str:
    """``d = 50*a - b``."""
    terms = [
        f"{'-' if value < 0 else '+'} {f'{abs(value):.4g}*'.removeprefix('1*')}{member}"
        for member, value in list(coefficients.items())[:most]
    ]
    right = re.sub(r"^- ", "-", " ".join(terms).removeprefix("+ "))
    more = f" + {len(coefficients) - most:,} more" if len(coefficients) > most else ""
    return f"{label} = {right or 0}{more}"
