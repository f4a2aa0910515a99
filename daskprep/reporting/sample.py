"""A bounded sample of rows, for what sums cannot show: the shape of a relation."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from daskprep.stats.association.statistic import coded, is_quantity, quantities
from daskprep.stats.rows.sample import RowSample
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import column_of
from daskprep.table.text import NULLABLE_TEXT

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 10_000, 1000, 2_000_000
MOST_CLASSES = 4
"""Of an outcome with more, only the commonest are drawn or consulted."""

Rows = dict[Label, pd.Series]


def request(labels: Labels, n_rows: int) -> RowSample:
    """The same rows however the table is partitioned."""
    size = int(np.clip(MOST_CELLS // max(len(labels), 1), FEWEST_ROWS, MOST_ROWS))
    return RowSample(labels, size, seed=0, share=min(1, 1.5 * size / max(n_rows, 1)))


def as_series(rows: Block, schema: Schema) -> Rows:
    """Numbers, booleans, dates, durations and text. Columns of lists and the like are left out."""
    found = {}
    for label in rows.labels:
        if schema.kind(label) is Kind.NUMBER:
            found[label] = pd.Series(rows[label])
        elif schema.kind(label) is Kind.BOOLEAN:
            found[label] = pd.Series(rows[label]).astype("boolean")
        elif is_quantity(schema, label):
            found[label] = pd.Series(rows[label], dtype=object).astype(schema.empty.dtype(label))
        elif factor := coded(rows, label):
            found[label] = pd.Series(pd.array(factor[1], NULLABLE_TEXT).take(factor[0], True))
    return found


def has_levels(column: pd.Series) -> bool:
    return column.dtype.kind not in "fMm"


def as_floats(column: pd.Series) -> Floats:
    """With NaN for whatever is not finite."""
    values = quantities(Block({0: column_of(column)}, len(column)), 0)
    return np.where(np.isfinite(values), values, np.nan)


class Outcome(NamedTuple):
    """The sample's outcome as numbers: itself, or a 0/1 column for some of its classes."""

    values: Floats
    """A row for each row of the sample, NaN where it has no outcome."""
    classes: tuple[Any, ...]
    """Of two classes, the rarer alone."""

    @classmethod
    def of(cls, column: pd.Series, has_classes: bool) -> Outcome:
        if not has_classes:
            return cls(as_floats(column)[:, None], ())
        codes, levels = pd.factorize(column, sort=True)
        order = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
        chosen = order[1:] if len(order) == 2 else order[:MOST_CLASSES]
        values = np.where(codes[:, None] < 0, np.nan, codes[:, None] == chosen)
        return cls(values, tuple(levels[chosen].tolist()))

    @property
    def is_known(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.values).all(axis=1))

    @np.errstate(all="ignore")
    def share(self, values: Floats) -> float:
        """The greatest squared correlation with these, on the rows that have both; else 0."""
        rows = self.is_known & ~np.isnan(values)
        if rows.sum() < 2:
            return 0
        squares = np.corrcoef(values[rows], self.values[rows].T)[0, 1:] ** 2
        return float(np.nan_to_num(squares).max())
