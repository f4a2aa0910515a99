"""The principal axes of a correlation matrix, found without that matrix if rows are few."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from daskprep.stats.moments.covariance import Comoments
from daskprep.stats.moments.wide import NARROW, FewRows
from daskprep.table import Floats, Mask

# Loadings that agree this closely are tied; eigenvectors are less exact than correlations.
LOADING_TOLERANCE = 1e-9
RANK_TOLERANCE = 1e-12
"""An eigenvalue under this share of the largest is rounding, not a direction."""


def fix_signs(vectors: Floats) -> Floats:
    """Point each column so that its largest entry, or the first of several, is positive."""
    size = np.abs(vectors)
    leading = (size >= size.max(axis=0) * (1 - LOADING_TOLERANCE)).argmax(axis=0)
    return vectors * np.sign(vectors[leading, np.arange(vectors.shape[1])])


def principal_axes(
    found: Comoments | FewRows, how_many: Callable[[Floats], int]
) -> tuple[Floats, Floats]:
    """All the correlation's eigenvalues, largest first, and ``how_many(eigenvalues)`` vectors.

    Constant columns get no weight.
    """
    varies = found.spread.squares > 0
    values, vectors = _spectrum(found, varies)
    values = np.pad(np.maximum(values, 0), (0, len(vectors) - len(values)))
    n_axes = min(how_many(values), len(values))
    axes = np.zeros((len(varies), n_axes))
    edges = np.flatnonzero(np.r_[True, -np.diff(values) > RANK_TOLERANCE * values[0], True])
    for start, stop in pairwise(edges.tolist()):
        if start >= n_axes:
            break
        if stop - start == 1 and stop <= vectors.shape[1]:
            axes[varies, start] = vectors[:, start]
        else:
            size = min(stop, n_axes) - start
            axes[varies, start:stop] = _fixed_basis(_shadows(vectors, start, stop), size).T
    return values, fix_signs(axes)


def _spectrum(found: Comoments | FewRows, varies: Mask) -> tuple[Floats, Floats]:
    if isinstance(found, FewRows):
        return spectrum_of_rows(found.unit if varies.all() else found.unit[varies])
    correlation = found.correlation()
    if not varies.all():
        correlation = correlation[np.ix_(varies, varies)]
    if len(correlation) > max(NARROW, 2 * found.n_rows):
        # Pivoted Cholesky stops at the rank, with as few rows as have this correlation.
        lower, pivots, rank, _ = lapack.dpstrf(correlation.T, lower=True, overwrite_a=True)
        return spectrum_of_rows(np.tril(lower[:, :rank])[np.argsort(pivots)])
    values, vectors = np.linalg.eigh(correlation)
    return values[::-1], vectors[:, ::-1]


def spectrum_of_rows(matrix: Floats) -> tuple[Floats, Floats]:
    """The leading eigenvalues and vectors of ``matrix @ matrix.T``; the other values are 0."""
    vectors, roots, _ = np.linalg.svd(matrix, full_matrices=False)
    return roots**2, vectors


def _shadows(vectors: Floats, start: int, stop: int) -> Iterator[Floats]:
    """Each column's own axis, projected on the span of these eigenvectors."""
    for i, row in enumerate(vectors):
        if stop <= vectors.shape[1]:
            yield vectors[:, start:stop] @ row[start:stop]
        else:
            # Those for eigenvalue 0 were not computed. They span what the others do not.
            yield np.eye(1, len(vectors), i)[0] - vectors[:, :start] @ row[:start]


def _fixed_basis(shadows: Iterator[Floats], size: int) -> Floats:
    """Equal eigenvalues leave the basis to rounding. Take the one nearest the first columns."""
    basis, found = np.empty((0, 0)), 0
    for shadow in shadows:
        if not found:
            basis = np.zeros((size, len(shadow)))
        for _ in range(2):  # a second pass restores what the first lost to cancellation
            shadow = shadow - basis[:found] @ shadow @ basis[:found]
        if (length := np.linalg.norm(shadow)) > 1e-4:
            basis[found], found = shadow / length, found + 1
            if found == size:
                break
    return basis
