"""Levels go by their labels, so 4, 4.0 and a category "4" are one level in any dtype."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from daskprep.table import Column

BOOLEAN_LEVELS = ("FALSE", "TRUE")


def label_of(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return BOOLEAN_LEVELS[bool(value)]
    if isinstance(value, float | np.floating):
        # R's 15 digits make 0.1 + 0.2 the level 0.3; str spares a float32 its spurious ones.
        return str(int(value)) if float(value).is_integer() else f"{float(str(value)):.15g}"
    if isinstance(value, np.datetime64 | pd.Timestamp):
        # In UTC, as dates are counted.
        return str(pd.Timestamp(pd.Timestamp(value).to_datetime64())).removesuffix(" 00:00:00")
    return str(value)


def labels_of(values: Iterable[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(label_of, values)))


def sorted_labels(values: Iterable[Any]) -> tuple[str, ...]:
    """Numbers and dates by value, and text by code point."""
    try:
        return labels_of(sorted(values))
    except TypeError:
        return tuple(sorted(labels_of(values)))


def factorize(column: Column) -> tuple[np.ndarray, list[str | None]]:
    """Each row's position in a list of labels. None, always also its last entry, is a gap."""
    if isinstance(column, pd.Categorical):
        codes, values = column.codes, column.categories.to_numpy()
    elif isinstance(column, np.ndarray) and column.dtype == bool:
        codes, values = column.view(np.int8), np.array([False, True])
    else:
        codes, values = pd.factorize(column)
        values = np.asarray(values)
    gaps = pd.isna(values)
    return codes, [None if gap else label_of(v) for v, gap in zip(values, gaps, strict=True)] + [
        None
    ]
