"""Finding the values around a quantile without sorting the column."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numba import types

from daskprep.kernels.columns import load
from daskprep.kernels.compiler import (
    Columns,
    Floats,
    FloatsOut,
    IntMatrixOut,
    Matrix,
    MatrixOut,
    helper,
    intrinsic,
    kernel,
)

RUN = 2048


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return word(word), generate


@helper
def _pivots(sample: Floats, prob: float, margin: float) -> tuple[float, float]:
    """Two values of a sorted sample, gaps last, that lie well to each side of the quantile."""
    n = 0
    for value in sample:
        n += value == value
    reach = margin * math.sqrt(n) + 2
    first, last = math.floor(prob * n - reach), math.ceil(prob * n + reach)
    return sample[first] if first >= 0 else -np.inf, sample[last] if last < n else np.inf


@helper
def _split(
    values: Floats, low: float, high: float, inside: FloatsOut
) -> tuple[int, int, int, int, int]:
    """How many values are present, under ``low``, at it, between the two, and at ``high``."""
    n = n_under = n_low = n_high = 0
    for i in range(len(values)):
        n += values[i] == values[i]
        n_under += values[i] < low
        n_low += values[i] == low
        n_high += values[i] == high
    # A branch for each value would be hard to predict, so note 64 verdicts as the bits of a word.
    kept, one = np.uint64(0), np.uint64(1)
    for first in range(0, len(values), 64):
        word = np.uint64(0)
        for i in range(min(64, len(values) - first)):
            value = values[np.uint64(first + i)]
            word |= np.uint64((value > low) & (value < high)) << np.uint64(i)
        while word:
            inside[kept] = values[np.uint64(first) + _lowest_bit(word)]
            kept, word = kept + one, word & (word - one)
    return n, n_under, n_low, int(np.int64(kept)), n_high if high > low else 0


@kernel
def surround(
    columns: Columns,
    samples: Matrix,
    prob: float,
    margin: float,
    width: int,
    least: float,
    most: float,
    held: MatrixOut,
    counts: IntMatrixOut,
    ends: MatrixOut,
) -> None:
    """For each column, in no order and padded with NaN, the values next to its quantile.

    Only values from ``least`` to ``most`` count. The rows of ``counts`` and ``ends`` are those of
    ``Windows``: held, below and seen; floor and ceiling. Ties are held only within ``width``.
    """
    buffer, longest = np.empty(RUN), 0
    for column in range(len(columns[0])):
        (low, high), own = _pivots(samples[column], prob, margin), held[column]
        n = n_under = n_low = n_inside = n_high = 0
        room = len(own) - width - RUN
        for start in range(0, columns[3], RUN):
            values = load(columns, column, start, buffer)
            if least > -np.inf or most < np.inf:
                for i in range(len(values)):
                    values[i] = values[i] if least <= values[i] <= most else np.nan
            a, b, c, d, e = _split(values, low, high, own[min(n_inside, room) :])
            n, n_under, n_low, n_inside, n_high = (
                n + a,
                n_under + b,
                n_low + c,
                n_inside + d,
                n_high + e,
            )

        # In ranks: ties at low end at ``first``, and ties at high begin at ``last``.
        first, last = n_under + n_low, n_under + n_low + n_inside
        start = max(min(int((n - 1) * prob) + 1 - width // 2, n - width), 0)
        start, stop = (
            min(max(start, n_under), last + n_high),
            min(max(start + width, n_under), last + n_high),
        )
        n_held = 0
        if start < last and stop > first:
            start, stop, n_held = min(start, first), max(stop, last), n_inside
        floor, ceiling = low if start <= first else high, high if stop >= last else low
        floor, ceiling = floor if start else -np.inf, ceiling if stop < n else np.inf
        if n_held > room:  # the sample misled, so this window can prove nothing
            stop, n_held, floor, ceiling = start, 0, np.inf, -np.inf
        n_lows = max(min(stop, first) - start, 0)
        for i in range(n_held, stop - start):
            own[i] = low if i < n_held + n_lows else high
        counts[0, column], counts[1, column], counts[2, column] = stop - start, start, n
        ends[0, column], ends[1, column], longest = floor, ceiling, max(longest, stop - start)
    for column in range(len(columns[0])):
        for i in range(counts[0, column], max(longest, width)):
            held[column, i] = np.nan
