"""pandas columns as Arrow arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from daskprep.support.wording import plain, quoted
from daskprep.table import Column, Label
from daskprep.table.columns import column_of, has_gaps

_CONTAINERS = (list, tuple, set, np.ndarray)


def to_arrow(column: Column, label: Label) -> Any:
    """Gaps become nulls, as other tools expect. Cells that no one type holds become text."""
    try:
        array = _typed(column)
        return as_text(column) if array is None or not _is_storable(array.type) else array
    except (pa.ArrowException, UnicodeError) as error:
        raise ValueError(
            f"Cannot write column {label!r}: {plain(error)}. Convert it, for instance to text."
        ) from None


def as_text(cells: Iterable[Any]) -> pa.Array:
    # NumPy would shorten a long array to its ends.
    cells = (cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells)
    return pa.array([None if pd.isna(x) is True else str(x) for x in cells], pa.large_string())


def _typed(column: Column) -> Any:
    if isinstance(column, pd.Categorical):
        levels = to_arrow(column_of(column.categories), None)
        codes = pa.array(column.codes, mask=column.codes < 0)
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=column.ordered)
    if not isinstance(column, np.ndarray):
        array = pa.array(column, from_pandas=True)
        # Arrow has few functions for views.
        return array.cast(pa.large_string()) if array.type == pa.string_view() else array
    if column.dtype == object:
        return _of_objects(column)
    if column.dtype.kind == "c" or column.dtype.itemsize > 8:
        return None
    column = column.astype(column.dtype.newbyteorder("="), copy=False)
    return pa.array(column, from_pandas=column.dtype.kind not in "iufb" or has_gaps(column))


def _of_objects(column: np.ndarray) -> Any:
    """Arrow goes by the first cell, and would quietly bend the others to it."""
    content = infer_dtype(column)
    if content == "string":
        return pa.array(column, from_pandas=True)
    gaps = pd.isna(column)
    cells, column = column[~gaps], np.where(gaps, np.array(None), column)
    content = infer_dtype(cells)
    if content == "date" and any(isinstance(cell, datetime) for cell in cells):
        raise pa.ArrowInvalid("it mixes dates with times")
    if content in ("period", "interval"):
        inferred = pd.Series(column.tolist())
        return None if inferred.dtype == object else pa.array(inferred)
    if content in ("mixed", "mixed-integer", "datetime", "time"):
        sorts = set(map(_sort_of, cells))
        if len(sorts) > 1 or sorts == {(time, True)}:
            return None
    try:
        if content == "integer" and int(cells.max()) >= 2**63 and cells.min() >= 0:
            return pa.array(column, pa.uint64())
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return None


def _sort_of(cell: Any) -> Any:
    if isinstance(cell, datetime | time):
        return time if isinstance(cell, time) else datetime, cell.tzinfo is not None
    if isinstance(cell, int | float | Decimal | np.number) and not isinstance(cell, bool):
        return float
    return list if isinstance(cell, _CONTAINERS) else type(cell)


def _is_storable(kind: pa.DataType) -> bool:
    if pa.types.is_interval(kind) or pa.types.is_union(kind) or kind == pa.struct([]):
        return False
    return all(_is_storable(kind.field(number).type) for number in range(kind.num_fields))


def names_of(labels: Sequence[Label]) -> list[str]:
    """Files name their columns with text, in the way that pandas undoes."""
    names = pd.Index([str(tuple(map(str, x)) if isinstance(x, tuple) else x) for x in labels])
    if not names.is_unique:
        repeated = quoted(names[names.duplicated()].unique())
        raise ValueError(f"More than one column would be called {repeated}. Rename them.")
    return names.tolist()


def check_labels(partition: pd.DataFrame, number: int, labels: list[Label]) -> None:
    found = partition.columns.tolist()
    # NaN, as a label, does not equal itself.
    if found != labels and repr(found) != repr(labels):
        raise ValueError(
            f"Partition {number} has the columns {quoted(partition.columns)}, but the frame "
            f"declares {quoted(labels)}. Correct the meta of the step that made it."
        )
