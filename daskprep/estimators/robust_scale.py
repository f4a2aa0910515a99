"""Scaling that outliers do not sway."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.method import describe_columns
from daskprep.estimators.preprocess.scaling import Rescale
from daskprep.stats.base import Change
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.refusals import refuse_infinite
from daskprep.table import Floats, Kind, Labels, Schema

# Quartiles this close, beside their size, differ only as 0.1 + 0.2 does from 0.3.
ROUNDING = 10 * np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class RobustScaled(Rescale):
    median: Floats
    iqr: Floats

    def terms(self) -> tuple[Floats, Floats, float]:
        return self.median, self.iqr, 0

    def describe(self) -> list[tuple[str, str]]:
        return [("robust scale", describe_columns(self.columns))]


class RobustScale(Estimator):
    """Subtract the exact median and divide by the interquartile range.

    One scan or two; gaps stay gaps. A column whose quartiles are equal is divided by 1, and one
    with no values in fit is left as it is.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every numeric column but the outcome.

    Attributes
    ----------
    center_, scale_ : Series
        What is subtracted from each column, and what it is divided by.

    Examples
    --------
    >>> cars = pd.DataFrame({"km": [10, 20, 30, 40, 9990]})
    >>> dp.RobustScale().fit_transform(cars)["km"].tolist()
    [-1.0, -0.5, 0.0, 0.5, 498.0]
    """

    def __init__(self, columns: Any = None, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.columns = columns

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(self.columns, Kind.NUMBER, user=self.title)

    def needs(self, schema: Schema) -> list[Quantiles]:
        columns = self._columns(schema)
        return [Quantiles(columns, (0.25, 0.5, 0.75))] if columns else []

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(self._columns(schema), Change.AFFINE))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        columns = self._columns(schema)
        found = [results[0][label] for label in columns]
        low, median, high = np.reshape([r.values if r.n else np.zeros(3) for r in found], (-1, 3)).T
        iqr = high - low
        refuse_infinite(columns, ~np.isfinite(iqr), self.title)
        return RobustScaled(columns, median, np.where(iqr > ROUNDING * abs(median), iqr, 1))

    @property
    def center_(self) -> pd.Series:
        [fit] = self.learned(RobustScaled)
        return pd.Series(fit.median, list(fit.columns))

    @property
    def scale_(self) -> pd.Series:
        [fit] = self.learned(RobustScaled)
        return pd.Series(fit.iqr, list(fit.columns))
