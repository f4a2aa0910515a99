"""Comparisons that give the same answer however the rounding falls."""

from __future__ import annotations

from typing import Any

import numpy as np

from daskprep.table import Floats

TOLERANCE = 1e-12


def exceeds(a: Any, b: Any) -> Any:
    """``a > b`` by more than partitioning could explain. NaN exceeds nothing."""
    return a - b > TOLERANCE


def descending(scores: Floats) -> np.ndarray:
    """Positions from the largest score to the smallest, ties in order, NaN last."""
    scores = np.nan_to_num(scores, nan=-1)
    order = np.argsort(-scores, kind="stable")
    tier = np.cumsum(np.r_[False, exceeds(scores[order][:-1], scores[order][1:])])[: len(order)]
    return order[np.lexsort((order, tier))]
