"""One column: its kind, and its values as plain NumPy whatever its dtype."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Label: TypeAlias = Hashable
Labels: TypeAlias = tuple[Label, ...]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Column: TypeAlias = Any
"""A 1-D NumPy array, or a pandas extension array for the dtypes NumPy lacks."""


class Kind(Enum):
    NUMBER = "numeric"
    BOOLEAN = "boolean"
    FACTOR = "text or categorical"
    DATE = "a date"
    OTHER = "of another type"


NUMBER_LIKE = (Kind.NUMBER, Kind.BOOLEAN)
_KINDS = {
    **dict.fromkeys("iuf", Kind.NUMBER),
    **dict.fromkeys("OU", Kind.FACTOR),
    "b": Kind.BOOLEAN,
    "M": Kind.DATE,
}
_CONTENTS = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), Kind.NUMBER),
    **dict.fromkeys(("date", "datetime", "datetime64"), Kind.DATE),
    **dict.fromkeys(("timedelta", "timedelta64"), Kind.OTHER),
    "boolean": Kind.BOOLEAN,
}


def kind_of(dtype: Any) -> Kind:
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "O":
        arrow = dtype.pyarrow_dtype
        if pa.types.is_decimal(arrow):
            return Kind.NUMBER
        is_factor = pa.types.is_dictionary(arrow) or pa.types.is_string_view(arrow)
        return Kind.FACTOR if is_factor else Kind.OTHER
    return _KINDS.get(dtype.kind, Kind.OTHER)


def kind_of_values(column: Column) -> Kind | None:
    """Looks into objects and categories. None if there are none to look at."""
    if isinstance(column, pd.Categorical):
        return kind_of_values(column_of(column.categories))
    arrow = getattr(column.dtype, "pyarrow_dtype", None)
    if arrow is not None and pa.types.is_dictionary(arrow):
        return kind_of(pd.ArrowDtype(arrow.value_type))
    if column.dtype != object:
        return kind_of(column.dtype)
    if len(column) and isinstance(column[0], str):
        return Kind.FACTOR
    if not len(values := column[~pd.isna(column)]):
        return None
    content = pd.api.types.infer_dtype(values)
    if content in ("mixed", "mixed-integer"):
        types = set(map(type, values))
        if not all(issubclass(t, Hashable) for t in types):
            return Kind.OTHER
        is_number = bool not in types and all(issubclass(t, Real | Decimal) for t in types)
        return Kind.NUMBER if is_number else Kind.FACTOR
    return _CONTENTS.get(content, Kind.FACTOR)


def column_of(series: pd.Series | pd.Index) -> Column:
    """The values of a Series, not copied unless it is sparse."""
    is_numpy = isinstance(series.dtype, np.dtype | pd.SparseDtype)
    return series.to_numpy() if is_numpy else series.array


def as_numbers(column: Column, label: Label) -> Floats:
    """float64, with NaN for gaps. May be the column itself, so never write to it."""
    is_numpy = isinstance(column, np.ndarray)
    if column.dtype.kind in "iufb":
        if is_numpy:
            return column.astype(np.float64, copy=False)
        values = column.to_numpy(dtype=np.float64, na_value=np.nan).view()
        values.flags.writeable = False  # it may be the user's memory; to_frame will copy it
        return values
    # Dask's partitions need not have the dtypes it declares: booleans with gaps are objects.
    if is_numpy and column.dtype.kind == "O" and kind_of_values(column) in (None, *NUMBER_LIKE):
        return np.where(pd.isna(column), np.nan, column).astype(np.float64)
    if kind_of(column.dtype) is Kind.NUMBER:
        # Arrow's own cast of a decimal is not the nearest float.
        digits = pa.array(column).cast(pa.large_string())
        return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
    # A column of nothing but gaps can have been given any dtype.
    if str(column.dtype) == "null[pyarrow]" or (len(column) and pd.isna(column).all()):
        return np.full(len(column), np.nan)
    raise ValueError(
        f"Column {label!r} must be numeric here, but it holds {column.dtype} values. "
        "Convert it, for instance with to_numeric."
    )


def is_missing(column: Column) -> Mask:
    if column.dtype.kind == "f":
        # Arrow floats can hold a NaN that isna does not report.
        return np.isnan(column if isinstance(column, np.ndarray) else as_numbers(column, None))
    return np.asarray(pd.isna(column))


def has_gaps(column: Column) -> bool:
    if isinstance(column, np.ndarray) and column.dtype.kind in "iufb":
        return column.dtype.kind == "f" and len(column) > 0 and bool(np.isnan(column.min()))
    return bool(is_missing(column).any())


def concatenate(columns: Sequence[Column]) -> Column:
    """Of columns with one dtype."""
    if isinstance(columns[0], np.ndarray):
        return np.concatenate(columns)
    # Despite the underscore, this is part of pandas' documented interface for extension arrays.
    return type(columns[0])._concat_same_type(columns)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def as_labels(columns: Any) -> Labels:
    """One label or several, as a tuple without repeats."""
    return tuple(dict.fromkeys(columns)) if pd.api.types.is_list_like(columns) else (columns,)
