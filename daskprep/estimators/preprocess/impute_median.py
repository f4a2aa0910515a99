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

    def forward(self, position: int, values: Floats) -> Floats:
        gaps = np.flatnonzero(np.isnan(values))
        if len(gaps):
            values = values.copy()
            values[gaps] = self.median[position]
        return values

    def apply(self, block: Block) -> Block:
        # NumPy's integers cannot hold a gap, and as floats large ids would merge.
        dtypes = {label: block.dtype(label) for label in self.columns if label in block}
        whole = [
            c for c, dtype in dtypes.items() if isinstance(dtype, np.dtype) and dtype.kind in "iu"
        ]
        filled = super().apply(block.drop(whole))
        return block.assign({c: filled[c] for c in dtypes if c in filled})

    def backward(self, position: int, values: Floats) -> Floats:
        return values

    def describe(self) -> list[tuple[str, str]]:
        return [("medianImpute", describe_columns(self.columns))]


@dataclass(frozen=True)
class MedianImpute(Method):
    title = "medianImpute"
    change = Change.OTHER

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [Quantiles(self.columns, (0.5,))]

    def learn(self, schema: Schema, *results: Any) -> Transform:
        medians = np.array([results[0][label].values[0] for label in self.columns])
        if empty := [
            c for c, median in zip(self.columns, medians, strict=True) if np.isnan(median)
        ]:
            warn(f"medianImpute: column {quoted(empty)} has no median, and is filled with 0.")
        return MedianFill(self.columns, np.where(np.isnan(medians), 0, medians))
