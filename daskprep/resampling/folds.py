"""caret's ``createFolds``, ``createMultiFolds`` and ``groupKFold``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from daskprep.core.execution import Execution
from daskprep.engine.folds.pairs import Folds
from daskprep.engine.sources.base import Data
from daskprep.resampling.counting import MAX_SPLITS, RowCounter, seeds_of
from daskprep.stats.rows.assignment import Assignment, Split
from daskprep.support.limits import MAX_CLASSES
from daskprep.support.options import check_number
from daskprep.support.wording import counted


def create_folds(
    data: Data,
    y: Any = None,
    k: int = 10,
    times: int = 1,
    group_by: Any = None,
    random_state: int = 0,
    *,
    groups: int = 5,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Folds:
    """Deal the rows at random into ``k`` folds, each of which is the test side once.

    The sizes of the folds, and each stratum's share of them, differ by at most one row. One scan
    for classes, and at most three for numbers. The folds never depend on the partitioning.

    Parameters
    ----------
    data : DataFrame or 2-D array
    y : label, Series or array, optional
        The outcome to stratify by. Rows with none are a stratum of their own.
    k : int
    times : int
        How many times to deal, from the same scans.
    group_by : label or list of labels
        Keep rows with the same values here in one fold; a gap is a value like any other. Sizes
        and strata are then as even as whole groups allow.
    random_state : int
    groups : int
        The quantiles that cut a numeric outcome, as in ``create_data_partition``.

    Returns
    -------
    Folds
        A sequence of ``k * times`` pairs (train, test), one deal after another. They are of the
        kind given, in the original order; for Dask, lazy.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat"] * 6 + ["Saab"] * 3, "age": range(9)})
    >>> for train, test in dp.create_folds(cars, "make", k=3):
    ...     print(len(train), test["make"].tolist())
    6 ['Fiat', 'Fiat', 'Saab']
    6 ['Fiat', 'Fiat', 'Saab']
    6 ['Fiat', 'Fiat', 'Saab']
    """
    check_number("k", k, 2, MAX_SPLITS, whole=True)
    check_number("times", times, 1, MAX_SPLITS // k, whole=True)
    check_number("groups", groups, 1, MAX_CLASSES, whole=True)
    seeds = seeds_of(random_state, times)
    counter = RowCounter("create_folds", data, y, Execution(allow_parallel, foreach))
    assignments: Sequence[Assignment]
    if group_by is None:
        tally = counter.strata(groups)
        if (n_rows := tally.whole.counts.sum()) < k:
            raise ValueError(
                f"create_folds: the data has only {counted(n_rows, 'row')}, "
                f"too few for {k:,} folds. Lower k."
            )
        assignments = tally.folds(k, seeds)
    else:
        assignments = counter.deal(group_by, groups, np.full(k, 1 / k), seeds)
    sides = [(1 - test, test) for test in np.eye(k, dtype=np.int8)]
    return counter.folds(assignments, [Split(i, *pair) for i in range(times) for pair in sides])
