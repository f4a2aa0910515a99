"""What a Dask frame's columns held when they were read.

Dask makes text of every column of objects, be they numbers, booleans or dates. Its expression
still shows where each column came from.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.engine.frames.expressions import beneath, name_of, operands_of
from daskprep.engine.runtime.execute import Executor, for_each_partition
from daskprep.table import BlockReader, Kind, Label, Schema, from_frame
from daskprep.table.casts import Cast, is_cast, true_kind
from daskprep.table.columns import kind_of

OBJECTS = np.dtype(object)


class Remembers:
    """An operand of a frame that we made from another, whose expression is out of reach."""

    casts: Mapping[Label, Cast]
    spelling: Mapping[str, Any] | None

    def remember(self, schema: Schema) -> Self:
        self.casts, self.spelling = schema.casts, schema.spelling
        return self


def casts_of(frame: dd.DataFrame, meta: pd.DataFrame, look: bool) -> dict[Label, Cast]:
    """As ``casts_for`` a block. With ``look``, reads as much as it takes to tell."""
    found: dict[Label, Cast | None] = {}
    origins: dict[int, Any] = {}
    unread: dict[int, dict[Label, Label]] = defaultdict(dict)
    for label, dtype in meta.dtypes.items():
        if dtype.kind == "O" and kind_of(dtype) is Kind.NUMBER:
            found[label] = Kind.NUMBER
        elif dtype == OBJECTS or isinstance(dtype, pd.StringDtype):
            origin, name = _origin(frame.expr, label)
            if remembered := next(operands_of(origin, Remembers), None):
                found[label] = remembered.casts.get(name)
            elif name_of(origin).startswith("FromPandas"):
                column = origin.frame.get(name)
                is_objects = getattr(column, "dtype", None) == OBJECTS
                found[label] = true_kind(column.to_numpy()) if is_objects else None
            elif look and _holds_objects(origin, name):
                origins[id(origin)], unread[id(origin)][label] = origin, name
    for key, names in unread.items():
        kinds = _look(dd.DataFrame(origins[key]), set(names.values()))
        found |= {label: kinds.get(name) for label, name in names.items()}
    return {c: kind for c, kind in found.items() if is_cast(kind)}


def _origin(expression: Any, label: Label) -> tuple[Any, Label]:
    """The step that read or computed a column, and what it was called there."""
    while earlier := _one_step_back(expression, label):
        expression, label = earlier
    return expression, label


def _one_step_back(expression: Any, label: Label) -> tuple[Any, Label] | None:
    kind = name_of(expression)
    if kind == "Assign" and label in expression.keys:
        return _taken_from(dict(zip(expression.keys, expression.vals, strict=True))[label])
    if kind == "ToFrame":
        return _taken_from(expression.frame)
    if kind == "AsType" and _setting(expression.operand("dtypes"), label) is not None:
        return None
    if kind == "Fillna" and isinstance(_setting(expression.value, label), str):
        return None
    if kind in ("RenameFrame", "ColumnsSetter", "AddPrefix", "AddSuffix"):
        label = expression.frame.columns[expression.columns.index(label)]
    frames = [e for e in expression.dependencies() if getattr(e, "ndim", 0) == 2]
    found = [(frame, label) for frame in frames if label in frame.columns]
    if kind == "Merge" and not found:
        sides = zip((expression.left, expression.right), expression.suffixes, strict=True)
        found = [(side, c) for side, end in sides for c in side.columns if f"{c}{end}" == label]
    return next(iter(found), None)


def _taken_from(series: Any) -> tuple[Any, Label] | None:
    """The frame and the label, if the series is just a column of one."""
    series = beneath(series, "RenameSeries", "Filter")
    is_column = name_of(series) == "Projection" and series.frame.ndim == 2
    return (series.frame, series.columns[0]) if is_column else None


def _setting(option: Any, label: Label) -> Any:
    """Of an option that is either one for all columns, or a dict."""
    return option.get(label) if isinstance(option, Mapping | pd.Series) else option


def _holds_objects(origin: Any, label: Label) -> bool:
    # Our own reader gives numbers, booleans and dates their dtypes.
    is_ours = any(operands_of(origin, BlockReader))
    return not is_ours and dd.DataFrame(origin).dtypes[label] == OBJECTS


def _look(frame: dd.DataFrame, labels: set[Label]) -> dict[Label, Cast]:
    """Text in the first partition settles a column. Any other kind must hold in all of them."""
    found: dict[Label, Cast] = {}
    for partitions in (slice(1), slice(1, None))[: frame.npartitions]:
        if wanted := [c for c in frame.columns if c in labels and found.get(c) is not Kind.FACTOR]:
            some = frame[wanted].partitions[partitions]
            for kinds in for_each_partition(some, _kinds, Executor("Finding types")):
                found |= {c: _both(found.get(c, kind), kind) for c, kind in kinds.items()}
    return found


def _both(a: Cast, b: Cast) -> Cast:
    if isinstance(a, pd.DatetimeTZDtype) and isinstance(b, pd.DatetimeTZDtype):
        return a if a == b else pd.DatetimeTZDtype("us", "UTC")
    return a if a is b else Kind.FACTOR


def _kinds(partition: pd.DataFrame, number: int) -> dict[Label, Cast]:
    block = from_frame(partition)
    return {c: kind for c in block.labels if (kind := true_kind(block[c]))}


def spelling_of(frame: dd.DataFrame) -> Mapping[str, Any] | None:
    readers = (r for step in frame.expr.walk() for r in operands_of(step, Remembers, BlockReader))
    return next((reader.spelling for reader in readers if reader.spelling), None)
