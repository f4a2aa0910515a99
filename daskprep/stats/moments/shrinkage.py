"""Means by level, out of fold and drawn towards the overall mean; and what they come to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from daskprep import kernels
from daskprep.stats.counts.by_level import Cells
from daskprep.stats.moments.spread import ColumnMoments, Spread
from daskprep.stats.order.ranks import Ranked, ranks_of
from daskprep.table import Floats, Label


def shrunk(dealings: Sequence[Cells], classes: Sequence[str], smooth: float | None) -> Floats:
    """By class (just one for a quantity), by the fold left out (lastly none), and by place.

    Each of ``dealings`` has all the rows, in folds of its own. Without ``smooth``, the overall
    mean counts for the level's variance over the outcome's.
    """
    edges = np.cumsum([0, *(len(cells.folds) for cells in dealings)])
    tables = np.empty((len(classes) or 1, edges[-1] + 1, dealings[0].index.n_places))
    for cells, first, stop in zip(dealings, edges, edges[1:], strict=False):
        _fill(cells, classes, smooth, tables[:, first : stop + 1])
    return tables


def _fill(cells: Cells, classes: Sequence[str], smooth: float | None, tables: Floats) -> None:
    weight, matrix = -1 if smooth is None else smooth, cells.matrix
    if cells.classes is None:
        _shrink(matrix, cells.anchor, weight, tables[0])
        return
    by_fold = cells.array.sum(axis=0)
    whole = by_fold.sum(axis=0)
    rest = np.array([*(whole - by_fold), whole])
    rest[~rest.any(axis=1)] = whole
    priors = np.ascontiguousarray(rest.T / rest.sum(axis=1))
    for chosen, table in zip(map(cells.classes.index, classes), tables, strict=True):
        kernels.cells.shrink_shares(matrix, chosen, priors[chosen], weight, table)


def _shrink(moments: Floats, anchor: float, smooth: float, out: Floats) -> None:
    n_folds, totals = len(out) - 1, np.zeros((1, moments.shape[1]))
    into_one = np.zeros(len(moments), np.int64)
    kernels.cells.merge_values(into_one, np.arange(n_folds), moments, 0, totals)
    by_fold = [Spread(n, n * 0, mean, squares) for n, mean, squares in totals.reshape(-1, 3)]
    whole = reduce(Spread.merged, by_fold)
    rest = [reduce(Spread.merged, by_fold[:i] + by_fold[i + 1 :]) for i in range(n_folds)]
    # If one fold has every row, they all get the same value, which gives no row away.
    usable = (spread if spread.n else whole for spread in [*rest, whole])
    priors = np.array([(spread.offset, spread.squares / spread.n) for spread in usable])
    kernels.cells.shrink(moments, priors, smooth, anchor, out)


def rows_in(cells: Cells) -> Floats:
    """By place and fold, those with an outcome."""
    return cells.array[:, :, 0] if cells.classes is None else np.einsum("pfc->pf", cells.array)


class Weighted(NamedTuple):
    """A column, as values and the number of rows that have each."""

    label: Label
    values: Floats
    counts: Floats


def moments_of(columns: Sequence[Weighted]) -> ColumnMoments:
    spreads = []
    for _, values, counts in columns:
        n, distances = counts.sum(), values - values[0]
        offset = np.sum(distances * counts) / n
        spreads.append((n, values[0], offset, np.sum((distances - offset) ** 2 * counts)))
    return ColumnMoments(int(n), Spread(*np.transpose(spreads)))


def medians_of(columns: Sequence[Weighted]) -> dict[Label, Ranked]:
    medians = {}
    for label, values, counts in columns:
        order, n = values.argsort(), int(counts.sum())
        ranks, fraction = ranks_of(n, [0.5])
        lower, upper = values[order[counts[order].cumsum().searchsorted(ranks, side="right")]]
        medians[label] = Ranked(lower, upper, fraction, n)
    return medians
