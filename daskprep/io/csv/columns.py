"""Settling a column's type from all of its cells, a batch at a time."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.io.csv import formulas
from daskprep.io.csv.dialect import Dialect
from daskprep.io.csv.forms import (
    AMOUNT,
    ISO_DATES,
    Boolean,
    Date,
    Form,
    Number,
    SerialDate,
    bare_amounts,
    date_forms,
    in_ascii,
    number_forms,
)
from daskprep.io.csv.options import GAPS, SERIAL, TEXT_GAPS, CsvOptions
from daskprep.io.paths import File

# A cast goes through every value before it fails, so a few are tried first.
_PROBE = 32


class RowPosition(NamedTuple):
    file: File
    dialect: Dialect
    row: int
    """How many data rows of the file come before."""


class Cell(NamedTuple):
    where: RowPosition
    value: str

    def __str__(self) -> str:
        return f"{self.value[:60]!r} in data row {self.where.row + 1:,} of {self.where.file}"


class ColumnParser:
    """Reads cells in the narrowest form that has fitted them all; as text once none is left."""

    def __init__(self, name: str, dtype: Any, options: CsvOptions) -> None:
        self.name, self._options = name, options
        self._dtype: Any = None if dtype is None else pd.api.types.pandas_dtype(dtype)
        self._forms = self._candidates()
        self._guesses_dates = options.date_format in (None, SERIAL) and (
            self._dtype is None or self._dtype.kind == "M"
        )
        self._is_tidy = options.na_values is None
        self._stray: Cell | None = None
        self._rivals_refuted: set[Form] = set()
        self._doubt: Cell | None = None
        self._hid_words = False
        """Cells such as ``None`` were taken for gaps, which in text they are not."""
        self.has_values = False
        self.is_stale = False
        """Cells have been read in a form that was given up later."""

    def _candidates(self) -> list[Form]:
        options = self._options
        given: list[Form] = [Date(options.date_format)] if options.date_format else []
        if options.date_format == SERIAL:
            # They look like any other numbers, so only a dtype can tell which columns hold them.
            given = [] if self._dtype is None else [SerialDate()]
        numbers = number_forms(options.decimal, options.thousands, self._dtype is None)
        if self._dtype is None:
            # A format such as %Y%m%d is there to claim what would pass for numbers.
            return [*given, *numbers, Boolean(), *ISO_DATES]
        if self._dtype.kind == "f":
            return [form for form in numbers if getattr(form, "decimal", None)]
        dates = [*given, *ISO_DATES]
        by_kind = {"i": numbers, "u": numbers, "b": [Boolean(), numbers[0]], "M": dates}
        return by_kind.get(self._dtype.kind, [])

    @property
    def form(self) -> Form | None:
        return self._forms[0] if self._forms else None

    def restart(self) -> None:
        self.has_values = self.is_stale = self._hid_words = False

    def parse(self, cells: pa.Array, where: RowPosition) -> pa.Array:
        is_quoted = self.name in where.dialect.text_columns
        if is_quoted and self._dtype is None and not isinstance(self.form, Date):
            self._give_up(len(self._forms))
        if self._is_tidy and self.has_values and self.form is not None:
            if (parsed := _attempt(self.form, cells)) is not None:
                return self._accept(parsed, cells, where)
            self._is_tidy = False
        if self._forms:
            tidy = in_ascii(self._tidy(cells, GAPS))
            if self._dtype is not None and self._dtype.kind in "iuf":
                tidy = bare_amounts(tidy)
            if tidy.null_count == len(tidy):
                self._hid_words |= self._as_text(cells, where).null_count < len(cells)
                return pa.nulls(len(cells))
            if (parsed := self._search(tidy, where, is_quoted)) is not None:
                return self._accept(parsed, tidy, where)
        self.has_values, self.is_stale = True, self.is_stale or self._hid_words
        return self._as_text(cells, where)

    def _as_text(self, cells: pa.Array, where: RowPosition) -> pa.Array:
        if where.dialect.quotes_text:
            return formulas.restore(cells)
        return self._tidy(cells, TEXT_GAPS)

    def _tidy(self, cells: pa.Array, gaps: Collection[str]) -> pa.Array:
        cells = pc.utf8_trim_whitespace(cells)
        is_gap = pc.is_in(cells, pa.array(self._options.gaps(gaps)))
        return pc.if_else(is_gap, None, cells) if is_gap.true_count else cells

    def _search(self, cells: pa.Array, where: RowPosition, is_quoted: bool) -> pa.Array | None:
        before, likeliest = self.form if self.has_values else None, self._forms[0]
        while (form := self.form) is not None:
            if (parsed := _attempt(form, cells)) is not None:
                return parsed
            self._give_up(len(self._forms) if is_quoted and self._dtype is None else 1)
            if not self._forms and self._guesses_dates and not is_quoted:
                self._forms, self._guesses_dates = date_forms(cells.drop_null()[0].as_py()), False
        if self._dtype is not None:
            raise self._refusal(_cell(cells, _first_misfit(before or likeliest, cells), where))
        if before is not None and not is_quoted:
            self._stray = _cell(cells, _first_misfit(before, cells), where)
        elif not is_quoted:
            self._stray = _among_numbers(cells, where)
        return None

    def _refusal(self, cell: Cell) -> ValueError:
        advice = "Correct it, or pass na_values, decimal or date_format to say how it is written."
        if self._dtype.kind == "M" and _attempt(SerialDate(), pa.array([cell.value])) is not None:
            advice = f"If that is a spreadsheet's count of days, pass date_format={SERIAL!r}."
        return ValueError(
            f"Column {self.name!r} cannot be read as {self._dtype}: see {cell}. {advice}"
        )

    def _give_up(self, n_forms: int) -> None:
        if self._forms:
            del self._forms[:n_forms]
            self.is_stale |= self.has_values
            self._doubt = None

    def _accept(self, parsed: pa.Array, cells: pa.Array, where: RowPosition) -> pa.Array:
        self.has_values = True
        rival = self._forms[0].rival()
        if rival is not None and rival not in self._rivals_refuted:
            if (other := _attempt(rival, cells)) is None:
                self._rivals_refuted.add(rival)
                self._doubt = None
            elif self._doubt is None:
                differs = pc.not_equal(parsed, other.cast(parsed.type, safe=False))
                if (first := pc.index(differs, True).as_py()) >= 0:
                    self._doubt = _cell(cells, first, where)
        return parsed

    @property
    def decimal(self) -> str | None:
        """The decimal mark, if the cells leave no doubt of it."""
        is_shown = self.has_values and self._doubt is None and isinstance(self.form, Number)
        return getattr(self.form, "decimal", None) if is_shown else None

    def follow(self, decimals: Collection[str | None]) -> None:
        """Take ``1,200`` for thousands if other columns show that decimals have the other mark."""
        form, marks = self.form, set(filter(None, decimals))
        if self._doubt and isinstance(form, Number) and marks and form.decimal not in marks:
            self._give_up(1)
            self._forms = [x for x in self._forms if getattr(x, "decimal", None) != form.decimal]

    def check(self, decimals: Collection[str | None]) -> None:
        """Refuse cells that can be read two ways. ``decimals`` are the other columns' marks."""
        form, doubt, options = self.form, self._doubt, self._options
        if isinstance(form, Date) and doubt and form.format != options.date_format:
            rival: Any = form.rival()
            raise ValueError(
                f"The dates in column {self.name!r} could have the day or the month first: see "
                f"{doubt}. Pass date_format={rival.format!r} or date_format={form.format!r}."
            )
        if not isinstance(form, Number) or options.decimal or options.thousands:
            return
        if self.decimal == "," and "." in decimals:
            raise ValueError(
                f"Column {self.name!r} seems to have decimal commas, but others have decimal "
                "points. Pass decimal=',' or decimal='.'; the other kind is then read as text."
            )
        if doubt is None:
            return
        sep = doubt.where.dialect.sep
        marks = set(filter(None, decimals)) or ({".", ","} if sep == ";" else {"."})
        if marks != {form.decimal}:
            raise ValueError(
                f"In column {self.name!r}, {form.decimal!r} could mark decimals or thousands: "
                f"see {doubt}. Pass decimal=',' or decimal='.'."
            )

    def remark(self) -> str | None:
        if self._stray is None or (self._stray.value.isascii() and self._stray.value.isdigit()):
            return None
        value = self._stray.value[:60]
        if pc.match_substring_regex(value, AMOUNT).as_py():
            advice = f"If that is an amount, pass dtype={{{self.name!r}: 'float64'}}."
        else:
            advice = f"If that is a gap, pass na_values=['NA', {value!r}]."
        return (
            f"Column {self.name!r} is read as text because of {self._stray}. {advice} "
            f"If the column is text, pass dtype={{{self.name!r}: 'str'}}."
        )


def _attempt(form: Form, cells: pa.Array) -> pa.Array | None:
    try:
        form.parse(cells[:_PROBE])
        return form.parse(cells)
    except ValueError:
        return None


def _first_misfit(form: Form, cells: pa.Array) -> int:
    return bisect_left(
        range(len(cells) - 1), True, key=lambda n: _attempt(form, cells[: n + 1]) is None
    )


def _among_numbers(cells: pa.Array, where: RowPosition) -> Cell | None:
    """The first cell that is no number, if at least half are numbers or amounts."""
    is_number = pc.match_substring_regex(cells, r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$")
    is_amount = pc.or_(is_number, pc.match_substring_regex(cells, AMOUNT))
    if is_amount.true_count < is_amount.false_count:
        return None
    first = pc.index(is_number, False).as_py()
    return None if first < 0 else _cell(cells, first, where)


def _cell(cells: pa.Array, position: int, where: RowPosition) -> Cell:
    return Cell(where._replace(row=where.row + position), cells[position].as_py() or "")
