"""Between pandas frames and blocks, with as few copies as is safe."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from daskprep.table.block import FLOAT64, Block
from daskprep.table.columns import column_of

T = TypeVar("T")

WORTH_SHARING = 2**14
"""Arrays of fewer values are simply copied."""
WORTH_A_SERIES = 2**13
"""Copying a shorter column is quicker than asking pandas for it."""


def from_frame(frame: pd.DataFrame) -> Block:
    labels = frame.columns.tolist()
    if len(frame) > WORTH_A_SERIES:
        columns = [column_of(series) for _, series in frame.items()]
        return Block(dict(zip(labels, columns, strict=True)), len(frame), frame.index)
    by_label = dict.fromkeys(labels)
    for dtype, positions in by_dtype(enumerate(frame.dtypes.tolist())).items():
        alike = frame if len(positions) == len(labels) else frame.take(positions, axis=1)
        is_matrix = dtype is not None and dtype.kind in "iufb"
        columns = (
            list(alike.to_numpy().T) if is_matrix else [column_of(s) for _, s in alike.items()]
        )
        by_label.update(zip([labels[i] for i in positions], columns, strict=True))
    return Block(by_label, len(frame), frame.index)


def by_dtype(dtypes: Iterable[tuple[T, Any]]) -> dict[np.dtype[Any] | None, list[T]]:
    """Columns by NumPy dtype, and under None those of pandas' own dtypes."""
    alike = defaultdict(list)
    for column, dtype in dtypes:
        alike[dtype if isinstance(dtype, np.dtype) else None].append(column)
    return alike


def to_frame(block: Block, source: Block | None = None) -> pd.DataFrame:
    """A frame that is safe to write to.

    Given the ``source`` that the block was made from, matrices computed since then are handed
    over rather than copied. So is every array, if that source has no columns.
    """
    labels = block.labels
    parts = [] if source is None else _fresh_matrices(block, source)
    taken = {position for _, positions in parts for position in positions}
    left = by_dtype((i, block.dtype(c)) for i, c in enumerate(labels) if i not in taken)
    parts += [(block[labels[i]].copy(), [i]) for i in left.pop(None, [])]
    for dtype, positions in left.items():
        alike = [labels[position] for position in positions]
        matrix = block.matrix(alike) if dtype == FLOAT64 else np.array([block[c] for c in alike])
        parts.append((matrix, positions))
    index = pd.RangeIndex(block.n_rows) if block.index is None else block.index.view()
    arrays = [(array, np.array(positions, dtype=np.intp)) for array, positions in parts]
    return create_dataframe_from_blocks(arrays, index, pd.Index(labels))


def _fresh_matrices(block: Block, source: Block) -> list[tuple[Any, list[int]]]:
    """Runs of columns that lie end to end in one new array, and their positions."""
    borrowed = {id(_owner(column)) for _, column in source.views()}
    has_no_source = not source.labels
    runs: list[tuple[np.ndarray, int, list[int]]] = []
    seen, next_address = set(), None
    for position, column in block.views():
        owner = _owner(column)
        # A frame of many short arrays would be slower to use than they are to copy.
        if owner.size < WORTH_SHARING:
            continue
        is_plain = column.dtype.kind in "iufb" and column.flags.c_contiguous and column.size
        # Memory that NumPy does not own could be that of one of the source's Arrow columns.
        is_ours = id(owner) not in borrowed and (owner.flags.owndata or has_no_source)
        if not (is_plain and is_ours and column.flags.writeable and owner.flags.forc):
            continue
        if (address := column.ctypes.data) in seen:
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


def _owner(array: np.ndarray) -> np.ndarray:
    return array.base if isinstance(array.base, np.ndarray) else array


def rebuilt(frame: pd.DataFrame, source: Block, block: Block) -> pd.DataFrame:
    """``block`` came from ``source``, the frame's own. Unchanged columns are shared safely."""
    same = block.same_as(source) if len(frame) >= WORTH_SHARING else ()
    result = to_frame(block.drop(same), source)
    if same:
        untouched = frame.drop(columns=frame.columns[~frame.columns.isin(same)])
        result = pd.concat([untouched, result], axis=1).reindex(columns=pd.Index(block.labels))
        result.index = frame.index.view()
    result.columns.name = frame.columns.name
    return result
