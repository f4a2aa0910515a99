"""caret's ``createDataPartition``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from daskprep.core.execution import Execution
from daskprep.engine.sources.base import Data
from daskprep.resampling.counting import RowCounter, seeds_of
from daskprep.stats.rows.assignment import Assignment, Split
from daskprep.stats.rows.draw import CountedStrata
from daskprep.support.limits import MAX_CLASSES
from daskprep.support.options import check_number
from daskprep.support.wording import quoted, warn


def create_data_partition(
    data: Data,
    y: Any = None,
    *,
    p: float = 0.5,
    groups: int = 5,
    times: int = 1,
    group_by: Any = None,
    random_state: int = 0,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Any:
    """Split the rows at random into train and test, within strata of the outcome.

    As caret's ``createDataPartition``. Reads only the outcome: in one scan for classes, and at
    most three for numbers. The split depends on ``random_state`` and on the outcomes in row
    order, never on the partitioning. Rows with no outcome are a stratum of their own.

    Parameters
    ----------
    data : DataFrame or 2-D array
    y : label, Series or array
    p : float
        The share for train. Each stratum rounds up, so 1 to 100 at 0.7 gives 72 rows.
    groups : int
        Cut a numeric outcome at this many even quantiles, the least and greatest included: as
        in caret, 5 makes four strata. With at most this many values, all whole, it is classes.
    times : int
        How many independent splits to draw, from the same scans.
    group_by : label or list of labels
        Keep rows with the same values here on one side. Shares are then as near ``p`` as whole
        groups allow, and ``y`` may be left out.
    random_state : int

    Returns
    -------
    (train, test), or a list of such pairs if ``times`` is over 1
        Of the kind given, in the original order; for Dask, lazy.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat"] * 8 + ["Saab"] * 4, "age": range(12)})
    >>> train, test = dp.create_data_partition(cars, "make", p=0.75)
    >>> train["make"].value_counts().to_dict(), test["make"].value_counts().to_dict()
    ({'Fiat': 6, 'Saab': 3}, {'Fiat': 2, 'Saab': 1})
    """
    check_number("p", p, 0, 1)
    check_number("groups", groups, 1, MAX_CLASSES, whole=True)
    seeds = seeds_of(random_state, times)
    if y is None and group_by is None:
        raise ValueError("create_data_partition needs y, the outcome to stratify by.")
    counter = RowCounter("create_data_partition", data, y, Execution(allow_parallel, foreach))
    assignments: Sequence[Assignment]
    if group_by is None:
        tally = counter.strata(groups)
        quotas = np.ceil(tally.whole.counts * float(p))
        if p < 1:
            _warn_of_untested(tally, quotas)
        assignments = tally.quotas(quotas, seeds)
    else:
        assignments = counter.deal(group_by, groups, np.array([1 - p, p], float), seeds)
    test, train = np.eye(2, dtype=np.int8)
    pairs = list(counter.folds(assignments, [Split(i, train, test) for i in range(times)]))
    return pairs if times > 1 else pairs[0]


def _warn_of_untested(tally: CountedStrata, quotas: np.ndarray) -> None:
    untested = tally.whole.strata[(quotas == tally.whole.counts) & (quotas > 0)].dropna()
    if len(untested):
        is_classes = tally.strata.bins is None
        which = f"class {quoted(untested)}" if is_classes else "some strata of the outcome"
        warn(f"create_data_partition: every row of {which} goes to train, as there are so few.")
