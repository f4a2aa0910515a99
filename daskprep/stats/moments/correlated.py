"""Choosing columns to drop so that no pair is highly correlated."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from daskprep.stats.tolerance import TOLERANCE, descending, exceeds
from daskprep.table import Floats

EXACT_BELOW_COLUMNS = 100


class Flagged(NamedTuple):
    column: int
    partner: int
    """The column of the pair that cost it its place."""


def find_correlated(matrix: Floats, cutoff: float, exact: bool | None = None) -> list[Flagged]:
    strength = np.abs(matrix)
    high = strength > cutoff + TOLERANCE
    known = ~np.isnan(strength)
    np.putmask(strength, ~known, 0)
    if len(matrix) < EXACT_BELOW_COLUMNS if exact is None else exact:
        return _one_by_one(strength, known, high)
    return _all_at_once(strength, known, high)


def _mean(total: Floats, count: Floats) -> Floats:
    return np.where(count > 0, total / np.maximum(count, 1), np.nan)


def _one_by_one(strength: Floats, known: np.ndarray, high: np.ndarray) -> list[Flagged]:
    """Means are updated after each drop."""
    for matrix in (strength, known, high):
        np.fill_diagonal(matrix, 0)
    totals, counts = strength.sum(axis=1), known.sum(axis=1)
    ranking = descending(_mean(totals, counts))
    alive, partners = np.ones(len(strength), dtype=bool), {}
    for rank, i in enumerate(ranking):
        later = ranking[rank + 1 :]
        for j in later[high[i, later] & alive[later] & alive[i]]:
            # caret sets row i against all rows but j, not against row j. We keep to that.
            rest = _mean(totals[alive].sum() - totals[j], counts[alive].sum() - counts[j])
            loser, winner = (i, j) if exceeds(totals[i] / counts[i], rest) else (j, i)
            alive[loser], partners[loser] = False, winner
            totals -= strength[loser]
            counts -= known[loser]
            if loser == i:
                break
    return [Flagged(int(column), int(partners[column])) for column in ranking if column in partners]


def _all_at_once(strength: Floats, known: np.ndarray, high: np.ndarray) -> list[Flagged]:
    """Every high pair flags its member with the larger mean, whatever else is flagged."""
    scores = _mean(strength.sum(axis=1), known.sum(axis=1))
    later, earlier = [], []
    is_flagged = np.zeros(len(scores), dtype=bool)
    for j in range(len(scores)):
        partners = np.flatnonzero(high[j, :j])
        j_loses = exceeds(scores[j], scores[partners])
        if j_loses.any():
            later.append(Flagged(j, int(partners[j_loses][0])))
        losers = partners[~j_loses & ~is_flagged[partners]]
        earlier += [Flagged(i, j) for i in losers.tolist()]
        is_flagged[losers] = True
        is_flagged[j] = j_loses.any()
    return later + earlier
