"""Sources whose outcome was given beside the table, as values."""

from __future__ import annotations

from collections.abc import Set
from copy import copy
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.engine.frames.column_types import casts_of
from daskprep.engine.frames.expressions import name_of
from daskprep.engine.runtime.settings import dtypes_as_given, stable_partitions
from daskprep.engine.sources.base import Partitions
from daskprep.engine.sources.dask_source import DaskSource, schema_block
from daskprep.engine.sources.memory_source import MemorySource
from daskprep.table import Label, from_frame
from daskprep.table.casts import casts_for
from daskprep.table.columns import column_of
from daskprep.table.containers import Container, as_series
from daskprep.table.schema import Placeholder

_WAY_OUT = "Put the outcome in the data and pass its name as y."


class Misaligned(ValueError):
    """The rows of y cannot be matched with those of the table."""


def outcome_series(y: Any) -> pd.Series:
    if isinstance(y, pd.Series):
        return y
    if (series := as_series(y)) is not None:
        return series
    values = np.asarray(y)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise ValueError(f"y must be one column, but its shape is {values.shape}. {_WAY_OUT}")
    is_typed = isinstance(y, pd.api.extensions.ExtensionArray)
    return pd.Series(y if is_typed else values.ravel()).infer_objects()


def _check_aligned(n_rows: int, index: pd.Index | None, y: pd.Series, by_label: bool) -> None:
    if len(y) != n_rows:
        raise Misaligned(f"y has {len(y):,} rows where the data has {n_rows:,}. {_WAY_OUT}")
    if by_label and index is not None and not y.index.equals(index):
        raise Misaligned(
            f"y and the data have different indexes, so rows may not match. {_WAY_OUT}"
        )


class MemoryWithOutcome(MemorySource):
    """In a ``Pipeline`` every step is handed y. Only one that uses it checks its index."""

    def __init__(self, container: Container, y: Any) -> None:
        if dask.is_dask_collection(y):
            raise ValueError(f"y is a Dask collection but the data is in memory. {_WAY_OUT}")
        self.y, self._by_label = outcome_series(y), isinstance(y, pd.Series)
        _check_aligned(container.block.n_rows, None, self.y, by_label=False)
        super().__init__(container, Placeholder.OUTCOME, column_of(self.y))

    def partitions(self, columns: Set[Label], codable: Set[Label] = frozenset()) -> Partitions:
        if Placeholder.OUTCOME in columns:
            _check_aligned(self.block.n_rows, self.block.index, self.y, self._by_label)
        return super().partitions(columns)


class DaskWithOutcome(DaskSource):
    """Joins y to the data partition by partition, when it is asked for, checking each pair."""

    def __init__(self, frame: dd.DataFrame, y: Any, row_chunks: tuple[int, ...] | None) -> None:
        super().__init__(frame, Placeholder.OUTCOME, row_chunks)
        self._by_label = isinstance(y, pd.Series | dd.Series) and row_chunks is None
        self.y = y if dask.is_dask_collection(y) else outcome_series(y)
        if isinstance(y, dd.Series):
            self._empty_y = dd.utils.make_meta(y)
        else:
            self._empty_y = pd.Series(dtype=y.dtype) if isinstance(y, da.Array) else self.y[:0]
        empty = schema_block(self._empty_y.to_frame("y"))["y"]
        if isinstance(y, dd.Series):
            own = casts_of(y.to_frame("y"), self._empty_y.to_frame("y"), look=True)
        else:
            own = {} if isinstance(y, da.Array) else casts_for(from_frame(self.y.to_frame("y")))
        self.schema = replace(
            self.schema,
            empty=self.schema.empty.assign({Placeholder.OUTCOME: empty}),
            casts={**self.schema.casts, **({Placeholder.OUTCOME: own["y"]} if own else {})},
        )

    @property
    def may_be_a_column(self) -> bool:
        """Whether it is worth comparing y with the table, which for a lazy y takes a read of y."""
        y = self.y
        if isinstance(y, pd.Series):
            return True
        if self.schema.hidden or isinstance(y, da.Array) or y.name is None:
            return not self.schema.hidden
        picked = (step for step in y.expr.walk() if name_of(step) == "Projection")
        return any(step.ndim == 1 and step.columns[0] in self.labels for step in picked)

    def lazy_y(self) -> Any:
        with dtypes_as_given():
            return dd.from_dask_array(self.y) if isinstance(self.y, da.Array) else self.y

    def by_position(self) -> DaskWithOutcome:
        """The same, whatever the index of y."""
        other = copy(self)
        other._by_label = False
        return other

    @property
    def _is_cut_to_fit(self) -> bool:
        """y can be sliced by position, unlike a Dask Series or an array of unknown length."""
        return not isinstance(self.y, dd.Series) and not np.isnan(self.y.shape[0])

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
        y, frame = self.y, self.frame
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
            raise Misaligned(
                f"y has {y.npartitions} partitions where the data has {frame.npartitions}, "
                f"so their rows cannot be matched. {_WAY_OUT}"
            )
        return y


def _joined(frame: pd.DataFrame, y: Any, by_label: bool) -> pd.DataFrame:
    _check_aligned(len(frame), frame.index, y, by_label)
    frame = frame.copy(deep=False)
    frame[Placeholder.OUTCOME] = outcome_series(y).array
    return frame
