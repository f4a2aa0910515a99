"""One type for each column of tables that were written apart.

Dask's meta cannot be relied on for this: it is often wrong, and says nothing of objects.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daskprep.io.encoding import as_text
from daskprep.io.fields import cast, columns_by_name, default_field, plain_type
from daskprep.io.parquet.tables import hint_of
from daskprep.io.parquet.unify import common_type, is_masked
from daskprep.support.wording import plain
from daskprep.table.columns import is_text


class Stored(NamedTuple):
    """How a column was written."""

    kind: pa.DataType
    is_blank: bool = False
    """It held only gaps, so its type may be made up."""
    from_objects: bool = False


Types = dict[str, Stored]
"""Of the columns that are not ``FLOATS``."""
FLOATS = Stored(pa.float64())
_ROW_NUMBERS = Stored(pa.int64())


def types_of(table: pa.Table) -> Types:
    hints = table.schema.pandas_metadata["columns"]
    types = {
        hint["field_name"]: Stored(
            column.type,
            column.null_count == len(column),
            hint["numpy_type"] == "object" or hint["pandas_type"] == "categorical",
        )
        for hint, column in zip(hints, table.columns, strict=True)
    }
    index = table.schema.pandas_metadata["index_columns"]
    return {name: stored for name, stored in types.items() if stored != FLOATS or name in index}


def common_types(written: Sequence[Types], columns: Collection[str], where: str) -> Types:
    """``columns`` leaves out the index. ``where`` is what to call each of ``written``."""
    common = {}
    for name in dict.fromkeys(name for types in written for name in types):
        usual = FLOATS if name in columns else _ROW_NUMBERS
        common[name] = _widest(name, [types.get(name, usual) for types in written], where)
    return common


def fits(types: Types, common: Types) -> bool:
    return all(types.get(name, FLOATS).kind == stored.kind for name, stored in common.items())


def _widest(name: str, found: list[Stored], where: str) -> Stored:
    distinct = list(dict.fromkeys(found))
    filled = [stored for stored in distinct if not stored.is_blank]
    from_objects = any(stored.from_objects for stored in distinct)
    for candidates in (distinct, filled or distinct[:1]):
        if (kind := _holding(stored.kind for stored in candidates)) is not None:
            return Stored(kind, not filled, from_objects)
    if from_objects:
        return Stored(pa.large_string(), from_objects=True)
    n_agreeing = next(n for n in range(1, len(filled)) if _kind_of(filled[: n + 1]) is None)
    odd = filled[n_agreeing]
    raise ValueError(
        f"Column {name!r} is {odd.kind} in {where} {found.index(odd)}, but "
        f"{_kind_of(filled[:n_agreeing])} before it. Give it one dtype with astype."
    )


def _kind_of(found: list[Stored]) -> pa.DataType | None:
    return _holding(stored.kind for stored in found)


def _holding(kinds: Iterable[pa.DataType]) -> pa.DataType | None:
    def both(first: pa.DataType | None, second: pa.DataType) -> pa.DataType | None:
        if first is None:
            return None
        kind = common_type(first, second)
        return common_type(plain_type(first), plain_type(second)) if kind is None else kind

    return reduce(both, kinds, pa.null())


def widened(table: pa.Table, common: Types) -> pa.Table:
    metadata, pandas = dict(table.schema.metadata), table.schema.pandas_metadata
    columns = columns_by_name(table)
    for name in common.keys() - columns.keys():
        # Only an index can be absent: this table's was a range.
        rows = pandas["index_columns"][0]
        columns[name] = pa.chunked_array([np.arange(rows["start"], rows["stop"], rows["step"])])
        pandas["index_columns"] = [name]
        pandas["columns"].append(hint_of(name, None, "int64"))
    for hint in pandas["columns"]:
        name = hint["field_name"]
        if name not in common or (kind := common[name].kind) == columns[name].type:
            continue
        columns[name] = _cast(columns[name], kind, name)
        # pandas would cast the values back to the dtype named here.
        if hint["pandas_type"] != "categorical":
            is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
            dtype = default_field(kind, is_masked(hint)).dtype if is_number else "object"
            hint["numpy_type"] = str(dtype)
    return pa.table(columns, metadata=metadata | {b"pandas": json.dumps(pandas)})


def _cast(column: pa.ChunkedArray, kind: pa.DataType, name: str) -> pa.Array | pa.ChunkedArray:
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    if is_text(kind) and not is_text(plain_type(column.type)):
        return as_text(column.to_pylist())
    try:
        return cast(column, kind)
    except pa.ArrowException as error:
        raise ValueError(
            f"Column {name!r} is {column.type} in one partition, and does not fit the "
            f"{kind} of another: {plain(error)}. Give it one dtype with astype."
        ) from None
