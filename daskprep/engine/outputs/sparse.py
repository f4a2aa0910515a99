"""Sparse output. Each block is mapped to a table of one cell, which holds its CSR matrix."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial
from typing import Any

import dask.dataframe as dd
import numpy as np
from scipy import sparse

from daskprep.core.recognition import EitherWay
from daskprep.core.replay import Replay
from daskprep.engine.runtime.settings import stable_partitions
from daskprep.engine.sources.base import Data, Source
from daskprep.engine.sources.fitted_table import map_recognising
from daskprep.engine.sources.partition_starts import known_lengths
from daskprep.support.budget import BLOCK_BYTES, rows_within
from daskprep.table import Block, Label
from daskprep.table.sparse import still_coded, to_csr

# Finding a piece's values that are not 0 takes several copies of it, if that is most of them.
PIECE_BYTES = BLOCK_BYTES // 2


def sparse_transform(source: Source, fitted: Replay, dtype: str) -> Data:
    """A CSR matrix; for Dask, a lazy array of them, one for each partition."""
    variants = tuple(transform.for_sparse_output() for transform in fitted.transforms)
    pairs = list(zip(fitted.transforms, variants, strict=True))
    coded = {label for old, new in pairs if new is not old for label in new.written}
    passing = {label for old, _ in pairs for label in old.written}.difference(coded, fitted.outputs)
    # The matrix is halved as a whole, which spares spreading out the columns to halve them.
    # It has no names, so an outcome, an id or an unknown column in it would pass for a predictor.
    fitted = replace(fitted, transforms=variants, outputs=fitted.features, float32=())
    schema = source.schema
    if not fitted.is_by_position(schema):
        schema = replace(schema, empty=schema.empty.select(fitted.inputs))
    work = fitted.forward(schema).wrapped(lambda own: partial(_as_cell, own, passing, dtype))
    cells = map_recognising(source, work, "pandas")
    if not isinstance(cells, dd.DataFrame):
        return cells.iloc[0, 0]
    on_new = work.function.new if isinstance(work.function, EitherWay) else work.function
    [empty] = on_new(source.schema.empty.select(source.labels))[0]
    with stable_partitions():
        array = cells.to_dask_array()
    lengths = known_lengths(source)
    rows = tuple(lengths) if lengths and len(lengths) == array.npartitions else array.chunks[0]
    return array.map_blocks(_stacked, chunks=(rows, empty.shape[1:]), meta=empty, dtype=dtype)


def _as_cell(
    function: Callable[[Block], Block], passing: Set[Label], dtype: str, block: Block
) -> Block:
    """``passing`` are the columns that are made on the way, and not given out."""
    empty = function(block.take(slice(0)))
    width = len(empty.labels) - len(still_coded(empty)) + len(passing) + len(block.labels)
    pieces = block.pieces(rows_within(PIECE_BYTES, width))
    cell = np.empty(1, object)
    cell[0] = _stacked([to_csr(function(piece)).astype(dtype, copy=False) for piece in pieces])
    return Block({0: cell}, 1)


def _stacked(matrices: Any) -> sparse.csr_matrix:
    parts = list(getattr(matrices, "flat", matrices))
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
