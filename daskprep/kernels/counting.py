"""Counting numbers in an open-addressed table, and sketching how many are distinct."""

from __future__ import annotations

import numpy as np

from daskprep.kernels.columns import load
from daskprep.kernels.compiler import (
    ZERO,
    Columns,
    Floats,
    FloatsOut,
    Hashes,
    HashesOut,
    HashMatrixOut,
    IntMatrix,
    IntMatrixOut,
    Ints,
    IntsOut,
    helper,
    kernel,
)

Table = tuple[IntsOut, FloatsOut, IntsOut, IntsOut, HashesOut]
"""By slot, an entry's position plus one; by entry, its value, count and slot; and room to work."""

N_ROWS, MOST_DISTINCT, SLACK, N_KEPT = range(4)
"""The figures by column; see ``Tally``."""
RUN = 2048
HELD = 2**15
"""Distinct values that a block's column may have before the rare ones are dropped."""
PROBE_BITS = 12
EXACT_BELOW = 2.0**53
TOO_LARGE = -1
_FIRST, _SECOND, _HALF = map(np.uint64, (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 32))


@helper
def _scrambled(value: float) -> np.uint64:
    bits = np.float64(value + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
    return (bits ^ bits >> _HALF) * _FIRST


def unhash(hashes: Hashes) -> Floats:
    """The values that a sketch's hashes stand for."""
    for multiplier in (_SECOND, _FIRST):
        hashes = hashes * np.uint64(pow(int(multiplier), -1, 2**64))
        hashes ^= hashes >> _HALF
    return hashes.view(np.float64)


@helper
def _sketch(values: Floats, minima: HashesOut, hashes: HashesOut) -> None:
    for first in range(0, len(values), RUN):
        run = values[first : first + RUN]
        for i in range(len(run)):
            bits = _scrambled(run[i])
            hashes[i] = (bits ^ bits >> _HALF) * _SECOND if run[i] == run[i] else ~np.uint64(0)
        for i in range(len(run)):
            place = (hashes[i] >> _HALF) * np.uint64(len(minima)) >> _HALF
            minima[place] = min(minima[place], hashes[i])


@kernel
def sketch(values: Floats, minima: HashesOut) -> None:
    """Lower the least hash in each of some equal ranges of hashes."""
    _sketch(values, minima, np.empty(RUN, np.uint64))


@helper
def _new_table(n_entries: int) -> Table:
    n_slots = 64
    while n_slots < 3 * n_entries:
        n_slots *= 2
    slots, counts, places = (
        np.empty(n_slots, np.int64),
        np.empty(n_entries, np.int64),
        np.empty(n_entries, np.int64),
    )
    for i in range(n_slots):
        slots[i] = 0
    return slots, np.empty(n_entries), counts, places, np.empty(RUN, np.uint64)


@helper
def _add(table: Table, n: int, values: Floats, weights: Ints) -> int:
    """The new number of entries. There must be room for each value to be new."""
    slots, keys, counts, places, homes = table
    size, one = np.uint64(len(slots)), np.uint64(1)
    for first in range(0, len(values), RUN):
        run, its_weights = values[first : first + RUN], weights[first:]
        for i in range(len(run)):  # on its own, this loop is vectorised
            homes[i] = (_scrambled(run[i]) >> _HALF) * size >> _HALF
        for i in range(len(run)):
            value, weight, slot = run[i], its_weights[i], homes[i]
            entry = np.uint64(slots[slot])
            if not entry or keys[entry - one] != value:
                if value != value:
                    continue
                while entry and keys[entry - one] != value:
                    slot = (slot + one) & (size - one)
                    entry = np.uint64(slots[slot])
                if not entry:
                    keys[n], counts[n], places[n] = value + 0.0, 0, slot
                    slots[slot] = n = n + 1
                    entry = np.uint64(n)
            counts[entry - one] += weight
    return n


@helper
def _clear(table: Table, n: int) -> None:
    for entry in range(n):
        table[0][table[3][entry]] = 0


@helper
def _prune(table: Table, n: int, cap: int, figures: IntsOut) -> int:
    """Past the cap, keep at most a quarter as many, and add the largest count lost to the slack."""
    if n <= cap:
        return n
    keys, counts = table[1], table[2]
    bar, n_kept = 0, n
    while n_kept > cap // 4:
        bar, n_kept = bar + 1 + bar // 4, 0
        for entry in range(n):
            n_kept += counts[entry] > bar
    _clear(table, n)
    n_kept = lost = ZERO
    for entry in range(n):
        if counts[entry] > bar:
            n_kept = _add(table, n_kept, keys[entry : entry + 1], counts[entry : entry + 1])
        else:
            lost = max(lost, counts[entry])
    figures[SLACK] += lost
    return n_kept


@helper
def _move_out(table: Table, n: int, keys: FloatsOut, counts: IntsOut, figures: IntsOut) -> None:
    for entry in range(n):
        keys[entry], counts[entry] = table[1][entry], table[2][entry]
    figures[N_KEPT] = n


@helper
def _looks_distinct(probe: Columns, column: int, buffer: FloatsOut, seen: HashesOut) -> bool:
    """A value takes its slot from any other. That misses a few repeats, but needs no branch."""
    n_present = n_repeats = start = ZERO
    while start < probe[3] and n_repeats <= 2:
        values = load(probe, column, start, buffer[:128])
        for i in range(len(values)):
            # Marked with the column, so that what earlier ones left does not count.
            bits, is_present = _scrambled(values[i]), values[i] == values[i]
            slot, mark = bits >> np.uint64(64 - PROBE_BITS), bits + np.uint64(column + 1)
            n_present += is_present
            n_repeats += is_present & (seen[slot] == mark)
            seen[slot] = mark
        start += len(values)
    return n_repeats <= 2 and 4 * n_present > 3 * probe[3]


@kernel
def count(
    columns: Columns,
    probe: Columns,
    places: Ints,
    n_sketched: int,
    cap: int,
    enough: int,
    keys: FloatsOut,
    counts: IntsOut,
    figures: IntMatrixOut,
    minima: HashMatrixOut,
) -> None:
    """Each column's counts end to end, stopping at ``enough`` distinct values. Its figures and
    its sketch go in the row that ``places`` gives.

    A column whose ``probe`` is nearly all distinct is only sketched, on its first rows. One with a
    value that may have been rounded is left out, and marked ``TOO_LARGE``.
    """
    n_rows, held, filled = columns[3], max(cap, HELD), 0
    table = _new_table(min(n_rows, held + RUN, enough + RUN))
    buffer, ones = np.empty(RUN), np.empty(RUN, np.int64)
    for i in range(RUN):
        ones[i] = 1
    seen = np.empty(2**PROBE_BITS, np.uint64)
    for i in range(len(seen)):
        seen[i] = 0
    for row in range(len(minima)):
        for i in range(minima.shape[1]):
            minima[row, i] = ~np.uint64(0)
    for column in range(len(columns[0])):
        own, least = figures[places[column]], minima[places[column]]
        own[N_ROWS], n, start = n_rows, ZERO, ZERO
        if _looks_distinct(probe, column, buffer, seen):
            for first in range(0, n_sketched, RUN):
                _sketch(load(columns, column, first, buffer[: n_sketched - first]), least, table[4])
            own[MOST_DISTINCT] = own[SLACK] = n_rows
            continue
        while start < n_rows and n < enough and own[N_ROWS] != TOO_LARGE:
            values, before = load(columns, column, start, buffer[: 32 + start]), n
            n, start = _add(table, n, values, ones), start + len(values)
            for entry in range(before, n):
                if abs(table[1][entry]) >= EXACT_BELOW:
                    own[N_ROWS] = TOO_LARGE
            _sketch(table[1][before:n], least, table[4])
            own[MOST_DISTINCT] += n - before
            n = _prune(table, n, held if start < n_rows else cap, own)
        wanted = 0 if own[N_ROWS] == TOO_LARGE else min(n, enough)
        _move_out(table, wanted, keys[filled:], counts[filled:], own)
        _clear(table, n)
        filled += wanted


@kernel
def merge(
    values: Floats,
    weights: Ints,
    edges: IntMatrix,
    cap: int,
    enough: int,
    keys: FloatsOut,
    counts: IntsOut,
    figures: IntMatrixOut,
) -> None:
    """Add up several results of ``count``, whose columns lie between a row of ``edges`` each."""
    longest = filled = 0
    for part in range(len(edges)):
        for column in range(len(figures)):
            longest = max(longest, edges[part, column + 1] - edges[part, column])
    table = _new_table(min(cap + longest, len(edges) * longest))
    for column in range(len(figures)):
        n = ZERO
        for part in range(len(edges)):
            start, stop = edges[part, column], edges[part, column + 1]
            if n < enough:
                n = _prune(
                    table,
                    _add(table, n, values[start:stop], weights[start:stop]),
                    cap,
                    figures[column],
                )
        _move_out(table, min(n, enough), keys[filled:], counts[filled:], figures[column])
        _clear(table, n)
        filled += min(n, enough)
