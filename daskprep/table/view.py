"""Columns of numbers, described so that a kernel can read them where they lie."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from daskprep import kernels
from daskprep.table.columns import Floats, Mask
from daskprep.table.threads import map_runs

T = TypeVar("T")

WORTH_THREADS = 2**20
"""In cells."""
_EVERY_ROW = np.empty(0, np.int64)

Operation: TypeAlias = np.ufunc | Literal["fill", "indicate"]
FILL: Final = "fill"
"""Puts the operand in the gaps."""
INDICATE: Final = "indicate"
"""1 where the value is the operand, else 0. Gaps stay."""


class Deferred(NamedTuple):
    """Arithmetic that is put off, so that it costs no pass over memory of its own."""

    values: np.ndarray
    operations: tuple[tuple[Operation, float], ...]
    """Each with its operand."""

    @property
    def dtype(self) -> np.dtype[np.float64]:
        return np.dtype(np.float64)


class View(NamedTuple):
    arrays: Sequence[np.ndarray]
    """Held so that their addresses stay good."""
    layout: np.ndarray
    """By column: address, extent and step in items, dtype, and its range of ``operations``."""
    operations: Floats
    rows: np.ndarray
    """The positions of the rows, if not all are wanted."""
    n_rows: int

    @classmethod
    def of(cls, columns: Sequence[np.ndarray | Deferred], n_rows: int) -> View:
        dtypes, codes = kernels.columns.DTYPES, kernels.columns.OPERATIONS
        arrays, shape, last = [], (n_rows,), 0
        layout: list[int] = []
        operations: list[float] = []
        for array in columns:
            first = last
            if isinstance(array, Deferred):
                for operation, operand in array.operations:
                    operations += codes[operation], operand
                array, last = array.values, len(operations) // 2
            if array.shape != shape:
                raise ValueError(f"A block of {n_rows} rows has a column of shape {array.shape}.")
            dtype, flags = dtypes.get(array.dtype), array.flags
            step, rest = (1, 0) if flags.c_contiguous else divmod(array.strides[0], array.itemsize)
            if dtype is None or step < 0 or rest or not flags.aligned:
                array, dtype, step = array.astype(np.float64), 0, 1
            arrays.append(array)
            # Arrow tells an address in a fifth of NumPy's time.
            address = pa.py_buffer(array).address if step == 1 else array.ctypes.data
            layout += address, n_rows and (n_rows - 1) * step + 1, step, dtype, first, last
        table = np.array(layout, np.int64).reshape(-1, 6)
        return cls(arrays, table, np.array(operations).reshape(-1, 2), _EVERY_ROW, n_rows)

    @property
    def n_columns(self) -> int:
        return len(self.layout)

    def select(self, columns: slice | np.ndarray) -> View:
        return self._replace(layout=self.layout[columns])

    def take(self, rows: np.ndarray) -> View:
        """Some of the rows, by mask or positions. Nothing is copied."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        if len(rows) and not 0 <= rows.min() <= rows.max() < self.n_rows:
            raise IndexError(f"A row is not among the block's {self.n_rows}.")
        rows = self.rows[rows] if len(self.rows) else rows
        return self._replace(rows=rows, n_rows=len(rows))

    def matrix(self, rows: range | None = None, out: Floats | None = None) -> Floats:
        """A copy of a run of rows, with one row per column."""
        rows = range(self.n_rows) if rows is None else rows
        shape, cells = (self.n_columns, len(rows)), self.n_columns * len(rows)
        matrix = (np.empty(cells) if out is None else out[:cells]).reshape(shape)

        def fill(some: range) -> None:
            part = slice(some.start, some.stop)
            self.select(part).run(kernels.columns.copy, rows.start, matrix[part])

        if cells < WORTH_THREADS:
            self.run(kernels.columns.copy, rows.start, matrix)
        else:
            map_runs(fill, range(self.n_columns))
        return matrix

    def has_gaps(self) -> Mask:
        found = np.empty(self.n_columns, bool)
        self.run(kernels.columns.find_gaps, np.empty(kernels.columns.RUN), found)
        return found

    def run(self, kernel: Callable[..., T], *arguments: Any) -> T:
        return kernel(self[1:], *arguments)
