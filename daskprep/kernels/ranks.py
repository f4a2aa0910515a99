"""Finding the values around a quantile without sorting the column."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from daskprep.kernels.columns import address_of, emit_fetch, load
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


@intrinsic
def _verdicts(_: Any, address: Any, low: Any, high: Any, ahead: Any) -> Any:
    """Of 64 values, how many are under ``low``, up to it, under ``high``, up to it and present;
    and a bit for each that lies between the two. Meanwhile it fetches what lies ``ahead``.
    """
    result = types.Tuple([*[types.int64] * 5, types.uint64])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double, word = ir.DoubleType(), ir.IntType(64)
        vector, lines = (
            ir.VectorType(double, 64),
            builder.inttoptr(arguments[3], double.as_pointer()),
        )
        values = builder.load(builder.inttoptr(arguments[0], vector.as_pointer()), align=8)
        for item in range(0, 64, 8):
            emit_fetch(builder, builder.gep(lines, [word(item)]), 2)
        tests = []
        for pivot in arguments[1:3]:
            one = builder.insert_element(vector(None), pivot, word(0))
            each = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 64)(None))
            tests += [builder.fcmp_ordered(sign, values, each) for sign in ("<", "<=")]
        tests.append(builder.fcmp_ordered("==", values, values))
        words = [builder.bitcast(test, word) for test in tests]
        between = builder.and_(words[2], builder.not_(words[1]))
        return context.make_tuple(builder, result, [*map(builder.ctpop, words), between])

    return result(types.int64, types.float64, types.float64, types.int64), generate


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
    values: Floats, low: float, high: float, ahead: int, inside: FloatsOut
) -> tuple[int, int, int, int, int]:
    """How many values are present, under ``low``, at it, between the two, and at ``high``.

    They come in 64s, since a branch for each would be hard to predict.
    """
    n = n_under = n_low = n_high = 0
    address, kept, one = np.int64(values.ctypes.data), np.uint64(0), np.uint64(1)
    for first in range(0, len(values), 64):
        a, b, c, d, e, word = _verdicts(address + 8 * first, low, high, ahead + 8 * first)
        n, n_under, n_low, n_high = n + e, n_under + a, n_low + b - a, n_high + d - c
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
            padded = buffer[: len(values) + -len(values) % 64]
            for i in range(len(values), len(padded)):
                padded[i] = np.nan
            ahead = address_of(columns, column, start + RUN)
            a, b, c, d, e = _split(padded, low, high, ahead, own[min(n_inside, room) :])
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
