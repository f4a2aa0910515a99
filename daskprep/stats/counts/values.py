"""How often each value occurs, compared by exact equality."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.stats.base import ColumnStatistic
from daskprep.table import Block, Column, Label
from daskprep.table.columns import has_gaps, is_missing
from daskprep.table.text import count_codes

# Takes no memory: every element is the same one.
_ONES = np.broadcast_to(np.int64(1), 2**40)


class Counts(NamedTuple):
    """Distinct values, gaps aside. Numbers and dates are sorted; text is in no set order."""

    values: Any
    """A NumPy array, or one of Arrow text."""
    counts: np.ndarray


def present_values(column: Column) -> np.ndarray | None:
    """Numbers, booleans or dates (in UTC) without their gaps, in a NumPy dtype; else None."""
    if column.dtype.kind not in "iufbMm":
        return None
    if has_gaps(column):
        column = column[~is_missing(column)]
    if isinstance(column, np.ndarray):
        return column
    native = getattr(column.dtype, "numpy_dtype", None) or column.dtype.base
    return column.to_numpy(dtype=native)


def runs(ordered: np.ndarray) -> Counts:
    """Count a sorted array."""
    is_first = np.empty(len(ordered) + 1, dtype=bool)
    is_first[0] = is_first[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:-1])
    if np.count_nonzero(is_first) == len(is_first):
        return Counts(ordered, _ONES[: len(ordered)])
    edges = is_first.nonzero()[0]
    return Counts(ordered[edges[:-1]], edges[1:] - edges[:-1])


def count_values(column: Column, label: Label) -> Counts:
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        ordered = np.sort(column)
        return runs(ordered[: ordered.searchsorted(np.nan)])
    if isinstance(column, pd.Categorical):
        counts = count_codes(column.codes, len(column.categories))
        occur = np.flatnonzero(counts)
        levels = column.categories if len(occur) == len(counts) else column.categories[occur]
        return Counts(levels.to_numpy(dtype=object), counts[occur])
    values = present_values(column)
    if values is not None:
        return runs(np.sort(values))
    try:
        tally = pd.Series(column, dtype=column.dtype, copy=False).value_counts(sort=False)
        hash(tuple(tally.index[:1]))  # pandas counts lists and arrays without complaint
    except (TypeError, NotImplementedError) as error:
        raise ValueError(
            f"Column {label!r} holds values that cannot be counted, such as lists. Leave it out."
        ) from error
    counts = tally.to_numpy(dtype=np.int64)
    # An Arrow dictionary also lists the levels that do not occur.
    return Counts(tally.index.to_numpy(dtype=object)[counts > 0], counts[counts > 0])


def add_counts(parts: Sequence[Counts]) -> Counts:
    parts = [part for part in parts if len(part.values)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    counts = np.concatenate([part.counts for part in parts], dtype=np.int64)
    if isinstance(parts[0].values, pa.Array):
        text = pa.concat_arrays([part.values for part in parts]).dictionary_encode()
        return Counts(
            text.dictionary, np.bincount(text.indices.to_numpy(), counts).astype(np.int64)
        )
    values = np.concatenate([part.values for part in parts])
    if values.dtype == object:
        # Not pandas' factorize, which in some versions ends a string at a NUL.
        totals: dict[object, int] = {}
        for value, count in zip(values.tolist(), counts.tolist(), strict=True):
            totals[value] = totals.get(value, 0) + count
        return Counts(np.fromiter(totals, object), np.fromiter(totals.values(), np.int64))
    # Sorting the values alone is far quicker than argsort, and where they are many most occur once.
    repeated = np.flatnonzero(counts > 1)
    return with_repeats(runs(np.sort(values)), Counts(values[repeated], counts[repeated] - 1))


def with_repeats(found: Counts, more: Counts) -> Counts:
    """Add further occurrences of values that are all among those found."""
    if not len(more.values):
        return found
    if found.values.dtype == object:
        return add_counts([found, more])
    counts = found.counts.copy()
    np.add.at(counts, found.values.searchsorted(more.values), more.counts)
    return Counts(found.values, counts)


@dataclass(frozen=True)
class ValueCounts(ColumnStatistic[Counts]):
    """Exact counts, for columns with few values. Fails as soon as one is seen to have more."""

    limit: int
    refusal: str
    """The error, with ``{column}`` and ``{limit}`` to fill in."""

    name = "value counts"
    any_order = True

    def chunk_column(self, block: Block, label: Label) -> Counts:
        return self._checked(label, count_values(block[label], label))

    def merge_column(self, parts: Sequence[Counts]) -> Counts:
        return add_counts(parts)

    def merge(self, states: Sequence[dict[Label, Counts]]) -> dict[Label, Counts]:
        return {c: self._checked(c, counts) for c, counts in super().merge(states).items()}

    def _checked(self, label: Label, counts: Counts) -> Counts:
        if len(counts.values) > self.limit:
            raise ValueError(self.refusal.format(column=repr(label), limit=f"{self.limit:,}"))
        return counts
