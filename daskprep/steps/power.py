"""Transforms that make a column more nearly normal: asinh, Box-Cox, Yeo-Johnson and Manly's."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.optimize import minimize_scalar

from daskprep.engine.step import ColumnTransform, Transform
from daskprep.stats.base import Change, Statistic
from daskprep.stats.distinct import Distinct
from daskprep.stats.extremes import Extent, Extremes
from daskprep.stats.moments import ColumnMoments, Moments, refuse_infinite
from daskprep.stats.quadrature import Points, Quadrature, signed_log
from daskprep.steps.method import Method, describe_columns
from daskprep.steps.scaling import refuse_gaps
from daskprep.table import Floats, Label, Labels, Schema
from daskprep.wording import listed

# So small that _grow and _shrink return their input, and a power of two, so exactly.
NO_POWER = 2.0**-100
YEO_JOHNSON_BOUND = 3
YEO_JOHNSON_SNAP = 0.001
EXPONENTIAL_BOUND = 4
# A transformed column whose range is this small beside its size has under five digits left.
COLLAPSED = 1e-11


def _grow(values: Floats, power: Any) -> Floats:
    """``(exp(power * x) - 1) / power``: each transform here is this, on some scale of x."""
    grown = values * power
    return np.divide(np.expm1(grown, out=grown), power, out=grown)


def _shrink(values: Floats, power: Any) -> Floats:
    return np.log1p(values * power) / power


def _variance(values: Floats, weights: Floats) -> float:
    return float(weights @ (values - weights @ values) ** 2)


def _likelihood(values: Floats, weights: Floats, power: float) -> float:
    """Per row and up to a constant, for ``_grow``. The weights add to 1.

    Shifting the values leaves it unchanged, so they are shifted to where nothing overflows.
    """
    shifted = values - (values.max() if power > 0 else values.min())
    spread = _variance(_grow(shifted, power or NO_POWER), weights) / _variance(shifted, weights)
    return float(power * (weights @ shifted) - np.log(spread) / 2)


def _two_sided_likelihood(logs: Floats, weights: Floats, power: float) -> float:
    if logs.min() >= 0:
        return _likelihood(logs, weights, power)
    if logs.max() <= 0:
        return _likelihood(-logs, weights, 2 - power)
    powers = np.where(logs < 0, power - 2 or NO_POWER, power or NO_POWER)
    excess = max((logs * powers).max() - 300, 0)
    # Past where squares overflow, the constant term is lost in rounding anyway.
    grown = np.exp(logs * powers - excess) / powers if excess else _grow(logs, powers)
    return float(power * (weights @ logs) - excess - np.log(_variance(grown, weights)) / 2)


def _maximise(likelihood: Callable[[float], float], bound: float, tolerance: float) -> float:
    options = {"xatol": tolerance, "maxiter": 2000}
    found = minimize_scalar(lambda p: -likelihood(p), bounds=(-bound, bound), options=options)
    return float(found.x)


@dataclass(frozen=True, eq=False)
class AsinhMap(ColumnTransform):
    change = Change.MONOTONE

    def forward(self, position: int, values: Floats) -> Floats:
        return np.arcsinh(values)

    def backward(self, position: int, values: Floats) -> Floats:
        return np.sinh(values)

    def describe(self) -> list[tuple[str, str]]:
        return [(Asinh.title, describe_columns(self.columns))]


@dataclass(frozen=True, eq=False)
class PowerMap(ColumnTransform):
    lambdas: Floats

    title: ClassVar[str]
    change = Change.MONOTONE

    @abstractmethod
    def from_scale(self, position: int, values: Floats) -> Floats | None:
        """``forward`` for values already on the likelihood's scale; None if it changes nothing."""

    def describe(self) -> list[tuple[str, str]]:
        pairs = (f"{c} {power:.3g}" for c, power in zip(self.columns, self.lambdas, strict=True))
        return [(self.title, f"lambda: {listed(pairs, 6)}" if self.columns else "no columns")]


@dataclass(frozen=True, eq=False)
class LogPowerMap(PowerMap):
    origins: Floats
    """Where each column's logarithms are measured from; nearly always 0.

    A negative power of a timestamp rounds to one value. Measured from its own least value, the
    column keeps its digits, and differs from the textbook's only in shift and scale.
    """

    def _from_origin(self, position: int, logs: Floats) -> Floats:
        return logs - self.origins[position] if self.origins[position] else logs

    def with_origins(self, extents: dict[Label, Extent], log: Callable[[Floats], Floats]) -> Self:
        origins = self.origins.copy()
        for i, label in enumerate(self.columns):
            ends = np.array(extents[label][:2])
            low, high = self.forward(i, ends)
            if high - low <= COLLAPSED * abs(high):
                origins[i] = log(ends)[0]
        return replace(self, origins=origins)

    def describe(self) -> list[tuple[str, str]]:
        moved = listed(compress(self.columns, self.origins))
        note = [("", f"taken relative to the least value, to keep the digits: {moved}")]
        return super().describe() + (note if moved else [])


@dataclass(frozen=True, eq=False)
class BoxCoxMap(LogPowerMap):
    fudge: float

    title = "BoxCox"

    def _power(self, position: int) -> float | None:
        power = self.lambdas[position]
        if -self.fudge < power < self.fudge or power == 0:
            return NO_POWER
        return None if 1 - self.fudge < power < 1 + self.fudge else power

    def from_scale(self, position: int, values: Floats) -> Floats | None:
        power, logs = self._power(position), self._from_origin(position, values)
        return None if power is None else logs if power == NO_POWER else _grow(logs, power)

    def forward(self, position: int, values: Floats) -> Floats:
        mapped = self.from_scale(position, np.log(values))
        return values if mapped is None else mapped

    def backward(self, position: int, values: Floats) -> Floats:
        power = self._power(position)
        return values if power is None else np.exp(_shrink(values, power) + self.origins[position])


@dataclass(frozen=True, eq=False)
class YeoJohnsonMap(LogPowerMap):
    title = "YeoJohnson"

    def _powers(self, position: int, values: Floats) -> Any:
        above, below = (
            NO_POWER if abs(power) < YEO_JOHNSON_SNAP else power
            for power in (self.lambdas[position], self.lambdas[position] - 2)
        )
        if origin := self.origins[position]:
            return above if origin > 0 else below
        is_negative = np.signbit(values)
        return np.take([above, below], is_negative, mode="clip") if is_negative.any() else above

    def from_scale(self, position: int, values: Floats) -> Floats:
        return _grow(self._from_origin(position, values), self._powers(position, values))

    def forward(self, position: int, values: Floats) -> Floats:
        return self.from_scale(position, signed_log(values))

    def backward(self, position: int, values: Floats) -> Floats:
        logs = _shrink(values, self._powers(position, values)) + self.origins[position]
        return np.copysign(np.expm1(np.abs(logs)), logs)


@dataclass(frozen=True, eq=False)
class ExponentialMap(PowerMap):
    title = "expoTrans"

    def from_scale(self, position: int, values: Floats) -> Floats:
        return self.forward(position, values)

    def forward(self, position: int, values: Floats) -> Floats:
        return _grow(values, self.lambdas[position] or NO_POWER)

    def backward(self, position: int, values: Floats) -> Floats:
        return _shrink(values, self.lambdas[position] or NO_POWER)


@dataclass(frozen=True)
class Asinh(Method):
    title = "invHyperbolicSine"
    change = Change.MONOTONE

    def fit(self, schema: Schema, columns: Labels, *results: Any) -> Transform:
        return AsinhMap(columns)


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

    def statistics(self, schema: Schema, columns: Labels) -> list[Statistic[Any]]:
        return [
            Quadrature(columns, self.scale),
            Extremes(columns),
            Distinct(columns, self.num_unique),
            Moments(columns),
        ]

    def offers(self, schema: Schema) -> dict[Statistic[Any], Callable[..., Any]]:
        columns = self.inputs(schema)
        return {Moments(columns): self._moments_after} if columns else {}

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

    def fit(self, schema: Schema, columns: Labels, *results: Any) -> Transform:
        points: dict[Label, Points]
        points, extents, distinct, _ = results
        refuse_infinite(columns, (np.isinf(extents[c][:2]).any() for c in columns), self.title)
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
        ends = _grow(np.array(extent[:2]), power / width or NO_POWER)
        return power / width if np.isfinite(ends).all() and ends[0] < ends[1] else None

    def build(self, columns: Labels, lambdas: Floats, extents: dict[Label, Extent]) -> Transform:
        return ExponentialMap(columns, lambdas)
