"""Principal components."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from daskprep.core.step import Outline, Transform
from daskprep.estimators.preprocess.complete_rows import FromCompleteRows
from daskprep.estimators.preprocess.method import describe_left_out
from daskprep.stats.base import Statistic
from daskprep.stats.moments.axes import principal_axes
from daskprep.stats.moments.covariance import Comoments, CompleteCovariance
from daskprep.stats.moments.wide import FewRows, covariance_for
from daskprep.stats.refusals import refuse_infinite
from daskprep.stats.tolerance import exceeds
from daskprep.support.wording import counted, quoted
from daskprep.table import Block, Floats, Labels, Schema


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
    after_corr: bool = False
    """Whether the scan multiplies all pairs of columns anyway."""

    title = "pca"

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        kind = CompleteCovariance if self.after_corr else covariance_for
        return [kind(self.columns, guards=self.guards(schema))]

    def n_complete(self, result: Comoments | FewRows) -> int:
        return result.n_rows

    def learn_from(self, result: Comoments | FewRows) -> Transform:
        spread = result.spread
        refuse_infinite(self.columns, ~np.isfinite(spread.squares), self.title)
        result.excluded.refuse_too_few(result.n_rows, 2, len(self.columns), self.title)
        if not spread.squares.any():
            raise ValueError(
                f"pca: every column is constant on the complete rows: {quoted(self.columns)}. "
                "There is nothing to rotate; leave pca out."
            )
        values, rotation = principal_axes(result, lambda v: min(self._count(v), result.n_rows))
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
