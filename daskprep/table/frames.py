"""Between pandas frames and blocks, with as few copies as is safe."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from daskprep.table.block import FLOAT64, TILE_CELLS, Block
from daskprep.table.columns import column_of

WORTH_SHARING = 2**14
"""Arrays of fewer values are simply copied."""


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
    borrowed = {id(_owner(column)) for _, column in source.views()}
    runs: list[tuple[np.ndarray, int, list[int]]] = []
    seen, next_address = set(), None
    for position, column in block.views():
        owner, address = _owner(column), column.ctypes.data
        is_plain = column.dtype.kind in "iufb" and column.flags.c_contiguous and column.size
        is_ours = (
            isinstance(owner, np.ndarray) and owner.flags.owndata and id(owner) not in borrowed
        )
        if not (is_plain and is_ours and column.flags.writeable and owner.flags.forc):
            continue
        # A frame of many short arrays would be slower to use than they are to copy.
        if address in seen or owner.size < WORTH_SHARING:
            continue
        if address != next_address or owner is not _owner(runs[-1][0]):
            runs.append((column, address - owner.ctypes.data, []))
        runs[-1][2].append(position)
        seen.add(address)
        next_address = address + column.nbytes
    return [
        (np.ndarray((len(positions), len(first)), first.dtype, _owner(first), offset), positions)
        for first, offset, positions in runs
    ]


def _owner(array: np.ndarray) -> Any:
    return array if array.base is None else array.base


def map_frame(
    frame: pd.DataFrame, source: Block, function: Callable[[Block], Block]
) -> pd.DataFrame:
    """``source`` is the frame as a block. Unchanged columns are shared, under copy-on-write."""
    block = function(source)
    same = block.same_as(source) if len(frame) >= WORTH_SHARING else ()
    result = to_frame(block.drop(same), source)
    if same:
        untouched = frame.drop(columns=frame.columns[~frame.columns.isin(same)])
        result = pd.concat([untouched, result], axis=1).reindex(columns=pd.Index(block.labels))
        result.index = frame.index.view()
    result.columns.name = frame.columns.name
    return result
