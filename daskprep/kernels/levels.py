"""Counting and spreading out the codes of a factor. Codes that are out of range are passed over."""

from __future__ import annotations

import numpy as np

from daskprep.kernels.columns import load
from daskprep.kernels.compiler import Columns, IntsOut, SinglesOut, kernel

RUN = 2048


@kernel
def count(codes: Columns, counts: IntsOut) -> None:
    buffer = np.empty(RUN)
    for start in range(0, codes[3], RUN):
        run = load(codes, 0, start, buffer)
        for i in range(len(run)):
            code = np.uint64(np.int64(run[i]))
            if code < np.uint64(len(counts)):
                counts[code] += 1


@kernel
def indicate(codes: Columns, first: int, gap: int, out: SinglesOut) -> None:
    """Into zeros, with a row for each level from ``first``: 1 at the code, or NaN for a gap."""
    buffer = np.empty(RUN)
    for start in range(0, codes[3], RUN):
        run = load(codes, 0, start, buffer)
        for i in range(len(run)):
            code = int(run[i])
            if code == gap:
                for level in range(len(out)):
                    out[level, start + i] = np.nan
            elif first <= code < first + len(out):
                out[code - first, start + i] = 1
