"""What the user has said about a CSV file. None means that the file is to show it."""

from __future__ import annotations

import codecs
from collections.abc import Collection
from dataclasses import dataclass

from daskprep.support.options import check_choice

SERIAL = "excel"
"""The ``date_format`` of a spreadsheet's serial numbers."""

TEXT_GAPS = ("", "NA")
# Among words these may be meant as words; among numbers or dates they cannot be.
GAPS = (
    *TEXT_GAPS,
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NaT",
    "NULL",
    "null",
    "None",
    "<NA>",
    r"\N",
)


@dataclass(frozen=True)
class CsvOptions:
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    units: bool | None = None
    totals: bool | None = None
    date_format: str | None = None
    na_values: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for name, value in (("sep", self.sep), ("thousands", self.thousands)):
            if value is not None and not (isinstance(value, str) and len(value) == 1):
                raise ValueError(f"{name} must be one character, not {value!r}.")
        if self.sep is not None and (self.sep in '"\r\n\0' or not self.sep.isascii()):
            raise ValueError(f"sep cannot be {self.sep!r}. Use a character such as ',' or ';'.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError(f"decimal and thousands cannot both be {self.decimal!r}.")
        if not (self.skip_rows is None or (type(self.skip_rows) is int and self.skip_rows >= 0)):
            raise ValueError(f"skip_rows must be a number of lines, not {self.skip_rows!r}.")
        if not (self.header is None or isinstance(self.header, bool)):
            raise ValueError(f"header must be True or False, not {self.header!r}. See skip_rows.")
        for name in ("units", "totals"):
            check_choice(name, getattr(self, name), (True, False, None))
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"There is no encoding {self.encoding!r}. Common ones are 'cp1252' and 'utf-16'."
            ) from None

    def gaps(self, usual: Collection[str] = GAPS) -> Collection[str]:
        """The cells that stand for no value."""
        return usual if self.na_values is None else ("", *self.na_values)
