"""Mapping a Dask frame's partitions: whole for Dask, or in pieces for our writes and scans."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.engine.frames.expressions import name_of, operands_of
from daskprep.engine.frames.partition_lengths import cut_evenly, is_our_map
from daskprep.engine.frames.wide_results import FrameMap, Pieces, Widening
from daskprep.engine.runtime.execute import Executor, for_each_partition
from daskprep.engine.runtime.graphs import INLINE_BYTES, pickled_size
from daskprep.table import Block, from_frame
from daskprep.table.frames import rebuilt

# A file's footer lists every column of every piece, and is held until the file ends. Past this
# width it is worth counting the rows first, to write more files.
WIDEST_IN_ONE_FILE = 1500


@np.errstate(all="ignore")
def map_frame(frame: pd.DataFrame, function: Callable[[Block], Block]) -> pd.DataFrame:
    source = from_frame(frame)
    return rebuilt(frame, source, function(source))


def mapped(
    frame: dd.DataFrame,
    function: Callable[[Block], Block],
    meta: pd.DataFrame | None = None,
    widening: Widening | None = None,
) -> dd.DataFrame:
    own = dd.utils.make_meta(frame)
    meta = map_frame(own, function) if meta is None else meta
    if not set(meta.columns).issuperset(frame.columns):
        # To find what a read must give, Dask asks each step that takes it for its own columns.
        frame = map_partitions(frame, _as_it_is, own)
    return map_partitions(frame, partial(map_frame, function=function), meta, widening)


def map_partitions(
    frame: dd.DataFrame, function: FrameMap, meta: pd.DataFrame, widening: Widening | None = None
) -> dd.DataFrame:
    is_small = pickled_size(function) <= INLINE_BYTES
    shipped = function if is_small else dask.delayed(function, traverse=False)
    return frame.map_partitions(_transform, shipped, widening, meta=meta, enforce_metadata=False)


def _as_it_is(frame: pd.DataFrame) -> pd.DataFrame:
    return frame


def _transform(frame: pd.DataFrame, function: FrameMap, widening: Widening | None) -> pd.DataFrame:
    if widening:
        widening.check_fits(len(frame))
    return function(frame)


def _later(rows: pd.DataFrame | Pieces, function: FrameMap, widening: Widening | None) -> Pieces:
    return Pieces(rows, function, widening.most_rows if widening else sys.maxsize)


def _widening_of(step: Any) -> Widening | None:
    return next(operands_of(step, Widening), None)


def _steps_since_widening(frame: dd.DataFrame) -> list[Any]:
    """In order, if the frame is nothing but our own maps and choices of columns since then."""
    steps, step = [], frame.expr
    while is_our_map(step) or (name_of(step) == "Projection" and step.ndim == 2):
        steps.append(step)
        step = step.frame
    while steps and not _widening_of(steps[-1]):
        steps.pop()
    return steps[::-1]


def in_pieces(frame: dd.DataFrame) -> dd.DataFrame:
    """The same table and partitions. If it has been widened, each is given as ``Pieces``."""
    steps = _steps_since_widening(frame)
    return _redone(steps, dd.DataFrame(steps[0].frame)) if steps else frame


def for_writing(frame: dd.DataFrame, allow_parallel: bool = True) -> dd.DataFrame:
    """As ``in_pieces``, but free to have more partitions: nothing will be paired with them."""
    if not (steps := _steps_since_widening(frame)):
        return frame
    base, widenings = dd.DataFrame(steps[0].frame), list(filter(None, map(_widening_of, steps)))
    longest, most_rows = widenings[0].longest, widenings[-1].most_rows
    if longest is None and len(frame.columns) > WIDEST_IN_ONE_FILE:
        longest = max(for_each_partition(base, _length, Executor("Counting", allow_parallel)))
    if longest and longest > 2 * most_rows:
        base = cut_evenly(base, longest, most_rows)
    return _redone(steps, base)


def _length(partition: pd.DataFrame, number: int) -> int:
    return len(partition)


def _redone(steps: list[Any], frame: dd.DataFrame) -> dd.DataFrame:
    for step in steps:
        if is_our_map(step):
            frame = dd.DataFrame(step.substitute_parameters({"frame": frame.expr, "func": _later}))
        else:
            meta, choose = dd.utils.make_meta(dd.DataFrame(step)), itemgetter(step.columns)
            frame = frame.map_partitions(_later, choose, None, meta=meta, enforce_metadata=False)
    return frame
