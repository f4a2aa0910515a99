"""A last row of totals, which as data would be an outlier in every column."""

from __future__ import annotations

import re
from collections.abc import Iterator

import pyarrow as pa

from daskprep.io.csv.dialect import Dialect
from daskprep.io.paths import File
from daskprep.support.wording import warn

_TOTAL = re.compile(r"((grand |sub)?total[se]?|totaal|sum|summe|gesamt):?", re.IGNORECASE)


def without_totals(
    batches: Iterator[pa.RecordBatch], dialect: Dialect, file: File, totals: bool | None
) -> Iterator[pa.RecordBatch]:
    """No batch may be empty. With ``totals`` None, a row that looks like totals is refused."""
    last = next(batches, None)
    if last is None:
        return
    for batch in batches:
        yield last
        last = batch
    if totals is None and (label := _label_of_totals(last)):
        message = (
            f"The last row of {file} starts with {label!r}. "
            "Pass totals=True to leave it out, or totals=False if it is data."
        )
        # A program wrote this file from a table, and what `write` wrote must read back.
        if not dialect.quotes_text:
            raise ValueError(message)
        warn(message)
    yield from filter(len, [last[:-1] if totals else last])


def _label_of_totals(batch: pa.RecordBatch) -> str | None:
    for column in batch.columns:
        if cell := column[-1].as_py():
            # A label that other rows have too is a level, as in Men, Women, Total.
            is_label = (
                _TOTAL.fullmatch(cell.strip()) and column.index(cell).as_py() == len(column) - 1
            )
            return cell if is_label and batch.num_columns > 1 else None
    return None
