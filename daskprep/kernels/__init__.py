"""Loops over all of a block's columns, compiled by numba, that run without the GIL.

Write ``kernels.moments.sum_up(...)``. A module, and numba with it, is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from daskprep.kernels import (
        bins,
        brackets,
        cells,
        columns,
        counting,
        draws,
        levels,
        lookup,
        moments,
        pairs,
        portraits,
        products,
        ranks,
    )

__all__ = [
    "bins",
    "brackets",
    "cells",
    "columns",
    "counting",
    "draws",
    "levels",
    "lookup",
    "moments",
    "pairs",
    "portraits",
    "products",
    "ranks",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
