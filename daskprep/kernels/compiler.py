"""Compiling a kernel once, for the one signature that its annotations give."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from inspect import signature
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba.extending
import numpy as np
from numba import types
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

# All are C-contiguous. A kernel may write only to those called Out.
Floats: TypeAlias = NDArray[np.float64]
FloatsOut: TypeAlias = Floats
Matrix: TypeAlias = Floats
MatrixOut: TypeAlias = Floats
Ints: TypeAlias = NDArray[np.int64]
IntsOut: TypeAlias = Ints
IntMatrix: TypeAlias = Ints
IntMatrixOut: TypeAlias = Ints
Shorts: TypeAlias = NDArray[np.uint16]
ShortsOut: TypeAlias = Shorts
Hashes: TypeAlias = NDArray[np.uint64]
HashesOut: TypeAlias = Hashes
HashMatrixOut: TypeAlias = Hashes
SinglesOut: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]
FlagsOut: TypeAlias = NDArray[np.bool_]
BytesOut: TypeAlias = Bytes
Columns: TypeAlias = tuple[IntMatrix, Matrix, Ints, int]
"""See ``daskprep.table.view.View``."""

ZERO = cast(int, np.int64(0))
"""For a count that is passed to a helper, which a literal 0 would have compiled twice."""

_TYPES: dict[str, Any] = {"int": types.int64, "float": types.float64, "bool": types.boolean}
for _name, _dtype, _n_axes in [
    ("Floats", types.float64, 1),
    ("Matrix", types.float64, 2),
    ("Flags", types.boolean, 1),
    ("Bytes", types.uint8, 1),
    ("Shorts", types.uint16, 1),
    ("Hashes", types.uint64, 1),
    ("HashMatrix", types.uint64, 2),
    ("Singles", types.float32, 2),
    ("Ints", types.int64, 1),
    ("IntMatrix", types.int64, 2),
]:
    _TYPES[_name] = types.Array(_dtype, _n_axes, "C", readonly=True)
    _TYPES[f"{_name}Out"] = types.Array(_dtype, _n_axes, "C")
_TYPES["Columns"] = types.Tuple(
    [_TYPES[f"{n}Out"] for n in ("IntMatrix", "Matrix", "Ints")] + [types.int64]
)

# numba notices a change to a kernel's own file, but not to that of a function that it calls.
_VERSION = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))
_jit: Any = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_compiling = threading.Lock()


def helper(function: F) -> F:
    """For kernels to call."""
    return cast(F, _jit(function, fastmath=False, no_cpython_wrapper=True))


def summing(function: F) -> F:
    """A helper whose sums may be split among vector lanes. NaN and infinity keep their meaning."""
    return cast(F, _jit(function, fastmath={"reassoc", "contract"}, no_cpython_wrapper=True))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is written in LLVM's own terms."""
    return numba.extending.intrinsic(function)


def kernel(function: F) -> F:
    """For Python to call. It is compiled, or loaded from numba's cache, on the first call."""
    compiled: list[Callable[..., Any]] = []

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not compiled:
            with _compiling:
                compiled[:] = compiled or [_compile(function)]
        return compiled[0](*arguments)

    function.__qualname__ += f"_{_VERSION:x}"
    return cast(F, call)


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise RuntimeError("daskprep's loops only run compiled. Unset NUMBA_DISABLE_JIT.")
    dispatcher = _jit(function)
    with suppress(RuntimeError):  # there is no folder to write to, so every process compiles
        dispatcher.enable_caching()
    takes = tuple(_TYPES[p.annotation] for p in signature(function).parameters.values())
    try:
        dispatcher.compile(takes)
    except OSError:
        if not dispatcher.signatures:  # else it compiled, and only the cache's disk is full
            raise
    dispatcher.disable_compile()
    return dispatcher
