"""From what users pass as data and outcome to a ``Source``."""

from __future__ import annotations

import os
from collections.abc import Set
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.tokenize import tokenize
from sklearn.utils import check_array

from daskprep.engine.dask_source import DaskSource, schema_block
from daskprep.engine.memory_source import MemorySource
from daskprep.engine.settings import dtypes_as_given, stable_partitions
from daskprep.engine.source import Data, Source
from daskprep.support.wording import quoted, suggestion, warn
from daskprep.table import Label
from daskprep.table.columns import column_of
from daskprep.table.schema import Placeholder

_WAY_OUT = "Put the outcome in the data and pass its name as y."


def open_source(data: Data, y: Any = None, *, series: bool = False) -> Source:
    """``y`` becomes ``schema.outcome``. ``series`` lets a Series stand for a one-column frame."""
    if series and isinstance(data, pd.Series | dd.Series):
        data = data.to_frame()
    if isinstance(data, str | os.PathLike):
        raise ValueError(f"Expected a table, not a path. Read it with daskprep.read({data!r}).")
    y = _one_column(y, data)
    if isinstance(data, pd.DataFrame | dd.DataFrame):
        labels = data.columns
        if not labels.is_unique:
            repeated = quoted(labels[labels.duplicated()].unique())
            raise ValueError(f"More than one column is called {repeated}. Rename them.")
        if isinstance(y, pd.Series | dd.Series) and y.name is not None and y.name in labels:
            y = _named_column(y, data[y.name])
    elif isinstance(data, da.Array | dd.Series):
        if data.ndim != 2:
            raise ValueError(f"Expected 2 dimensions, not {data.ndim}. Reshape your data.")
        labels = pd.RangeIndex(data.shape[1])
    else:
        data = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else data
        data = check_array(data, ensure_all_finite=False, ensure_min_samples=0)
        labels = pd.RangeIndex(data.shape[1])

    is_separate = y is not None and not (
        pd.api.types.is_scalar(y) or (isinstance(y, tuple) and y in labels)
    )
    if y is not None and not is_separate and y not in labels:
        raise ValueError(f"The outcome {y!r} is not a column. {suggestion(y, labels, 'Columns')}")
    if dask.is_dask_collection(data):
        return _open_dask(data, y, is_separate)
    return _MemoryWithOutcome(data, y) if is_separate else MemorySource(data, y)


def _named_column(y: Any, column: Any) -> Any:
    """A Series named like a column means that column, so that the outcome cannot leak."""
    if isinstance(y, pd.Series) and isinstance(column, pd.Series):
        is_same = y.equals(column)
    else:
        is_same = (
            isinstance(y, dd.Series)
            and isinstance(column, dd.Series)
            and tokenize(y) == tokenize(column)
        )
    # pandas numbers the columns of any table, so a shared number is no sign of a shared meaning.
    if not is_same and not isinstance(y.name, str):
        return y
    if not is_same:
        warn(f"y is named {y.name!r}, so that column is the outcome. To use y, assign it there.")
    return y.name


def _one_column(y: Any, data: Data) -> Any:
    """A table of several outcomes, as a Pipeline may pass along, is no outcome to any step."""
    if len(getattr(y, "shape", ())) != 2:
        return y
    is_frame = isinstance(y, pd.DataFrame | dd.DataFrame)
    if y.shape[1] == 1:
        return y.iloc[:, 0] if is_frame else y[:, 0]
    if is_frame and (shared := y.columns.intersection(getattr(data, "columns", []))).size:
        raise ValueError(f"y must be one column. Drop the outcomes {quoted(shared)} from the data.")
    return None


def _open_dask(data: Data, y: Any, is_separate: bool) -> Source:
    row_chunks = None
    if isinstance(data, da.Array):
        row_chunks = data.chunks[0]
        data = frame_of_array(data.astype(float) if data.dtype == object else data)
    return (_DaskWithOutcome if is_separate else DaskSource)(data, y, row_chunks)


def frame_of_array(array: da.Array) -> dd.DataFrame:
    with dtypes_as_given():
        return dd.from_dask_array(array.rechunk({1: -1}), columns=list(range(array.shape[1])))


def _as_series(y: Any) -> pd.Series:
    if isinstance(y, pd.Series):
        return y
    values = np.asarray(y)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise ValueError(f"y must be one column, but its shape is {values.shape}. {_WAY_OUT}")
    return pd.Series(y if isinstance(y, pd.Categorical) else values.ravel()).infer_objects()


def _check_aligned(n_rows: int, index: pd.Index | None, y: pd.Series, by_label: bool) -> None:
    if len(y) != n_rows:
        raise ValueError(f"y has {len(y):,} rows where the data has {n_rows:,}. {_WAY_OUT}")
    if by_label and index is not None and not y.index.equals(index):
        raise ValueError(
            f"y and the data have different indexes, so rows may not match. {_WAY_OUT}"
        )


class _MemoryWithOutcome(MemorySource):
    """In a ``Pipeline`` every step is handed y. Only one that uses it checks its index."""

    def __init__(self, table: pd.DataFrame | np.ndarray, y: Any) -> None:
        if dask.is_dask_collection(y):
            raise ValueError(f"y is a Dask collection but the data is in memory. {_WAY_OUT}")
        self._y, self._by_label = _as_series(y), isinstance(y, pd.Series)
        _check_aligned(len(table), None, self._y, by_label=False)
        super().__init__(table, Placeholder.OUTCOME, column_of(self._y))

    def partitions(
        self, columns: Set[Label], codable: Set[Label] = frozenset(), in_turn: bool = False
    ) -> Any:
        if Placeholder.OUTCOME in columns:
            _check_aligned(self.block.n_rows, self.block.index, self._y, self._by_label)
        return super().partitions(columns)


class _DaskWithOutcome(DaskSource):
    """Joins y to the data partition by partition, when it is asked for, checking each pair."""

    def __init__(self, frame: dd.DataFrame, y: Any, row_chunks: tuple[int, ...] | None) -> None:
        super().__init__(frame, Placeholder.OUTCOME, row_chunks)
        self._by_label = isinstance(y, pd.Series | dd.Series) and not self.is_array
        self._y = y if dask.is_dask_collection(y) else _as_series(y)
        if isinstance(y, dd.Series):
            self._empty_y = dd.utils.make_meta(y)
        else:
            self._empty_y = pd.Series(dtype=y.dtype) if isinstance(y, da.Array) else self._y[:0]
        empty = schema_block(self._empty_y.to_frame("y"))["y"]
        self.schema = replace(
            self.schema, empty=self.schema.empty.assign({self.schema.outcome: empty})
        )

    @property
    def _is_cut_to_fit(self) -> bool:
        """y can be sliced by position, unlike a Dask Series or an array of unknown length."""
        return not isinstance(self._y, dd.Series) and not np.isnan(self._y.shape[0])

    def must_count_first(self, columns: Set[Label]) -> bool:
        return Placeholder.OUTCOME in columns and self._is_cut_to_fit and self.lengths is None

    def select(self, columns: Set[Label]) -> dd.DataFrame:
        frame = super().select(columns)
        if Placeholder.OUTCOME not in columns:
            return frame
        meta = _joined(dd.utils.make_meta(frame), self._empty_y, by_label=False)
        y = self._outcome_cut_alike()
        if isinstance(y, dd.Series):
            # Planned apart, a join or sort behind both would run twice, giving two orders of rows.
            options = {"meta": meta, "enforce_metadata": False, "clear_divisions": True}
            return dd.map_partitions(_joined, frame, y, self._by_label, **options)
        with stable_partitions(), dtypes_as_given():
            pieces = y.to_delayed() if isinstance(y, da.Array) else y
            pairs = zip(frame.to_delayed(), pieces, strict=True)
            joined = [dask.delayed(_joined)(*pair, self._by_label) for pair in pairs]
            return dd.from_delayed(joined, meta, verify_meta=False)

    def _outcome_cut_alike(self) -> Any:
        y, frame = self._y, self.frame
        if self._is_cut_to_fit:
            assert self.lengths is not None
            _check_aligned(sum(self.lengths), None, y, by_label=False)
            if isinstance(y, pd.Series):
                edges = np.cumsum([0, *self.lengths])
                return [dask.delayed(y.iloc[rows]) for rows in map(slice, edges, edges[1:])]
            y = y.rechunk((tuple(self.lengths),))
        elif isinstance(y, dd.Series) and y.known_divisions and frame.known_divisions:
            ends = [(divisions[0], divisions[-1]) for divisions in (y.divisions, frame.divisions)]
            if ends[0] == ends[1] and y.divisions != frame.divisions:
                y = y.repartition(divisions=frame.divisions)
        if y.npartitions != frame.npartitions:
            raise ValueError(
                f"y has {y.npartitions} partitions where the data has {frame.npartitions}, "
                f"so their rows cannot be matched. {_WAY_OUT}"
            )
        return y


def _joined(frame: pd.DataFrame, y: Any, by_label: bool) -> pd.DataFrame:
    _check_aligned(len(frame), frame.index, y, by_label)
    frame = frame.copy(deep=False)
    frame[Placeholder.OUTCOME] = _as_series(y).array
    return frame
