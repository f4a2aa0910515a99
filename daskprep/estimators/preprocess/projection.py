"""Principal components."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from daskprep.core.step import Outline, Transform
from daskprep.estimators.preprocess.complete_rows import FromCompleteRows
from daskprep.estimators.preprocess.method import describe_left_out
from daskprep.stats.base import Statistic
from daskprep.stats.moments.covariance import Comoments, CompleteCovariance
from daskprep.stats.tolerance import exceeds
from daskprep.support.wording import counted, quoted
from daskprep.table import Block, Floats, Labels, Schema

# Loadings that agree this closely are tied; eigenvectors are less exact than correlations.
LOADING_TOLERANCE = 1e-9
RANK_TOLERANCE = 1e-12
"""An eigenvalue under this share of the largest is rounding, not a direction."""


@dataclass(frozen=True, eq=False)
class Projection(Transform):
    """Appends ``columns @ matrix``, and drops the columns other than those in ``keep``."""

    columns: Labels
    matrix: Floats
    center: Floats
    """The columns' means, which stand in for the discarded components when inverting."""
    keep: Labels

    prefix = ""

    @property
    def reads(self) -> Labels:
        return self.columns

    @property
    def writes(self) -> Labels:
        return tuple(f"{self.prefix}{i + 1}" for i in range(self.matrix.shape[1]))

    def apply(self, block: Block) -> Block:
        scores = _product(block, self.columns, self.matrix)
        block = block.drop(set(self.columns).difference(self.keep))
        return block.append(zip(self.writes, scores, strict=True))

    def invert(self, block: Block) -> Block:
        inverse = np.linalg.pinv(self.matrix)
        restored = _product(block, self.writes, inverse)
        restored += (self.center - self.center @ self.matrix @ inverse)[:, None]
        lost = {c: row for c, row in zip(self.columns, restored, strict=True) if c not in self.keep}
        return block.drop(self.writes).assign(lost)

    def _kept_note(self, wildcard: str) -> list[tuple[str, str]]:
        if len(self.keep) < len(self.columns):
            return []
        example = f"{{'spatialSign': ['{wildcard}']}}"
        return [("", f"the inputs are kept too; {example} would sign and keep only the components")]


def _product(block: Block, columns: Labels, matrix: np.ndarray) -> Floats:
    product = np.empty((matrix.shape[1], block.n_rows))
    block.for_tiles(columns, lambda rows, tile: np.matmul(matrix.T, tile, out=product[:, rows]))
    return product


@dataclass(frozen=True, eq=False)
class PrincipalComponents(Projection):
    variance: Floats
    """The share of the variance of every component, also of those not kept."""
    n_rows: int | None = None
    """How many it learned from. Older model files do not say."""
    n_left_out: int = 0

    prefix = "PC"

    def describe(self) -> list[tuple[str, str]]:
        n_components = self.matrix.shape[1]
        text = (
            f"{counted(n_components, 'component')} of {counted(len(self.columns), 'column')}, "
            f"with {self.variance[:n_components].sum():.1%} of the variance"
        )
        if self.n_rows is not None:
            text += f", from {counted(self.n_rows, 'row')}{describe_left_out(self.n_left_out)}"
        return [("pca", text), *self._kept_note("_PC_")]


def fix_signs(vectors: Floats) -> Floats:
    """Point each column so that its largest entry, or the first of several, is positive."""
    size = np.abs(vectors)
    leading = (size >= size.max(axis=0) * (1 - LOADING_TOLERANCE)).argmax(axis=0)
    return vectors * np.sign(vectors[leading, np.arange(vectors.shape[1])])


def principal_axes(
    comoments: Comoments, how_many: Callable[[Floats], int]
) -> tuple[Floats, Floats]:
    """All the correlation's eigenvalues, largest first, and ``how_many(eigenvalues)`` vectors.

    Constant columns get no weight.
    """
    varies = comoments.spread.squares > 0
    correlation = comoments.correlation()
    values, vectors = np.linalg.eigh(
        correlation if varies.all() else correlation[np.ix_(varies, varies)]
    )
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    n_axes = min(how_many(values), len(values))
    edges = np.flatnonzero(np.r_[True, -np.diff(values) > RANK_TOLERANCE * values[0], True])
    for start, stop in pairwise(edges.tolist()):
        if start < n_axes and stop - start > 1:
            n_used = min(stop, n_axes) - start
            vectors[:, start : start + n_used] = _fixed_basis(vectors[:, start:stop], n_used)
    axes = np.zeros((len(varies), n_axes))
    axes[varies] = vectors[:, :n_axes]
    return values, fix_signs(axes)


def _fixed_basis(vectors: Floats, size: int) -> Floats:
    """Equal eigenvalues leave the basis to rounding. Take the one nearest the first columns."""
    basis, found = np.zeros((size, vectors.shape[1])), 0
    for row in vectors:
        for _ in range(2):  # a second pass restores what the first lost to cancellation
            row = row - basis[:found] @ row @ basis[:found]
        if found < size and (length := np.linalg.norm(row)) > 1e-4:
            basis[found], found = row / length, found + 1
    return vectors @ basis.T


@dataclass(frozen=True)
class Rotation(FromCompleteRows):
    """A method that replaces its columns by components."""

    keep: Labels

    def outline(self, schema: Schema) -> Outline:
        return Outline(drops=tuple(set(self.columns).difference(self.keep)), open=True)

    def kept(self, columns: Labels) -> Labels:
        keep = set(self.keep)
        return tuple(label for label in columns if label in keep)


@dataclass(frozen=True)
class PCA(Rotation):
    thresh: float
    n_components: int | None

    title = "pca"

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [CompleteCovariance(self.columns, guards=self.guards(schema))]

    def n_complete(self, result: Comoments) -> int:
        return result.n_rows

    def learn_from(self, result: Comoments) -> Transform:
        comoments = result
        comoments.check_finite(self.columns, self.title)
        comoments.excluded.refuse_too_few(comoments.n_rows, 2, len(self.columns), self.title)
        spread = comoments.spread
        if not spread.squares.any():
            raise ValueError(
                f"pca: every column is constant on the complete rows: {quoted(self.columns)}. "
                "There is nothing to rotate; leave pca out."
            )
        values, rotation = principal_axes(
            comoments, lambda v: min(self._count(v), comoments.n_rows)
        )
        shares = values / values.sum()
        return PrincipalComponents(
            self.columns,
            rotation,
            spread.mean,
            self.kept(self.columns),
            shares,
            result.n_rows,
            result.excluded.n_rows,
        )

    def _count(self, values: Floats) -> int:
        n_short = np.count_nonzero(exceeds(self.thresh, values.cumsum() / values.sum()))
        return self.n_components or max(2, int(n_short) + 1)
