"""Columns that come out as they went in."""

from __future__ import annotations

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from daskprep.io.csv.columns import ColumnParser
from daskprep.io.csv.evidence import RowPosition
from daskprep.io.csv.forms import Exact, Form, attempt


class VerbatimParser(ColumnParser):
    """For a column that only passes through: text, unless a type changes no cell."""

    def _candidates(self) -> list[Form]:
        return [Exact(pa.int64()), Exact(pa.float64()), Exact(pa.bool_())]

    def _tidy(self, cells: pa.Array, gaps: Collection[str]) -> pa.Array:
        # A marker such as -999 may be an id here.
        cells = pc.utf8_trim_whitespace(cells)
        kept = [gap for gap in gaps if gap in self._options.gaps(gaps)]
        return pc.if_else(pc.is_in(cells, pa.array(kept)), None, cells)

    def parse(self, cells: pa.Array, where: RowPosition) -> pa.Array:
        text = self._as_text(cells, where)
        if text.null_count == len(text):
            return pa.nulls(len(text))
        # Between semicolons, 1.125 may well be a thousand and more.
        is_unsure = where.dialect.sep == ";" and pc.match_substring(text, ".").true_count
        if is_unsure or self.name in where.dialect.text_columns:
            self._give_up(len(self._forms))
        parsed = None
        while self.form is not None and (parsed := attempt(self.form, text)) is None:
            self._give_up(1)
        self.has_values = True
        return text if parsed is None else parsed
