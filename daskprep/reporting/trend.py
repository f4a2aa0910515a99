"""The outcome along one predictor, for the page and the plot to draw."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from daskprep.reporting.sample import Outcome, has_levels

MOST_GROUPS = 8


class Group(NamedTuple):
    """The rows with one level or value, in one range, or with a gap."""

    ends: tuple[Any, ...]
    """The level or value; or the least and the greatest; or nothing for a gap."""
    n_rows: int
    means: tuple[float, ...]
    """Of the outcome, or the share of each of its classes."""
    quartiles: tuple[float, float]


class Trend(NamedTuple):
    groups: list[Group]
    classes: tuple[Any, ...]
    n_levels_left_out: int


@np.errstate(all="ignore")
def trend(predictor: pd.Series, outcome: Outcome, most: int = MOST_GROUPS) -> Trend:
    """By its commonest levels, by its values if they are few, else by ranges of equal count."""
    predictor, values = predictor[outcome.is_known], outcome.values[outcome.is_known]
    codes, levels = pd.factorize(predictor, sort=True)
    counts = np.bincount(codes[codes >= 0])
    if has_levels(predictor) or len(levels) <= most:
        chosen = np.sort(np.argsort(-counts, kind="stable")[:most])
        spans = [(code, code) for code in chosen]
    else:
        # By the middle of its rows, so that a very common value gets a range to itself.
        bins = (counts.cumsum() - counts / 2) * most // counts.sum()
        spans = [np.flatnonzero(bins == i)[[0, -1]].tolist() for i in np.unique(bins)]
    groups = []
    for first, last in [*spans, (-1, -1)]:
        if len(own := values[(codes >= first) & (codes <= last)]):
            ends = () if first < 0 else tuple(levels[sorted({first, last})].tolist())
            low, high = np.quantile(own[:, 0], [0.25, 0.75]).tolist()
            groups.append(Group(ends, len(own), tuple(own.mean(axis=0).tolist()), (low, high)))
    n_left_out = len(levels) - len(spans) if has_levels(predictor) else 0
    return Trend(groups, outcome.classes, n_left_out)
