"""Finding text among levels, both held as Arrow holds them: bytes, and where each text starts.

A slot of the open-addressed table is 0, or half of a level's hash above its number from 1.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types

from daskprep.kernels.columns import emit_fetch
from daskprep.kernels.compiler import (
    Bytes,
    BytesOut,
    Floats,
    Hashes,
    HashesOut,
    Ints,
    IntsOut,
    helper,
    intrinsic,
    kernel,
)

_HALF, _LOW, _ONE = np.uint64(32), np.uint64(2**32 - 1), np.uint64(1)
_MULTIPLIERS = (np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93))


@intrinsic
def _word(_: Any, data: Any, at: Any) -> Any:
    """Eight bytes, from anywhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        kind = context.get_value_type(types.uint64).as_pointer()
        return builder.load(builder.bitcast(builder.gep(array.data, [arguments[1]]), kind), align=1)

    return types.uint64(data, types.int64), generate


@intrinsic
def _fetch(_: Any, array: Any, at: Any) -> Any:
    """Have the processor start to load an item."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        emit_fetch(builder, builder.gep(items, [arguments[1]]), 3)
        return context.get_dummy_value()

    return types.none(array, types.uint64), generate


@helper
def mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> _HALF) * _MULTIPLIERS[0]
    bits = (bits ^ bits >> _HALF) * _MULTIPLIERS[1]
    return bits ^ bits >> _HALF


@kernel
def hash_texts(offsets: Ints, data: Bytes, out: HashesOut) -> None:
    """Saved fingerprints depend on these very hashes."""
    for i in range(len(out)):
        start, stop = offsets[i], offsets[i + 1]
        bits, last = np.uint64(stop - start + 1) * _MULTIPLIERS[0], np.uint64(0)
        if stop - start >= 8:
            # Outside the loop, whose end is hard to predict where lengths vary.
            mixed = mix(bits ^ _word(data, start))
            bits, start = mixed if start + 8 < stop else bits, start + 8
            while start + 8 < stop:
                bits = mix(bits ^ _word(data, start))
                start += 8
            last = _word(data, stop - 8)
        else:
            for at in range(start, stop):
                last = last << np.uint64(8) | np.uint64(data[np.uint64(at)])
        out[i] = mix(bits ^ last)


@kernel
def sort_keys(offsets: Ints, data: Bytes, n_shared: int, out: HashesOut) -> None:
    """The eight bytes after those that all texts share, as a number that sorts as they do."""
    for i in range(len(out)):
        key, start = np.uint64(0), offsets[i] + n_shared
        for at in range(start, start + 8):
            key = key << np.uint64(8) | np.uint64(data[np.uint64(at)] if at < offsets[i + 1] else 0)
        out[i] = key


@kernel
def enter(hashes: Hashes, slots: HashesOut) -> None:
    """Distinct levels, into an empty table."""
    mask = np.uint64(len(slots) - 1)
    for level in range(len(hashes)):
        at = hashes[level] & mask
        while slots[at]:
            at = (at + _ONE) & mask
        slots[at] = hashes[level] & ~_LOW | np.uint64(level + 1)


@kernel
def find(
    wanted: Ints,
    hashes: Hashes,
    offsets: Ints,
    data: Bytes,
    slots: HashesOut,
    their_offsets: Ints,
    their_data: Bytes,
    out: IntsOut,
) -> None:
    """The level of each text that is wanted, or -1."""
    mask = np.uint64(len(slots) - 1)
    # Each loop does little, so that the processor waits for many far reads at once.
    for i in range(len(wanted)):
        out[i] = slots[hashes[np.uint64(wanted[i])] & mask]
    for i in range(len(wanted)):
        if i + 16 < len(wanted):  # where a later level ends, and then its text
            _fetch(their_offsets, np.uint64(out[i + 16]) & _LOW)
            soon = np.uint64(out[i + 8]) & _LOW
            _fetch(their_data, np.uint64(their_offsets[soon]) - _ONE)
        text, slot = np.uint64(wanted[i]), np.uint64(out[i])
        bits, start = hashes[text], offsets[text]
        length, at = offsets[text + _ONE] - start, bits & mask
        while slot:
            if (slot ^ bits) <= _LOW:
                first = their_offsets[(slot & _LOW) - _ONE]
                differs = np.uint64(their_offsets[slot & _LOW] - first != length)
                if not differs and length >= 8:
                    last = length - 8
                    differs = _word(data, start) ^ _word(their_data, first)
                    differs |= _word(data, start + last) ^ _word(their_data, first + last)
                    for j in range(8, last, 8):
                        differs |= _word(data, start + j) ^ _word(their_data, first + j)
                elif not differs:
                    for j in range(length):
                        differs |= data[np.uint64(start + j)] ^ their_data[np.uint64(first + j)]
                if not differs:
                    break
            at = (at + _ONE) & mask
            slot = slots[at]
        out[i] = np.int64(slot & _LOW) - 1


@kernel
def add(
    wanted: Ints,
    hashes: Hashes,
    offsets: Ints,
    data: Bytes,
    slots: HashesOut,
    their_offsets: IntsOut,
    their_data: BytesOut,
    n_levels: int,
    out: IntsOut,
) -> int:
    """Make levels of the texts that ``find`` left at -1. There must be room for them all."""
    mask = np.uint64(len(slots) - 1)
    for i in range(len(wanted)):
        if out[i] >= 0:
            continue
        text = np.uint64(wanted[i])
        bits, start = hashes[text], offsets[text]
        length, at = offsets[text + _ONE] - start, bits & mask
        while slots[at]:
            if (slots[at] ^ bits) <= _LOW:
                first = their_offsets[(slots[at] & _LOW) - _ONE]
                j = 0 if their_offsets[slots[at] & _LOW] - first == length else length + 1
                while j < length and data[start + j] == their_data[first + j]:
                    j += 1
                if j == length:
                    break
            at = (at + _ONE) & mask
        if not slots[at]:
            first = their_offsets[n_levels]
            for j in range(length):
                their_data[np.uint64(first + j)] = data[np.uint64(start + j)]
            n_levels += 1
            their_offsets[n_levels] = first + length
            slots[at] = bits & ~_LOW | np.uint64(n_levels)
        out[i] = np.int64(slots[at] & _LOW) - 1
    return n_levels


@kernel
def first_seen(codes: Ints, is_seen: BytesOut, out: IntsOut) -> int:
    """The codes that occur, in order, and how many. Both outputs have a spare place for -1."""
    n_seen, is_seen[0] = 0, 1
    for i in range(len(codes)):
        at = np.uint64(codes[i] + 1)
        out[np.uint64(n_seen)] = codes[i]
        n_seen += 1 - is_seen[at]
        is_seen[at] = 1
    return n_seen


@kernel
def stir(codes: Ints, hashes: Hashes, out: HashesOut) -> None:
    """One more column into the hash of each row."""
    for i in range(len(codes)):
        out[i] = mix(out[i] + (hashes[np.uint64(codes[i])] if codes[i] >= 0 else _MULTIPLIERS[1]))


@kernel
def stir_numbers(values: Floats, out: HashesOut) -> None:
    """To the digits of a float32, which come through most conversions. Both zeros are one."""
    for i in range(len(values)):
        bits = np.uint64(np.float32(values[i] + 0.0).view(np.uint32))
        out[i] = mix(
            out[i] + (bits + _MULTIPLIERS[0] if values[i] == values[i] else _MULTIPLIERS[1])
        )
