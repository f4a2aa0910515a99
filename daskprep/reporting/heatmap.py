"""Which columns a picture of a correlation matrix shows, and in what order."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from daskprep.table import Floats


def _strength(correlation: pd.DataFrame) -> Floats:
    """Rounded, so that how the table was partitioned cannot break a tie."""
    strength = np.nan_to_num(np.abs(correlation.to_numpy(dtype=np.float64))).round(9)
    np.fill_diagonal(strength, 0)
    return strength


def clustered(correlation: pd.DataFrame) -> pd.DataFrame:
    """With related columns side by side, so that groups show as blocks."""
    if len(correlation) < 3:
        return correlation
    # Counting a negative correlation for less sorts each block by sign.
    closeness = _strength(correlation) * np.where(correlation.to_numpy() < 0, 0.5, 1)
    distances = squareform(1 - closeness, checks=False)
    order = leaves_list(linkage(distances, "average"))
    return correlation.iloc[order, order]


def strongest(correlation: pd.DataFrame, most: int) -> pd.DataFrame:
    """Of the columns most correlated with another, in the order given."""
    ranking = np.argsort(-_strength(correlation).max(axis=1, initial=0), kind="stable")
    chosen = np.sort(ranking[:most])
    return correlation.iloc[chosen, chosen]
