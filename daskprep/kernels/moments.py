"""Sums of the distances from a typical value, which keep their digits far from zero."""

from __future__ import annotations

import math

import numpy as np

from daskprep.kernels.columns import RUN, load
from daskprep.kernels.compiler import (
    Columns,
    Floats,
    FloatsOut,
    Ints,
    MatrixOut,
    helper,
    kernel,
    summing,
)

N_PROBES = 7


@helper
def anchor_of(columns: Columns, column: int, buffer: FloatsOut) -> float:
    """The median of the first finite value in each seventh of the column; 0 if there is none."""
    found, n_found, n_rows = buffer[:N_PROBES], 0, columns[3]
    for probe in range(N_PROBES):
        start, stop = n_rows * probe // N_PROBES, n_rows * (probe + 1) // N_PROBES
        value, length = np.nan, 1
        while start < stop and not math.isfinite(value):
            room = buffer[N_PROBES : N_PROBES + min(length, stop - start)]
            values = load(columns, column, start, room)
            for value in values:
                if math.isfinite(value):
                    break
            start, length = start + len(values), 4 * len(values)
        if math.isfinite(value):
            place = n_found
            while place and found[place - 1] > value:
                found[place], place = found[place - 1], place - 1
            found[place], n_found = value, n_found + 1
    return found[n_found // 2] if n_found else 0.0


@helper
def deviation(value: float, anchor: float) -> float:
    """0 for a gap. Apart from the sums, so that they cannot be reordered into it."""
    return value - anchor if value == value else 0.0


@summing
def _sums(values: Floats, anchor: float) -> tuple[int, float, float]:
    n, total, squares = 0, 0.0, 0.0
    for i in range(len(values)):
        distance = deviation(values[i], anchor)
        n += values[i] == values[i]
        total += distance
        squares += distance * distance
    return n, total, squares


@kernel
def sum_up(columns: Columns, buffer: FloatsOut, out: MatrixOut) -> None:
    """Into four rows of zeros: the count, the anchor, and the sum and squares of the distances."""
    for column in range(len(columns[0])):
        anchor = out[1, column] = anchor_of(columns, column, buffer)
        for start in range(0, columns[3], len(buffer)):
            n, total, squares = _sums(load(columns, column, start, buffer), anchor)
            out[0, column] += n
            out[2, column] += total
            out[3, column] += squares


@kernel
def sum_pairs(columns: Columns, firsts: Ints, seconds: Ints, out: MatrixOut) -> None:
    """``sum_up`` for each first column on the rows that it shares with the second, and in a fifth
    row the sum of the products of their deviations.
    """
    buffer = np.empty(2 * RUN)
    for pair in range(len(firsts)):
        n = anchor = its_anchor = total = its_total = squares = products = 0.0
        for start in range(0, columns[3], RUN):
            own = load(columns, firsts[pair], start, buffer[:RUN])
            other = load(columns, seconds[pair], start, buffer[RUN:])
            for i in range(len(own)):
                if own[i] == own[i] and other[i] == other[i]:
                    if not n:
                        anchor, its_anchor = own[i], other[i]
                    x, y = own[i] - anchor, other[i] - its_anchor
                    n, total, its_total = n + 1, total + x, its_total + y
                    squares, products = squares + x * x, products + x * y
        out[0, pair], out[1, pair], out[2, pair], out[3, pair] = n, anchor, total, squares
        out[4, pair] = products - total * its_total / max(n, 1.0)


@kernel
def find_ends(columns: Columns, buffer: FloatsOut, out: MatrixOut) -> None:
    """Into three rows: the least value, the greatest, and how many are present."""
    lows, highs = np.empty(len(buffer)), np.empty(len(buffer))
    for column in range(len(columns[0])):
        n, width = 0, min(len(buffer), columns[3])
        for i in range(width):
            lows[i], highs[i] = np.inf, -np.inf
        for start in range(0, columns[3], len(buffer)):
            values = load(columns, column, start, buffer)
            for i in range(len(values)):  # an end for each place in the run, so that it vectorises
                n += values[i] == values[i]
                lows[i] = values[i] if values[i] < lows[i] else lows[i]
                highs[i] = values[i] if values[i] > highs[i] else highs[i]
        low, high = (np.inf, -np.inf) if n else (np.nan, np.nan)
        for i in range(width if n else 0):
            low, high = min(low, lows[i]), max(high, highs[i])
        out[0, column], out[1, column], out[2, column] = low, high, n
