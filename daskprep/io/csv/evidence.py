"""The cells that decide a column's form, as between the two readings of 1,250 or 01/02/2024."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from daskprep.io.csv.dialect import Dialect
from daskprep.io.csv.forms import AMOUNT, POINT, Convention, Date, Form, Number, attempt
from daskprep.io.files import File

# A separator, and the decimal mark that usually goes with it.
_DECIMAL_MARKS = ((",", "."), (";", ","))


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


def first_misfit(form: Form, cells: pa.Array, where: RowPosition) -> Cell:
    first = bisect_left(
        range(len(cells) - 1), True, key=lambda n: attempt(form, cells[: n + 1]) is None
    )
    return cell_at(cells, first, where)


def stray_among_numbers(cells: pa.Array, where: RowPosition) -> Cell | None:
    """The first cell that is no number, if at least half are numbers or amounts."""
    is_number = pc.match_substring_regex(cells, r"^[-+]?[\d.,]*\d([eE][-+]?\d+)?$")
    is_figure = pc.or_(is_number, pc.match_substring_regex(cells, AMOUNT))
    if is_figure.true_count < is_figure.false_count:
        return None
    first = pc.index(is_number, False).as_py()
    return None if first < 0 else cell_at(cells, first, where)


def cell_at(cells: pa.Array, position: int, where: RowPosition) -> Cell:
    return Cell(where._replace(row=where.row + position), cells[position].as_py() or "")


@dataclass
class Evidence:
    """What one column's cells say for the convention of their form, by the path of each file."""

    name: str
    form: Form
    convention: Convention
    usual: Convention | None
    """The convention that the column had when a model was fitted."""
    proofs: dict[str, RowPosition] = field(default_factory=dict)
    """Files in which the rival form fails."""
    doubts: dict[str, Cell] = field(default_factory=dict)
    """Files in which the rival form reads every cell, and this one as another value."""

    def way_out(self) -> str:
        if not isinstance(self.form, Date):
            return "Pass decimal=',' or decimal='.'."
        rival: Any = self.form.rival()
        day, month = sorted([self.form.format, rival.format])
        return f"Pass date_format={day!r} or date_format={month!r}."

    def ambiguity(self, doubt: Cell) -> ValueError:
        if isinstance(self.form, Date):
            problem = f"The dates in column {self.name!r} could have the day or the month first"
        else:
            mark = "," if "," in doubt.value else "."
            problem = f"In column {self.name!r}, {mark!r} could mark decimals or thousands"
        clash = "Other cells are not written as in the model's file. " if self.usual else ""
        return ValueError(f"{problem}: see {doubt}. {clash}{self.way_out()}")

    def contradiction(self, cell: Cell) -> ValueError:
        first = next(iter(self.proofs.values())).file
        return ValueError(
            f"{first} and {cell.where.file} differ in the {self.convention.topic} of column "
            f"{self.name!r}: see {cell}. Read the files separately or, if the column is text, "
            f"pass dtype={{{self.name!r}: 'str'}}."
        )


class Witnesses:
    """The conventions that all the columns prove, for those that prove none themselves."""

    def __init__(self, columns: Iterable[Evidence], usual_sep: str | None) -> None:
        self._columns, self._usual_sep = list(columns), usual_sep
        self._by_file: dict[tuple[str, str], set[Convention]] = defaultdict(set)
        self._by_sep: dict[tuple[str, str], set[Convention]] = defaultdict(set)
        self._unusual: dict[str, set[Convention]] = defaultdict(set)
        for column in self._columns:
            convention = column.convention
            for path, where in column.proofs.items():
                self._by_file[convention.topic, path].add(convention)
                self._by_sep[convention.topic, where.dialect.sep].add(convention)
                if convention != column.usual:
                    self._unusual[convention.topic].add(convention)

    def _for_cell(self, column: Evidence, doubt: Cell) -> set[Convention]:
        """The nearest evidence. A file with another separator may be from another country."""
        topic, sep = column.convention.topic, doubt.where.dialect.sep
        is_decimal_here = (sep, getattr(column.form, "thousands", None)) in _DECIMAL_MARKS
        if column.usual is not None and not (is_decimal_here and self._usual_sep != sep):
            return {column.usual} | self._unusual[topic]
        if in_file := self._by_file[topic, doubt.where.file.path]:
            return in_file
        if any(where.dialect.sep == sep for where in column.proofs.values()):
            return {column.convention}
        is_plain = isinstance(column.form, Number) and not column.form.thousands and sep != ";"
        return self._by_sep[topic, sep] or ({POINT} & {column.convention} if is_plain else set())

    def overrule(self, column: Evidence) -> bool:
        """Whether every doubtful cell of the column is to be read the other way."""
        found = [self._for_cell(column, doubt) for doubt in column.doubts.values()]
        is_against = all(len(each) == 1 and column.convention not in each for each in found)
        return bool(found) and is_against and not column.proofs

    def check(self) -> None:
        """Refuse what is still in doubt."""
        marks = {
            column.form.decimal: column
            for column in self._columns
            if column.proofs and isinstance(column.form, Number)
        }
        if "," in marks and "." in marks:
            commas, points = (next(iter(marks[mark].proofs.values())).file for mark in ",.")
            raise ValueError(
                f"Column {marks[','].name!r} of {commas} seems to have decimal commas, but "
                f"{marks['.'].name!r} of {points} has decimal points. "
                "Pass decimal=',' or decimal='.'; the other kind is then read as text."
            )
        for column in self._columns:
            for doubt in column.doubts.values():
                if self._for_cell(column, doubt) != {column.convention}:
                    raise column.ambiguity(doubt)
