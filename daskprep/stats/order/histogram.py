"""Counts in equal bins, once a scan has found each column's ends."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daskprep.stats.base import ColumnStatistic
from daskprep.stats.moments.profile import finite_values, on_a_line
from daskprep.table import Block, Label


class Bins(NamedTuple):
    low: float
    width: float
    number: int

    @classmethod
    def between(cls, ends: np.ndarray, most: int, whole: bool) -> Bins:
        low, high = on_a_line(ends).tolist()
        if whole:
            # Bins that held now one whole number, now two, would draw a comb.
            width = math.ceil((high - low + 1) / most)
            return cls(low, float(width), min(most, int((high - low) // width) + 1))
        width = high / most - low / most  # high - low can overflow
        return cls(low, width, most) if width > 0 else cls(low, 1, 1)


@dataclass(frozen=True)
class Histograms(ColumnStatistic[np.ndarray]):
    """Of the finite values. The last bin holds its upper edge too."""

    bins: dict[Label, Bins]

    name = "histograms"

    def chunk_column(self, block: Block, label: Label) -> np.ndarray:
        low, width, number = self.bins[label]
        values, _ = finite_values(block, label)
        places = np.empty(0) if values is None else on_a_line(values)
        places -= low
        places /= width
        places.clip(0, number - 1, out=places)
        return np.bincount(places.astype(np.intp), minlength=number)

    def merge_column(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.sum(parts, axis=0)
