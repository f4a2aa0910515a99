"""caret's ``createResample``, ``downSample`` and ``upSample``."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from daskprep.core.execution import Execution
from daskprep.engine.folds.pairs import Folds
from daskprep.engine.sources.base import Data
from daskprep.resampling.counting import RowCounter, seeds_of
from daskprep.stats.rows.assignment import Split
from daskprep.stats.rows.bootstrap import MOST_REPEATS, Bootstrap
from daskprep.support.options import check_number


def create_resample(
    data: Data,
    times: int = 10,
    random_state: int = 0,
    *,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Folds:
    """Bootstrap samples: as many rows as the table has, drawn with replacement.

    One scan of one column, for any number of samples. They never depend on the partitioning.

    Returns
    -------
    Folds
        A sequence of ``times`` pairs: the rows drawn, with repeats side by side, and the rows left
        out. They are of the kind given, in the original order; for Dask, lazy.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": range(100)})
    >>> drawn, left_out = dp.create_resample(cars, times=3)[0]
    >>> len(drawn), drawn["age"].nunique() + len(left_out)
    (100, 100)
    """
    seeds = seeds_of(random_state, times)
    counter = RowCounter("create_resample", data, None, Execution(allow_parallel, foreach))
    [checksums] = counter.gather(checked := counter.witness())
    if (n_rows := sum(checksum.n_rows for checksum in checksums)) < 2:
        raise ValueError("create_resample: the data has only 1 row, so none can be left out.")
    repeats = np.arange(min(n_rows, MOST_REPEATS) + 1, dtype=np.int8)
    splits = [Split(i, repeats, (repeats == 0).view(np.int8)) for i in range(times)]
    return counter.folds(list(Bootstrap.by_partition(checked, checksums, seeds)), splits)


def down_sample(
    data: Data,
    y: Any,
    ratio: float = 1,
    random_state: int = 0,
    *,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Data:
    """Drop rows at random until no class has more than ``ratio`` times the rows of the smallest.

    One scan of the outcome. Counts are exact, rows keep their order, and those with no outcome
    all stay. The result is of the kind given; for Dask, lazy.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat"] * 8 + ["Saab"] * 2})
    >>> dp.down_sample(cars, "make", ratio=2)["make"].value_counts().to_dict()
    {'Fiat': 4, 'Saab': 2}
    """
    execution = Execution(allow_parallel, foreach)
    return _balanced("down_sample", data, y, ratio, random_state, execution)


def up_sample(
    data: Data,
    y: Any,
    ratio: float = 1,
    random_state: int = 0,
    *,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Data:
    """Repeat rows until the largest class has at most ``ratio`` times the rows of any other.

    One scan of the outcome. Counts are exact. The rows of a class are repeated equally often, and
    those that need one more are drawn at random. Rows keep their order, repeats side by side, and
    those with no outcome stay once. The result is of the kind given; for Dask, lazy.

    Split first, and sample only train: a row's repeats must not reach test.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat"] * 8 + ["Saab"] * 2})
    >>> dp.up_sample(cars, "make", ratio=2)["make"].value_counts().to_dict()
    {'Fiat': 8, 'Saab': 4}
    """
    execution = Execution(allow_parallel, foreach)
    return _balanced("up_sample", data, y, ratio, random_state, execution)


def _balanced(
    user: str, data: Data, y: Any, ratio: float, random_state: int, execution: Execution
) -> Data:
    check_number("ratio", ratio, 1)
    seeds = seeds_of(random_state)
    if y is None:
        raise ValueError(f"{user} needs y, the outcome whose classes are to be balanced.")
    counter = RowCounter(user, data, y, execution)
    tally = counter.classes()
    names, sizes = tally.whole
    [outcome], classes = counter.outcome, sizes[1:]
    if not len(classes):
        raise ValueError(f"{user}: the outcome {outcome!r} has nothing but gaps.")
    if counter.is_numeric and not all(float(name).is_integer() for name in names[1:]):
        raise ValueError(
            f"{user} balances classes, but the outcome {outcome!r} is a quantity. "
            "Cut it into classes, or make it categorical."
        )
    least, most = int(classes.min()), int(classes.max())
    # As written, so that 1.15 times 100 rows is 115.
    exact = Fraction(str(min(ratio, most)))
    if user == "down_sample":
        wanted = np.minimum(classes, min(math.floor(least * exact), most))
    else:
        wanted = np.maximum(classes, math.ceil(most / exact))
    wanted, sizes = np.r_[sizes[0], wanted], np.maximum(sizes, 1)
    repeats, one_more = np.divmod(wanted, sizes)
    growth = wanted / sizes
    lengths = [growth[names.get_indexer(here)] @ counts for here, counts in tally.by_partition]
    folds = counter.folds(tally.quotas(one_more, seeds, apart=True), [])
    return folds.take(0, np.column_stack([repeats, repeats + 1]).ravel(), lengths)
