"""The shape of a CSV file, from its first lines: separator, header and use of quotes."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from daskprep.io.csv import formulas
from daskprep.io.csv.header import (
    VALUE,
    Row,
    check_is_header,
    find_header,
    first_of_data,
    row_of_names,
    usual_width,
    with_row_names,
    words_above_numbers,
)
from daskprep.io.csv.options import CsvOptions
from daskprep.io.csv.spelling import Spelling
from daskprep.io.files import File
from daskprep.support.wording import quoted

SEPARATORS = ",;\t|"
# Stands in where a file has one column.
_NO_SEPARATOR = "\x1f"
_SNIFFED_CHARS = 2**14
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')


@dataclass(frozen=True)
class Dialect:
    sep: str
    names: list[str]
    unnamed: frozenset[str]
    first_line: int
    """How many lines come before the data."""
    spaced: bool
    """Runs of spaces separate the fields, or spaces stand before an opening quote."""
    quotes_text: bool
    """Quotes mark text and only text, as from ``write`` and R."""
    text_columns: frozenset[str]
    quotes_may_mislead: bool
    """Some numbers are bare, and nothing shows that ``write`` set the quotes round the others."""
    has_header: bool
    units_row: list[str] | None


def sniff(lines: list[str], file: File, options: CsvOptions, usual: Spelling) -> Dialect:
    """``usual`` is how a model's file was laid out. It counts only where this file agrees."""
    if lines and "\0" in lines[0]:
        raise UnicodeError
    sep = options.sep or _usual_separator(lines, usual) or _separator(lines)
    rows = _rows(lines, sep)
    filled = [row for row in rows if row.filled]
    if not filled:
        raise ValueError(f"{file} is empty: it has no header and no rows.")
    header, has_header = _top_row(filled, file, sep, options, usual)
    if len(header.cells) == 1 and options.sep is None and has_header is not False:
        sep = _NO_SEPARATOR
        rows = _rows(lines, sep)
    first_line = header.start if has_header is False else header.stop
    body = [r for r in rows if r.start >= first_line and len(r.cells) == len(header.cells)]
    units = None
    if has_header is not False:
        under = next((row for row in filled if row.start >= first_line), None)
        is_usual = under is not None and options.units is None and under.stripped == usual.units_row
        units = under if options.units or is_usual else None
        body = [row for row in body if row != units]
    spaced = _has_runs(lines) if sep == " " else f'{sep} "' in _QUOTED.sub('"', "".join(lines))
    is_quoted = has_header is not False and all(header.is_quoted) and not spaced
    quotes_text = is_quoted and _quotes_only_text(body)
    if has_header is None and not quotes_text:
        check_is_header(header, body, file, options.gaps())
    if options.units is None and has_header is not False and not (quotes_text or units):
        units = _find_units([row for row in body if row.filled], header, file, options, usual)
    given = [""] * len(header.cells) if has_header is False else header.stripped
    if quotes_text:
        given = formulas.restore(pa.array(header.cells)).to_pylist()
    names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{file} has more than one column called {quoted(repeated)}. Rename them, pass "
            "header=False if that row is data or, if the names are further down, pass "
            f"skip_rows={header.stop + (options.skip_rows or 0)}."
        )
    text_columns = [
        name
        for at, name in enumerate(names)
        if quotes_text and any(row.is_quoted[at] and row.cells[at] for row in body)
    ]
    return Dialect(
        sep,
        names,
        frozenset(names) - frozenset(given),
        units.stop if units else first_line,
        spaced,
        quotes_text,
        frozenset(text_columns),
        len(text_columns) < len(names) and not formulas.are_disarmed(lines),
        has_header is not False,
        units.stripped if units else None,
    )


def _top_row(
    rows: list[Row], file: File, sep: str, options: CsvOptions, usual: Spelling
) -> tuple[Row, bool | None]:
    """The table's first row, and whether it holds names, where that is known."""
    is_placed = options.skip_rows is not None
    if options.header is not False:
        rows = [with_row_names(rows[0], rows[1:]), *rows[1:]]
        if named := row_of_names(rows[:1] if is_placed else rows, usual.columns):
            return named, True
    has_header = usual.options.header if options.header is None else options.header
    if is_placed:
        return rows[0], has_header
    if has_header is False:
        return first_of_data(rows, usual.options.skip_rows or 0), False
    return find_header(rows, file, sep), options.header


def _find_units(
    rows: list[Row], header: Row, file: File, options: CsvOptions, usual: Spelling
) -> Row | None:
    words = words_above_numbers(rows, options.gaps())
    if not words or usual.options.units is False:
        return None
    if usual.options.units:
        raise ValueError(
            f"The units in {file} are {quoted(rows[0].filled)}, but the model's file had "
            f"{quoted(list(filter(None, usual.units_row or ())))}. If they mean the same, pass "
            "units=True."
        )
    raise ValueError(
        f"The row under the header of {file} looks like units, not data: it has "
        f"{quoted(words, 4)} above numbers. Pass units=True to leave it out, units=False if "
        f"it is data, or skip_rows={header.stop + (options.skip_rows or 0)} if it holds the names."
    )


def _usual_separator(lines: list[str], usual: Spelling) -> str | None:
    sep = usual.options.sep
    if sep is None or not (rows := [row for row in _rows(lines, sep) if row.filled]):
        return None
    if usual.options.header is not False:
        rows[0] = with_row_names(rows[0], rows[1:])
        return sep if row_of_names(rows, usual.columns) else None
    # The outcome may be absent.
    return sep if usual_width(rows) >= max(2, (usual.width or 0) - 1) else None


def _separator(lines: list[str]) -> str:
    # What is inside quotes says nothing about the separator.
    text = _QUOTED.sub("x", "".join(lines))
    candidates = [sep for sep in SEPARATORS if sep in text]
    if len(candidates) <= 1:
        return candidates[0] if candidates else _NO_SEPARATOR
    from clevercsv import Detector, Error

    records = re.split(r"[\r\n]+", text.replace('"', "").replace("'", "").replace("\0", ""))
    count = max(3, len(records) * _SNIFFED_CHARS // len(text))
    try:
        found = Detector().detect("\n".join(records[:count]), candidates, method="consistency")
    except Error:
        found = None
    return (found and found.delimiter) or max(candidates, key=records[0].count)


def _has_runs(lines: list[str]) -> bool:
    """Whether a run of spaces is one separator. From pandas, two in a row stand round a gap."""
    text = _QUOTED.sub('"', "".join(lines))
    first, *rest = [line.split(" ") for line in text.splitlines() if line.strip()]
    widths = {len(cells) for cells in rest}
    # R leaves the column of row names out of its header.
    is_regular = widths == {len(first)} or (widths == {len(first) + 1} and set(first) == {'"'})
    if not is_regular or "" in first[1:] or not any(cells[0] for cells in rest):
        return True
    # Where no row tells the two apart, a run further down is likelier than a gap.
    return '"' not in text and not any("" in cells for cells in rest)


def _rows(lines: list[str], sep: str) -> list[Row]:
    has_runs = sep == " " and any(map(str.strip, lines)) and _has_runs(lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " " or has_runs)
    rows: list[Row] = []
    try:
        for cells in reader:
            start = rows[-1].stop if rows else 0
            record = "".join(lines[start : reader.line_num]).rstrip("\r\n")
            if has_runs and record.endswith(" "):
                cells.pop()
            marks = [cell == '"' for cell in _QUOTED.sub('"', record).split(sep)]
            marks = marks if len(marks) == len(cells) else [False] * len(cells)
            rows.append(Row(cells, marks, start, reader.line_num))
    except csv.Error:
        # A cell too long for this module; Arrow reads it, and the rows so far will do here.
        pass
    return rows


def _quotes_only_text(rows: Sequence[Row]) -> bool:
    bare = [c for row in rows for c, q in zip(row.cells, row.is_quoted, strict=True) if not q]
    if bare:
        return "" not in bare
    # With everything in quotes, a column of numbers shows that they mean nothing.
    columns = zip(*(row.cells for row in rows), strict=True)
    return not any(any(c) and all(_is_number(cell) for cell in c if cell) for c in columns)


def _is_number(cell: str) -> bool:
    return cell == "NA" or bool(VALUE.fullmatch(cell) and not re.match(r"0\d+$", cell))
