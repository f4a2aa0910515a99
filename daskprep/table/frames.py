"""Between pandas frames and blocks, with as few copies as is safe."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from daskprep.table.block import FLOAT64, TILE_CELLS, Block
from daskprep.table.columns import column_of


def from_frame(frame: pd.DataFrame) -> Block:
    labels = frame.columns.tolist()
    if frame.size <= TILE_CELLS and all(dtype is FLOAT64 for dtype in frame.dtypes.tolist()):
        # Even if this copies, it beats making a Series of each column.
        columns = list(frame.to_numpy().T)
    else:
        columns = [column_of(series) for _, series in frame.items()]
    return Block(dict(zip(labels, columns, strict=True)), len(frame), frame.index)


def to_frame(block: Block, source: Block | None = None) -> pd.DataFrame:
    """A frame that is safe to write to.

    Given the ``source`` that the block was made from, matrices computed since then are handed
    over rather than copied.
    """
    labels = block.labels
    parts = [] if source is None else _fresh_matrices(block, source)
    taken = {position for _, positions in parts for position in positions}
    by_dtype: dict[np.dtype[Any], list[int]] = defaultdict(list)
    for position, label in enumerate(labels):
        if position in taken:
            continue
        if isinstance(dtype := block.dtype(label), np.dtype):
            by_dtype[dtype].append(position)
        else:
            parts.append((block[label].copy(), [position]))
    for dtype, positions in by_dtype.items():
        alike = [labels[position] for position in positions]
        matrix = block.matrix(alike) if dtype == FLOAT64 else np.array([block[c] for c in alike])
        parts.append((matrix, positions))
    index = pd.RangeIndex(block.n_rows) if block.index is None else block.index.view()
    arrays = [(array, np.array(positions, dtype=np.intp)) for array, positions in parts]
    return create_dataframe_from_blocks(arrays, index, pd.Index(labels))


def _fresh_matrices(block: Block, source: Block) -> list[tuple[Any, list[int]]]:
    """Runs of columns that lie end to end in one new array, and their positions."""
    borrowed = {id(array) for _, column in source.views() for array in (column, column.base)}
    runs: list[tuple[np.ndarray, int, list[int]]] = []
    seen, next_address = set(), None
    for position, column in block.views():
        base = column.base
        is_plain = column.dtype.kind in "iufb" and column.flags.c_contiguous and column.size
        if not (is_plain and isinstance(base, np.ndarray) and base.flags.owndata):
            continue
        address = column.ctypes.data
        if (
            id(base) in borrowed
            or address in seen
            or not (column.flags.writeable and base.flags.forc)
        ):
            continue
        if address != next_address or base is not runs[-1][0].base:
            runs.append((column, address - base.ctypes.data, []))
        runs[-1][2].append(position)
        seen.add(address)
        next_address = address + column.nbytes
    return [
        (np.ndarray((len(positions), len(first)), first.dtype, first.base, offset), positions)
        for first, offset, positions in runs
    ]
