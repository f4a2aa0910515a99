"""Cutting a Dask frame's partitions shorter, where their lengths show without reading."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.engine.frames.expressions import is_parquet_read, name_of, reader_of, tasks_of

# Steps that keep each partition's rows in order and with their labels, or drop some.
_ROW_WISE = {"Projection", "Drop", "Assign", "AsType", "Fillna", "Filter", "DropnaFrame"}


def _origin(frame: dd.DataFrame) -> Any:
    step = frame.expr
    while name_of(step) in _ROW_WISE or is_our_map(step):
        step = step.frame
    return step


def is_our_map(step: Any) -> bool:
    module = getattr(getattr(step, "func", None), "__module__", None)
    return name_of(step) == "MapPartitions" and module == "daskprep.engine.frames.maps"


def _pandas_index(origin: Any) -> pd.Index | None:
    return origin.frame.index if name_of(origin) == "FromPandas" else None


def most_rows_of(frame: dd.DataFrame) -> list[int] | None:
    """In each partition. A wrong figure would give pieces of another size, never other rows."""
    origin = _origin(frame)
    if (index := _pandas_index(origin)) is not None:
        if not origin.known_divisions:
            return [-(-len(index) // origin.npartitions)] * origin.npartitions
        return np.diff([*index.searchsorted(origin.divisions[:-1]), len(index)]).tolist()
    if reader := reader_of(origin):
        found: list[Any] = [reader.most_rows(*task.args) for task in tasks_of(origin)]
        return None if None in found else found
    # The footers of many files would take long to fetch, and such a frame cannot be cut anyway.
    return (
        _rows_of_one_file(origin) if is_parquet_read(origin) and origin.npartitions == 1 else None
    )


def _rows_of_one_file(read: Any) -> list[int] | None:
    import pyarrow.dataset

    filesystem, path = read.operand("filesystem"), read.path
    with suppress(OSError, TypeError, ValueError, pa.ArrowException):
        if isinstance(filesystem, str | None):
            options = read.operand("storage_options")
            filesystem, _, [path] = fsspec.get_fs_token_paths(path, storage_options=options)
        dataset = pyarrow.dataset.dataset(path, filesystem=filesystem)
        return [dataset.count_rows()] if len(dataset.files) == 1 else None
    return None


def cut_in_step(
    frame: dd.DataFrame, like: dd.DataFrame, lengths: Sequence[int], most_rows: int
) -> dd.DataFrame | None:
    """Shorter partitions whose rows Dask can still pair with the frame's; None if it could not.

    ``like`` has the same rows and partitions, and shows where they came from.
    """
    origin = _origin(like)
    index, divisions = _pandas_index(origin), frame.divisions
    if not frame.known_divisions:
        # Dask will pair by label, in any order. Were one repeated, it would mix up those rows.
        is_one_file = is_parquet_read(origin) and _is_ranged(origin)
        is_unique = is_one_file or (index is not None and index.is_unique)
        return cut_evenly(frame, max(lengths), most_rows) if is_unique else None
    if len(lengths) != frame.npartitions or (index is None and not _is_ranged(origin)):
        return None
    edges = []
    for (low, high), length in zip(pairwise(divisions), lengths, strict=True):
        n = max(1, -(-length // most_rows))
        if index is None:
            edges += [low + (high - low) * i // n for i in range(n)]
        else:
            positions = index.searchsorted(low) + length * np.arange(1, n) // n
            edges += [low, *(label for label in index[positions] if label < high)]
    finer = tuple(dict.fromkeys([*edges, divisions[-1]]))
    return frame.repartition(divisions=finer) if len(finer) > len(divisions) else None


def _is_ranged(origin: Any) -> bool:
    return isinstance(dd.utils.make_meta(dd.DataFrame(origin)).index, pd.RangeIndex)


def cut_evenly(frame: dd.DataFrame, longest: int, most_rows: int) -> dd.DataFrame:
    """Each partition into as many as the longest needs."""
    n_pieces = frame.npartitions * -(-longest // most_rows)
    return frame.clear_divisions().repartition(npartitions=n_pieces)
