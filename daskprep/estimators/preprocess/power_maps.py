"""Applying and inverting the power transforms."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from daskprep.core.step import ColumnTransform
from daskprep.estimators.preprocess.method import describe_columns
from daskprep.stats.base import Change
from daskprep.stats.moments.quadrature import signed_log
from daskprep.stats.order.extremes import Extent
from daskprep.support.wording import listed
from daskprep.table import Floats, Label

# So small that grow and _shrink return their input, and a power of two, so exactly.
NO_POWER = 2.0**-100
YEO_JOHNSON_SNAP = 0.001
# A transformed column whose range is this small beside its size has under five digits left.
COLLAPSED = 1e-11


def grow(values: Floats, power: Any) -> Floats:
    """``(exp(power * x) - 1) / power``: each transform here is this, on some scale of x."""
    grown = values * power
    return np.divide(np.expm1(grown, out=grown), power, out=grown)


def _shrink(values: Floats, power: Any) -> Floats:
    return np.log1p(values * power) / power


@dataclass(frozen=True, eq=False)
class AsinhMap(ColumnTransform):
    title = "invHyperbolicSine"
    change = Change.MONOTONE

    def forward(self, position: int, values: Floats) -> Floats:
        return np.arcsinh(values)

    def backward(self, position: int, values: Floats) -> Floats:
        return np.sinh(values)

    def describe(self) -> list[tuple[str, str]]:
        return [(self.title, describe_columns(self.columns))]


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
        return None if power is None else logs if power == NO_POWER else grow(logs, power)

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
        return grow(self._from_origin(position, values), self._powers(position, values))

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
        return grow(values, self.lambdas[position] or NO_POWER)

    def backward(self, position: int, values: Floats) -> Floats:
        return _shrink(values, self.lambdas[position] or NO_POWER)
