"""Choosing the asinh, Box-Cox, Yeo-Johnson or exponential transform that best fits a column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.optimize import minimize_scalar

from daskprep.core.step import Transform
from daskprep.estimators.preprocess.method import Method
from daskprep.estimators.preprocess.power_maps import (
    NO_POWER,
    YEO_JOHNSON_SNAP,
    AsinhMap,
    BoxCoxMap,
    ExponentialMap,
    PowerMap,
    YeoJohnsonMap,
    grow,
)
from daskprep.stats.base import Change, Statistic
from daskprep.stats.counts.distinct import Distinct
from daskprep.stats.moments.quadrature import Points, Quadrature, signed_log
from daskprep.stats.moments.spread import ColumnMoments, Moments
from daskprep.stats.order.extremes import Extent, Extremes
from daskprep.stats.refusals import refuse_gaps, refuse_infinite
from daskprep.table import Floats, Label, Labels, Schema

YEO_JOHNSON_BOUND = 3
EXPONENTIAL_BOUND = 4


def _variance(values: Floats, weights: Floats) -> float:
    return float(weights @ (values - weights @ values) ** 2)


def _likelihood(values: Floats, weights: Floats, power: float) -> float:
    """Per row and up to a constant, for ``grow``. The weights add to 1.

    Shifting the values leaves it unchanged, so they are shifted to where nothing overflows.
    """
    shifted = values - (values.max() if power > 0 else values.min())
    spread = _variance(grow(shifted, power or NO_POWER), weights) / _variance(shifted, weights)
    return float(power * (weights @ shifted) - np.log(spread) / 2)


def _two_sided_likelihood(logs: Floats, weights: Floats, power: float) -> float:
    if logs.min() >= 0:
        return _likelihood(logs, weights, power)
    if logs.max() <= 0:
        return _likelihood(-logs, weights, 2 - power)
    powers = np.where(logs < 0, power - 2 or NO_POWER, power or NO_POWER)
    excess = max((logs * powers).max() - 300, 0)
    # Past where squares overflow, the constant term is lost in rounding anyway.
    grown = np.exp(logs * powers - excess) / powers if excess else grow(logs, powers)
    return float(power * (weights @ logs) - excess - np.log(_variance(grown, weights)) / 2)


def _maximise(likelihood: Callable[[float], float], bound: float, tolerance: float) -> float:
    options = {"xatol": tolerance, "maxiter": 2000}
    found = minimize_scalar(lambda p: -likelihood(p), bounds=(-bound, bound), options=options)
    return float(found.x)


@dataclass(frozen=True)
class Asinh(Method):
    title = AsinhMap.title
    change = Change.MONOTONE

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return AsinhMap(self.columns)


@dataclass(frozen=True)
class Power(Method):
    """Chooses each column's lambda by maximum likelihood over all its rows."""

    num_unique: int

    scale: ClassVar[Literal["linear", "log", "signed log"]]
    change = Change.MONOTONE

    def choose(self, values: Floats, weights: Floats, extent: Extent) -> float | None:
        """Lambda, or None to leave the column alone."""
        raise NotImplementedError

    def build(self, columns: Labels, lambdas: Floats, extents: dict[Label, Extent]) -> Transform:
        raise NotImplementedError

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [
            Quadrature(self.columns, self.scale),
            Extremes(self.columns),
            Distinct(self.columns, self.num_unique),
            Moments(self.columns),
        ]

    def offers(self, schema: Schema) -> dict[Statistic[Any], Callable[..., Any]]:
        return {Moments(self.columns): self._moments_after}

    def _moments_after(self, learned: Sequence[PowerMap], *results: Any) -> ColumnMoments:
        """Of a transformed column, from the points that gave its likelihood: good to about 1e-8."""
        [fitted], (points, _, _, (n_rows, before)) = learned, results
        after = before.each(np.copy)
        for i, (label, (values, weights)) in enumerate(points.items()):
            if label in fitted.position:
                mapped = fitted.from_scale(fitted.position[label], values)
                if mapped is not None:
                    after.anchor[i] = mapped[weights.argmax()]
                    after.offset[i] = np.average(mapped - after.anchor[i], weights=weights)
                    after.squares[i] = weights @ (mapped - after.anchor[i] - after.offset[i]) ** 2
        return ColumnMoments(n_rows, after)

    def learn(self, schema: Schema, *results: Any) -> Transform:
        points: dict[Label, Points]
        points, extents, distinct, _ = results
        refuse_infinite(
            self.columns, (np.isinf(extents[c][:2]).any() for c in self.columns), self.title
        )
        lambdas = {}
        for label, (values, weights) in points.items():
            if len(distinct[label].values) >= self.num_unique and len(values) and np.ptp(values):
                power = self.choose(values, weights / weights.sum(), extents[label])
                if power is not None:
                    lambdas[label] = power
        return self.build(tuple(lambdas), np.array(list(lambdas.values())), extents)


@dataclass(frozen=True)
class BoxCox(Power):
    fudge: float
    na_remove: bool

    title = BoxCoxMap.title
    scale = "log"

    def choose(self, values: Floats, weights: Floats, extent: Extent) -> float | None:
        if extent.low <= 0:
            return None
        # Computed just so: the grid's rounding decides which lambdas the fudge catches.
        grid = [-2 + 0.1 * i for i in range(41)]
        return max(grid, key=lambda power: _likelihood(values, weights, power))

    def build(self, columns: Labels, lambdas: Floats, extents: dict[Label, Extent]) -> Transform:
        if not self.na_remove:
            refuse_gaps(tuple(c for c, extent in extents.items() if extent.has_gaps), self.title)
        return BoxCoxMap(columns, lambdas, np.zeros(len(columns)), self.fudge).with_origins(
            extents, np.log
        )


@dataclass(frozen=True)
class YeoJohnson(Power):
    title = YeoJohnsonMap.title
    scale = "signed log"

    def choose(self, values: Floats, weights: Floats, extent: Extent) -> float | None:
        bound = YEO_JOHNSON_BOUND
        power = _maximise(lambda power: _two_sided_likelihood(values, weights, power), bound, 1e-7)
        return power if abs(power) < bound - YEO_JOHNSON_SNAP else None

    def build(self, columns: Labels, lambdas: Floats, extents: dict[Label, Extent]) -> Transform:
        return YeoJohnsonMap(columns, lambdas, np.zeros(len(columns))).with_origins(
            extents, signed_log
        )


@dataclass(frozen=True)
class Exponential(Power):
    title = ExponentialMap.title
    scale = "linear"

    def choose(self, values: Floats, weights: Floats, extent: Extent) -> float | None:
        width = extent.high - extent.low
        unit = (values - values[weights.argmax()]) / width
        power = _maximise(
            lambda power: _likelihood(unit, weights, power), EXPONENTIAL_BOUND * width, 1e-7
        )
        ends = grow(np.array(extent[:2]), power / width or NO_POWER)
        return power / width if np.isfinite(ends).all() and ends[0] < ends[1] else None

    def build(self, columns: Labels, lambdas: Floats, extents: dict[Label, Extent]) -> Transform:
        return ExponentialMap(columns, lambdas)
