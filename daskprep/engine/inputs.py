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
from sklearn.utils import check_array

from daskprep.engine.scan import Scanner
from daskprep.engine.source import DaskSource, Data, MemorySource, Source
from daskprep.table import Block, Label
from daskprep.table.columns import column_of
from daskprep.table.schema import Placeholder
from daskprep.wording import quoted, suggestion

_WAY_OUT = "Put the outcome in the data and pass its name as y."


def open_source(data: Data, y: Any = None, *, series: bool = False) -> Source:
    """``y`` becomes ``schema.outcome``. ``series`` lets a Series stand for a one-column frame."""
    if series and isinstance(data, pd.Series | dd.Series):
        data = data.to_frame()
    if isinstance(data, str | os.PathLike):
        raise ValueError(f"Expected a table, not a path. Read it with daskprep.read({data!r}).")
    if isinstance(data, pd.DataFrame | dd.DataFrame):
        labels = data.columns
        if not labels.is_unique:
            repeated = quoted(labels[labels.duplicated()].unique())
            raise ValueError(f"More than one column is called {repeated}. Rename them.")
        if isinstance(y, pd.Series | dd.Series) and y.name is not None and y.name in labels:
            y = y.name
    elif isinstance(data, da.Array | dd.Series):
        if data.ndim != 2:
            raise ValueError(f"Expected 2 dimensions, not {data.ndim}. Reshape your data.")
        labels = pd.RangeIndex(data.shape[1])
    else:
        data = check_array(data, ensure_all_finite=False, ensure_min_samples=0)
        labels = pd.RangeIndex(data.shape[1])

    is_separate = y is not None and not pd.api.types.is_scalar(y)
    if y is not None and not is_separate and y not in labels:
        raise ValueError(f"The outcome {y!r} is not a column. {suggestion(y, labels, 'Columns')}")
    if dask.is_dask_collection(data):
        return _open_dask(data, y, is_separate)
    if isinstance(data, pd.DataFrame):
        block = Block.from_frame(data)
    else:
        block = Block(dict(enumerate(data.T)), len(data))
    if is_separate:
        return _MemoryWithOutcome(block, y, is_array=isinstance(data, np.ndarray))
    return MemorySource(block, y, is_array=isinstance(data, np.ndarray))


def _open_dask(data: Data, y: Any, is_separate: bool) -> Source:
    row_chunks = None
    if isinstance(data, da.Array):
        row_chunks = data.chunks[0]
        data = dd.from_dask_array(data.rechunk({1: -1}), columns=list(range(data.shape[1])))
    return (_DaskWithOutcome if is_separate else DaskSource)(data, y, row_chunks)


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

    def __init__(self, block: Block, y: Any, is_array: bool) -> None:
        if dask.is_dask_collection(y):
            raise ValueError(f"y is a Dask collection but the data is in memory. {_WAY_OUT}")
        self._y, self._by_label = _as_series(y), isinstance(y, pd.Series)
        _check_aligned(block.n_rows, None, self._y, by_label=False)
        block = block.assign({Placeholder.OUTCOME: column_of(self._y)})
        super().__init__(block, Placeholder.OUTCOME, is_array)

    def partitions(self, columns: Set[Label]) -> Any:
        if Placeholder.OUTCOME in columns:
            _check_aligned(self.block.n_rows, self.block.index, self._y, self._by_label)
        return super().partitions(columns)


class _DaskWithOutcome(DaskSource):
    """Joins y to the data partition by partition, when it is asked for, checking each pair."""

    def __init__(self, frame: dd.DataFrame, y: Any, row_chunks: tuple[int, ...] | None) -> None:
        super().__init__(frame, Placeholder.OUTCOME, row_chunks)
        self._by_label = isinstance(y, pd.Series | dd.Series) and not self.is_array
        if isinstance(y, da.Array):
            y = dd.from_dask_array(y.ravel())
        self._y = y if isinstance(y, dd.Series) else _as_series(y)
        alone = self._y.to_frame("y")
        empty = open_source(alone if isinstance(y, dd.Series) else alone[:0]).schema.empty["y"]
        self.schema = replace(
            self.schema, empty=self.schema.empty.assign({Placeholder.OUTCOME: empty})
        )

    def select(self, columns: Set[Label]) -> dd.DataFrame:
        frame = super().select(columns)
        if Placeholder.OUTCOME not in columns:
            return frame
        y = self._partitioned_outcome()
        meta = _joined(dd.utils.make_meta(frame), dd.utils.make_meta(y), by_label=False)
        with dask.config.set(
            {"optimization.tune.active": False, "dataframe.convert-string": False}
        ):
            pairs = zip(frame.to_delayed(), y.to_delayed(), strict=True)
            joined = [dask.delayed(_joined)(*pair, self._by_label) for pair in pairs]
            return dd.from_delayed(joined, meta, frame.divisions, verify_meta=False)

    def _partitioned_outcome(self) -> dd.Series:
        y, frame = self._y, self.frame
        if isinstance(y, pd.Series):
            if self.lengths is None:
                Scanner(self).scan([], [])
            edges = np.cumsum([0, *(self.lengths or [])])
            _check_aligned(edges[-1], None, y, by_label=False)
            pieces = [dask.delayed(y.iloc[rows]) for rows in map(slice, edges, edges[1:])]
            with dask.config.set({"dataframe.convert-string": False}):
                return dd.from_delayed(pieces, y.iloc[:0], verify_meta=False)
        if y.divisions != frame.divisions and y.known_divisions and frame.known_divisions:
            y = y.repartition(divisions=frame.divisions, force=True)
        if y.npartitions != frame.npartitions:
            raise ValueError(
                f"y has {y.npartitions} partitions where the data has {frame.npartitions}, "
                f"so their rows cannot be matched. {_WAY_OUT}"
            )
        return y


def _joined(frame: pd.DataFrame, y: pd.Series, by_label: bool) -> pd.DataFrame:
    _check_aligned(len(frame), frame.index, y, by_label)
    frame = frame.copy(deep=False)
    frame[Placeholder.OUTCOME] = y.array
    return frame
