"""One column on its way from Arrow to NumPy or pandas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.table import Column
from daskprep.table.columns import is_text

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


class Field(NamedTuple):
    """How a column is decoded, the same for every file."""

    arrow_type: pa.DataType
    dtype: Any

    def decode(self, column: pa.ChunkedArray) -> Column:
        if isinstance(self.dtype, pd.CategoricalDtype):
            return self._categorical(column)
        if column.type != self.arrow_type:
            column = cast(column, self.arrow_type)
        if not isinstance(self.dtype, np.dtype):
            # Some of these come out read-only. Copying one that Arrow backs costs nothing.
            return self.dtype.__from_arrow__(column).copy()
        if column.null_count and self.dtype.kind in "iub":
            raise pa.ArrowInvalid("it has gaps")
        if self.dtype.kind not in "iuf" or not len(column):
            return np.require(column.to_numpy(), self.dtype, "W")
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        (validity, content), start = array.buffers(), array.offset
        # Unlike to_numpy, this copies nothing. It stays writable too, as pandas' users expect.
        values = np.frombuffer(content, self.dtype, len(array), start * self.dtype.itemsize)
        if array.null_count:
            gaps = np.unpackbits(~np.frombuffer(validity, np.uint8), bitorder="little")
            values[np.flatnonzero(gaps.view(bool)[start : start + len(array)])] = np.nan
        return values

    def _categorical(self, column: pa.ChunkedArray) -> pd.Categorical:
        levels = pa.array(self.dtype.categories, self.arrow_type)
        if not pa.types.is_dictionary(column.type):
            column = pc.dictionary_encode(cast(column, self.arrow_type))
        codes = [np.empty(0, np.int32)]
        for chunk in column.chunks:
            found = pc.index_in(cast(chunk.dictionary, self.arrow_type), levels).take(chunk.indices)
            if found.null_count > chunk.null_count:
                stray = chunk.filter(pc.and_(found.is_null(), chunk.is_valid()))[0].as_py()
                raise pa.ArrowInvalid(f"{stray!r} is not among its categories")
            codes.append((found.fill_null(-1) if found.null_count else found).to_numpy())
        return pd.Categorical.from_codes(np.concatenate(codes), dtype=self.dtype, validate=False)


def columns_by_name(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def as_codes(columns: Sequence[pa.ChunkedArray]) -> pd.Categorical:
    """Dictionaries of text, end to end, with whatever categories they hold between them."""
    kind = pa.dictionary(pa.int32(), pa.large_string())
    chunks = [chunk.cast(kind) for column in columns for chunk in column.chunks]
    joined = chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, kind).combine_chunks()
    codes = joined.indices.fill_null(-1) if joined.null_count else joined.indices
    categories = pd.Index(TEXT.__from_arrow__(joined.dictionary))
    return pd.Categorical.from_codes(codes.to_numpy(), categories, validate=False)


def cast(column: Any, arrow_type: pa.DataType) -> Any:
    """Raises ``ArrowInvalid`` rather than change a value."""
    if pa.types.is_decimal(column.type) and pa.types.is_floating(arrow_type):
        # Arrow's direct cast can miss the nearest float; its parser does not.
        column = column.cast(pa.string())
    return column.cast(arrow_type)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type in which values are held, whichever way the file stores them."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if is_text(kind):
        return pa.large_string()
    if pa.types.is_decimal(kind):
        return pa.float64() if kind.scale else pa.int64()
    if pa.types.is_date(kind):
        return pa.timestamp("ms")
    return pa.float32() if pa.types.is_float16(kind) else kind


def default_field(kind: pa.DataType, nullable: bool) -> Field:
    """``nullable`` asks for pandas' masked dtype, where there is one."""
    types = pa.types
    if types.is_null(kind):
        return default_field(pa.float64(), nullable=False)
    if is_text(kind):
        return Field(kind, TEXT)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        dtype = np.dtype(kind.to_pandas_dtype())
        return Field(kind, pd.array(np.empty(0, dtype)).dtype if nullable else dtype)
    if types.is_timestamp(kind) and kind.tz:
        return Field(kind, pa.array([], kind).to_pandas().dtype)
    if types.is_timestamp(kind) or types.is_duration(kind):
        return Field(kind, np.dtype(f"{'M' if types.is_timestamp(kind) else 'm'}8[{kind.unit}]"))
    if isinstance(kind, pa.ExtensionType) and kind.extension_name.startswith("pandas."):
        return Field(kind, kind.to_pandas_dtype())
    return Field(kind, pd.ArrowDtype(kind))


def requested_field(dtype: Any, nullable: bool) -> Field:
    """For a dtype that the user names."""
    dtype = pd.api.types.pandas_dtype(dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = pd.Index([], TEXT) if dtype.categories is None else dtype.categories
        return Field(plain_type(pa.array(levels).type), dtype)
    if isinstance(dtype, np.dtype) and dtype.kind in "OU":
        return Field(pa.large_string(), TEXT)
    kind = plain_type(pa.array(pd.array([], dtype)).type)
    if isinstance(dtype, np.dtype):
        return default_field(kind, nullable and dtype.kind != "f")
    return Field(dtype.pyarrow_dtype if isinstance(dtype, pd.ArrowDtype) else kind, dtype)
