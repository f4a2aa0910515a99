"""All the plain numbers of a table at once. Arrow's objects cost microseconds for each column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa

from daskprep.io.fields import Field, columns_by_name


@lru_cache(256)
def _plain(
    serialized_schema: bytes, field_of: Callable[[str], Field]
) -> tuple[list[int], list[str], list[Any], list[int]]:
    """The positions, names and dtypes of numbers that are stored as wanted; and the others."""
    positions, names, dtypes, others = [], [], [], []
    schema = pa.ipc.read_schema(pa.py_buffer(serialized_schema))
    for position, (name, stored) in enumerate(zip(schema.names, schema.types, strict=True)):
        wanted, dtype = field_of(name)
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and stored == wanted:
            positions.append(position)
            names.append(name)
            dtypes.append(dtype)
        else:
            others.append(position)
    return positions, names, dtypes, others


def _plain_in(
    table: pa.Table, field_of: Callable[[str], Field]
) -> tuple[list[int], list[str], list[Any], list[int]]:
    return _plain(table.schema.remove_metadata().serialize().to_pybytes(), field_of)


def joined_where_plain(
    tables: Sequence[pa.Table], field_of: Callable[[str], Field]
) -> dict[str, np.ndarray]:
    """The plain numbers of several tables end to end, if the tables have the same columns."""
    if not all(table.schema.equals(tables[0].schema) for table in tables):
        return {}
    numbers = pa.concat_tables(tables).select(_plain_in(tables[0], field_of)[0]).combine_chunks()
    return {
        name: x if isinstance(x, np.ndarray) else field_of(name).decode(x)
        for name, x in decoded_where_plain(numbers, field_of).items()
        if isinstance(x, np.ndarray) or pa.types.is_floating(x.type)
    }


def decoded_where_plain(table: pa.Table, field_of: Callable[[str], Field]) -> dict[str, Any]:
    """By name, a NumPy view of each column of numbers without gaps, and the rest as they are.

    The table must be just as the file gave it: buffers do not tell where a slice starts.
    """
    positions, names, dtypes, others = _plain_in(table, field_of)
    numbers = table.select(positions) if others else table
    n_rows, batches = table.num_rows, numbers.to_batches()
    if not (positions and n_rows and len(batches) == 1):
        return columns_by_name(table)
    # After one for the whole, each column has a buffer for its gaps, then one for its values.
    buffers = batches[0].to_struct_array().buffers()
    columns: dict[str, Any] = dict(
        zip(names, map(np.frombuffer, buffers[2::2], dtypes, repeat(n_rows)), strict=True)
    )
    for i, validity in enumerate(buffers[1::2]):
        if validity is not None and (column := numbers.column(i)).null_count:
            columns[names[i]] = column
    return columns | columns_by_name(table.select(others)) if others else columns
