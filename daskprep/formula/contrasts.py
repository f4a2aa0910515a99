"""The ways to turn the levels of a factor into columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.linalg import eigh_tridiagonal

from daskprep.table import Floats

CONTRASTS = ("treatment", "sum", "helmert", "poly")

BY_LEVEL = {"indicators": slice(None), "treatment": slice(1, None), "first": slice(1)}
"""The codings that are a 0/1 column for each of some levels, and which levels those are."""


def suffixes(coding: str, levels: Sequence[str]) -> Sequence[str]:
    if coding in BY_LEVEL:
        return levels[BY_LEVEL[coding]]
    if coding == "poly":
        return [f".{'LQC'[j - 1]}" if j <= 3 else f"^{j}" for j in range(1, len(levels))]
    return [str(j) for j in range(1, len(levels))]


@lru_cache(maxsize=16)
def contrast_matrix(coding: str, n_levels: int) -> Floats:
    """A row for each column of a sum, helmert or poly coding, holding its value at each level."""
    column, level = np.ogrid[1:n_levels, :n_levels]
    if coding == "sum":
        return 1.0 * (level == column - 1) - (level == n_levels - 1)
    if coding == "helmert":
        return 1.0 * column * (level == column) - (level < column)
    return _orthonormal_polynomials(n_levels)[1:] if n_levels else np.empty((0, 0))


def _orthonormal_polynomials(n_points: int) -> Floats:
    # Their values are the eigenvectors of their three-term recurrence. Orthogonalising powers
    # instead, as R does, has no digits left by degree 25.
    degree = np.arange(1.0, n_points)
    coupling = degree / 2 * np.sqrt((n_points**2 - degree**2) / (4 * degree**2 - 1))
    vectors = eigh_tridiagonal(np.zeros(n_points), coupling)[1]
    return vectors * np.sign(vectors[0])
