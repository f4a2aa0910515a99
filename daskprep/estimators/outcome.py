"""Putting the outcome on another scale, and predictions back on its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from daskprep.core.step import ColumnTransform, Lesson, Outline, Step, Trial
from daskprep.engine.outputs.elementwise import map_numbers
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.power import BoxCox, Power, YeoJohnson
from daskprep.estimators.preprocess.power_maps import PowerMap
from daskprep.stats.base import Change, Statistic
from daskprep.stats.order.extremes import Extremes
from daskprep.support.options import check_choice
from daskprep.table import Floats, Kind, Labels, Schema
from daskprep.table.schema import Placeholder

FIXED: dict[str, tuple[Callable[[Floats], Floats], ...]] = {
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
    # Squaring a prediction below 0 would make it the larger, the lower it is.
    "sqrt": (np.sqrt, lambda values: np.maximum(values, 0) ** 2),
}
FLOORS = {"log": 0, "log1p": -1, "sqrt": 0, "BoxCox": 0, "YeoJohnson": -np.inf}


@dataclass(frozen=True, eq=False)
class OutcomeMap(ColumnTransform):
    method: str
    power: PowerMap | None = None
    """For a method that has a lambda, if one was found."""

    change = Change.MONOTONE

    def check(self, values: Floats) -> None:
        floor, is_closed = FLOORS[self.method], self.method in ("sqrt", "YeoJohnson")
        if len(outside := values[values < floor if is_closed else values <= floor]):
            raise ValueError(
                f"TransformOutcome: {self.method} needs the outcome {self.columns[0]!r} to be "
                f"{'at least' if is_closed else 'over'} {floor}, but it holds {outside.min():g}. "
                "Use 'YeoJohnson', which takes any number. New data may leave the outcome out."
            )

    def trials(self) -> list[Trial]:
        return [(self.columns, self.apply)]

    def forward(self, position: int, values: Floats) -> Floats:
        self.check(values)
        if self.method in FIXED:
            return FIXED[self.method][0](values)
        return self.power.forward(0, values) if self.power else values

    def backward(self, position: int, values: Floats) -> Floats:
        if self.method in FIXED:
            return FIXED[self.method][1](values)
        found = self.power.backward(0, values) if self.power else values
        # A power may have a bound that no outcome reaches, but a prediction can pass.
        limit = np.where(values > 0, np.inf, FLOORS[self.method])
        return np.where(np.isnan(found) & ~np.isnan(values), limit, found)

    def describe(self) -> list[tuple[str, str]]:
        note = "" if self.method in FIXED else ": no lambda suits it, so it is left as it is"
        note = f", lambda {self.power.lambdas[0]:.3g}" if self.power else note
        return [("outcome", f"{self.method} of {self.columns[0]}{note}")]


@dataclass(frozen=True)
class _Known(Step):
    """A map that has nothing to learn."""

    transform: OutcomeMap

    title = "TransformOutcome"

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(self.transform.columns, Change.MONOTONE))

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        return self.transform


@dataclass(frozen=True)
class _Tried(Step):
    """Has the map meet the least outcome in fit, in the scan where later steps see it mapped."""

    columns: Labels

    title = "the outcome's range"

    def needs(self, schema: Schema) -> list[Extremes]:
        return [Extremes(self.columns)]

    def outline(self, schema: Schema) -> Outline:
        return Outline()

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        return []


class TransformOutcome(Estimator):
    """Put a numeric outcome on another scale. Later steps of a recipe learn from the new one.

    One scan. ``y`` must be the name of a column, since only a column can be handed back
    transformed. New data may lack it. Gaps stay gaps, and a value that the method cannot take
    is refused.

    Parameters
    ----------
    method : {"log", "log1p", "sqrt", "BoxCox", "YeoJohnson"}
        The last two choose their lambda as ``PreProcess`` does.

    Attributes
    ----------
    lambda_ : float or None

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2], "price": [9, 4]})
    >>> fit = dp.TransformOutcome("sqrt").fit(cars, "price")
    >>> fit.transform(cars)["price"].tolist()
    [3.0, 2.0]
    >>> fit.inverse_outcome([2.5])
    array([6.25])
    """

    def __init__(self, method: str, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.method = method

    def _outcome(self, schema: Schema) -> Labels:
        check_choice("method", self.method, FLOORS)
        label = schema.outcome
        if label is None or label is Placeholder.OUTCOME or label in schema.hidden:
            raise ValueError(
                "TransformOutcome needs y to be the name of a column, as in fit(data, 'price'). "
                "It cannot change a y given as values, so a model would learn from the old "
                "scale. In a scikit-learn Pipeline, use TransformedTargetRegressor."
            )
        if schema.kind(label) is not Kind.NUMBER:
            raise ValueError(
                f"TransformOutcome: the outcome {label!r} must be numeric, but its dtype is "
                f"{schema.empty.dtype(label)}. Convert it, or leave this step out."
            )
        return (label,)

    def expand(self, schema: Schema) -> Sequence[Step] | None:
        outcome = self._outcome(schema)
        if self.method not in FIXED:
            return None
        return [_Known(OutcomeMap(outcome, self.method)), _Tried(outcome)]

    def _power(self, schema: Schema) -> Power:
        outcome = self._outcome(schema)
        return BoxCox(outcome, 3, 0.2, True) if self.method == "BoxCox" else YeoJohnson(outcome, 3)

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Extremes(self._outcome(schema)), *self._power(schema).needs(schema)]

    def outline(self, schema: Schema) -> Outline:
        return self._power(schema).outline(schema)

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        [(label, extent)] = results[0].items()
        OutcomeMap((label,), self.method).check(np.array([extent.low]))
        power: Any = self._power(schema).learn(schema, *results[1:])
        return OutcomeMap((label,), self.method, power if power.columns else None)

    def inverse_outcome(self, predictions: Any) -> Any:
        """Predictions on the outcome's own scale, in the kind of container they came in.

        For Dask, lazily. One that lies past all that the method can give becomes the outcome's
        limit on that side: 0, or an infinity.
        """
        return inverse_outcome(self, predictions)

    @property
    def lambda_(self) -> float | None:
        [fit] = self.learned(OutcomeMap)
        return float(fit.power.lambdas[0]) if fit.power else None


def inverse_outcome(fit: Estimator, predictions: Any) -> Any:
    if not (maps := fit.learned(OutcomeMap)):
        raise ValueError(
            f"This {fit.title} holds no TransformOutcome, so predictions need no undoing."
        )
    return map_numbers(partial(_undo, maps), predictions, "predictions")


@np.errstate(all="ignore")
def _undo(maps: Sequence[OutcomeMap], values: Floats) -> Floats:
    for outcome_map in reversed(maps):
        values = outcome_map.backward(0, values)
    return values
