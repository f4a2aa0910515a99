"""Filling gaps with the median."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from daskprep.core.step import ColumnTransform, Transform
from daskprep.estimators.preprocess.method import Method, describe_columns
from daskprep.stats.base import Change, Statistic
from daskprep.stats.order.quantiles import Quantiles
from daskprep.support.wording import quoted, warn
from daskprep.table import Block, Floats, Schema


@dataclass(frozen=True, eq=False)
class MedianFill(ColumnTransform):
    median: Floats

    change = Change.FILL

    def forward(self, position: int, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.median[position], values)

    def apply(self, block: Block) -> Block:
        return block.fill(self.columns, self.median)

    def backward(self, position: int, values: Floats) -> Floats:
        return values

    def describe(self) -> list[tuple[str, str]]:
        return [("medianImpute", describe_columns(self.columns))]


@dataclass(frozen=True)
class MedianImpute(Method):
    title = "medianImpute"
    change = Change.FILL

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Quantiles(self.columns, (0.5,))]

    def learn(self, schema: Schema, *results: Any) -> Transform:
        medians = np.array([results[0][label].values[0] for label in self.columns])
        if empty := [
            c for c, median in zip(self.columns, medians, strict=True) if np.isnan(median)
        ]:
            warn(f"medianImpute: column {quoted(empty)} has no median, and is filled with 0.")
        return MedianFill(self.columns, np.where(np.isnan(medians), 0, medians))
