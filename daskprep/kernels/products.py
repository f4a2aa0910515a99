"""Sums of the products of all pairs of columns, in a triangle that is stored row after row."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from daskprep.kernels.columns import RUN, address_of, emit_fetch, load
from daskprep.kernels.compiler import (
    Columns,
    FlagsOut,
    Floats,
    FloatsOut,
    Ints,
    Matrix,
    MatrixOut,
    helper,
    intrinsic,
    kernel,
)
from daskprep.kernels.moments import anchor_of, deviation

# As many running sums as there are vector registers to spare.
DOWN, ACROSS, LANES = (6, 4, 8) if binding.get_host_cpu_features().get("avx512f") else (4, 3, 4)
# Rows a power of two apart would evict one another from the cache.
PITCH = RUN + 8
PANEL = 120
"""Rows of the tile that stay in the second-level cache while all the others pass."""
# A sum of squares that shrinks this much on centring has lost too many digits.
CANCELLATION = 1e-4


@intrinsic
def _dots(_: Any, left: Any, right: Any, n_vectors: Any, ahead: Any) -> Any:
    """The dot products of ``DOWN`` rows of a tile with ``ACROSS`` rows, given their addresses.

    Spelled out in vectors, as the compiler would choose narrow ones on many processors. The
    arithmetic leaves memory idle, so meanwhile it fetches what lies ``ahead`` into the cache.
    """
    result = types.UniTuple(types.float64, DOWN * ACROSS)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        vector = ir.VectorType(double, LANES)
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(result.count)]

        def read(address: Any, row: int, index: Any) -> Any:
            first = builder.add(address, address.type(8 * PITCH * row))
            vectors = builder.inttoptr(first, vector.as_pointer())
            return builder.load(builder.gep(vectors, [index]), align=8)

        lines = builder.inttoptr(arguments[3], vector.as_pointer())
        with cgutils.for_range(builder, arguments[2]) as loop:
            emit_fetch(builder, builder.gep(lines, [loop.index]), 2)
            rights = [read(arguments[1], row, loop.index) for row in range(ACROSS)]
            for row in range(DOWN):
                own = read(arguments[0], row, loop.index)
                for other, total in zip(rights, sums[row * ACROSS :], strict=False):
                    product = builder.fmul(own, other, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), product, flags=["contract"]), total
                    )
        kind, name = (
            ir.FunctionType(double, [double, vector]),
            f"llvm.vector.reduce.fadd.v{LANES}f64",
        )
        add_lanes = cgutils.get_or_insert_function(builder.module, kind, name)
        totals = [
            builder.call(add_lanes, [double(-0.0), builder.load(total)], fastmath=["reassoc"])
            for total in sums
        ]
        return context.make_tuple(builder, result, totals)

    return result(*[types.int64] * 4), generate


@helper
def _add_dots(tile: Floats, n_vectors: int, edges: Ints, ahead: Ints, out: FloatsOut) -> None:
    """``out[edges[i] + j]`` gains row i times row j, for as many j as ``edges`` leaves room."""
    n_rows, address, n_calls = len(edges) - 1, np.int64(tile.ctypes.data), 0
    for panel in range(0, n_rows, PANEL):
        for top in range(panel, n_rows, DOWN):
            bottom, widest = min(top + DOWN, n_rows), 0
            for i in range(top, bottom):
                widest = max(widest, edges[i + 1] - edges[i])
            for left in range(panel, min(panel + PANEL, widest), ACROSS):
                coming, n_calls = ahead[n_calls] if n_calls < len(ahead) else address, n_calls + 1
                dots = _dots(
                    address + 8 * PITCH * top, address + 8 * PITCH * left, n_vectors, coming
                )
                for i in range(DOWN):
                    if top + i < bottom:
                        first, stop = edges[top + i] + left, edges[top + i + 1]
                        for j in range(ACROSS):
                            if first + j < stop:
                                out[np.uint64(first + j)] += dots[i * ACROSS + j]


@kernel
def sum_products(
    columns: Columns, slots: Ints, edges: Ints, anchors: FloatsOut, out: FloatsOut
) -> bool:
    """Products among these series, in turn: ones; for each further slot, where its column is
    present; each column's distances from its anchor; and, if there are such slots, their squares.

    Gives up, and returns False, at a gap in a column whose slot is 0.
    """
    n_columns, n_slots = len(columns[0]), 1
    for slot in slots:
        n_slots += slot > 0
    # Whole blocks of rows are multiplied, so there are rows to spare. Vectors start on cache lines.
    room = np.empty((len(edges) + DOWN) * PITCH + 8)
    tile = room[-np.int64(room.ctypes.data) % 64 // 8 :]
    ahead = np.empty(n_columns, np.int64)
    for i in range(len(tile)):
        tile[i] = 0
    for column in range(n_columns):
        anchors[column] = anchor_of(columns, column, tile[:RUN])
    for start in range(0, columns[3], RUN):
        length = min(RUN, columns[3] - start)
        for i in range(RUN):
            tile[i] = i < length
        for column in range(n_columns):
            values = load(columns, column, start, tile[(n_slots + column) * PITCH :][:RUN])
            ahead[column] = address_of(columns, column, start + RUN)
            if slots[column]:
                present = tile[slots[column] * PITCH :]
                for i in range(length):
                    present[i] = values[i] == values[i]
            n_gaps, anchor = 0, anchors[column]
            for i in range(length):
                n_gaps += values[i] != values[i]
                values[i] = deviation(values[i], anchor)
            if n_gaps and not slots[column]:
                return False
            if n_slots > 1:
                squares = tile[(n_slots + n_columns + column) * PITCH :]
                for i in range(length):
                    squares[i] = values[i] * values[i]
        for i in range(length, length + -length % LANES):
            for row in range(len(edges)):
                tile[row * PITCH + i] = 0
        _add_dots(tile, -(-length // LANES), edges, ahead, out)
    return True


@kernel
def centre(
    sums: Floats,
    slots: Ints,
    edges: Ints,
    products: FloatsOut,
    n: MatrixOut,
    offsets: MatrixOut,
    squares: MatrixOut,
    spoiled: FlagsOut,
) -> None:
    """Move what ``sum_products`` found from the anchors to the means, by column and slot."""
    n_columns, n_slots = n.shape
    for i in range(n_columns):
        row = edges[n_slots + i]
        for slot in range(n_slots):
            n[i, slot] = sums[edges[max(slot, slots[i])] + min(slot, slots[i])]
            offsets[i, slot] = sums[row + slot] / max(n[i, slot], 1.0)
            raw = sums[edges[n_slots + n_columns + i] + slot if n_slots > 1 else row + n_slots + i]
            centred = raw - sums[row + slot] * offsets[i, slot]
            squares[i, slot] = 0.0 if centred < 0 else centred
            spoiled[i * n_slots + slot] = slot > 0 and centred < CANCELLATION * raw
        for j in range(i + 1):
            shift = sums[row + slots[j]] * offsets[j, slots[i]]
            products[i * (i + 1) // 2 + j] = sums[row + n_slots + j] - shift


@kernel
def combine(triangle: FloatsOut, by_slot: Matrix, slots: Ints, divide: bool) -> None:
    """Add to each pair, or divide it by, the one column's figure for it times the other's."""
    for i in range(len(slots)):
        row, slot = triangle[i * (i + 1) // 2 :], slots[i]
        for j in range(i + 1):
            product = by_slot[i, slots[j]] * by_slot[j, slot]
            row[j] = row[j] / product if divide else row[j] + product


@kernel
def select(triangle: Floats, wanted: Ints, out: FloatsOut) -> None:
    for a in range(len(wanted)):
        for b in range(a + 1):
            i, j = max(wanted[a], wanted[b]), min(wanted[a], wanted[b])
            out[a * (a + 1) // 2 + b] = triangle[i * (i + 1) // 2 + j]


@kernel
def mirror(triangle: Floats, out: MatrixOut) -> None:
    for i in range(len(out)):
        for j in range(i + 1):
            out[i, j] = out[j, i] = triangle[i * (i + 1) // 2 + j]
