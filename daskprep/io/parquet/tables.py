"""A pandas frame as an Arrow table, with the metadata from which it is restored."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.io.encoding import names_of, to_arrow
from daskprep.io.parquet.extras import Extras, can_record
from daskprep.io.parquet.footers import ATTRS_KEY, EXTRAS_KEY
from daskprep.table.columns import column_of, is_text


def to_table(frame: pd.DataFrame) -> pa.Table:
    """As ``Table.from_pandas``, which is slow by the column and keeps no categories but text."""
    labels, index = frame.columns.tolist(), frame.index
    names = names_of(labels)
    columns = {name: column_of(s) for name, (_, s) in zip(names, frame.items(), strict=True)}
    shown: dict[str, Any] = dict(zip(names, names, strict=True))
    stored_index: list[Any] = []
    if (rows := _as_range(index)) is not None:
        stored_index = [{"kind": "range", "name": None, **rows}]
    else:
        for level, label in enumerate(index.names):
            is_free = label is not None and str(label) not in columns
            name = str(label) if is_free else f"__index_level_{level}__"
            columns[name] = column_of(index.get_level_values(level))
            shown[name] = _plain_name(label)
            stored_index.append(name)
    extras = Extras({name: x for name, x in zip(names, labels, strict=True) if can_record(x)})
    arrays, hints = {}, []
    for name, column in columns.items():
        is_categorical = isinstance(column, pd.Categorical)
        if is_categorical and isinstance(column.categories, pd.IntervalIndex | pd.PeriodIndex):
            column = column.rename_categories(str)
        array = to_arrow(column, name)
        if is_categorical and array.type.value_type.num_fields:
            array = to_arrow(column := column.rename_categories(str), name)
        hint = hint_of(name, shown[name], _numpy_type(column.dtype, array.type))
        if is_categorical:
            hint |= {"pandas_type": "categorical", "numpy_type": str(column.codes.dtype)}
            hint["metadata"] = {"num_categories": len(column.categories), "ordered": column.ordered}
            extras.categories[name] = array.dictionary
        arrays[name] = _storable(array)
        hints.append(hint)
    pandas = {
        "index_columns": stored_index,
        "column_indexes": _label_levels(frame.columns),
        "columns": hints,
    }
    metadata = {b"pandas": json.dumps(pandas), EXTRAS_KEY: extras.encode()}
    with suppress(TypeError, ValueError):  # attrs are only notes, and need not be JSON
        metadata |= {ATTRS_KEY: json.dumps(frame.attrs)} if frame.attrs else {}
    return pa.table(arrays, metadata=metadata)


def hint_of(name: str, label: Any, numpy_type: str) -> dict[str, Any]:
    """An entry of pandas' documented Parquet metadata."""
    types = {"pandas_type": "object", "numpy_type": numpy_type}
    return {"name": label, "field_name": name, **types, "metadata": None}


def _plain_name(label: Any) -> Any:
    return label if label is None or can_record(label) else str(label)


def _numpy_type(dtype: Any, kind: pa.DataType) -> str:
    """pandas refuses a file that names a dtype which it cannot parse."""
    if isinstance(dtype, pd.DatetimeTZDtype):
        return f"datetime64[{dtype.unit}]"
    if isinstance(dtype, pd.ArrowDtype) and any(mark in str(dtype) for mark in "<("):
        return "object"
    if isinstance(dtype, np.dtype):
        return "object" if dtype.kind in "cf" and is_text(kind) else dtype.name
    return str(dtype)


def _label_levels(labels: pd.Index) -> list[dict[str, Any]]:
    """Labels that are text or numbers, and have no name, need no description."""
    if labels.names == [None] and not isinstance(labels, pd.DatetimeIndex | pd.MultiIndex):
        return []
    sample = pd.DataFrame(columns=labels[:1].set_names(list(map(_plain_name, labels.names))))
    levels = pa.Schema.from_pandas(sample, preserve_index=True).pandas_metadata["column_indexes"]
    restorable = ("int", "uint", "float", "datetime")
    as_text = {"pandas_type": "unicode", "numpy_type": "str", "metadata": None}
    return [
        level if level["numpy_type"].startswith(restorable) else level | as_text for level in levels
    ]


def _storable(array: Any) -> Any:
    """With a type that does not depend on the partition's number of categories."""
    kind = array.type
    if not pa.types.is_dictionary(kind):
        return array
    if is_text(kind.value_type):
        return array.cast(pa.dictionary(pa.int32(), pa.string(), kind.ordered))
    # No categories at all have no type.
    return array.cast(kind.value_type) if array.null_count < len(array) else pa.nulls(len(array))


def _as_range(index: pd.Index) -> dict[str, int] | None:
    """Row numbers that run on evenly need no column."""
    if index.names != [None] or not (isinstance(index.dtype, np.dtype) and index.dtype.kind == "i"):
        return None
    if not isinstance(index, pd.RangeIndex):
        start = int(index[0]) if len(index) else 0
        run = pd.RangeIndex(start, start + len(index))
        if not index.equals(run):
            return None
        index = run
    return {"start": index.start, "stop": index.stop, "step": index.step}
