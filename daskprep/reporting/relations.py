"""How columns relate: correlated pairs and linear combinations, and what had to be left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from daskprep.reporting.findings import Pair
from daskprep.stats.moments.covariance import Comoments
from daskprep.stats.moments.dependence import find_combinations
from daskprep.stats.moments.qr import Factor
from daskprep.stats.tolerance import descending, exceeds
from daskprep.support.wording import counted, quoted
from daskprep.table import Label, Labels

MOST_PAIRS = 10_000


def correlations(
    comoments: Comoments | None, labels: Labels, with_outcome: bool
) -> tuple[pd.DataFrame | None, dict[Label, float]]:
    """Among the columns, and of each with the outcome, which comes after them in ``comoments``."""
    if comoments is None:
        return None, {}
    with np.errstate(all="ignore"):  # the outcome may hold infinity
        matrix, size = comoments.correlation(), len(labels)
    index = pd.Index(labels, tupleize_cols=False)
    among = pd.DataFrame(matrix[:size, :size], index, index) if size > 1 else None
    by_label = zip(labels, matrix[size, :size].tolist(), strict=True) if with_outcome else ()
    return among, {label: value for label, value in by_label if not np.isnan(value)}


def high_pairs(correlation: pd.DataFrame, cutoff: float) -> tuple[list[Pair], int]:
    """The strongest pairs over the cutoff, and how many there are in all."""
    matrix, labels = correlation.to_numpy(), correlation.columns.tolist()
    rows, columns = np.nonzero(np.triu(exceeds(np.abs(matrix), cutoff), 1))
    values = matrix[rows, columns]
    strongest = descending(np.abs(values))[:MOST_PAIRS]
    pairs = [Pair(labels[rows[i]], labels[columns[i]], float(values[i])) for i in strongest]
    return pairs, len(values)


def sets_to_factor(gaps: Mapping[Label, int], n_rows: int) -> list[Labels]:
    """All the columns and, lest gaps leave too few rows, as many as are sure to leave enough."""
    if n_rows <= len(gaps):
        return []
    rows_left, safe = n_rows, set[Label]()
    for label in sorted(gaps, key=gaps.__getitem__):
        rows_left -= gaps[label]
        if rows_left <= len(safe) + 1:
            break
        safe.add(label)
    fallback = tuple(label for label in gaps if label in safe)
    return [tuple(gaps), *([fallback] if 1 < len(fallback) < len(gaps) else [])]


def combinations(
    labels: Labels, n_rows: int, factors: Sequence[tuple[Labels, Factor]], notes: list[str]
) -> tuple[dict[Label, dict[Label, float]] | None, Labels]:
    """From the first factor that has enough rows; and the columns that it lacks."""
    for columns, factor in factors:
        if factor.n_complete > len(columns):
            included = set(columns)
            left_out = tuple(label for label in labels if label not in included)
            if left_out:
                notes.append(
                    f"Linear combinations leave out {quoted(left_out)}: "
                    "with their gaps, too few rows are complete."
                )
            if factor.n_complete < n_rows:
                notes.append(
                    f"Linear combinations were sought in the {factor.n_complete:,} rows "
                    "with no gap in the columns compared."
                )
            return find_combinations(factor, columns, "report"), left_out
    rows = counted(factors[0][1].n_complete, "complete row") if factors else counted(n_rows, "row")
    notes.append(
        f"Linear combinations were skipped: with {rows} for {counted(len(labels), 'column')}, "
        "good columns would look dependent."
    )
    return None, labels
