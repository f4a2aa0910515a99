"""Random permutations that can be evaluated at any place without being stored."""

from __future__ import annotations

import numpy as np

from daskprep.stats.hashing import Hashes, mix

ROUNDS = 4
# On a smaller grid, so few rounds would leave some orders likelier than others.
SHORTEST_SIDE = 8
_HALF = np.uint64(32)


def permute(places: Hashes, sizes: Hashes, keys: Hashes) -> Hashes:
    """Where each place goes, in the permutation of ``range(size)`` that its key stands for."""
    sides = np.maximum(np.sqrt(sizes).astype(np.uint64) + np.uint64(1), SHORTEST_SIDE)
    moved = _on_grid(places, sides, keys)
    # The grid is a little too large. Following a stray until it is back in range stays one to one.
    strays = np.flatnonzero(moved >= sizes)
    while len(strays):
        moved[strays] = _on_grid(moved[strays], sides[strays], keys[strays])
        strays = strays[moved[strays] >= sizes[strays]]
    return moved


def _on_grid(places: Hashes, sides: Hashes, keys: Hashes) -> Hashes:
    """A Feistel network: rotate each row of a square by a random amount, transpose, repeat."""
    rows, columns = np.divmod(places, sides)
    for _ in range(ROUNDS):
        keys = keys + sides
        turned = mix(rows + keys)
        turned >>= _HALF
        turned *= sides
        turned >>= _HALF
        turned += columns
        # Unsigned, so subtracting too much gives a huge number: a remainder without a division.
        rows, columns = np.minimum(turned, turned - sides, out=turned), rows
    return rows * sides + columns
