"""caret's ``createDataPartition``."""

from __future__ import annotations

from typing import Any

import numpy as np

from daskprep.core.execution import Execution
from daskprep.engine.inputs import open_source
from daskprep.engine.scan import Scanner
from daskprep.engine.source import Data
from daskprep.engine.subset import divide, repeatable_order
from daskprep.stats.order.bins import QuantileBins, even_probs
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.rows.draw import Draw
from daskprep.stats.rows.strata import Strata, StratumCounts
from daskprep.support.limits import MAX_CLASSES
from daskprep.support.options import check_number
from daskprep.support.wording import quoted, warn
from daskprep.table import Kind

MAX_TIMES = 10_000


def create_data_partition(
    data: Data,
    y: Any,
    *,
    p: float = 0.5,
    groups: int = 5,
    times: int = 1,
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
        in caret, 5 makes four strata, and a 0/1 outcome usually one. Make that boolean.
    times : int
        How many independent splits to draw, from the same scans.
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
    check_number("times", times, 1, MAX_TIMES, whole=True)
    check_number("random_state", random_state, 0, whole=True)
    if y is None:
        raise ValueError("create_data_partition needs y, the outcome to stratify by.")
    with repeatable_order():
        scanner = Scanner(open_source(data, y), Execution(allow_parallel, foreach))
        strata = Strata((scanner.source.schema.outcome,), _bins(scanner, groups))
        all_counted = list(scanner.gather(strata)[0].values())
        whole = StratumCounts.merged(all_counted)
        if not whole.counts.any():
            raise ValueError("The data has no rows, so there is nothing to split.")
        quotas = np.ceil(whole.counts * float(p))
        if p < 1:
            _warn_of_untested(strata, whole, quotas)
        pairs = [
            divide(
                data,
                scanner.source,
                list(Draw.by_partition(strata, all_counted, whole, quotas, seed)),
            )
            for seed in np.random.SeedSequence(random_state).spawn(times)
        ]
    return pairs if times > 1 else pairs[0]


def _bins(scanner: Scanner, groups: int) -> QuantileBins | None:
    schema = scanner.source.schema
    if schema.kind(schema.outcome) is not Kind.NUMBER:
        return None
    [found] = scanner.gather(Quantiles((schema.outcome,), even_probs(max(2, groups))))
    return QuantileBins.of(found[schema.outcome].values)


def _warn_of_untested(strata: Strata, whole: StratumCounts, quotas: np.ndarray) -> None:
    untested = whole.strata[(quotas == whole.counts) & (quotas > 0)].dropna()
    if len(untested):
        which = f"class {quoted(untested)}" if strata.bins is None else "some strata of the outcome"
        warn(f"create_data_partition: every row of {which} goes to train, as there are so few.")
