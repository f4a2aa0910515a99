"""Writing each partition as a Parquet file, all with one schema."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from daskprep.io.atomic import NEW, Stage
from daskprep.io.encoding import check_labels, names_of, to_arrow
from daskprep.io.fields import columns_by_name, default_field
from daskprep.io.parquet.extras import Extras, can_record
from daskprep.io.parquet.footers import EXTRAS_KEY, open_parquet
from daskprep.io.parquet.parts import PARTITION_BYTES
from daskprep.io.parquet.unify import common_type, is_masked
from daskprep.support.wording import plain
from daskprep.table.columns import column_of, is_text

Types = dict[str, pa.DataType]


@dataclass(frozen=True)
class PartWriter:
    stage: Stage
    labels: list[Any]
    n_partitions: int

    def name(self, number: int) -> str:
        # Padded, since most other tools read files in alphabetical order.
        return f"{NEW}/part.{number:0{len(str(self.n_partitions - 1))}}.parquet"

    def __call__(self, partition: pd.DataFrame, number: int) -> Types:
        """Write the partition, and return the types of its columns other than float64."""
        check_labels(partition, number, self.labels)
        table = _to_table(partition)
        write_table(table, self.stage, self.name(number))
        types = zip(table.column_names, table.schema.types, strict=True)
        floats = pa.float64()
        return {name: kind for name, kind in types if kind != floats}

    def conform(self, written: list[Types]) -> None:
        """Write again those files whose types turned out narrower than the others'.

        Dask's meta cannot be relied on for this: it is often wrong, and says nothing of objects.
        """
        common: Types = {}
        for name in dict.fromkeys(name for types in written for name in types):
            is_column = name in map(str, self.labels)
            kinds = [
                types.get(name, pa.float64() if is_column else pa.int64()) for types in written
            ]
            common[name] = _widest(name, kinds)
        floats = pa.float64()
        for number, types in enumerate(written):
            if any(types.get(name, floats) != kind for name, kind in common.items()):
                with open_parquet(self.stage.filesystem, self.stage / self.name(number)) as file:
                    table = file.read()
                write_table(_widened(table, common), self.stage, self.name(number))


def write_table(table: pa.Table, stage: Stage, name: str) -> None:
    # Floats seldom repeat, so a dictionary of them costs most of the time and saves nothing.
    others = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    size = max(table.get_total_buffer_size(), 8 * table.num_rows * table.num_columns, 1)
    with stage.create(name) as file:
        pq.write_table(
            table,
            file,
            row_group_size=max(1, table.num_rows * PARTITION_BYTES // size),
            use_dictionary=others,
            write_statistics=others,
            write_batch_size=2**14,
        )


def _widest(name: str, kinds: list[pa.DataType]) -> pa.DataType:
    widest = kinds[0]
    for number, kind in enumerate(kinds):
        merged = common_type(widest, kind)
        if merged is None:
            raise ValueError(
                f"Column {name!r} is {kind} in partition {number}, but {widest} before it. "
                "Give it one dtype with astype."
            )
        widest = merged
    return widest


def _widened(table: pa.Table, common: Types) -> pa.Table:
    metadata = dict(table.schema.metadata)
    pandas = json.loads(metadata[b"pandas"])
    for name in common.keys() - table.column_names:
        # Only an index can be absent: this file's was a range.
        rows = pandas["index_columns"][0]
        table = table.append_column(name, [np.arange(rows["start"], rows["stop"], rows["step"])])
        pandas["index_columns"] = [name]
        pandas["columns"].append(_hint(name, None, "int64", "int64"))
    columns = columns_by_name(table)
    for hint in pandas["columns"]:
        name = hint["field_name"]
        if (kind := common.get(name, columns[name].type)) == columns[name].type:
            continue
        try:
            columns[name] = columns[name].cast(kind)
        except pa.ArrowInvalid as error:
            raise ValueError(
                f"Column {name!r} is {columns[name].type} in one partition, and does not fit the "
                f"{kind} of another: {plain(error)}. Give it one dtype with astype."
            ) from None
        # pandas would cast the numbers back to the dtype named here.
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        if is_number and hint["pandas_type"] != "categorical":
            hint["numpy_type"] = str(default_field(kind, is_masked(hint)).dtype)
    return pa.table(columns, metadata=metadata | {b"pandas": json.dumps(pandas)})


def _to_table(frame: pd.DataFrame) -> pa.Table:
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
            shown[name] = None if label is None else str(label)
            stored_index.append(name)
    extras = Extras({name: x for name, x in zip(names, labels, strict=True) if can_record(x)})
    arrays, hints = {}, []
    for name, column in columns.items():
        hint = _hint(name, shown[name], "object", str(column.dtype))
        if isinstance(column, pd.Categorical):
            if isinstance(column.categories, pd.IntervalIndex):
                column = column.rename_categories(str)
            hint |= {"pandas_type": "categorical", "numpy_type": str(column.codes.dtype)}
            hint["metadata"] = {"num_categories": len(column.categories), "ordered": column.ordered}
            extras.categories[name] = to_arrow(column_of(column.categories), name)
        elif isinstance(column.dtype, pd.DatetimeTZDtype):
            hint["numpy_type"] = f"datetime64[{column.dtype.unit}]"
        arrays[name] = _storable(to_arrow(column, name))
        hints.append(hint)
    pandas = {"index_columns": stored_index, "column_indexes": [], "columns": hints}
    return pa.table(arrays, metadata={b"pandas": json.dumps(pandas), EXTRAS_KEY: extras.encode()})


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


def _hint(name: str, label: str | None, pandas_type: str, numpy_type: str) -> dict[str, Any]:
    """An entry of pandas' documented Parquet metadata."""
    types = {"pandas_type": pandas_type, "numpy_type": numpy_type}
    return {"name": label, "field_name": name, **types, "metadata": None}
