"""Capping outliers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import ColumnTransform, Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.stats.base import Change
from daskprep.stats.order.quantiles import Quantiles
from daskprep.support.options import check_number
from daskprep.support.wording import listed
from daskprep.table import Floats, Kind, Labels, Schema


@dataclass(frozen=True, eq=False)
class Clipped(ColumnTransform):
    low: Floats
    high: Floats

    change = Change.MONOTONE

    def forward(self, position: int, values: Floats) -> Floats:
        return values.clip(self.low[position], self.high[position])

    def backward(self, position: int, values: Floats) -> Floats:
        return values

    def describe(self) -> list[tuple[str, str]]:
        ends = zip(self.columns, self.low, self.high, strict=True)
        caps = (f"{label} {low:.6g} to {high:.6g}" for label, low, high in ends)
        return [("clip", listed(caps, 4) or "no columns")]


class Clip(Estimator):
    """Cap numeric columns at their exact quantiles. One scan or two; gaps stay gaps.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every numeric column but the outcome.
    tails : float or pair
        The shares of the values to cap from below and from above. 0 caps new data at the least
        or greatest value in fit, and None leaves that side open.

    Attributes
    ----------
    bounds_ : DataFrame
        The ``low`` and ``high`` cap of each column.

    Examples
    --------
    >>> cars = pd.DataFrame({"km": [10, 20, 30, 40, 9999]})
    >>> dp.Clip(tails=(None, 0.25)).fit_transform(cars)["km"].tolist()
    [10.0, 20.0, 30.0, 40.0, 40.0]
    """

    def __init__(
        self,
        columns: Any = None,
        *,
        tails: float | Sequence[float | None] = (0.01, 0.01),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.tails = tails

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(self.columns, Kind.NUMBER, user=self.title)

    def _tails(self) -> list[Any]:
        given: Any = self.tails
        tails = list(given) if pd.api.types.is_list_like(given) else [given, given]
        for tail in tails:
            check_number("Each of tails", 0 if tail is None else tail, 0, 1)
        if len(tails) != 2 or sum(filter(None, tails)) >= 1:
            raise ValueError(
                f"tails must be two shares that add up to less than 1, not {self.tails!r}. "
                "To cap at the 5th and 95th percentiles, pass (0.05, 0.05)."
            )
        return tails

    def needs(self, schema: Schema) -> list[Quantiles]:
        (below, above), columns = self._tails(), self._columns(schema)
        probs = (float(below or 0), 1 - float(above or 0))
        return [Quantiles(columns, probs)] if columns else []

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(self._columns(schema), Change.MONOTONE))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        columns = self._columns(schema)
        caps = np.reshape([results[0][label].values for label in columns], (-1, 2))
        is_open = ~np.isfinite(caps) | [tail is None for tail in self._tails()]
        return Clipped(columns, *np.where(is_open, [-np.inf, np.inf], caps).T)

    @property
    def bounds_(self) -> pd.DataFrame:
        [clip] = self.learned(Clipped)
        return pd.DataFrame({"low": clip.low, "high": clip.high}, list(clip.columns))
