"""A few thousand weighted points that stand in for a column in any sum of a smooth function.

Values are binned by their distance from the median, 128 bins to each doubling, so a narrow column
gets narrow bins and a wide one few. A bin becomes the two Gauss points that match its count and
first three moments. Every row counts, and a power likelihood can then be had at any lambda.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from daskprep import kernels
from daskprep.stats.base import ColumnStatistic
from daskprep.table import Block, Floats, Label

KEPT_WHOLE = 8192
N_PROBED = 255
NO_WEIGHTS = np.empty(0)


class Points(NamedTuple):
    values: Floats
    weights: Floats


def signed_log(values: Floats) -> Floats:
    logs = np.abs(values)
    return np.copysign(np.log1p(logs, out=logs), values, out=logs)


def _condense(values: Floats, weights: Floats, probe: Floats) -> Points:
    center = np.sort(probe)[len(probe) // 2]
    points = np.empty((2, 2 * min(len(values), kernels.bins.N_BINS)))
    n_points = kernels.bins.condense(np.ascontiguousarray(values), weights, center, *points)
    return Points(*points[:, :n_points].copy())


@dataclass(frozen=True)
class Quadrature(ColumnStatistic[Points]):
    """Of the values on a scale, leaving out those that are not finite there."""

    scale: Literal["linear", "log", "signed log"]

    name = "power likelihood"
    any_order = True

    @property
    def nbytes(self) -> int:
        return 16 * KEPT_WHOLE * len(self.columns)

    def chunk_column(self, block: Block, label: Label) -> Points:
        values = block.numbers(label)
        if self.scale == "log":
            # Box-Cox will skip a column that is not all positive.
            values = values[:0] if (values <= 0).any() else np.log(values)
        elif self.scale == "signed log":
            values = signed_log(values)
        if not np.isfinite(values.sum()):
            values = values[np.isfinite(values)]
        if len(values) <= KEPT_WHOLE:
            return Points(values.copy(), np.ones(len(values)))
        return _condense(values, NO_WEIGHTS, values[:: len(values) // N_PROBED])

    def merge_column(self, parts: Sequence[Points]) -> Points:
        values, weights = map(np.concatenate, zip(*parts, strict=True))
        if len(values) <= KEPT_WHOLE:
            return Points(values, weights)
        kernels.bins.probe(values, weights, probe := np.empty(N_PROBED))
        return _condense(values, weights, probe)
