"""Bounded pictures of columns that depend on the values alone, and not on their order.

A number's bin is the leading bits of its float64. As few bits are cut off as leave ``N_BINS``
bins in use, so the bins are as fine near 1e9 as near 0, and an outlier costs only its own.
"""

from __future__ import annotations

import numpy as np

from daskprep.kernels.columns import RUN, load
from daskprep.kernels.compiler import (
    ZERO,
    Bytes,
    Columns,
    Floats,
    IntMatrix,
    IntMatrixOut,
    Ints,
    IntsOut,
    helper,
    kernel,
)

N_BINS = 256
CUT, USED, GAPS, INFINITE, FRACTIONS, LOW, HIGH, KEYS = range(8)
COUNTS = KEYS + N_BINS + 1
WIDTH = COUNTS + N_BINS + 1
"""A column's state is one row of this many integers. Bin 0 takes what is not finite."""
NO_KEY = -(2**63)
_MAGNITUDE, _INFINITY = 2**63 - 1, 0x7FF << 52
_SLOT_BITS = 12
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@helper
def _slot_of(key: int) -> np.uint64:
    return np.uint64(key) * _MULTIPLIER >> np.uint64(64 - _SLOT_BITS)


@helper
def _enter(keys: Ints, weights: Ints, cut: int, state: IntsOut, slots: np.ndarray) -> int:
    """Add keys to the bins until one does not fit, and return how many did. No weights mean 1."""
    known, counts = state[KEYS:COUNTS], state[COUNTS:]
    for i in range(len(keys)):
        key = keys[i] >> cut if keys[i] != NO_KEY else NO_KEY
        slot = _slot_of(key)
        while known[slots[slot]] != key:
            if slots[slot]:
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            elif state[USED] == N_BINS:
                return i
            else:
                slots[slot] = state[USED] = state[USED] + 1
                known[slots[slot]], counts[slots[slot]] = key, 0
        counts[slots[slot]] += weights[i] if len(weights) else 1
    return len(keys)


@helper
def _regroup(state: IntsOut, cut: int, slots: np.ndarray) -> None:
    """Cut further bits off the bins, and fill the slots for them."""
    for slot in range(len(slots)):
        slots[slot] = 0
    n = state[USED]
    state[CUT], state[USED] = state[CUT] + cut, 0
    # In place: a bin can only move towards the front.
    _enter(state[KEYS + 1 :][:n], state[COUNTS + 1 :][:n].copy(), cut, state, slots)


@helper
def _add(keys: IntsOut, weights: IntsOut, cut: int, state: IntsOut, slots: np.ndarray) -> None:
    """``cut`` bits are already off the keys."""
    while True:
        n = _enter(keys, weights, state[CUT] - cut, state, slots)
        if n == len(keys):
            return
        keys, weights = keys[n:], weights[n:]
        _regroup(state, _next_cut(state, keys, slots), slots)


@helper
def _next_cut(state: IntsOut, keys: Ints, slots: np.ndarray) -> int:
    """Further bits that must go if the bins are to take the keys.

    Keys that fall in more slots than there are bins cannot fit. The slots are left spoiled.
    """
    if state[CUT]:
        return 1
    too_few = 0
    for trial in range(6):
        cut, mark, n = too_few + (32 >> trial), N_BINS + 1 + trial, 0
        for i in range(N_BINS + len(keys)):
            key = state[KEYS + 1 + i] if i < N_BINS else keys[i - N_BINS]
            slot = _slot_of(key >> cut)
            n += (slots[slot] != mark) & (key != NO_KEY)
            slots[slot] = mark
        too_few = cut if n > N_BINS else too_few
    return too_few + 1


@helper
def _read(values: Floats, keys: IntsOut, state: IntsOut) -> None:
    """Integers that order as the values do, and the facts that need no bin."""
    n_gaps = n_infinite = n_fractions = 0
    low, high = state[LOW], state[HIGH]
    for i in range(len(values)):
        bits = int(np.float64(values[i] + 0.0).view(np.int64))  # adding 0 turns -0.0 into 0.0
        size, key = bits & _MAGNITUDE, bits ^ (bits >> 63 & _MAGNITUDE)
        n_gaps += size > _INFINITY
        n_infinite += size == _INFINITY
        n_fractions += values[i] > np.floor(values[i])
        keys[i] = key if size < _INFINITY else NO_KEY
        low, high = min(low, key if size < _INFINITY else _MAGNITUDE), max(high, keys[i])
    state[GAPS] += n_gaps
    state[INFINITE] += n_infinite
    state[FRACTIONS] += n_fractions
    state[LOW], state[HIGH] = low, high


@kernel
def count(columns: Columns, states: IntMatrixOut) -> None:
    buffer, keys, slots = np.empty(RUN), np.empty(RUN, np.int64), np.empty(2**_SLOT_BITS, np.uint16)
    for column in range(len(states)):
        state = states[column]
        _regroup(state, ZERO, slots)
        for start in range(0, columns[3], RUN):
            values = load(columns, column, start, buffer)
            _read(values, keys, state)
            _add(keys[: len(values)], keys[:0], ZERO, state, slots)


@kernel
def merge(others: IntMatrix, states: IntMatrixOut) -> None:
    slots = np.empty(2**_SLOT_BITS, np.uint16)
    for column in range(len(states)):
        state, other = states[column], others[column].copy()
        _regroup(state, max(other[CUT] - state[CUT], 0), slots)
        n = other[USED]
        _add(other[KEYS + 1 :][:n], other[COUNTS + 1 :][:n], other[CUT], state, slots)
        for fact in range(GAPS, LOW):
            state[fact] += other[fact]
        state[LOW], state[HIGH] = min(state[LOW], other[LOW]), max(state[HIGH], other[HIGH])


def blank(n_columns: int) -> Ints:
    states = np.zeros((n_columns, WIDTH), np.int64)
    states[:, [LOW, HIGH, KEYS]] = _MAGNITUDE, NO_KEY, NO_KEY
    return states


N_CASES, N_BUCKETS = 4, 64
_END = 8
"""Bytes read at each end of a text, so that a long one costs no more."""


@kernel
def glance(offsets: Ints, text: Bytes, weights: Ints, out: IntMatrixOut) -> None:
    """Count texts by case (bit 0 for a lower-case letter, bit 1 for a capital) and by hash."""
    for i in range(len(weights)):
        start, length = offsets[i], offsets[i + 1] - offsets[i]
        case, code = 0, np.uint64(length)
        for k in range(min(length, 2 * _END)):
            byte = text[np.uint64(start + k + (k >= _END) * max(length - 2 * _END, 0))]
            case |= int(np.uint8(byte - 97) < 26) + 2 * int(np.uint8(byte - 65) < 26)
            code = code * np.uint64(33) + np.uint64(byte)
        out[case, (code * _MULTIPLIER >> np.uint64(32)) % np.uint64(N_BUCKETS)] += weights[i]
