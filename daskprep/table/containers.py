"""Tables in memory: any kind goes in as a block, and the same kind comes back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from daskprep.support.wording import quoted
from daskprep.table.block import Block
from daskprep.table.columns import (
    Column,
    Label,
    Labels,
    column_of,
    is_text,
    kind_of_values,
)
from daskprep.table.frames import from_frame, rebuilt, to_frame
from daskprep.table.text import as_text

OUTPUTS = ("default", "pandas", "polars")


class Container(ABC):
    block: Block
    has_names = True

    def __init__(self, table: Any) -> None:
        self.table = table

    @abstractmethod
    def like(self, block: Block) -> Any:
        """A block made from ``self.block``, as this kind of table. Safe to write to."""

    @abstractmethod
    def take(self, positions: np.ndarray) -> Any:
        """Some of the table's rows."""

    def rebuild(self, block: Block, output: str = "default") -> Any:
        """``output`` is one of ``OUTPUTS``."""
        if output == "pandas":
            return self.as_pandas(block)
        if output == "polars":
            return nw.from_arrow(_to_arrow(block), backend="polars").to_native()
        return self.like(block)

    def as_pandas(self, block: Block) -> pd.DataFrame:
        return to_frame(block, self.block)


def open_container(table: Any, needed: Labels = ()) -> Container:
    """``needed`` are the keys that every record must have."""
    if isinstance(table, pd.DataFrame):
        return _Pandas(table)
    # One kind of sparse matrix is a dict.
    if isinstance(table, Mapping) and not hasattr(table, "shape"):
        if table and all(map(pd.api.types.is_list_like, table.values())):
            raise ValueError(
                "A dict is one record, but each value of this one is a list or the like. "
                "If they are columns, pass pd.DataFrame(columns)."
            )
        return _Record([table], needed)
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        return _Records(table, needed)
    whole = pa.table(table) if isinstance(table, pa.RecordBatch) else table
    if isinstance(frame := nw.from_native(whole, pass_through=True), nw.DataFrame):
        return _Columnar(table, frame)
    # As an array it would be read whole, and lose its names.
    if isinstance(frame, nw.LazyFrame | pa.RecordBatchReader) or hasattr(table, "columns"):
        raise ValueError(
            f"Cannot work on a {type(table).__name__}. If it fits in memory, collect it into a "
            "pandas, Polars or Arrow table; otherwise write it to Parquet, and use daskprep.read."
        )
    return _Array(table)


def as_pandas(table: Any) -> pd.DataFrame | None:
    """A table of Polars or Arrow, in pandas."""
    if not (isinstance(table, pa.RecordBatchReader) or hasattr(type(table), "columns")):
        return None
    container = open_container(table)
    return container.as_pandas(container.block)


def check_unique(labels: Sequence[Label]) -> None:
    if len(set(labels)) < len(labels):
        index = pd.Index(labels, dtype=object, tupleize_cols=False)
        repeated = quoted(index[index.duplicated()].unique())
        raise ValueError(f"More than one column is called {repeated}. Rename them.")


def as_series(values: Any) -> pd.Series | None:
    """One column of Polars or Arrow, in pandas."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pd.Series(_from_arrow(values), copy=False)
    if isinstance(series := nw.from_native(values, pass_through=True, series_only=True), nw.Series):
        [column] = _columns_of(series.to_frame()).values()
        return pd.Series(column, name=series.name or None, copy=False)
    return None


class _Pandas(Container):
    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__(table)
        check_unique(table.columns.tolist())
        self.block = from_frame(table)

    def like(self, block: Block) -> pd.DataFrame:
        return rebuilt(self.table, self.block, block)

    as_pandas = like

    def take(self, positions: np.ndarray) -> pd.DataFrame:
        return self.table.take(positions)


class _Array(Container):
    has_names = False

    def __init__(self, table: Any) -> None:
        if np.ma.isMaskedArray(table):
            table = np.ma.filled(table.astype(float), np.nan)
        array = check_array(table, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
        if array.dtype.kind in "US":
            # From the original, since NumPy makes text of the numbers in a list that has any text.
            array = np.array(table, dtype=object)
        super().__init__(array)
        columns: dict[Label, Column] = dict(enumerate(array.T))
        if array.dtype == object:
            blank = [i for i, column in columns.items() if kind_of_values(column) is None]
            columns |= {i: np.full(len(array), np.nan) for i in blank}
        self.block = Block(columns, len(array))

    def like(self, block: Block) -> np.ndarray:
        frame = to_frame(block, self.block)
        if all(dtype.kind in "iufb" for dtype in frame.dtypes) and frame.dtypes.nunique() > 1:
            frame = frame.astype(np.result_type(*(getattr(d, "type", d) for d in frame.dtypes)))
        array = frame.to_numpy()
        # pandas hands out a read-only view, but this frame is ours and nothing else holds it.
        array.flags.writeable = True
        return array

    def take(self, positions: np.ndarray) -> np.ndarray:
        return self.table.take(positions, 0)


class _Columnar(Container):
    """Polars and Arrow. Their columns never change, so those that pass through are shared."""

    def __init__(self, table: Any, frame: nw.DataFrame[Any]) -> None:
        super().__init__(table)
        self._frame = frame
        self.block = Block(_columns_of(frame), len(frame))

    def like(self, block: Block) -> Any:
        same = block.same_as(self.block)
        backend = self._frame.implementation
        changed = block.drop(same)
        # By position, since Polars makes up a name for a column whose name is empty.
        new = nw.from_arrow(_to_arrow(changed), backend=backend).iter_columns()
        series = dict(zip(changed.labels, new, strict=True))
        series |= {label: self._frame.get_column(str(label)) for label in same}
        columns = {str(label): series[label].to_native() for label in block.labels}
        return self._native(nw.from_dict(columns, backend=backend))

    def take(self, positions: np.ndarray) -> Any:
        if not isinstance(table := self._frame.to_native(), pa.Table):
            return self._native(self._frame[positions])
        # Arrow cannot take rows of text that is stored as views.
        plain = [
            f.with_type(pa.large_string()) if pa.types.is_string_view(f.type) else f
            for f in table.schema
        ]
        taken = table.cast(pa.schema(plain)).take(positions).cast(table.schema)
        return self._native(nw.from_native(taken))

    def _native(self, frame: nw.DataFrame[Any]) -> Any:
        table = frame.to_native()
        if isinstance(self.table, pa.RecordBatch):
            arrays = [column.combine_chunks() for column in table.columns]
            return pa.record_batch(arrays, schema=table.schema)
        return table


def _columns_of(frame: nw.DataFrame[Any]) -> dict[Label, Column]:
    if frame.implementation.is_polars():
        # Polars shares one list of categories among all columns, so it declares nothing.
        frame = frame.with_columns(nw.selectors.categorical().cast(nw.String))
        # Arrow has no integers of 128 bits.
        wide = nw.selectors.by_dtype(nw.Int128, nw.UInt128)
        frame = frame.with_columns(wide.cast(nw.Float64))
    # Arrow would be given only the addresses of objects, and from Modin or cuDF the index too.
    table = frame.to_arrow()
    columns: dict[Label, Column] = {
        name: _from_values(frame.get_column(name).to_list())
        if dtype == nw.Object
        else _from_arrow(values)
        for (name, dtype), values in zip(frame.schema.items(), table.columns, strict=False)
    }
    if frame.implementation.is_polars():
        # Polars marks every Enum as ordered, which would bring polynomial contrasts.
        enums = (label for label, column in columns.items() if isinstance(column, pd.Categorical))
        columns |= {label: columns[label].as_unordered() for label in enums}
    return columns


def _from_arrow(values: pa.Array | pa.ChunkedArray) -> Column:
    kind = values.type
    is_whole = pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    if pa.types.is_floating(kind) or (is_whole and not values.null_count):
        return values.to_numpy(zero_copy_only=False)
    if is_text(kind):
        return pd.array(values.cast(pa.large_string()), dtype="str")
    if is_whole:
        return pd.Series(pd.arrays.ArrowExtensionArray(values)).convert_dtypes().array
    if pa.types.is_dictionary(kind):
        return _from_dictionary(values)
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return column_of(values.to_pandas())
    return pd.arrays.ArrowExtensionArray(values)


def _from_dictionary(values: pa.Array | pa.ChunkedArray) -> Column:
    kind = values.type
    # Polars' codes are unsigned, which older Arrow cannot give to pandas.
    signed = values.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    try:
        return column_of(signed.to_pandas())
    except (ValueError, pa.ArrowException):  # unlike categories, it may have gaps and repeats
        return _from_arrow(values.cast(kind.value_type))


def _to_arrow(block: Block) -> pa.Table:
    arrays = [_arrow_column(block[label]) for label in block.labels]
    return pa.table(arrays, names=list(map(str, block.labels)))


def _arrow_column(column: Column) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        return as_text(column)  # objects that no one type holds


class _Records(Container):
    """A list of dicts, as parsed from JSON. Other keys than those needed may come and go."""

    def __init__(self, table: Sequence[Mapping[Label, Any]], needed: Labels) -> None:
        super().__init__(table)
        labels = dict.fromkeys(chain(*table) if table else needed)
        for i, record in enumerate(table if len(table) > 1 else ()):
            if absent := [label for label in needed if label not in record]:
                raise ValueError(f"Record {i} lacks {quoted(absent)}. For a gap, give None.")
        columns = {label: _from_values([record.get(label) for record in table]) for label in labels}
        self.block = Block(columns, len(table))

    def like(self, block: Block) -> Any:
        same, block = set(block.same_as(self.block)), block.computed(block.labels)
        new = {label: _to_values(block[label]) for label in block.labels if label not in same}
        return [
            {c: new[c][i] if c in new else row[c] for c in block.labels if c in new or c in row}
            for i, row in enumerate(self.table)
        ]

    def take(self, positions: np.ndarray) -> Any:
        return [self.table[i] for i in positions]


class _Record(_Records):
    def like(self, block: Block) -> dict[Label, Any]:
        return super().like(block)[0]


def _from_values(values: list[Any]) -> np.ndarray:
    types = set(map(type, values))
    if types <= {float, NoneType}:
        return np.array(values, np.float64)
    if types == {bool} or (types == {int} and max(map(abs, values)) < 2**63):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _to_values(column: Column) -> list[Any]:
    """With None for a gap, as JSON has it."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iufb":
        return [value if value == value else None for value in column.tolist()]
    return [None if pd.isna(value) is True else value for value in pd.array(column).tolist()]
