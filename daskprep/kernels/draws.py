"""Ranking rows at random within their strata, by permutations that are never stored.

Each kernel takes the rows' ``strata``, and a table with a row for each stratum. A row's place is
its number within its stratum, through the whole table; its rank is where that place is sent.
"""

from __future__ import annotations

import numpy as np

from daskprep.kernels.compiler import IntMatrix, Ints, IntsOut, helper, kernel

PLACE, SIZE, KEY, FIRST_CELL, QUOTA = range(5)
"""The table's columns. The place is that of the stratum's first row here."""
ROUNDS = 4
# On a smaller grid, so few rounds would leave some orders likelier than others.
SHORTEST_SIDE = 8
_HALF = np.uint64(32)
_MULTIPLIERS = (np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93))


@helper
def _on_grid(place: np.uint64, side: np.uint64, key: np.uint64) -> np.uint64:
    """A Feistel network: rotate each row of a square by a random amount, transpose, repeat."""
    row, column = place // side, place % side
    for _ in range(ROUNDS):
        key += side
        bits = row + key
        bits = (bits ^ bits >> _HALF) * _MULTIPLIERS[0]
        bits = (bits ^ bits >> _HALF) * _MULTIPLIERS[1]
        turned = ((bits >> _HALF) * side >> _HALF) + column
        # Unsigned, so subtracting too much gives a huge number: a remainder without a division.
        row, column = min(turned, turned - side), row
    return row * side + column


@helper
def _rank(strata: Ints, table: IntMatrix, out: IntsOut) -> None:
    places, sides = table[:, PLACE].copy(), table[:, SIZE].copy()
    for i in range(len(sides)):
        sides[i] = max(int(np.sqrt(sides[i])) + 1, SHORTEST_SIDE)
    for i in range(len(strata)):
        stratum = np.uint64(strata[i])
        side, key = np.uint64(sides[stratum]), np.uint64(table[stratum, KEY])
        rank = _on_grid(np.uint64(places[stratum]), side, key)
        # The grid is a little too large. Following a stray until it is back stays one to one.
        while rank >= np.uint64(table[stratum, SIZE]):
            rank = _on_grid(rank, side, key)
        places[stratum] += 1
        out[i] = rank


@kernel
def assign(strata: Ints, table: IntMatrix, n_folds: int, out: IntsOut) -> None:
    """Each row's cell, counted from its stratum's first.

    With folds, rows are dealt to them in order of rank. Else those under the quota move up a cell.
    """
    _rank(strata, table, out)
    for i in range(len(strata)):
        stratum = np.uint64(strata[i])
        first = table[stratum, FIRST_CELL]
        if n_folds:
            out[i] = np.uint64(first + out[i]) % np.uint64(n_folds)
        else:
            out[i] = first + (out[i] < table[stratum, QUOTA])
