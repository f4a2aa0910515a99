"""How columns relate: correlated pairs and linear combinations, and what had to be left out."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from daskprep.reporting.findings import Pair
from daskprep.stats.base import UNKNOWN, Statistic, Unknown, positions
from daskprep.stats.moments.combinations import CombinationCheck, find_combinations
from daskprep.stats.moments.covariance import Comoments
from daskprep.stats.moments.dependence import Combinations
from daskprep.stats.moments.patterns import PatternQR, Patterns, select
from daskprep.stats.moments.qr import Factor, TallQR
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


class CombinationSearch:
    """Linear combinations, with no more than the report's second scan to find or check them in."""

    def __init__(self, gaps: Mapping[Label, int], n_rows: int, first: Factor | Unknown) -> None:
        """``first`` is the factor of all the columns, if the first scan has given it."""
        self.labels, self.n_rows = tuple(gaps), n_rows
        self.factors: dict[Labels, Factor] = {} if first is UNKNOWN else {self.labels: first}
        self.requests: dict[Hashable, Statistic[Any]] = {}
        self.sets = _sets_to_factor(gaps, n_rows)
        if first is not UNKNOWN and first.n_complete > len(gaps):
            found = find_combinations(first, self.labels, "report")
            if isinstance(found, CombinationCheck):
                self.requests["combinations"] = found
            return
        for columns in self.sets:
            if columns not in self.factors:
                self.requests["factor", columns] = TallQR(columns)
                if any(gaps[label] for label in columns):
                    self.requests["patterns", columns] = PatternQR(columns)

    def conclude(
        self, results: Mapping[Hashable, Any], notes: list[str]
    ) -> tuple[Combinations | None, Labels]:
        """From the first factor that has enough rows; and the columns that it lacks."""
        factors = {c: self.factors.get(c) or results.get(("factor", c)) for c in self.sets}
        for columns, factor in factors.items():
            if factor is None or factor.n_complete <= len(columns):
                continue
            included = set(columns)
            if left_out := tuple(label for label in self.labels if label not in included):
                notes.append(
                    f"Linear combinations leave out {quoted(left_out)}: "
                    "with their gaps, too few rows are complete."
                )
            if factor.n_complete < self.n_rows:
                notes.append(
                    f"Linear combinations were sought in the {factor.n_complete:,} rows with no "
                    "gap in the columns compared, and checked on every row that has their members."
                )
            if "combinations" in results:
                return results["combinations"], left_out
            return _checked(factor, columns, results.get(("patterns", columns)), notes), left_out
        whole = factors.get(self.labels)
        rows = counted(whole.n_complete, "complete row") if whole else counted(self.n_rows, "row")
        notes.append(
            f"Linear combinations were skipped: with {rows} for "
            f"{counted(len(self.labels), 'column')}, good columns would look dependent."
        )
        return None, self.labels


def _checked(
    factor: Factor, columns: Labels, patterns: Patterns | None, notes: list[str]
) -> Combinations:
    found = find_combinations(factor, columns, "report")
    if not isinstance(found, CombinationCheck):
        return found
    if patterns is not None:
        return found.answer(select(patterns, positions(found.columns, columns)))
    notes.append(
        f"Whether {quoted(found.doubtful)} is a linear combination would take a third scan; "
        "find_linear_combos settles it."
    )
    return found.sure


def _sets_to_factor(gaps: Mapping[Label, int], n_rows: int) -> list[Labels]:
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
