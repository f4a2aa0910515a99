"""Any text or categorical column as Arrow text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep import kernels
from daskprep.table.columns import Column, is_text
from daskprep.table.view import View

NULLABLE_TEXT = pd.StringDtype("pyarrow")
"""For text that a step computes: Dask's own dtype, whose gaps are ``pd.NA`` rather than NaN."""
BOOLEAN_LEVELS = ("FALSE", "TRUE")
FEW_ROWS = 8


class NoLevels(ValueError):
    """Raised again, with the column's name, by a caller that knows it."""

    def __str__(self) -> str:
        return f"{self.args[0]} holds values that cannot be levels, such as lists. Leave it out."


def label_of(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return BOOLEAN_LEVELS[bool(value)]
    if isinstance(value, float | np.floating):
        # R's 15 digits make 0.1 + 0.2 the level 0.3; str spares a float32 its spurious ones.
        return str(int(value)) if float(value).is_integer() else f"{float(str(value)):.15g}"
    if isinstance(value, np.datetime64 | pd.Timestamp):
        # In UTC, as dates are counted.
        return str(pd.Timestamp(pd.Timestamp(value).to_datetime64())).removesuffix(" 00:00:00")
    if isinstance(value, np.timedelta64):
        return str(pd.Timedelta(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def as_text(column: Column) -> pa.LargeStringArray:
    """Gaps become nulls, and values that are not text become their labels."""
    if isinstance(column, pd.Categorical) or not _holds_text(column):
        codes, levels = level_codes(column)
        return levels.take(pa.array(codes, mask=codes < 0))
    text = pa.array(column, from_pandas=True).cast(pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _holds_text(column: Column) -> bool:
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.ArrowDtype):
        values = getattr(dtype.pyarrow_dtype, "value_type", dtype.pyarrow_dtype)
        return is_text(values)
    return pd.api.types.infer_dtype(column) in ("string", "bytes")


def level_codes(column: Column) -> tuple[np.ndarray, pa.LargeStringArray]:
    """Each row's position among some distinct levels, or -1 for a gap; and those levels."""
    if isinstance(column, pd.Categorical):
        return column.codes, as_text(column.categories)
    if _holds_text(column):
        return _encoded(as_text(column))
    column = column if hasattr(column, "dtype") else np.array(column, object)
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
        # To Python, True is equal to 1.
        is_truth = np.array([isinstance(value, bool | np.bool_) for value in column])
        column = column.copy()
        column[is_truth] = [*map(label_of, column[is_truth])]
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        raise NoLevels("A column") from None
    values = np.asarray(values)
    if values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and not (values % 1).any():
        values = values.astype(np.int64)
    if values.dtype.kind in "iu":
        return codes, pa.array(values).cast(pa.large_string())
    labels = [None if gap else label_of(v) for v, gap in zip(values, pd.isna(values), strict=True)]
    # Different values can have one label.
    merged, levels = _encoded(pa.array([*labels, None], pa.large_string()))
    return merged.take(codes), levels


def _encoded(text: pa.LargeStringArray) -> tuple[np.ndarray, pa.LargeStringArray]:
    encoded = text.dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def count_codes(codes: np.ndarray, n_levels: int) -> np.ndarray:
    """How often each level occurs, gaps aside."""
    View.of([codes], len(codes)).run(kernels.levels.count, counts := np.zeros(n_levels, np.int64))
    return counts


def hash_text(values: np.ndarray) -> np.ndarray:
    """Of Python objects, the same in every process."""
    try:
        return pd.util.hash_array(values, categorize=False)
    except UnicodeEncodeError:
        # Lone surrogates stand for the undecodable bytes of a file's name. An encoding that takes
        # them would triple the time for all text; escaping changes only the values that have one.
        escaped = [str(value).encode(errors="backslashreplace").decode() for value in values]
        return pd.util.hash_array(np.array(escaped, dtype=object), categorize=False)


def positions_in(values: pa.Array, known: pa.Array, absent: int = -1) -> np.ndarray:
    return pc.index_in(values, known).fill_null(absent).to_numpy()


class KnownLevels:
    """Numbers a column's rows by these levels. A gap and an unseen value have their own."""

    def __init__(self, names: Sequence[str], gap: int, unseen: int) -> None:
        self._text, self._gap, self._unseen = as_text(names), gap, unseen
        self._by_name = {name: i for i, name in enumerate(names)}
        self._dtype = np.min_scalar_type(-max(len(names), gap, unseen) - 1)

    def codes(self, column: Column) -> np.ndarray:
        # For a record or two, calling Arrow at all costs more than the whole job.
        if len(column) <= FEW_ROWS and all(type(value) is str for value in column):
            return np.array([self._by_name.get(v, self._unseen) for v in column], self._dtype)
        positions, found = level_codes(column)
        # The last entry is where a gap's -1 lands.
        table = np.append(positions_in(found, self._text, self._unseen), self._gap)
        return table.astype(self._dtype).take(positions, mode="wrap")
