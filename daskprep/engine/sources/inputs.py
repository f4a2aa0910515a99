"""From what users pass as data and outcome to a ``Source``."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.tokenize import tokenize

from daskprep.engine.runtime.settings import dtypes_as_given
from daskprep.engine.sources.base import Data, Source
from daskprep.engine.sources.dask_source import DaskSource
from daskprep.engine.sources.leaks import columns_holding
from daskprep.engine.sources.memory_source import MemorySource
from daskprep.engine.sources.outcome import DaskWithOutcome, MemoryWithOutcome, outcome_series
from daskprep.support.wording import suggestion
from daskprep.table import Label, Labels
from daskprep.table.columns import column_of
from daskprep.table.containers import Container, as_series, check_unique, open_container


def open_source(
    data: Data, y: Any = None, *, series: bool = False, needed: Labels | None = None
) -> Source:
    """``y`` becomes ``schema.outcome``. ``series`` lets a Series stand for a one-column frame.

    ``needed`` are the columns of a fit that is to be applied. That fit knows their kinds, so
    nothing is read to find out what a Dask column of objects holds.
    """
    if isinstance(data, str | os.PathLike):
        raise ValueError(f"Expected a table, not a path. Read it with daskprep.read({data!r}).")
    if series and isinstance(data, pd.Series | dd.Series):
        data = data.to_frame()
    elif series and (column := as_series(data)) is not None:
        data = column.to_frame()
    table: dd.DataFrame | Container
    row_chunks = None
    if isinstance(data, da.Array | dd.Series):
        if isinstance(data, dd.Series) or data.ndim != 2:
            raise ValueError(f"Expected 2 dimensions, not {data.ndim}. Reshape your data.")
        data, row_chunks = frame_of_array(data), data.chunks[0]
    if isinstance(data, dd.DataFrame):
        table, labels = data, tuple(data.columns.tolist())
        check_unique(labels)
    else:
        table = open_container(data, needed or ())
        labels = table.block.labels

    hidden: Labels = ()
    if y is not None and _is_name(y, labels):
        if y not in labels:
            hint = suggestion(y, labels, "Columns")
            raise ValueError(f"The outcome {y!r} is not a column. {hint}")
    elif y is not None:
        outcomes = _columns_of(y)
        hidden = tuple(dict.fromkeys(c for y in outcomes for c in _holding(y, table, labels)))
        # Several outcomes, as a Pipeline may pass along, are no outcome to any step.
        y = outcomes[0] if len(outcomes) == 1 else None
        y = y.name if _is_own_column(y, data, labels) else y

    is_beside = y is not None and not _is_name(y, labels)
    source: Source
    if isinstance(table, Container):
        source = MemoryWithOutcome(table, y) if is_beside else MemorySource(table, y)
    elif is_beside:
        source = DaskWithOutcome(table, y, row_chunks)
    else:
        source = DaskSource(table, y, row_chunks, look=needed is None)
    if hidden:
        source.schema = replace(source.schema, hidden=hidden)
    return source


def _is_name(y: Any, labels: Labels) -> bool:
    return pd.api.types.is_scalar(y) or (isinstance(y, tuple) and y in labels)


def _columns_of(y: Any) -> list[Any]:
    if len(getattr(y, "shape", ())) != 2:
        return [y]
    if isinstance(y, pd.DataFrame | dd.DataFrame):
        return [y.iloc[:, i] for i in range(len(y.columns))]
    if isinstance(y, np.ndarray | da.Array):
        return [y[:, i] for i in range(y.shape[1])]
    is_frame = hasattr(y, "columns")
    return [y[label] for label in open_container(y).block.labels] if is_frame else []


def _holding(y: Any, table: Container | dd.DataFrame, labels: Labels) -> list[Label]:
    """The columns that would leak the outcome: one of its name, and in memory any that holds it."""
    name = getattr(y, "name", None)
    # pandas numbers the columns of any table, so a shared number is no sign of a shared meaning.
    found: list[Label] = [name] if isinstance(name, str | tuple) and name in labels else []
    if isinstance(table, dd.DataFrame):
        return [name] if _is_own_column(y, table, labels) else found
    if dask.is_dask_collection(y):
        return found
    # Once the outcome's own column is known by name, another that matches it is a true predictor.
    return found + columns_holding(column_of(outcome_series(y)), table.block, recodings=not found)


def _is_own_column(y: Any, data: Data, labels: Labels) -> bool:
    """If so, it is read with the table, and no rows need matching."""
    if not isinstance(y, pd.Series | dd.Series) or y.name not in labels:
        return False
    if isinstance(y, dd.Series):
        return isinstance(data, dd.DataFrame) and tokenize(y) == tokenize(data[y.name])
    return isinstance(data, pd.DataFrame) and y.equals(data[y.name])


def frame_of_array(array: da.Array) -> dd.DataFrame:
    array = array.astype(object) if array.dtype.kind == "U" else array
    with dtypes_as_given():
        return dd.from_dask_array(array.rechunk({1: -1}), columns=list(range(array.shape[1])))
