"""Telling whether a column holds an outcome that was given beside the table, as values."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import gammaln

from daskprep.support.wording import quoted, warn
from daskprep.table import Block, Column, Label
from daskprep.table.columns import NUMBER_LIKE, as_numbers, is_missing, kind_of
from daskprep.table.text import as_text

# Enough to tell nearly any column from the outcome.
FIRST_ROWS = 32
# A recoding is believed with this many rows, this many to a class, and at most this chance.
MANY_ROWS, ROWS_A_CLASS, CHANCE = 100, 10, 1e-9


def columns_holding(y: Column, block: Block, recodings: bool) -> list[Label]:
    """Those equal to y, or failing that those that hold its classes under other names."""
    if len(y) != block.n_rows or is_constant(y):
        return []
    first = y[:FIRST_ROWS]
    equal = [
        label
        for label in block.labels
        if are_equal(block[label][:FIRST_ROWS], first) and are_equal(block[label], y)
    ]
    if equal or not recodings or len(y) < MANY_ROWS:
        return equal
    # From all over the table, which may be sorted by class.
    some = slice(None, None, len(y) // MANY_ROWS)
    sample = classes_of(y[some])
    suspects = [label for label in block.labels if are_alike(block[label][some], sample)]
    if not suspects or (classes := classes_of(y)) is None or not are_telling(np.bincount(classes)):
        return []
    return believed([c for c in suspects if are_alike(block[c], classes)], len(block.labels))


def believed(recoded: list[Label], n_columns: int) -> list[Label]:
    """If every column matches, the table is a few rows repeated, or y a rule of its one column."""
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
        return pd.factorize(column, use_na_sentinel=False)[0]
    except (TypeError, NotImplementedError):
        return None  # lists, for instance


def are_alike(column: Column, classes: np.ndarray | None) -> bool:
    own = None if classes is None else classes_of(column)
    return own is not None and classes is not None and np.array_equal(own, classes)


def is_constant(y: Column) -> bool:
    """Then it is equal to too much to be a sign of anything."""
    return all(are_equal(rows[1:], rows[:-1]) for rows in (y[:FIRST_ROWS], y))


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
