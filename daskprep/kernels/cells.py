"""An outcome by level and fold. A row of ``cells`` is a level: for each fold, a few numbers.

Those are a count for each class or, of a quantity, the count, mean and sum of squared deviations.
"""

from __future__ import annotations

import numpy as np

from daskprep.kernels.compiler import (
    Floats,
    Ints,
    IntsOut,
    Matrix,
    MatrixOut,
    helper,
    kernel,
)
from daskprep.kernels.lookup import mix

Cell = tuple[float, float, float]


@kernel
def deal(start: int, n_folds: int, seed: int, out: IntsOut) -> None:
    """The folds of the rows from ``start``: each run of ``n_folds`` is dealt from a random one."""
    key = mix(np.uint64(seed) + np.uint64(1))
    for run in range(start // n_folds, (start + len(out)) // n_folds + 1):
        turn = np.int64((mix(key + np.uint64(run)) >> np.uint64(32)) * np.uint64(n_folds) >> 32)
        first = run * n_folds - start
        for i in range(max(first, 0), min(first + n_folds, len(out))):
            fold = turn + i - first
            out[np.uint64(i)] = fold - n_folds * (fold >= n_folds)


@kernel
def add_values(places: Ints, folds: Ints, values: Floats, anchor: float, cells: MatrixOut) -> None:
    """Welford's update. Means are counted from the anchor."""
    for i in range(len(places)):
        value = values[i] - anchor
        if value == value:
            row, at = np.uint64(places[i]), np.uint64(3 * folds[i])
            n, mean = cells[row, at] + 1, cells[row, at + np.uint64(1)]
            moved = mean + (value - mean) * (1 / n)
            cells[row, at], cells[row, at + np.uint64(1)] = n, moved
            cells[row, at + np.uint64(2)] += (value - mean) * (value - moved)


@kernel
def add_ones(places: Ints, columns: Ints, cells: MatrixOut) -> None:
    """A negative column is passed over."""
    for i in range(len(places)):
        if columns[i] >= 0:
            cells[np.uint64(places[i]), np.uint64(columns[i])] += 1


@helper
def _merged(a: Cell, b: Cell) -> Cell:
    n, distance = a[0] + b[0], b[1] - a[1]
    step = distance * (b[0] / max(n, 1))
    return n, a[1] + step, a[2] + b[2] + a[0] * step * distance


@kernel
def merge_values(places: Ints, folds: Ints, more: Matrix, shift: float, cells: MatrixOut) -> None:
    """Add other cells, whose anchor is greater by ``shift``, at these rows and folds."""
    for i in range(len(places)):
        row = np.uint64(places[i])
        for fold in range(len(folds)):
            at, j = 3 * folds[fold], 3 * fold
            cells[row, at], cells[row, at + 1], cells[row, at + 2] = _merged(
                (cells[row, at], cells[row, at + 1], cells[row, at + 2]),
                (more[i, j], more[i, j + 1] + shift, more[i, j + 2]),
            )


@kernel
def merge_counts(places: Ints, columns: Ints, more: Matrix, cells: MatrixOut) -> None:
    for i in range(len(places)):
        for j in range(len(columns)):
            cells[np.uint64(places[i]), np.uint64(columns[j])] += more[i, j]


@helper
def _drawn(level: Cell, prior_mean: float, prior_variance: float, smooth: float) -> float:
    n, mean, spread = level
    own_weight = n if smooth >= 0 else n * n * prior_variance
    weights = own_weight + (smooth if smooth >= 0 else spread)
    return prior_mean + (own_weight / weights if weights > 0 else 0.0) * (mean - prior_mean)


@kernel
def shrink(cells: Matrix, priors: Matrix, smooth: float, anchor: float, out: MatrixOut) -> None:
    """Each level's mean without each fold, and lastly with all, drawn towards a prior.

    ``priors`` has a mean and a variance for each row of ``out``. A negative ``smooth`` stands for
    the level's variance over the prior's.
    """
    n_folds = cells.shape[1] // 3
    later = np.zeros((n_folds + 1, 3))
    for row in range(len(cells)):
        so_far = (0.0, 0.0, 0.0)
        for fold in range(n_folds - 1, 0, -1):
            own = (cells[row, 3 * fold], cells[row, 3 * fold + 1], cells[row, 3 * fold + 2])
            so_far = _merged(so_far, own)
            later[fold - 1, 0], later[fold - 1, 1], later[fold - 1, 2] = so_far
        so_far = (0.0, 0.0, 0.0)
        for fold in range(n_folds + 1):
            rest = _merged(so_far, (later[fold, 0], later[fold, 1], later[fold, 2]))
            out[fold, row] = anchor + _drawn(rest, priors[fold, 0], priors[fold, 1], smooth)
            if fold < n_folds:
                own = (cells[row, 3 * fold], cells[row, 3 * fold + 1], cells[row, 3 * fold + 2])
                so_far = _merged(so_far, own)


@kernel
def shrink_shares(
    cells: Matrix, chosen: int, priors: Floats, smooth: float, out: MatrixOut
) -> None:
    """``shrink`` for the share of one class. Counts are exact, so a fold's can be subtracted."""
    n_folds = len(out) - 1
    n_classes, by_fold = cells.shape[1] // n_folds, np.zeros((n_folds + 1, 2))
    for row in range(len(cells)):
        all_rows, all_hits = 0.0, 0.0
        for fold in range(n_folds):
            n, hits = 0.0, cells[row, np.uint64(fold * n_classes + chosen)]
            for i in range(n_classes):
                n += cells[row, np.uint64(fold * n_classes + i)]
            by_fold[fold, 0], by_fold[fold, 1] = n, hits
            all_rows, all_hits = all_rows + n, all_hits + hits
        for fold in range(n_folds + 1):
            n, hits, prior = all_rows - by_fold[fold, 0], all_hits - by_fold[fold, 1], priors[fold]
            share = hits / max(n, 1)
            rest = (n, share, hits * (1 - share))
            out[fold, row] = _drawn(rest, prior, prior * (1 - prior), smooth)
