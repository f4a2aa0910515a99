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

from daskprep.stats.base import ColumnStatistic
from daskprep.table import Block, Floats, Label

KEPT_WHOLE = 8192
# Of a float32, the sign, the exponent and seven bits of the mantissa name the bin.
FINE_BITS = 16


class Points(NamedTuple):
    values: Floats
    weights: Floats


def signed_log(values: Floats) -> Floats:
    if not np.signbit(values).any():
        return np.log1p(values)
    logs = np.abs(values)
    return np.copysign(np.log1p(logs, out=logs), values, out=logs)


def _condense(values: Floats, weights: Floats | None, center: float) -> Points:
    reach = max(values.max() - center, center - values.min(), np.finfo(float).tiny)
    distance = values - center
    distance /= reach
    bits = distance.astype(np.float32).view(np.uint32)
    bits >>= FINE_BITS
    bins = bits.astype(np.intp)
    bits <<= FINE_BITS
    distance -= bits.view(np.float32)

    counts = np.bincount(bins, weights)
    filled = np.flatnonzero(counts > 0)
    n = counts[filled].astype(np.float64)
    power = distance.copy() if weights is None else distance * weights
    mean = np.bincount(bins, power)[filled] / n
    second = np.bincount(bins, np.multiply(power, distance, out=power))[filled] / n
    third = np.bincount(bins, np.multiply(power, distance, out=power))[filled] / n

    variance = second - mean**2
    varies = variance > 1e-9 * second  # below that it is the sums' rounding
    lean = np.where(varies, (third - 3 * mean * variance - mean**3) / (2 * variance), 0)
    half_gap = np.where(varies, np.sqrt(lean**2 + variance), 0)
    upper_share = np.where(varies, (half_gap - lean) / (2 * half_gap), 0)
    middle = (filled << FINE_BITS).astype(np.uint32).view(np.float32) + mean + lean
    points = np.r_[middle - half_gap, middle + half_gap] * reach + center
    shares = np.r_[n * (1 - upper_share), n * upper_share]
    return Points(points[shares > 0], shares[shares > 0])


@dataclass(frozen=True)
class Quadrature(ColumnStatistic[Points]):
    """Of the values on a scale, leaving out those that are not finite there."""

    scale: Literal["linear", "log", "signed log"]

    name = "power likelihood"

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
        probe = np.sort(values[:: len(values) // 255])
        return _condense(values, None, probe[len(probe) // 2])

    def merge_column(self, parts: Sequence[Points]) -> Points:
        values, weights = map(np.concatenate, zip(*parts, strict=True))
        if len(values) <= KEPT_WHOLE:
            return Points(values, weights)
        order = np.argsort(values)
        median = values[order[weights[order].cumsum().searchsorted(weights.sum() / 2)]]
        return _condense(values, weights, median)
