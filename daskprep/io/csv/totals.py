"""A last row of totals, which as data would be an outlier in every column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from daskprep.io.csv.spelling import Spelling
from daskprep.io.files import File
from daskprep.support.wording import warn

_TOTAL = re.compile(r"(grand |sub)?(tota+l[se]?|sum(me)?|gesamt):?", re.IGNORECASE)


@dataclass
class Totals:
    given: bool | None
    usual: Spelling
    label: str | None = None
    """What the last row that was left out started with; empty if not with a word."""

    def leave_out(
        self, batches: Iterator[pa.RecordBatch], file: File, is_written: bool
    ) -> Iterator[pa.RecordBatch]:
        """No batch may be empty. ``is_written`` says that a program wrote the file from a table."""
        if (last := next(batches, None)) is None:
            return
        for batch in batches:
            yield last
            last = batch
        column = next((c for c in last.columns if c[-1].as_py()), last.column(0))
        cell = column[-1].as_py() or ""
        label = cell.strip() if any(map(str.isalpha, cell)) else ""
        # A label that other rows have too is a level, as in Men, Women, Total.
        is_lone = last.num_columns > 1 and column.index(cell).as_py() == len(column) - 1
        is_named = is_lone and (_TOTAL.fullmatch(label) or label == self.usual.totals_label != "")
        is_totals = self.given
        if is_totals is None and is_named:
            is_totals = self.usual.options.totals
        if is_totals is None and (is_named or self.usual.totals_label == ""):
            message = (
                f"The last row of {file} starts with {cell[:60]!r}, and may hold totals. "
                "Pass totals=True to leave it out, or totals=False if it is data."
            )
            # What `write` wrote must read back.
            if not is_written:
                raise ValueError(message)
            warn(message)
        if is_totals:
            self.label, last = label, last[:-1]
        yield from filter(len, [last])
