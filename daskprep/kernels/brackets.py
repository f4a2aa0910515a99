"""Placing values beside the bracket of their level. Codes that are out of range are passed over."""

from __future__ import annotations

import numpy as np

from daskprep.kernels.compiler import Floats, FloatsOut, Ints, IntsOut, kernel


@kernel
def place(
    codes: Ints, values: Floats, lows: Floats, highs: Floats, counts: IntsOut, inside: IntsOut
) -> int:
    """Add to five counts a level: under, at the low end, inside, at the high end, and over.

    Writes the rows that are inside, and returns their number.
    """
    n = np.uint64(0)
    for i in range(len(codes)):
        level, value = np.uint64(codes[i]), values[i]
        if level < np.uint64(len(lows)):
            low, high = lows[level], highs[level]
            at = np.int64(value >= low) + (value > low) * (1 + (value >= high)) + (value > high)
            counts[np.uint64(5 * codes[i] + at)] += value == value
            inside[n] = i
            n += np.uint64(at == 2)
    return int(np.int64(n))


@kernel
def deal(codes: Ints, values: Floats, starts: IntsOut, out: FloatsOut) -> None:
    """Put each level's values side by side, from its start on."""
    for i in range(len(codes)):
        level = np.uint64(codes[i])
        if level < np.uint64(len(starts)):
            out[np.uint64(starts[level])] = values[i]
            starts[level] += 1
