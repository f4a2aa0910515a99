"""Any text or categorical column as Arrow text."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.table import Column

TEXT = pd.StringDtype("pyarrow")


def as_text(values: Any) -> pa.LargeStringArray:
    """Gaps become nulls, and values that are not text are spelled as ``str`` does."""
    if not isinstance(getattr(values, "dtype", None), pd.ArrowDtype):
        values = pd.array(values, dtype=TEXT, copy=False)
    text = pa.array(values).cast(pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def level_codes(column: Column) -> tuple[np.ndarray, pa.LargeStringArray]:
    """Each row's position among some distinct levels, or -1 for a gap; and those levels."""
    if isinstance(column, pd.Categorical):
        return column.codes, as_text(column.categories.array)
    encoded = as_text(column).dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def positions_in(values: pa.Array, known: pa.Array, absent: int = -1) -> np.ndarray:
    return pc.index_in(values, known).fill_null(absent).to_numpy()
