"""Telling whether a column holds an outcome that was given beside the table, as values."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from daskprep.support.limits import MAX_CLASSES
from daskprep.support.wording import quoted, warn
from daskprep.table import Block, Column, Label
from daskprep.table.columns import NUMBER_LIKE, as_numbers, is_missing, kind_of
from daskprep.table.text import as_text

# A recoding is believed with this many rows, this many to a class, and at most this chance.
MANY_ROWS, ROWS_A_CLASS, CHANCE = 100, 10, 1e-9


class Likeness(NamedTuple):
    """Of a column to y, over some rows."""

    is_equal: bool
    are_classes: bool
    pairs: Counter[tuple[str | None, str | None]] | None
    """Rows by the two labels; None if there are too many."""

    @classmethod
    def of(cls, column: Column, y: Column) -> Likeness:
        is_equal = are_equal(column, y)
        # A quantity shows itself early, which spares numbering all of its values.
        if _codes(y[: 2 * MAX_CLASSES]).max(initial=0) >= MAX_CLASSES:
            return cls(is_equal, False, None)
        codes = [_codes(values) for values in (column, y)]
        cells = codes[0] * (codes[1].max(initial=0) + 1) + codes[1]
        _, rows, counts = np.unique(cells, return_index=True, return_counts=True)
        if len(rows) > MAX_CLASSES:
            return cls(is_equal, False, None)
        labels = zip(*(as_text(values[rows]).to_pylist() for values in (column, y)), strict=True)
        are_classes = all(classes_of(values[rows]) is not None for values in (column, y))
        return cls(is_equal, are_classes, Counter(dict(zip(labels, counts.tolist(), strict=True))))

    @classmethod
    def merged(cls, parts: Sequence[Likeness]) -> Likeness:
        is_equal = all(part.is_equal for part in parts)
        known = [part.pairs for part in parts if part.pairs is not None]
        pairs = sum(known, Counter[Any]())
        if len(known) < len(parts) or len(pairs) > MAX_CLASSES:
            return cls(is_equal, False, None)
        return cls(is_equal, all(part.are_classes for part in parts), pairs)

    @property
    def is_copy(self) -> bool:
        """A constant is equal to too much to be a sign of anything."""
        return self.is_equal and (self.pairs is None or len(self.pairs) > 1)

    @property
    def is_recoding(self) -> bool:
        if not (self.are_classes and self.pairs):
            return False
        is_one_to_one = all(len(set(side)) == len(side) for side in zip(*self.pairs, strict=True))
        return is_one_to_one and are_telling(list(self.pairs.values()))


def columns_holding(y: Column, block: Block, recodings: bool) -> list[Label]:
    if len(y) != block.n_rows:
        return []
    # From all over the table, which may be sorted by class.
    some = np.arange(0, len(y), max(1, len(y) // MANY_ROWS))
    if (classes := classes_of(y[some])) is not None and not classes.any():
        # A rare outcome: without some of its rows, it would look like every sparse column.
        some = np.r_[some, np.flatnonzero(_codes(y))[:MANY_ROWS]]
    sample, classes = y[some], classes_of(y[some])
    suspects = (label for label in block.labels if may_hold(block[label][some], sample, classes))
    found = {label: Likeness.of(block[label], y) for label in suspects}
    return verdict(found, len(block.labels), recodings)


def may_hold(column: Column, y: Column, classes: np.ndarray | None) -> bool:
    """Judged by some of the rows. ``classes`` are ``classes_of(y)``."""
    own = None if classes is None else classes_of(column)
    is_alike = own is not None and classes is not None and np.array_equal(own, classes)
    return is_alike or are_equal(column, y)


def verdict(found: dict[Label, Likeness], n_columns: int, recodings: bool) -> list[Label]:
    """The columns equal to y, or failing that those that hold its classes under other names."""
    if (equal := [label for label in found if found[label].is_copy]) or not recodings:
        return equal
    recoded = [label for label in found if found[label].is_recoding]
    # If every column matches, the table is a few rows repeated, or y a rule of its one column.
    if len(recoded) in (0, n_columns):
        return []
    warn(
        f"Column {quoted(recoded)} matches y class for class, so it is taken for the outcome and "
        "is no predictor. To keep it as one, put y in the data and pass its name."
    )
    return recoded


def are_telling(sizes: Sequence[int] | np.ndarray) -> bool:
    """Whether only a recoding would split the rows into the very classes of these sizes."""
    n_rows, n_classes = int(np.sum(sizes)), len(sizes)
    log_ways = gammaln(n_rows + 1) - gammaln(np.add(sizes, 1)).sum() - gammaln(n_classes + 1)
    return n_rows >= max(MANY_ROWS, ROWS_A_CLASS * n_classes) and log_ways > -math.log(CHANCE)


@np.errstate(invalid="ignore")
def classes_of(column: Column) -> np.ndarray | None:
    """Numbered as they first appear, gaps too. None for what cannot be classes, as 0.5 cannot."""
    if column.dtype.kind == "f" and (as_numbers(column, None) % 1 > 0).any():
        return None
    try:
        return _codes(column)
    except (TypeError, NotImplementedError):
        return None  # lists, for instance


def _codes(column: Column) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def are_equal(a: Column, b: Column) -> bool:
    if kind_of(a.dtype) in NUMBER_LIKE and kind_of(b.dtype) in NUMBER_LIKE:
        # At the precision of the coarser, since neural networks are handed their y as float32.
        dtype = np.float32 if np.dtype(np.float32) in (a.dtype, b.dtype) else np.float64
        with np.errstate(over="ignore"):
            first, second = (as_numbers(c, None).astype(dtype, copy=False) for c in (a, b))
        return np.array_equal(first, second, equal_nan=True)
    # Labelling every number of a wide table would be slow, so try one row first.
    present = np.flatnonzero(~is_missing(b))[:1]
    try:
        return as_text(a[present]).equals(as_text(b[present])) and as_text(a).equals(as_text(b))
    except (TypeError, ValueError, NotImplementedError):
        return False  # values that have no label, such as lists
