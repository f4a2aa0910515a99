"""Telling a title, the column names, a row of units and data apart."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

from daskprep.io.csv.options import GAPS
from daskprep.io.files import File
from daskprep.support.wording import counted, quoted

VALUE = re.compile(r"[-+]?[.,]?\d[\d.,:/ -]*([eE][-+]?\d+)?")
_STARTS_AS_VALUE = re.compile(r"\W*(\d|inf(inity)?$)", re.IGNORECASE)
# Also amounts, booleans, and dates with a month's name or a time.
_ANY_VALUE = re.compile(
    rf"\W*(?:{VALUE.pattern})\W*|true|false|-?inf|(\d\d?\W+[a-z]+|[a-z]+\W+\d\d?)\W+\d{{4}}.*"
    r"|\d[\d./-]+[T ]\d\d?:.*",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(1[6-9]|2[01])\d\d")


class Row(NamedTuple):
    cells: list[str]
    is_quoted: list[bool]
    start: int
    stop: int

    @property
    def stripped(self) -> list[str]:
        return [cell.strip() for cell in self.cells]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.stripped))

    @property
    def values(self) -> list[str]:
        """Cells that look like numbers or dates rather than names."""
        return [cell for cell in self.filled if VALUE.fullmatch(cell)]


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda n: (widths[n], n == len(rows[0].cells), n))


def with_row_names(first: Row, rest: list[Row]) -> Row:
    """R's ``write.table`` quotes its header, and leaves the column of row names out of it."""
    is_short = {(len(row.cells), row.is_quoted[0]) for row in rest} == {
        (len(first.cells) + 1, True)
    }
    if not (is_short and all(first.is_quoted) and any(row.values for row in rest[:1])):
        return first
    return first._replace(cells=["", *first.cells], is_quoted=[True, *first.is_quoted])


def row_of_names(rows: Sequence[Row], names: Collection[str]) -> Row | None:
    """The first row that has the most of some known names, if it has enough to be a header."""
    if not (names and rows):
        return None
    width = usual_width(rows)
    counts = [sum(c in names for c in row.stripped) * (len(row.cells) == width) for row in rows]
    return rows[counts.index(max(counts))] if max(counts) >= min(2, len(names)) else None


def find_header(rows: list[Row], file: File, sep: str) -> Row:
    """The first row, unless sparse rows stand above one that is plainly the column names."""
    width = usual_width(rows)

    def is_sparse(row: Row) -> bool:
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
    also = ", and header=False if that row is data" if header.values else ""
    raise ValueError(
        f"Cannot tell where the header of {file} is. Line {rows[0].start + 1} has "
        f"{counted(len(rows[0].filled), 'name')}, but line {header.start + 1} has {width} fields "
        f"separated by {sep!r}: {quoted(header.cells, 4)}. Pass skip_rows={header.start} if "
        f"the table starts there{also}; skip_rows=0 if it starts at the top; or another sep."
    )


def first_of_data(rows: list[Row], title_lines: int) -> Row:
    """Where there is no header: the first row, but for a title that is set apart or expected."""
    width = usual_width(rows)
    for row in rows:
        is_full = len(row.cells) == width
        if is_full and (row.values or row.start >= title_lines or not rows[-1].values):
            break
    above = rows[: rows.index(row)]
    is_title = above and (row.start > above[-1].stop or above[-1].stop <= title_lines)
    return row if is_title else rows[0]


def check_is_header(row: Row, body: Sequence[Row], file: File, gaps: Collection[str]) -> None:
    if _is_data(row, body, {*GAPS, *gaps}):
        raise ValueError(
            f"The first row of {file} looks like data, not column names: {quoted(row.cells, 4)}. "
            "Pass header=False if it is data, or header=True if these are the names."
        )


def _is_data(row: Row, body: Sequence[Row], gaps: Collection[str]) -> bool:
    """Whether cells of the row are like those under them, and none is a word above numbers."""
    values = row.values
    is_numbered = len(values) > 1 and values == [str(n) for n in range(len(values))]
    is_plain = len(values) == len(row.filled) or not all(map(str.isdigit, values))
    if is_plain and not is_numbered and not all(row.is_quoted):
        return True
    # Files that were joined end to end repeat their header.
    others = [other.stripped for other in body if other.cells != row.cells]
    n_names = n_repeats = 0
    alike, numbering = [len(others) < len(body)], []
    for at, top in enumerate(row.stripped):
        below = [cells[at] for cells in others if cells[at] not in gaps]
        if top in gaps or not below:
            is_label = is_numbered or _YEAR.fullmatch(top)
            alike.append(top != "" if top in gaps else top in values and not is_label)
        elif is_numbered and top in values:
            numbering.append(_is_among(top, below, 0))
        elif _YEAR.fullmatch(top):
            is_lone = len(values) == 1 and _is_among(top, below, 1000)
            alike.append(is_lone or all(map(_YEAR.fullmatch, below)))
        elif _ANY_VALUE.fullmatch(top):
            alike.append(True)
        elif top in below:
            # One letter all the way down is as likely a tag, named after itself.
            n_repeats += len(top) > 1 or len(set(below)) > 1
        elif all(map(_ANY_VALUE.fullmatch, below)):
            n_names += any(map(str.isalpha, top))
        else:
            alike.append({_shape(top)} == set(map(_shape, below)))
    is_alike = any(alike) or (bool(numbering) and all(numbering))
    return n_repeats > n_names or (is_alike and not n_names)


def _is_among(top: str, below: Sequence[str], margin: int) -> bool:
    if not all(cell.isdecimal() and len(cell) < 19 for cell in below):
        return False
    return min(map(int, below)) - margin <= int(top) <= max(map(int, below)) + margin


def _shape(code: str) -> str:
    return re.sub(r"\d", "0", code)


def words_above_numbers(rows: Sequence[Row], gaps: Collection[str]) -> list[str]:
    """The units in the first of some rows, which would turn their columns into text."""
    if len(rows) < 3 or any(map(_STARTS_AS_VALUE.match, rows[0].filled)):
        return []
    words = []
    for top, *below in zip(*(row.stripped for row in rows), strict=True):
        values = [cell for cell in below if cell not in gaps]
        if top not in gaps and values and all(map(VALUE.fullmatch, values)):
            words.append(top)
    # In a row that is otherwise filled in, one plain word is more likely a stray cell.
    has_blanks = len(rows[0].filled) < len(rows[0].cells)
    return words if len(words) > 1 or (words and (has_blanks or words[0][0] in "([")) else []
