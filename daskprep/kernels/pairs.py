"""Sums of each column beside one other column: a number, or the codes of a factor."""

from __future__ import annotations

import numpy as np

from daskprep.kernels.columns import RUN, load
from daskprep.kernels.compiler import Columns, Floats, FloatsOut, Ints, MatrixOut, kernel, summing


@summing
def _add_pairs(xs: FloatsOut, ys: Floats, sums: FloatsOut) -> None:
    x_anchor, y_anchor = sums[1], sums[4]
    n = x_sum = x_squares = y_sum = y_squares = products = 0.0
    for i in range(len(xs)):
        is_pair = (xs[i] == xs[i]) & (ys[i] == ys[i])
        x = xs[i] - x_anchor if is_pair else 0.0
        y = ys[i] - y_anchor if is_pair else 0.0
        n += 1.0 if is_pair else 0.0
        x_sum += x
        x_squares += x * x
        y_sum += y
        y_squares += y * y
        products += x * y
    sums[0] += n
    sums[2] += x_sum
    sums[3] += x_squares
    sums[5] += y_sum
    sums[6] += y_squares
    sums[7] += products


@kernel
def sum_pairs(columns: Columns, other: Floats, out: MatrixOut) -> None:
    """Into zeros, a row for each column, over the rows where it and the other are present.

    The count; an anchor, and the sum and the squares of the distances to it, for the column and
    then for the other; and the sum of their products.
    """
    buffer = np.empty(RUN)
    for column in range(len(columns[0])):
        sums = out[column]
        for start in range(0, columns[3], RUN):
            xs, ys = load(columns, column, start, buffer), other[start : start + RUN]
            for i in range(0 if sums[0] else len(xs)):
                if xs[i] == xs[i] and ys[i] == ys[i]:
                    sums[1], sums[4] = xs[i], ys[i]
                    break
            _add_pairs(xs, ys, sums)


@kernel
def sum_by_level(columns: Columns, codes: Ints, out: MatrixOut) -> None:
    """Into zeros, a row for each column, with four numbers for each level in turn.

    The count, an anchor, and the sum and the squares of the distances to it.
    """
    buffer = np.empty(RUN)
    for column in range(len(columns[0])):
        sums = out[column]
        for start in range(0, columns[3], RUN):
            xs, levels = load(columns, column, start, buffer), codes[start : start + RUN]
            for i in range(len(xs)):
                at = np.uint64(4 * levels[i])
                if at < np.uint64(len(sums)) and xs[i] == xs[i]:
                    if not sums[at]:
                        sums[at + np.uint64(1)] = xs[i]
                    distance = xs[i] - sums[at + np.uint64(1)]
                    sums[at] += 1
                    sums[at + np.uint64(2)] += distance
                    sums[at + np.uint64(3)] += distance * distance
