"""caret's ``createTimeSlices``, by the values of a column rather than by row numbers."""

from __future__ import annotations

from itertools import count
from typing import Any

import numpy as np

from daskprep.core.execution import Execution
from daskprep.engine.folds.pairs import Folds
from daskprep.engine.sources.base import Data
from daskprep.resampling.counting import MAX_SPLITS, RowCounter
from daskprep.resampling.timeline import Timeline
from daskprep.stats.rows.assignment import Split
from daskprep.stats.rows.checksum import Checksum
from daskprep.stats.rows.periods import PeriodCounts, Periods, SomeTimes
from daskprep.support.options import check_choice
from daskprep.support.wording import counted


def create_time_slices(
    data: Data,
    time: Any,
    initial_window: Any,
    horizon: Any,
    step: Any = None,
    gap: Any = None,
    fixed_window: bool = True,
    *,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Folds:
    """Train on a window of time and test on what follows, again and again.

    The rows may be in any order. Windows start at the least time, and hold their start but not
    their end. A last, partial horizon is kept. A slice with no rows on one side is left out, as
    are rows with no time. One scan of the column; two if some windows are nearly empty.

    Parameters
    ----------
    data : DataFrame or 2-D array
    time : label
        A column of dates or numbers.
    initial_window, horizon : str, Timedelta or number
        The length of train and of test: ``"90D"``, ``"12h"`` or ``"3 months"`` for dates.
    step : str, Timedelta or number, optional
        How much later each slice is than the last. By default, ``horizon``.
    gap : str, Timedelta or number, optional
        Time to leave out between train and test.
    fixed_window : bool
        If False, train always starts at the least time, and so grows.

    Returns
    -------
    Folds
        A sequence of (train, test), of the kind given, in the original order; for Dask, lazy.

    Examples
    --------
    >>> sales = pd.DataFrame({"year": range(2018, 2025)})
    >>> for train, test in dp.create_time_slices(sales, "year", 4, 2):
    ...     print(train["year"].tolist(), test["year"].tolist())
    [2018, 2019, 2020, 2021] [2022, 2023]
    [2020, 2021, 2022, 2023] [2024]
    """
    check_choice("fixed_window", fixed_window, (False, True))
    times = _Times("create_time_slices", data, time, Execution(allow_parallel, foreach))
    line = times.line
    window, ahead = line.length("initial_window", initial_window), line.length("horizon", horizon)
    stride = ahead if step is None else line.length("step", step)
    pause = line.length("gap", 0 if gap is None else gap, may_be_zero=True)

    checksums, some = times.survey()
    first, last, bounds = some[0], some[-1], []
    span = f"column {time!r} runs from {line.show(first)} to {line.show(last)}"
    for i in count():
        end = i * stride + window
        lengths = (i * stride * fixed_window, end, end + pause, end + pause + ahead)
        bounds.append([line.after(first, length) for length in lengths])
        if bounds[-1][2] > last.item():
            bounds.pop()
            break
        if i == MAX_SPLITS:
            raise ValueError(
                f"create_time_slices: {span}, which makes more than {MAX_SPLITS:,} slices. "
                "Take a longer step."
            )
    edges = sorted({edge for slice_ in bounds for edge in slice_ if edge <= last.item()})
    # Cell i lies before edge i, so each side is a range of cells.
    cell_after = {edge: i + 1 for i, edge in enumerate(edges)}
    ranges = np.array([[cell_after.get(e, len(edges) + 1) for e in b] for b in bounds], int)

    def are_filled(counts: np.ndarray) -> np.ndarray:
        before = np.r_[0, counts.cumsum()][ranges.reshape(-1, 2, 2)]
        return (before[:, :, 1] > before[:, :, 0]).all(axis=1)

    seen = np.array(edges, some.dtype).searchsorted(some, side="right")
    if not (filled := are_filled(np.bincount(seen, minlength=len(edges) + 1))).all():
        filled = are_filled(times.count(edges))
    if not filled.any():
        raise ValueError(
            f"create_time_slices: {span}, with too few periods for an initial_window of "
            f"{initial_window!r}{'' if gap is None else f', a gap of {gap!r}'} and rows to test "
            f"on in the horizon of {horizon!r} after it. Shorten the window."
        )
    return times.folds(checksums, edges, ranges[filled])


def split_at(data: Data, time: Any, at: str, execution: Execution) -> tuple[Data, Data]:
    """The rows before a moment, and the rest."""
    times = _Times("split", data, time, execution)
    try:
        edge = times.line.parse(at)
    except (ValueError, ZeroDivisionError):
        like = "a date as the column has them, such as 2024-01-31"
        raise ValueError(
            f"To split column {time!r}, give {like if times.line.clock.unit else 'a number'}, "
            f"not {at!r}."
        ) from None
    checksums, some = times.survey()
    if not some[0].item() < edge <= some[-1].item():
        raise ValueError(
            f"Column {time!r} runs from {times.line.show(some[0])} to {times.line.show(some[-1])}, "
            f"so a split at {at} would leave one side with no rows."
        )
    edges = [some[0], edge]
    if n_gaps := times.count(edges)[0]:
        raise ValueError(
            f"Column {time!r} is empty in {counted(n_gaps, 'row')}, which would be on neither "
            "side. Fill or drop those first."
        )
    return times.folds(checksums, edges, np.array([[1, 2, 2, 3]]))[0]


class _Times:
    def __init__(self, user: str, data: Data, time: Any, execution: Execution) -> None:
        self._counter = RowCounter(user, data, None, execution)
        self._columns = self._counter.columns("time", time)
        if len(self._columns) > 1:
            raise ValueError(f"{user}: time takes one column, not {time!r}.")
        self.line = Timeline.of(self._counter.schema, self._columns[0], user)

    def survey(self) -> tuple[list[Checksum], np.ndarray]:
        wanted = SomeTimes(self._columns, self.line.clock)
        checksums, some = self._counter.gather(self._columns, wanted)
        if not len(some) or not np.isfinite(some).all():
            raise ValueError(
                f"{self._counter.user}: column {self._columns[0]!r} has "
                + ("an infinite value. Drop those rows." if len(some) else "nothing but gaps.")
            )
        return checksums, some

    def count(self, edges: list[Any]) -> np.ndarray:
        wanted = PeriodCounts(self._columns, self.line.clock, tuple(edges))
        return self._counter.gather(self._columns, wanted)[1]

    def folds(self, checksums: list[Checksum], edges: list[Any], ranges: np.ndarray) -> Folds:
        """``ranges`` has each slice's first cell of train, the cell after it, and so for test."""
        clock, cells = self.line.clock, np.arange(len(edges) + 1)
        rounds = np.array([edges], clock.dtype)
        splits = [
            Split(0, *(((a <= cells) & (cells < b)).view(np.int8) for a, b in sides))
            for sides in ranges.reshape(-1, 2, 2)
        ]
        assignments = [Periods(self._columns, checksum, rounds, clock) for checksum in checksums]
        return self._counter.folds(assignments, splits)
