"""A function of each number, in whatever holds them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import dask.dataframe as dd
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from daskprep.table import Floats
from daskprep.table.columns import as_numbers, column_of


def map_numbers(function: Callable[[Floats], Floats], values: Any, name: str) -> Any:
    """Of a number, list, array or Series, in that shape and kind; for Dask, lazily."""
    if isinstance(values, pd.DataFrame | dd.DataFrame) and len(values.columns) != 1:
        raise ValueError(f"{name} must be one column, not {len(values.columns)}. Select it.")
    on_part = partial(map_numbers, function, name=name)
    match values:
        case dd.Series() | dd.DataFrame():
            return values.map_partitions(on_part, meta=on_part(dd.utils.make_meta(values)))
        case da.Array():
            return values.map_blocks(on_part, meta=np.empty((0,) * values.ndim))
        case pd.DataFrame():
            return on_part(values.iloc[:, 0]).to_frame(values.columns[0])
        case pd.Series():
            mapped = function(as_numbers(column_of(values), name))
            return pd.Series(mapped, values.index, name=values.name, copy=True)
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        mapped = on_part(series.to_numpy())
        return nw.new_series(series.name, mapped, backend=series.implementation).to_native()
    array = np.asarray(values)
    return np.array(function(as_numbers(array.ravel(), name))).reshape(array.shape)[()]
