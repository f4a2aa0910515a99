"""caret's ``classDist``: how far each row is from each class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import compress
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.method import describe_columns, describe_left_out
from daskprep.stats.base import Statistic
from daskprep.stats.moments.axes import RANK_TOLERANCE, principal_axes
from daskprep.stats.moments.class_covariance import ByClass, ClassCovariance, NumericClassCovariance
from daskprep.stats.moments.covariance import Comoments
from daskprep.support.limits import MAX_CLASSES
from daskprep.support.options import check_choice, check_number
from daskprep.support.wording import counted, listed, quoted
from daskprep.table import Block, Floats, Kind, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE
from daskprep.table.text import label_of

# Rounding leaves a singular matrix with eigenvalues near 1e-16 of the largest, not with zeros.
SINGULAR = 1e-13
TILE_CELLS = 40_000
CLASSES_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class ClassDistances(Transform):
    columns: Labels
    classes: tuple[str, ...]
    counts: tuple[int, ...]
    means: Floats
    whitening: Floats
    """By class, a matrix W for which the squared distance is ``|W (x - mean)|**2``."""
    trans: str | Callable[[Floats], Any] | None
    drops: Labels
    n_left_out: int = 0

    exclusive = True

    @property
    def reads(self) -> Labels:
        return self.columns

    @property
    def writes(self) -> Labels:
        return tuple(f"dist.{name}" for name in self.classes)

    def apply(self, block: Block) -> Block:
        distances = np.empty((len(self.classes), block.n_rows))

        def fill(rows: slice, tile: Floats) -> None:
            for first in range(0, len(self.classes), CLASSES_AT_ONCE):
                some = slice(first, first + CLASSES_AT_ONCE)
                white = self.whitening[some] @ (tile - self.means[some, :, None])
                np.einsum("cij,cij->cj", white, white, out=distances[some, rows])

        block.for_tiles(self.columns, fill, TILE_CELLS)
        if self.trans is not None and block.n_rows:
            trans = np.log if isinstance(self.trans, str) else self.trans
            for row in distances:
                row[:] = trans(row)
        return block.drop(self.drops).append(zip(self.writes, distances, strict=True))

    def describe(self) -> list[tuple[str, str]]:
        sizes = (f"{name} ({n:,})" for name, n in zip(self.classes, self.counts, strict=True))
        n_axes = self.whitening.shape[1]
        reduced = f", as {counted(n_axes, 'component')}" if n_axes < len(self.columns) else ""
        source = f", from {counted(sum(self.counts), 'row')}{describe_left_out(self.n_left_out)}"
        return [
            ("ClassDist", describe_columns(self.columns) + reduced),
            ("classes", listed(sizes) + source),
        ]


class ClassDist(Estimator):
    """Each row's squared Mahalanobis distance from each class, as caret's ``classDist``.

    ``fit`` needs ``y``, and learns from the rows with no gap in a numeric or boolean column: in
    one scan for classes, and up to three for a numeric outcome. ``transform`` returns a column
    ``dist.<class>`` for each class and nothing else; a row with a gap gets NaN.

    Parameters
    ----------
    groups : int
        Cut a numeric outcome into this many classes at its quantiles, each named by the
        percentage at its upper edge. One with at most this many values, all whole, is
        classes already.
    pca : bool
        Measure along the principal components, which copes with dependent columns.
    keep : int, optional
        How many components.
    trans : "log", None or callable
        Applied to each column of squared distances.
    dtype, allow_parallel, foreach
        As in ``PreProcess``.

    Attributes
    ----------
    classes_ : list of str
    means_ : DataFrame
        A row for each class.

    Examples
    --------
    >>> pets = pd.DataFrame({"kg": [3, 4, 5, 10, 20, 30], "kind": ["cat"] * 3 + ["dog"] * 3})
    >>> dp.ClassDist(trans=None).fit(pets, "kind").transform(pd.DataFrame({"kg": [6]}))
       dist.cat  dist.dog
    0       4.0      1.96
    """

    needs_outcome = True

    def __init__(
        self,
        *,
        groups: int = 5,
        pca: bool = False,
        keep: int | None = None,
        trans: str | Callable[[Floats], Any] | None = "log",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.groups = groups
        self.pca = pca
        self.keep = keep
        self.trans = trans

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        check_number("groups", self.groups, 1, MAX_CLASSES, whole=True)
        if self.keep is not None:
            check_number("keep", self.keep, 1, whole=True)
        if not callable(self.trans):
            check_choice("trans", self.trans, ("log", None))
        if schema.outcome is None:
            raise ValueError(
                "ClassDist requires y to be passed, but the target y is None. "
                "Pass the name of the outcome's column."
            )
        columns = schema.of_kind(*NUMBER_LIKE)
        if not columns:
            raise ValueError("ClassDist: the data has no numeric predictor. Encode some first.")
        if schema.kind(schema.outcome) is not Kind.NUMBER:
            return [ClassCovariance(columns, schema.outcome)]
        return [NumericClassCovariance(columns, schema.outcome, self.groups)]

    def outline(self, schema: Schema) -> Outline:
        return Outline(drops=schema.predictors, open=True)

    def learn(self, schema: Schema, *results: ByClass) -> Transform:
        columns, classes = schema.of_kind(*NUMBER_LIKE), _named(results[0], schema)
        n_rows = sum(comoments.n_rows for comoments in classes.values())
        results[0].excluded.refuse_too_few(n_rows, 2, len(columns), "ClassDist")
        pooled = reduce(Comoments.merged, classes.values())
        pooled.check_finite(columns, "ClassDist")
        axes = self._axes(pooled) if self.pca else None
        whitening = [_whitening(name, its, columns, axes) for name, its in classes.items()]
        return ClassDistances(
            columns,
            tuple(classes),
            tuple(comoments.n_rows for comoments in classes.values()),
            np.array([comoments.spread.mean for comoments in classes.values()]),
            np.array(whitening),
            self.trans,
            schema.predictors,
            results[0].excluded.n_rows,
        )

    def _axes(self, pooled: Comoments) -> Floats:
        """From the columns to their principal components."""
        std = np.sqrt(pooled.spread.variance)
        if not std.any():
            raise ValueError("ClassDist: every column is constant, so there are no distances.")
        _, axes = principal_axes(pooled, lambda v: len(v[v >= RANK_TOLERANCE * v[0]][: self.keep]))
        return axes / np.where(std > 0, std, 1)[:, None]

    @property
    def classes_(self) -> list[str]:
        return list(self.learned(ClassDistances)[0].classes)

    @property
    def means_(self) -> pd.DataFrame:
        [fit] = self.learned(ClassDistances)
        return pd.DataFrame(fit.means, list(fit.classes), list(fit.columns), copy=True)


def class_name(value: Any) -> str:
    """Booleans are spelled as in R, and all else as Python prints it."""
    return label_of(value) if isinstance(value, bool | np.bool_) else str(value)


def _named(found: ByClass, schema: Schema) -> dict[str, Comoments]:
    """In the order of the outcome's levels."""
    classes = found.classes
    if found.is_binned:
        return {f"{round(100 * top, 2):g}": its for top, its in classes.items() if its.n_rows}
    if schema.kind(schema.outcome) is Kind.NUMBER:
        return {str(int(value)): classes[value] for value in sorted(classes)}
    declared = schema.categories(schema.outcome)
    values = pd.Categorical(list(classes), dtype=declared).sort_values().tolist()
    names = pd.Index(map(class_name, values), dtype=object)
    if alike := list(compress(values, names.duplicated(keep=False))):
        raise ValueError(
            f"ClassDist: the classes {quoted(alike)} of the outcome {schema.outcome!r} would share "
            "a column's name. Give its values one type, for instance with astype(str)."
        )
    return {name: classes[value] for name, value in zip(names, values, strict=True)}


def _whitening(name: str, comoments: Comoments, columns: Labels, axes: Floats | None) -> Floats:
    n_axes = len(columns) if axes is None else axes.shape[1]
    if comoments.n_rows <= n_axes:
        raise ValueError(
            f"ClassDist: class {name!r} has {counted(comoments.n_rows, 'complete row')}, and needs "
            f"more than its {counted(n_axes, 'column')}. Merge classes, or use pca=True with keep."
        )
    if axes is None:
        std = np.sqrt(comoments.spread.variance)
        axes = np.diag(1 / np.where(std > 0, std, 1))
    values, vectors = np.linalg.eigh(axes.T @ comoments.covariance() @ axes)
    if values[0] <= SINGULAR * values[-1]:
        weights = np.abs(axes @ vectors[:, 0]) / np.linalg.norm(axes, axis=1).clip(1e-300)
        culprits = [c for c, w in zip(columns, weights, strict=True) if w > 1e-3 * weights.max()]
        raise ValueError(
            f"ClassDist: the covariance of class {name!r} is singular: within it, column "
            f"{quoted(culprits)} is constant or linearly dependent. Drop one, or use pca=True "
            "with keep."
        )
    return (axes @ vectors / np.sqrt(values)).T
