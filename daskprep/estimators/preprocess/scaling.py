"""Centring, scaling and ranging."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from daskprep.core.step import ColumnTransform, Transform
from daskprep.estimators.preprocess.method import Method, describe_columns
from daskprep.stats.base import Change, Statistic
from daskprep.stats.moments.spread import Moments
from daskprep.stats.order.extremes import Extremes
from daskprep.stats.refusals import refuse_gaps, refuse_infinite
from daskprep.support.wording import quoted, warn
from daskprep.table import Block, Floats, Label, Labels, Schema


@dataclass(frozen=True, eq=False)
class Rescale(ColumnTransform):
    """``(x - shift) / divisor + offset``. Subclasses name these by what they were learned from."""

    change = Change.AFFINE

    def terms(self) -> tuple[Floats | float, Floats | float, float]:
        raise NotImplementedError

    @cached_property
    def _terms(self) -> Floats:
        """A column for each of ours, and a last one that changes nothing."""
        terms = np.zeros((3, len(self.columns) + 1))
        terms[1] = 1
        terms[0, :-1], terms[1, :-1], terms[2, :-1] = self.terms()
        return terms

    def affine(self, labels: Labels) -> tuple[Floats, Floats, Floats]:
        shift, divisor, offset = self._terms[:, [self.position.get(c, -1) for c in labels]]
        return shift, divisor, offset

    @cached_property
    def _stages(self) -> list[tuple[np.ufunc, np.ufunc, Floats]]:
        """Each operation that changes something, its inverse, and its operand by column."""
        shift, divisor, offset = self._terms[:, :-1]
        stages: list[tuple[np.ufunc, np.ufunc, Floats]] = [
            (np.subtract, np.add, shift),
            (np.divide, np.multiply, divisor),
            (np.add, np.subtract, offset),
        ]
        # One is always kept, because it also makes the column float64.
        return (
            list(compress(stages, [shift.any(), (divisor != 1).any(), offset.any()])) or stages[:1]
        )

    def forward(self, position: int, values: Floats) -> Floats:
        for operation, _, operands in self._stages:
            values = operation(values, operands[position])
        return values

    def apply(self, block: Block) -> Block:
        for operation, _, operands in self._stages:
            block = block.defer(self.columns, operation, operands)
        return block

    def invert(self, block: Block) -> Block:
        for _, inverse, operands in reversed(self._stages):
            block = block.defer(self.columns, inverse, operands)
        return block

    @cached_property
    def _blanked(self) -> frozenset[Label]:
        return frozenset(compress(self.columns, np.isnan(self._terms[0])))

    def change_of(self, label: Label) -> Change:
        return Change.OTHER if label in self._blanked else super().change_of(label)


@dataclass(frozen=True, eq=False)
class Centered(Rescale):
    mean: Floats

    def terms(self) -> tuple[Floats, float, float]:
        return self.mean, 1, 0

    def describe(self) -> list[tuple[str, str]]:
        return [("center", describe_columns(self.columns))]


@dataclass(frozen=True, eq=False)
class Scaled(Rescale):
    std: Floats

    def terms(self) -> tuple[float, Floats, float]:
        return 0, self.std, 0

    def describe(self) -> list[tuple[str, str]]:
        return [("scale", describe_columns(self.columns))]


@dataclass(frozen=True, eq=False)
class Ranged(Rescale):
    low: Floats
    high: Floats
    bounds: tuple[float, float]

    def terms(self) -> tuple[Floats, Floats, float]:
        bottom, top = self.bounds
        return self.low, (self.high - self.low) / (top - bottom), bottom

    def describe(self) -> list[tuple[str, str]]:
        return [("range", describe_columns(self.columns))]


@dataclass(frozen=True)
class Center(Method):
    na_remove: bool

    title = "center"
    change = Change.AFFINE

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Moments(self.columns)]

    def learn(self, schema: Schema, *results: Any) -> Transform:
        n_rows, spread = results[0]
        refuse_infinite(self.columns, ~np.isfinite(spread.offset), self.title)
        return Centered(
            self.columns, np.where(self.na_remove | (spread.n == n_rows), spread.mean, np.nan)
        )


@dataclass(frozen=True)
class Scale(Center):
    title = "scale"

    def learn(self, schema: Schema, *results: Any) -> Transform:
        n_rows, spread = results[0]
        refuse_infinite(self.columns, ~np.isfinite(spread.squares), self.title)
        std = np.sqrt(spread.variance)
        is_usable = (std > 0) & (self.na_remove | (spread.n == n_rows))
        if not is_usable.all():
            warn(
                f"scale: column {quoted(compress(self.columns, ~is_usable))} is constant or has no "
                "standard deviation, and is divided by 1. The zv method drops constant columns."
            )
        return Scaled(self.columns, np.where(is_usable, std, 1))


@dataclass(frozen=True)
class Range(Method):
    bounds: tuple[float, float]
    na_remove: bool

    title = "range"
    change = Change.AFFINE

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Extremes(self.columns)]

    def learn(self, schema: Schema, *results: Any) -> Transform:
        low, high, has_gaps = np.array(list(results[0].values())).T
        refuse_infinite(self.columns, np.isinf(high - low) | np.isinf(low), self.title)
        if not self.na_remove:
            refuse_gaps(tuple(compress(self.columns, has_gaps)), self.title)
        varies = high > low
        if not varies.all():
            constant = quoted(compress(self.columns, ~varies))
            warn(f"range: column {constant} is constant or empty, and is left as it is.")
        return Ranged(tuple(compress(self.columns, varies)), low[varies], high[varies], self.bounds)
