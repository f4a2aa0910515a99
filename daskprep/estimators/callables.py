"""Columns computed by a user's function of a pandas frame."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.utils import meta_nonempty

from daskprep.core.step import Outline, Step, Transform, Trial
from daskprep.stats.base import Change, Statistic
from daskprep.table import Block, Column, Kind, Label, Labels, Schema, from_frame, to_frame
from daskprep.table.columns import column_of, kind_of
from daskprep.table.text import NULLABLE_TEXT

# Dtypes that can hold a gap, whether or not the rows that were tried had one.
_DTYPES = {
    Kind.NUMBER: np.dtype(float),
    Kind.BOOLEAN: pd.BooleanDtype(),
    Kind.FACTOR: NULLABLE_TEXT,
}
N_TRIAL_ROWS = 4


@dataclass(frozen=True)
class RowFunction:
    label: Label
    function: Callable[[pd.DataFrame], Any]

    def __call__(self, block: Block) -> pd.Series:
        frame = to_frame(block)
        index = frame.index
        try:
            result = self.function(frame)
        except KeyError as error:
            raise self.error(
                f"failed to look up {error}. It is given every column but the outcome"
            ) from error
        if np.ndim(result) != 1 or len(result) != block.n_rows:
            raise self.error("must return one value for each row")
        if isinstance(result, pd.Series) and not result.index.equals(index):
            raise self.error("must keep the rows' order and index")
        series = pd.Series(result)
        return series.convert_dtypes() if series.dtype == object else series

    def error(self, fault: str) -> ValueError:
        return ValueError(f"Derive: the function for column {self.label!r} {fault}.")

    def dtype(self, block: Block) -> Any:
        """That of the new column, or None if these rows give only gaps."""
        if not block.n_rows or (result := self(block)).isna().all():
            return None
        if isinstance(result.dtype, pd.CategoricalDtype):
            # Categories that follow the rows, as those of astype do, differ between partitions.
            alone = self(block.take(slice(1))).dtype
            if alone == result.dtype and len(alone.categories) > 1:
                return result.dtype
        return _DTYPES.get(kind_of(result.dtype), result.dtype)

    def is_row_wise(self, block: Block, together: pd.Series) -> bool:
        """Whether the first and the last row get the same values on their own."""
        for row in (0, -1):
            # A function may fail on one row, as one does that splits text and finds no second part.
            with contextlib.suppress(Exception):
                if not _are_same(together.iloc[row], self(block.take(np.array([row]))).iloc[0]):
                    return False
        return True

    def aggregate_error(self) -> ValueError:
        return self.error(
            "gives a row another value when it is alone, as an aggregate such as mean() does, so "
            "each partition would give its own answer. PreProcess learns from all the rows"
        )


def _are_same(a: Any, b: Any) -> bool:
    if np.all(pd.isna(a)) or np.all(pd.isna(b)):
        return bool(np.all(pd.isna(a)) and np.all(pd.isna(b)))
    # A matrix product may round one row differently from many.
    return bool(np.isclose(a, b) if isinstance(a, float | np.floating) else np.all(a == b))


@dataclass(frozen=True)
class _ResultDtype(Statistic[list[Any]]):
    """The first dtype that the function shows, if it shows any."""

    function: RowFunction
    text: tuple[tuple[Label, pd.StringDtype], ...]

    name = "the result of a function"

    def chunk(self, block: Block) -> list[Any]:
        block = block.select(self.columns)
        # A scan may read text as categoricals, which the function would not take for the same.
        block = block.assign({c: pd.array(block[c], dtype) for c, dtype in self.text})
        if block.n_rows and not self.function.is_row_wise(block, self.function(block)):
            raise self.function.aggregate_error()
        dtype = self.function.dtype(block)
        return [] if dtype is None else [dtype]

    def merge(self, states: Sequence[list[Any]]) -> list[Any]:
        return [dtype for state in states for dtype in state][:1]


@dataclass(frozen=True, eq=False)
class Called(Transform):
    function: RowFunction
    columns: Labels
    dtype: Any

    @property
    def reads(self) -> Labels:
        return self.columns

    @property
    def writes(self) -> Labels:
        return (self.function.label,)

    def apply(self, block: Block) -> Block:
        return block.assign({self.function.label: self._values(block.select(self.columns))})

    def _values(self, block: Block) -> Column:
        if not block.n_rows or (result := self.function(block)).isna().all():
            return column_of(pd.Series(index=range(block.n_rows), dtype=self.dtype))
        if not self.function.is_row_wise(block, result):
            raise self.function.aggregate_error()
        if kind_of(result.dtype) is not kind_of(self.dtype):
            raise self.function.error(
                f"gives {result.dtype} here, but gave {self.dtype} in fit. End it with astype"
            )
        if isinstance(self.dtype, pd.CategoricalDtype) and result.dtype != self.dtype:
            raise self.function.error("gives categories that differ from those in fit")
        return column_of(result.astype(self.dtype))

    def trials(self) -> list[Trial]:
        return [(self.reads, self.apply)]

    def describe(self) -> list[tuple[str, str]]:
        name = getattr(self.function.function, "__name__", "a function")
        return [("derive", f"{self.function.label} = {name}(frame)")]


@dataclass(frozen=True)
class CallStep(Step):
    """Learns the new column's dtype: from invented rows, as Dask does, or else from a scan."""

    function: RowFunction

    title = "Derive"

    def _dtype_on_trial(self, schema: Schema) -> Any:
        if schema.provisional:
            return None
        dtype, is_row_wise = None, True
        # Whatever goes wrong with invented rows says nothing about the real ones.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            rows = _invented_rows(schema)
            dtype = self.function.dtype(rows)
            trials = (rows, _ending_in_gaps(rows))
            is_row_wise = all(self.function.is_row_wise(t, self.function(t)) for t in trials)
        if not is_row_wise:
            raise self.function.aggregate_error()
        return dtype

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        if schema.provisional or self._dtype_on_trial(schema) is not None:
            return []
        dtypes = ((label, schema.empty.dtype(label)) for label in schema.predictors)
        text = tuple(pair for pair in dtypes if isinstance(pair[1], pd.StringDtype))
        return [_ResultDtype(schema.predictors, self.function, text)]

    def outline(self, schema: Schema) -> Outline:
        label = self.function.label
        return Outline({label: Change.OTHER}, {label: float})

    def learn(self, schema: Schema, *results: Any) -> Transform:
        dtypes = results[0] if results else [self._dtype_on_trial(schema)]
        return Called(self.function, schema.predictors, dtypes[0] if dtypes else np.dtype(float))


def _invented_rows(schema: Schema) -> Block:
    """Rows that differ in each number, so that an aggregate shows."""
    sample = meta_nonempty(to_frame(schema.empty.select(schema.predictors)))
    rows = from_frame(sample.iloc[[0] * N_TRIAL_ROWS].reset_index(drop=True))
    counting = pd.Series(np.arange(1, N_TRIAL_ROWS + 1))
    return rows.assign(
        {c: column_of(counting.astype(rows.dtype(c))) for c in schema.of_kind(Kind.NUMBER)}
    )


def _ending_in_gaps(rows: Block) -> Block:
    """Filling gaps with a mean shows only where there is one."""
    floats = [label for label in rows.labels if rows.dtype(label) in (np.float32, np.float64)]
    return rows.assign({label: np.r_[rows[label][:-1], np.nan] for label in floats})
