"""The figures of an association, from sums that add up over separate sets of levels."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from daskprep.stats.moments.spread import Spread
from daskprep.table import Floats


class Strength(NamedTuple):
    """NaN where either side is constant, empty or infinite on the rows that have both."""

    share: float = math.nan
    statistic: float = math.nan
    p_value: float = math.nan
    chance: float = math.nan
    """The share that shuffling the outcome gives on average."""

    @property
    def adjusted(self) -> float:
        """The share beyond chance, so that many levels or few rows earn nothing."""
        return 0.0 if self.chance >= 1 else max((self.share - self.chance) / (1 - self.chance), 0)


def of_correlation(r: float, n: float) -> Strength:
    if math.isnan(r):
        return Strength()
    p_value = special.betainc(n / 2 - 1, 0.5, (1 - r) * (1 + r)) if n > 2 else 1
    return Strength(r * r, r, float(p_value), 1 / (n - 1))


class VarianceSums(NamedTuple):
    """Of a number within the levels of a factor."""

    n_levels: int
    within: float
    between: Spread
    """Of the levels' means, each counted once for every row."""

    def plus(self, other: VarianceSums) -> VarianceSums:
        between = self.between.merged(other.between)
        return VarianceSums(self.n_levels + other.n_levels, self.within + other.within, between)

    def strength(self) -> Strength:
        n, between, df = float(self.between.n), float(self.between.squares), self.n_levels - 1
        if df < 1 or not 0 < between + self.within < math.inf:
            return Strength()
        f = float(np.divide(between * (n - 1 - df), self.within * df))
        share, p_value = between / (between + self.within), special.fdtrc(df, n - 1 - df, f)
        return Strength(share, f, float(p_value), df / (n - 1))


class CountSums(NamedTuple):
    """Of the classes within the levels of a factor."""

    n_levels: int
    classes: dict[str, Floats]
    """Each one's rows, and the sum over the levels of its count squared over the level's."""

    def plus(self, other: CountSums) -> CountSums:
        added = {name: sums + self.classes.get(name, 0) for name, sums in other.classes.items()}
        return CountSums(self.n_levels + other.n_levels, self.classes | added)

    def strength(self) -> Strength:
        fewer, more = sorted([self.n_levels - 1, len(self.classes) - 1])
        if fewer < 1:
            return Strength()
        counts, squares = np.transpose(list(self.classes.values()))
        n, phi_squared = float(counts.sum()), max(math.fsum([*(squares / counts), -1]), 0)
        p_value = float(special.chdtrc(fewer * more, n * phi_squared))
        return Strength(min(phi_squared / fewer, 1), n * phi_squared, p_value, more / (n - 1))
