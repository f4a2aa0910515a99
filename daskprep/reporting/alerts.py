"""What a modeller should know before fitting: a rare class, a likely id, a probable leak."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from daskprep.checking.limits import Share
from daskprep.reporting import phrases
from daskprep.reporting.findings import Alert, ColumnSummary
from daskprep.reporting.sample import Outcome, Rows, as_floats, has_levels
from daskprep.support.wording import counted
from daskprep.table import Kind, Label

RARE_CLASS, LIKELY_ID, PROBABLE_LEAK = "rare class", "likely id", "probable leak"

RARE = 0.2
"""Of the share that each class would have if they were even."""
FEWEST_ROWS = 20
"""With no more, being all distinct or in perfect order is no surprise."""
ID_SHARE = 0.9
MANY_ROWS = 1000
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key))$|[a-z](Id|ID)$")
ID_ADVICE = "If it is one, name it among the ids."
LEAK_SHARE, LEAK_RANK_SHARE, LEAK_AUC = 0.9, 0.98, 0.995


def rare_class(outcome: Label, counts: Sequence[tuple[Any, int]]) -> Iterator[Alert]:
    """From each class's count, the commonest first."""
    total = sum(n for _, n in counts)
    if rare := [(name, n) for name, n in counts if n < RARE * total / len(counts)]:
        name, n = rare[-1]
        others = f", and {len(rare) - 1:,} more are rare" if len(rare) > 2 else ""
        others = f", and {phrases.value(rare[0][0])} is rare too" if len(rare) == 2 else others
        evidence = f"class {phrases.value(name)} has {counted(n, 'row')} ({Share(n, total)})"
        advice = "Stratify splits by it, and do not judge a model by accuracy."
        yield Alert(RARE_CLASS, outcome, f"{evidence}{others}. {advice}")


def likely_id(column: ColumnSummary, n_rows: int) -> Iterator[Alert]:
    n_present, n_distinct = n_rows - column.n_missing, column.n_distinct or 0
    if n_distinct <= max(ID_SHARE * n_present, FEWEST_ROWS):
        return
    if column.kind is Kind.FACTOR:
        yield Alert(LIKELY_ID, column.name, f"nearly every row has a value of its own. {ID_ADVICE}")
    elif column.kind is Kind.NUMBER and column.min is not None:
        is_named = bool(ID_NAME.search(str(column.name)))
        counts_rows = column.max - column.min < 2 * n_rows and n_distinct > 0.95 * n_present
        never_repeats = n_present >= MANY_ROWS and n_distinct == n_present
        is_whole = all(float(end).is_integer() for end in (column.min, column.max))
        if (is_named and is_whole) or (column.type == "integer" and (counts_rows or never_repeats)):
            evidence = "nearly every row has a whole number of its own"
            yield Alert(LIKELY_ID, column.name, f"{evidence}. {ID_ADVICE}")


def probable_leak(label: Label, share: float, rows: Rows, outcome: Outcome) -> Iterator[Alert]:
    """``share`` is the predictor's association beyond chance."""
    if outcome.is_known.sum() <= FEWEST_ROWS:
        return
    column = rows.get(label)
    if share >= LEAK_SHARE:
        evidence = f"alone it explains {phrases.percent(share)} of the outcome"
    elif column is not None and outcome.share(column.isna().to_numpy(float)) >= LEAK_SHARE:
        evidence = "its gaps give the outcome away"
    elif column is not None and not has_levels(column) and _sorts(column, outcome):
        evidence = "sorting by it all but sorts the outcome"
    else:
        return
    yield Alert(PROBABLE_LEAK, label, f"{evidence}. Drop it unless it is known beforehand.")


def _sorts(column: pd.Series, outcome: Outcome) -> bool:
    """A curve or a threshold can give the outcome away, yet leave a modest correlation."""
    values = as_floats(column)
    known = outcome.is_known & ~np.isnan(values)
    if known.sum() <= FEWEST_ROWS or len(outcome.classes) > 1:
        return False
    ranks, ys = rankdata(values[known]), outcome.values[known]
    if not outcome.classes:
        return Outcome(rankdata(ys, axis=0), ()).share(ranks) >= LEAK_RANK_SHARE
    hits, misses = ranks[ys[:, 0] == 1], ranks[ys[:, 0] == 0]
    if min(len(hits), len(misses)) < FEWEST_ROWS / 2:
        return False
    return bool(0.5 + abs(hits.mean() - misses.mean()) / len(ranks) >= LEAK_AUC)
