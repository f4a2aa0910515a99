"""pandas columns as Arrow arrays."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.support.wording import plain, quoted
from daskprep.table import Column, Label
from daskprep.table.columns import has_gaps


def to_arrow(column: Column, label: Label) -> Any:
    """Gaps become nulls, which is how other tools expect them."""
    is_numbers = isinstance(column, np.ndarray) and column.dtype.kind in "iufb"
    try:
        array = pa.array(column, from_pandas=not is_numbers or has_gaps(column))
        # Arrow goes by the first value, and would cut the time off the others.
        is_cut = column.dtype == object and array.type == pa.date32()
        if is_cut and any(isinstance(value, datetime) and value is not pd.NaT for value in column):
            raise pa.ArrowInvalid("it mixes dates with times")
        return array
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(
            f"Cannot write column {label!r}: {plain(error)}. Convert it, for instance to text."
        ) from None


def names_of(labels: Sequence[Label]) -> list[str]:
    """Files name their columns with text."""
    names = pd.Index([str(label) for label in labels])
    if not names.is_unique:
        repeated = quoted(names[names.duplicated()].unique())
        raise ValueError(f"More than one column would be called {repeated}. Rename them.")
    return names.tolist()


def check_labels(partition: pd.DataFrame, number: int, labels: list[Label]) -> None:
    if partition.columns.tolist() != labels:
        raise ValueError(
            f"Partition {number} has the columns {quoted(partition.columns)}, but the frame "
            f"declares {quoted(labels)}. Correct the meta of the step that made it."
        )
