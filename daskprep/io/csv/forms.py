"""The ways a column of text can spell numbers, booleans or dates.

``parse`` raises ``ValueError`` unless every value is in the form.
"""

from __future__ import annotations

import re
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from daskprep.table.casts import LARGEST_EXACT

# A cast goes through every value before it fails, so a few are tried first.
_PROBE = 32
_SERIAL_OF_1970 = 25_569
_NO_BREAK_SPACES = "\u00a0\u202f"
_UNIT = r" ?[\p{Sc}%] ?"
_SIZE = rf"(?:{_UNIT})?([\d.,\x{{a0}}\x{{202f}}]*\d)(?:{_UNIT})?"
_NEGATIVE = rf"-{_SIZE}|{_UNIT}-{_SIZE}|{_SIZE}-|(?:{_UNIT})?\({_SIZE}\)"
AMOUNT = rf"^(?:{_SIZE}|{_NEGATIVE})$"
"""A number as accounts show it: $12, 12%, (12) or 12-."""
_DAY_AND_MONTH = re.compile(r"(%[dm])(\W+)(%[dm])(?=\W+%[Yy])")


class Convention(NamedTuple):
    """One of two habits of writing, which the columns of a file are likely to share."""

    topic: str
    choice: str


POINT = Convention("decimal mark", ".")


def other_mark(mark: str | None) -> str | None:
    return {".": ",", ",": "."}.get(mark or "")


def float_text(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string())
    # Without its point, 1.0 would come back as an integer.
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    if not is_whole.true_count:
        return text
    return pc.if_else(is_whole, pc.binary_join_element_wise(text, ".0", ""), text)


def in_ascii(cells: pa.Array) -> pa.Array:
    """With typographers' minus signs and full-width digits in their plain form."""
    if not pc.string_is_ascii(cells).false_count:
        return cells
    cells = pc.replace_substring_regex(cells, r"^\x{2212}([\d.,])", r"-\1")
    # Normalising any other cell would make 10 squared, written with a raised 2, into 102.
    is_wide = pc.match_substring_regex(cells, r"^[ -~\x{FF0B}-\x{FF19}]*$")
    return pc.if_else(is_wide, pc.utf8_normalize(cells, "NFKC"), cells)


def bare_amounts(cells: pa.Array) -> pa.Array:
    """Without their units, and with any minus in front."""
    cells = pc.replace_substring_regex(cells, f"^(?:{_NEGATIVE})$", r"-\1\2\3\4")
    return pc.replace_substring_regex(cells, f"^{_SIZE}$", r"\1")


class Form(ABC):
    @abstractmethod
    def parse(self, cells: pa.Array) -> pa.Array: ...

    @property
    def convention(self) -> Convention | None:
        return None

    def rival(self) -> Form | None:
        """The form of the other convention, which can read the same cells as other values."""
        return None


def is_amount(value: str) -> bool:
    return bool(pc.match_substring_regex(value, AMOUNT).as_py())


def attempt(form: Form, cells: pa.Array) -> pa.Array | None:
    try:
        form.parse(cells[:_PROBE])
        return form.parse(cells)
    except ValueError:
        return None


def _any(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(cells, pattern).true_count)


@dataclass(frozen=True)
class Number(Form):
    decimal: str | None
    """None for integers."""
    thousands: str = ""
    """The characters that may group digits."""
    keeps_codes: bool = True
    """Refuse ``007`` and long identifiers, which a number would not give back."""

    def parse(self, cells: pa.Array) -> pa.Array:
        if self.thousands:
            mark = "[" + "".join(f"\\x{{{ord(c):x}}}" for c in self.thousands) + "]"
            fraction = f"([{self.decimal}]\\d+)?" if self.decimal else ""
            pattern = rf"^[-+]?([1-9]\d{{0,2}}({mark}\d{{3}})+|\d+){fraction}$"
            if pc.match_substring_regex(cells, pattern).false_count:
                raise ValueError
            cells = pc.replace_substring_regex(cells, mark, "")
        if self.decimal == ",":
            if pc.match_substring(cells, ".").true_count:
                raise ValueError
            cells = pc.replace_substring(cells, ",", ".")
        numbers = cells.cast(pa.float64() if self.decimal else pa.int64())
        if self.decimal and _overflows(cells, numbers):
            raise ValueError
        if self.keeps_codes and _has_codes(cells, numbers):
            raise ValueError
        return numbers

    @property
    def convention(self) -> Convention | None:
        mark = self.decimal or other_mark(self.thousands)
        return POINT._replace(choice=mark) if mark else None

    def rival(self) -> Form | None:
        if self.convention is None:
            return None
        mark = self.convention.choice
        return Number(other_mark(mark), mark, self.keeps_codes)


def _overflows(cells: pa.Array, numbers: pa.Array) -> bool:
    is_infinite = pc.is_inf(numbers)
    return bool(is_infinite.true_count) and _any(cells.filter(is_infinite), r"\d")


def _has_codes(cells: pa.Array, numbers: pa.Array) -> bool:
    # Most cells that start with a zero are 0 or 0.5; only the rest are worth a pattern.
    padded = pc.starts_with(cells, "0")
    if padded.true_count:
        padded = pc.and_not(padded, pc.or_(pc.starts_with(cells, "0."), pc.equal(cells, "0")))
    if padded.true_count and _any(cells.filter(padded), r"^0([\dxX]|[eE]0*[1-9])"):
        return True
    if pa.types.is_integer(numbers.type):
        return False
    is_large = pc.greater_equal(pc.abs(numbers), float(LARGEST_EXACT))
    # No program writes a number as 81E77: it would put a point or a sign in it.
    code = r"^([-+]?\d+|\d{2,}[eE]\d+)$"
    return bool(is_large.true_count) and _any(cells.filter(is_large), code)


def are_phone_numbers(cells: pa.Array) -> bool:
    """Signed amounts would have a minus among them, or a short one."""
    return not pc.match_substring_regex(cells, r"^\+\d{6,}$").false_count


def number_forms(decimal: str | None, thousands: str | None, keeps_codes: bool) -> list[Form]:
    """Narrowest first."""
    marks = [decimal] if decimal else [mark for mark in ".," if mark != thousands]
    forms = [Number(mark, "", keeps_codes) for mark in (None, *marks)]
    for mark in marks:
        groupers = [thousands] if thousands else [".,".replace(mark, ""), _NO_BREAK_SPACES]
        forms += [Number(x, grouper, keeps_codes) for grouper in groupers for x in (None, mark)]
    return list(dict.fromkeys(forms))


@dataclass(frozen=True)
class Exact(Form):
    """Values that ``write`` would spell just as the cells do."""

    kind: pa.DataType

    def parse(self, cells: pa.Array) -> pa.Array:
        values = cells.cast(self.kind)
        is_float = pa.types.is_floating(self.kind)
        text = float_text(values) if is_float else values.cast(pa.string())
        if pc.equal(text, cells).false_count or (is_float and pc.is_nan(values).true_count):
            raise ValueError
        return values


@dataclass(frozen=True)
class Boolean(Form):
    takes_digits: bool = False

    def parse(self, cells: pa.Array) -> pa.Array:
        words = pa.array(["false", "true", "0", "1"][: 4 if self.takes_digits else 2])
        codes = pc.index_in(pc.ascii_lower(cells), words)
        if codes.null_count > cells.null_count:
            raise ValueError
        return pc.bit_wise_and(codes, 1).cast(pa.bool_())


@dataclass(frozen=True)
class IsoDate(Form):
    kind: pa.DataType

    def parse(self, cells: pa.Array) -> pa.Array:
        return cells.cast(self.kind)


ISO_DATES: list[Form] = [
    IsoDate(pa.timestamp(unit, zone)) for unit in ("us", "ns") for zone in (None, "UTC")
]


@dataclass(frozen=True)
class Date(Form):
    format: str

    def parse(self, cells: pa.Array) -> pa.Array:
        # Arrow's strptime is faster, but takes 30 February for a day in March.
        distinct = cells.dictionary_encode()
        text = distinct.dictionary.to_pandas()
        dates = pd.to_datetime(text, format=self.format, utc="%z" in self.format)
        return pa.array(dates.dt.as_unit("us")).take(distinct.indices)

    @property
    def convention(self) -> Convention | None:
        if found := _DAY_AND_MONTH.search(self.format):
            # Dates with another mark between their parts may well come from another source.
            return Convention(f"order of day{found[2]}month", found[1])
        return None

    def rival(self) -> Form | None:
        return Date(_DAY_AND_MONTH.sub(r"\3\2\1", self.format)) if self.convention else None


@dataclass(frozen=True)
class SerialDate(Form):
    """A spreadsheet's count of days, to the nearest second: it rounds the fractions it saves."""

    def parse(self, cells: pa.Array) -> pa.Array:
        # With fewer digits, 45,322 could be a thousands mark or a decimal comma.
        if pc.match_substring_regex(cells, r"^\d{4,5}([.,]\d+)?$").false_count:
            raise ValueError
        days = pc.replace_substring(cells, ",", ".").cast(pa.float64())
        seconds = pc.round(pc.multiply(pc.subtract(days, _SERIAL_OF_1970), 24 * 60 * 60))
        return seconds.cast(pa.int64()).cast(pa.timestamp("s")).cast(pa.timestamp("us"))


def date_forms(example: str) -> list[Form]:
    """Those that pandas sees in a value with a day, a month and a year of four digits."""
    if len(example) > 64 or not re.search(r"\d{4}", example):
        return []
    with warnings.catch_warnings(action="ignore"):
        guess: Any = guess_datetime_format(example)
    if not (guess and "%Y" in guess and "%d" in guess and re.search(r"%[mbB]\W|\W%[mbB]", guess)):
        return []
    # May is both a month's name and its abbreviation.
    names = dict.fromkeys([guess, guess.replace("%B", "%b"), guess.replace("%b", "%B")])
    forms = [Date(name) for name in names]
    return [*forms, *filter(None, [forms[0].rival()])]
