"""A 64-bit mixing function, for choosing values or rows as if at random."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def mix(bits: Hashes) -> Hashes:
    """Scramble in place. One to one, so distinct inputs stay distinct."""
    for multiplier in _MULTIPLIERS:
        bits ^= bits >> _HALF
        bits *= np.uint64(multiplier)
    return bits
