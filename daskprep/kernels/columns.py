"""Reading columns where they lie. Every kernel gets its values through ``load``."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.core import cgutils

from daskprep.kernels.compiler import (
    Columns,
    FlagsOut,
    FloatsOut,
    Ints,
    MatrixOut,
    helper,
    intrinsic,
    kernel,
)

DTYPES = {np.dtype(name): i for i, name in enumerate(["f8", "f4", "i8", "i4", "i2", "i1", "u1"])}
"""Those that are read in place, and their codes."""
DTYPES[np.dtype(bool)] = DTYPES[np.dtype("u1")]
OPERATIONS: dict[object, int] = {
    np.subtract: 0,
    np.divide: 1,
    np.add: 2,
    np.multiply: 3,
    "fill": 4,
    "indicate": 5,
}
RUN = 512
"""Rows loaded at a time, which stay in the first-level cache."""


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


def emit_fetch(builder: Any, pointer: Any, locality: int) -> None:
    """Have the processor start to load a line: into the first-level cache for 3, second for 2."""
    int32, line = cgutils.int32_t, builder.bitcast(pointer, cgutils.voidptr_t)
    hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], hint)
    builder.call(prefetch, [line, int32(0), int32(locality), int32(1)])


@helper
def _convert(source: np.ndarray, step: int, rows: Ints, start: int, out: FloatsOut) -> None:
    # Unsigned positions spare the test for a negative one, which stops a loop being vectorised.
    if len(rows):
        for i in range(len(out)):
            out[i] = source[np.uint64(rows[np.uint64(start + i)] * step)]
    else:
        for i in range(len(out)):
            out[i] = source[np.uint64((start + i) * step)]


@helper
def load(columns: Columns, column: int, start: int, buffer: FloatsOut) -> FloatsOut:
    """The column's values from a row on, in as much of the buffer as they fill."""
    layout, operations, rows, n_rows = columns
    out = buffer[: max(n_rows - start, 0)]
    at, size, step = _pointer(layout[column, 0]), layout[column, 1], layout[column, 2]
    dtype = layout[column, 3]
    if dtype == 0:
        _convert(carray(at, size, np.float64), step, rows, start, out)
    elif dtype == 1:
        _convert(carray(at, size, np.float32), step, rows, start, out)
    elif dtype == 2:
        _convert(carray(at, size, np.int64), step, rows, start, out)
    elif dtype == 3:
        _convert(carray(at, size, np.int32), step, rows, start, out)
    elif dtype == 4:
        _convert(carray(at, size, np.int16), step, rows, start, out)
    elif dtype == 5:
        _convert(carray(at, size, np.int8), step, rows, start, out)
    else:
        _convert(carray(at, size, np.uint8), step, rows, start, out)
    for k in range(layout[column, 4], layout[column, 5]):
        code, operand = operations[k, 0], operations[k, 1]
        for i in range(len(out)):
            x = out[i]
            if code == 0:
                out[i] = x - operand
            elif code == 1:
                out[i] = x / operand
            elif code == 4:
                out[i] = x if x == x else operand
            elif code == 5:
                out[i] = np.float64(x == operand) if x == x else x
            else:
                out[i] = x + operand if code == 2 else x * operand
    return out


@helper
def address_of(columns: Columns, column: int, row: int) -> int:
    """About where a row lies, to fetch it early. It may be past the end: never read from it."""
    layout, rows = columns[0], columns[2]
    row = rows[row] if row < len(rows) else row
    return layout[column, 0] + row * layout[column, 2] * (8, 4, 8, 4, 2, 1, 1)[layout[column, 3]]


@kernel
def copy(columns: Columns, start: int, out: MatrixOut) -> None:
    """A row of ``out`` for each column."""
    for first in range(0, out.shape[1], 8 * RUN):
        for column in range(len(columns[0])):
            load(columns, column, start + first, out[column, first : first + 8 * RUN])


@kernel
def scatter(columns: Columns, places: Ints, buffer: FloatsOut, out: MatrixOut) -> None:
    """As ``copy``, with each of the rows going to its place."""
    for first in range(0, columns[3], len(buffer)):
        for column in range(len(columns[0])):
            values, row, some = load(columns, column, first, buffer), out[column], places[first:]
            for i in range(len(values)):
                row[np.uint64(some[i])] = values[i]


@kernel
def find_gaps(columns: Columns, buffer: FloatsOut, out: FlagsOut) -> None:
    for column in range(len(columns[0])):
        n_gaps = start = 0
        while start < columns[3] and not n_gaps:
            values = load(columns, column, start, buffer)
            for i in range(len(values)):
                n_gaps += values[i] != values[i]
            start += len(values)
        out[column] = n_gaps > 0
