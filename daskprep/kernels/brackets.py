"""Placing values beside the bracket of their level. Codes that are out of range are passed over."""

from __future__ import annotations

import numpy as np

from daskprep.kernels.columns import RUN, load
from daskprep.kernels.compiler import (
    Columns,
    Floats,
    FloatsOut,
    Ints,
    IntsOut,
    Shorts,
    ShortsOut,
    kernel,
)


@kernel
def place(
    columns: Columns,
    column: int,
    codes: Ints,
    lows: Floats,
    highs: Floats,
    counts: IntsOut,
    kept_codes: ShortsOut,
    kept_values: FloatsOut,
) -> int:
    """Add to five counts a level: under, at the low end, inside, at the high end, and over.

    Keeps the rows that are inside, and returns their number.
    """
    n, buffer = np.uint64(0), np.empty(RUN)
    for start in range(0, columns[3], RUN):
        values, its_codes = load(columns, column, start, buffer), codes[start:]
        for i in range(len(values)):
            level, value = np.uint64(its_codes[i]), values[i]
            if level < np.uint64(len(lows)):
                low, high = lows[level], highs[level]
                at = np.int64(value >= low) + (value > low) * (1 + (value >= high)) + (value > high)
                counts[np.uint64(5 * its_codes[i] + at)] += value == value
                kept_codes[n], kept_values[n] = level, value
                n += np.uint64(at == 2)
    return int(np.int64(n))


@kernel
def count(codes: Shorts, counts: IntsOut) -> None:
    for i in range(len(codes)):
        if codes[i] < len(counts):
            counts[codes[i]] += 1


@kernel
def deal(codes: Shorts, values: Floats, starts: IntsOut, out: FloatsOut) -> None:
    """Put each level's values side by side, from its start on."""
    for i in range(len(codes)):
        level = codes[i]
        if level < len(starts):
            out[np.uint64(starts[level])] = values[i]
            starts[level] += 1
