"""One column: its kind, and its values as plain NumPy whatever its dtype."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from enum import Enum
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


def kind_of(dtype: Any) -> Kind:
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "O":
        arrow = dtype.pyarrow_dtype
        is_factor = pa.types.is_dictionary(arrow) or pa.types.is_string_view(arrow)
        return Kind.FACTOR if is_factor else Kind.OTHER
    return _KINDS.get(dtype.kind, Kind.OTHER)


def column_of(series: pd.Series) -> Column:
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
    # Booleans with gaps reach pandas as objects.
    if is_numpy and column.dtype.kind == "O":
        content = pd.api.types.infer_dtype(column[~pd.isna(column)])
        if content in {"empty", "boolean", "integer", "floating", "mixed-integer-float"}:
            return np.where(pd.isna(column), np.nan, column).astype(np.float64)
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
