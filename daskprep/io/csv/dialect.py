"""The shape of a CSV file, from its first lines: separator, header and use of quotes."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import pyarrow as pa

from daskprep.io.csv import formulas
from daskprep.io.csv.options import CsvOptions
from daskprep.io.paths import File
from daskprep.support.wording import counted, quoted

SEPARATORS = ",;\t|"
# Stands in where a file has one column.
_NO_SEPARATOR = "\x1f"
_SNIFFED_CHARS = 2**14
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,:/ -]*([eE][-+]?\d+)?")
_STARTS_AS_VALUE = re.compile(r"\W*(\d|inf(inity)?$)", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    sep: str
    names: list[str]
    unnamed: frozenset[str]
    first_line: int
    """How many lines come before the data."""
    spaced: bool
    """Spaces stand between a separator and an opening quote."""
    quotes_text: bool
    """Quotes mark text and only text, as from ``write`` and R."""
    text_columns: frozenset[str]


class _Row(NamedTuple):
    cells: list[str]
    is_quoted: list[bool]
    start: int
    stop: int

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def values(self) -> list[str]:
        """Cells that look like numbers or dates rather than names."""
        return [cell for cell in self.filled if _VALUE.fullmatch(cell)]


def sniff(lines: list[str], file: File, options: CsvOptions) -> Dialect:
    if lines and "\0" in lines[0]:
        raise UnicodeError
    sep = options.sep or _separator(lines)
    rows = _rows(lines, sep)
    filled = [row for row in rows if row.filled]
    if not filled:
        raise ValueError(f"{file} is empty: it has no header and no rows.")
    if options.header is not False:
        filled[0] = _with_row_names(filled[0], filled[1:])
    is_placed = options.skip_rows is not None or options.header is False
    header = filled[0] if is_placed else _find_header(filled, file, sep)
    if len(header.cells) == 1 and options.sep is None:
        sep = _NO_SEPARATOR
        rows = _rows(lines, sep)
    if options.header is None:
        _check_is_header(header, file)
    has_header = options.header is not False
    first_line = header.stop if has_header else header.start
    body = [r for r in rows if r.start >= first_line and len(r.cells) == len(header.cells)]
    if options.units and has_header:
        first_line = next((row.stop for row in filled if row.start >= first_line), first_line)
        body = [row for row in body if row.start >= first_line]
    quotes_text = has_header and all(header.is_quoted) and _quotes_only_text(body)
    if options.units is None and has_header and not quotes_text:
        _check_is_data([row for row in body if row.filled], header, file, options)
    given = [cell.strip() if has_header else "" for cell in header.cells]
    if quotes_text:
        given = formulas.restore(pa.array(header.cells)).to_pylist()
    names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{file} has more than one column called {quoted(repeated)}. Rename them or, if the "
            f"names are further down, pass skip_rows={header.stop + (options.skip_rows or 0)}."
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
        first_line,
        f'{sep} "' in _QUOTED.sub('"', "".join(lines)),
        quotes_text,
        frozenset(text_columns),
    )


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


def _rows(lines: list[str], sep: str) -> list[_Row]:
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    rows: list[_Row] = []
    try:
        for cells in reader:
            start = rows[-1].stop if rows else 0
            record = "".join(lines[start : reader.line_num]).rstrip("\r\n")
            marks = [cell == '"' for cell in _QUOTED.sub('"', record).split(sep)]
            marks = marks if len(marks) == len(cells) else [False] * len(cells)
            rows.append(_Row(cells, marks, start, reader.line_num))
    except csv.Error:
        # A cell too long for this module; Arrow reads it, and the rows so far will do here.
        pass
    return rows


def _with_row_names(first: _Row, rest: list[_Row]) -> _Row:
    """R's ``write.table`` quotes its header, and leaves the column of row names out of it."""
    is_short = {(len(row.cells), row.is_quoted[0]) for row in rest} == {
        (len(first.cells) + 1, True)
    }
    if not (is_short and all(first.is_quoted) and any(row.values for row in rest[:1])):
        return first
    return first._replace(cells=["", *first.cells], is_quoted=[True, *first.is_quoted])


def _find_header(rows: list[_Row], file: File, sep: str) -> _Row:
    """The first row, unless sparse rows stand above one that is plainly the column names."""
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    width = max(widths, key=lambda n: (widths[n], n == len(rows[0].cells), n))

    def is_sparse(row: _Row) -> bool:
        return len(row.cells) < width or 2 * len(row.filled) <= width

    above = list(takewhile(is_sparse, rows))
    if not above or len(above) == len(rows):
        return rows[0]
    header, below = rows[len(above)], rows[len(above) + 1 :]
    is_set_apart = header.start > above[-1].stop
    is_title = all(2 * len(row.filled) <= width for row in above)
    has_values_below = any(row.values for row in below)
    has_names = not header.values or (is_set_apart and all(map(str.isdigit, header.values)))
    if has_names and (is_set_apart or (is_title and has_values_below)):
        return header
    if len(rows[0].cells) == width and header.values:
        return rows[0]
    raise ValueError(
        f"Cannot tell where the header of {file} is. Line {rows[0].start + 1} has "
        f"{counted(len(rows[0].filled), 'name')}, but line {header.start + 1} has {width} fields "
        f"separated by {sep!r}: {quoted(header.cells, 4)}. Pass skip_rows={header.start} if "
        "the table starts there, skip_rows=0 if it starts at the top, or another sep."
    )


def _check_is_header(row: _Row, file: File) -> None:
    """Names may be years, or the 0, 1, 2 of an array; other numbers suggest a row of data."""
    values = row.values
    if not values or all(row.is_quoted) or values == [str(n) for n in range(len(values))] != ["0"]:
        return
    if len(values) == len(row.filled) or not all(map(str.isdigit, values)):
        raise ValueError(
            f"The first row of {file} looks like data, not column names: {quoted(row.cells, 4)}. "
            "Pass header=False if it is data, or header=True if these are the names."
        )


def _check_is_data(rows: list[_Row], header: _Row, file: File, options: CsvOptions) -> None:
    """Words with nothing but numbers below them would turn those columns into text."""
    if len(rows) < 3 or any(map(_STARTS_AS_VALUE.match, rows[0].filled)):
        return
    gaps, words = options.gaps(), []
    for top, *below in zip(*(map(str.strip, row.cells) for row in rows), strict=True):
        values = [cell for cell in below if cell not in gaps]
        if top not in gaps and values and all(map(_VALUE.fullmatch, values)):
            words.append(top)
    # In a row that is otherwise filled in, one plain word is more likely a stray cell.
    has_blanks = len(rows[0].filled) < len(rows[0].cells)
    if len(words) > 1 or (words and (has_blanks or words[0][0] in "([")):
        raise ValueError(
            f"The row under the header of {file} looks like units, not data: it has "
            f"{quoted(words, 4)} above numbers. Pass units=True to leave it out, units=False if "
            f"it is data, or skip_rows={header.stop + (options.skip_rows or 0)} if it holds the "
            "names."
        )


def _quotes_only_text(rows: Sequence[_Row]) -> bool:
    bare = [c for row in rows for c, q in zip(row.cells, row.is_quoted, strict=True) if not q]
    if bare:
        return "" not in bare
    # With everything in quotes, a column of numbers shows that they mean nothing.
    columns = zip(*(row.cells for row in rows), strict=True)
    return not any(any(c) and all(_is_number(cell) for cell in c if cell) for c in columns)


def _is_number(cell: str) -> bool:
    return cell == "NA" or bool(_VALUE.fullmatch(cell) and not re.match(r"0\d+$", cell))
