"""Settling a column's type from all of its cells, a batch at a time."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.io.csv import formulas
from daskprep.io.csv.evidence import (
    Cell,
    Evidence,
    RowPosition,
    cell_at,
    first_misfit,
    stray_among_numbers,
)
from daskprep.io.csv.forms import (
    ISO_DATES,
    Boolean,
    Date,
    Form,
    IsoDate,
    Number,
    SerialDate,
    are_phone_numbers,
    attempt,
    bare_amounts,
    date_forms,
    in_ascii,
    is_amount,
    number_forms,
    other_mark,
)
from daskprep.io.csv.options import GAPS, SERIAL, TEXT_GAPS, CsvOptions
from daskprep.io.csv.spelling import ColumnSpelling, Expected
from daskprep.table import Kind

_LETTERS = {Kind.NUMBER: "i", Kind.BOOLEAN: "b", Kind.DATE: "M", Kind.FACTOR: "O"}


class ColumnParser:
    """Reads cells in the narrowest form that has fitted them all; as text once none is left."""

    def __init__(self, name: str, dtype: Any, options: CsvOptions, expected: Expected) -> None:
        self.name, self._options = name, options
        self._usual = expected.spelling.columns.get(name, ColumnSpelling())
        self._kind: str | None = None
        """NumPy's letter for the type, if a dtype or a model names one."""
        self._required: str | None = None
        if dtype is not None:
            dtype = pd.api.types.pandas_dtype(dtype)
            self._kind, self._required = dtype.kind, f"cannot be read as {dtype}"
        elif (kind := expected.kinds.get(name)) in _LETTERS:
            is_float = kind is Kind.NUMBER and self._usual.type == "float"
            self._kind = "f" if is_float else _LETTERS[kind]
            if expected.is_required(name):
                self._required = f"was {kind.value} in fit, but is not here"
        self._takes_amounts = self._kind in ("i", "u", "f") and (
            dtype is not None or bool(self._usual.amounts)
        )
        self._usual_form = self._form_in_fit(expected.spelling.options)
        self._forms = self._candidates()
        self._guesses_dates = options.date_format in (None, SERIAL) and self._kind in (None, "M")
        odd = expected.odd_levels.get(name, ())
        self._odd_levels = [level for level in odd if level not in options.gaps(())]
        self._is_tidy = options.na_values is None
        self._stray: Cell | None = None
        self._quoted_number: Cell | None = None
        self._may_be_quoted_numbers = self._kind is None
        self._has_amounts = False
        self._hid_words = False
        """Cells such as ``None`` were taken for gaps, which in text they are not."""
        self.evidence: Evidence | None = None
        self.has_values = False
        self.is_stale = False
        """Cells have been read in a form that was given up later."""

    def _form_in_fit(self, usual: CsvOptions) -> Form | None:
        column = self._usual
        if self._kind == "M" and column.format is not None:
            return SerialDate() if column.format == SERIAL else Date(column.format)
        if self._kind not in ("i", "u", "f"):
            return None
        decimal = column.decimal or other_mark(column.thousands) or usual.decimal
        return Number(decimal, column.thousands or usual.thousands or "", keeps_codes=False)

    def _candidates(self) -> list[Form]:
        options, usual = self._options, self._usual_form
        given: list[Form] = [Date(options.date_format)] if options.date_format else []
        if options.date_format == SERIAL:
            # They look like any other numbers, so only a dtype can tell which columns hold them.
            given = [] if self._kind is None else [SerialDate()]
        numbers = number_forms(options.decimal, options.thousands, self._kind is None)
        if self._kind is None:
            # A format such as %Y%m%d is there to claim what would pass for numbers.
            return [*given, *numbers, Boolean(), *ISO_DATES]
        if self._kind == "M":
            is_overruled = usual is None or usual.rival() in given
            return [*given, *filter(None, [None if is_overruled else usual]), *ISO_DATES]
        if not isinstance(usual, Number):
            return [Boolean(takes_digits=True), numbers[0]] if self._kind == "b" else []
        if usual.thousands not in ("", ".", ",") and not options.thousands:
            numbers += number_forms(options.decimal, usual.thousands, keeps_codes=False)
        if usual.convention is not None:
            numbers.sort(key=lambda form: form.convention not in (None, usual.convention))
        return [form for form in numbers if self._kind != "f" or getattr(form, "decimal", None)]

    @property
    def form(self) -> Form | None:
        return self._forms[0] if self._forms else None

    def restart(self) -> None:
        self.has_values = self.is_stale = self._hid_words = False
        self.evidence = None

    def parse(self, cells: pa.Array, where: RowPosition) -> pa.Array:
        is_quoted = self._kind is None and self.name in where.dialect.text_columns
        if is_quoted and not isinstance(self.form, Date):
            self._give_up(len(self._forms))
            self._watch_for_numbers(cells, where)
        if self._is_tidy and self.has_values and self.form is not None:
            if (parsed := attempt(self.form, cells)) is not None:
                return self._accept(parsed, cells, where)
            self._is_tidy = False
        if self._forms:
            tidy = in_ascii(self._tidy(cells, GAPS))
            if self._takes_amounts:
                written, tidy = tidy, bare_amounts(tidy)
                self._has_amounts |= not tidy.equals(written)
            if tidy.null_count == len(tidy):
                self._hid_words |= self._as_text(cells, where).null_count < len(cells)
                return pa.nulls(len(cells))
            if self._kind is None and not self.has_values and are_phone_numbers(tidy):
                self._give_up(len(self._forms))
            elif (parsed := self._search(tidy, where, is_quoted)) is not None:
                return self._accept(parsed, tidy, where)
        self.has_values, self.is_stale = True, self.is_stale or self._hid_words
        return self._as_text(cells, where)

    def _watch_for_numbers(self, cells: pa.Array, where: RowPosition) -> None:
        if not (self._may_be_quoted_numbers and where.dialect.quotes_may_mislead):
            return
        cells = self._tidy(cells, GAPS)
        forms = number_forms(self._options.decimal, self._options.thousands, keeps_codes=True)
        if all(attempt(form, cells) is None for form in forms):
            self._may_be_quoted_numbers, self._quoted_number = False, None
        elif self._quoted_number is None and cells.null_count < len(cells):
            self._quoted_number = cell_at(cells, pc.index(cells.is_valid(), True).as_py(), where)

    def _as_text(self, cells: pa.Array, where: RowPosition) -> pa.Array:
        if where.dialect.quotes_text:
            return formulas.restore(cells)
        tidy = self._tidy(cells, TEXT_GAPS)
        if not self._odd_levels:
            return tidy
        return pc.if_else(pc.is_in(cells, pa.array(self._odd_levels)), cells, tidy)

    def _tidy(self, cells: pa.Array, gaps: Collection[str]) -> pa.Array:
        cells = pc.utf8_trim_whitespace(cells)
        is_gap = pc.is_in(cells, pa.array(self._options.gaps(gaps)))
        return pc.if_else(is_gap, None, cells) if is_gap.true_count else cells

    def _search(self, cells: pa.Array, where: RowPosition, is_quoted: bool) -> pa.Array | None:
        before, likeliest = self.form if self.has_values else None, self._forms[0]
        while (form := self.form) is not None:
            if (parsed := attempt(form, cells)) is not None:
                if form != before and isinstance(before, Date | IsoDate):
                    self._stray = first_misfit(before, cells, where)
                return parsed
            self._check_files_agree(cells, where)
            self._give_up(len(self._forms) if is_quoted else 1)
            if not self._forms and self._guesses_dates and not is_quoted:
                self._forms, self._guesses_dates = date_forms(cells.drop_null()[0].as_py()), False
                likeliest = self.form or likeliest
        if self._required is not None:
            raise self._refusal(first_misfit(before or likeliest, cells, where))
        if before is not None and not is_quoted:
            self._stray = first_misfit(before, cells, where)
        elif not is_quoted:
            self._stray = stray_among_numbers(cells, where) or self._stray
        return None

    def _check_files_agree(self, cells: pa.Array, where: RowPosition) -> None:
        found = self.evidence
        if found is None or not found.proofs or where.file.path in found.proofs:
            return
        rival: Any = found.form.rival()
        own = (form for form in self._forms if form.convention == found.convention)
        if attempt(rival, cells) is not None and all(attempt(f, cells) is None for f in own):
            raise found.contradiction(first_misfit(found.form, cells, where))

    def _refusal(self, cell: Cell) -> ValueError:
        advice = "Correct it, or pass na_values, decimal or date_format to say how it is written."
        if self._kind == "M" and attempt(SerialDate(), pa.array([cell.value])) is not None:
            advice = f"If that is a spreadsheet's count of days, pass date_format={SERIAL!r}."
        elif self._kind in ("i", "f") and is_amount(cell.value) and not self._takes_amounts:
            advice = f"If that is an amount, pass dtype={{{self.name!r}: 'float64'}}."
        return ValueError(f"Column {self.name!r} {self._required}: see {cell}. {advice}")

    def _give_up(self, n_forms: int) -> None:
        if self._forms:
            del self._forms[:n_forms]
            self.is_stale |= self.has_values
            self.evidence = None

    def _is_given(self, form: Form) -> bool:
        if isinstance(form, Date):
            return form.format == self._options.date_format
        return bool(self._options.decimal or self._options.thousands)

    def _accept(self, parsed: pa.Array, cells: pa.Array, where: RowPosition) -> pa.Array:
        """Also note whether the other convention would have read the cells, and differently."""
        self.has_values = True
        form, path = self._forms[0], where.file.path
        convention, rival = form.convention, form.rival()
        if convention is None or rival is None or self._is_given(form):
            return parsed
        if self.evidence is None:
            usual = self._usual_form.convention if self._usual_form else None
            usual = usual if usual and usual.topic == convention.topic else None
            self.evidence = Evidence(self.name, form, convention, usual)
        found = self.evidence
        if path in found.proofs:
            return parsed
        if (other := attempt(rival, cells)) is None:
            found.proofs[path] = where
            found.doubts.pop(path, None)
        elif path not in found.doubts:
            values = parsed.cast(other.type, safe=False)
            if (first := pc.index(pc.not_equal(values, other), True).as_py()) >= 0:
                found.doubts[path] = cell_at(cells, first, where)
        return parsed

    def switch(self) -> None:
        """Go over to the other convention."""
        refuted = self._forms[0]
        self._give_up(1)
        self._forms = [form for form in self._forms if form.convention != refuted.convention]
        self._forms = self._forms or list(filter(None, [refuted.rival()]))

    def spelling(self) -> ColumnSpelling:
        form, found = self.form, self.evidence
        # 01/01/2024 fits a format without saying anything for it.
        is_open = found is not None and not (found.proofs or found.doubts)
        match form:
            case _ if not self.has_values:
                return ColumnSpelling()
            case None:
                return ColumnSpelling("text")
            case Number(decimal, thousands):
                name, mark = "float" if decimal else "integer", None if is_open else decimal
                return ColumnSpelling(name, mark, thousands or None, self._has_amounts or None)
            case Date(format):
                return ColumnSpelling("date", format=None if is_open else format)
            case SerialDate() | IsoDate():
                return ColumnSpelling("date", format=SERIAL if form == SerialDate() else None)
        return ColumnSpelling("boolean" if isinstance(form, Boolean) else "unknown")

    def remark(self) -> str | None:
        as_text = f"If the column is text, pass dtype={{{self.name!r}: 'str'}}."
        if self._quoted_number is not None:
            return (
                f"Column {self.name!r} is read as text because its numbers are in quotes: see "
                f"{self._quoted_number}. For numbers, pass dtype={{{self.name!r}: 'float64'}}. "
                + as_text
            )
        if self.form is not None:
            return None
        if self._stray is None or (self._stray.value.isascii() and self._stray.value.isdigit()):
            return None
        value = self._stray.value[:60]
        if is_amount(value):
            advice = f"If that is an amount, pass dtype={{{self.name!r}: 'float64'}}."
        else:
            advice = f"If that is a gap, pass na_values=['NA', {value!r}]."
        return f"Column {self.name!r} is read as text because of {self._stray}. {advice} {as_text}"
