"""LAPACK's ``dtpqrt`` without the GIL, which SciPy's Python wrapper of it holds."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_lapack

from daskprep.table import Floats

# Householder steps sweep the rows many times, so those of a call should fit the second-level cache.
CELLS_AT_ONCE = 100_000
FEWEST_ROWS = 512


@cache
def _routine() -> tuple[Callable[..., None], Any]:
    """SciPy exports it for compiled code. Also returns its type of integer."""
    exported = LowLevelCallable.from_cython(cython_lapack, "dtpqrt")
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address_of = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))
    address = address_of(exported.function, exported.signature.encode())
    integer = ctypes.c_int if exported.signature.startswith("void (int *") else ctypes.c_int64
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 12)(address), integer


def _pointer(argument: Floats | int) -> Any:
    _, integer = _routine()
    return argument.ctypes if isinstance(argument, np.ndarray) else ctypes.byref(integer(argument))


def absorb(r: Floats, rows: Floats, triangular: bool = False) -> Floats:
    """The upper triangular factor of ``r`` stacked on ``rows``. Both may be overwritten."""
    r, rows = (np.require(matrix, np.float64, ["F", "W", "A"]) for matrix in (r, rows))
    n_rows, width = rows.shape
    assert r.shape == (width, width) and (n_rows == width or not triangular)
    if not rows.size:
        return r
    routine, _ = _routine()
    panel = min(width, 32, max(4, width // 12))
    reflectors, work = np.empty((2, panel * width))
    length = n_rows if triangular else max(CELLS_AT_ONCE // width, FEWEST_ROWS)
    for start in range(0, n_rows, length):
        some = rows[start : start + length]
        # M, N, L, NB; then A, LDA, B, LDB, T, LDT, WORK and INFO, which only bad sizes would set.
        shape = (len(some), width, width if triangular else 0, panel)
        arguments = (*shape, r, width, some, n_rows, reflectors, panel, work, 0)
        routine(*map(_pointer, arguments))
    return r
