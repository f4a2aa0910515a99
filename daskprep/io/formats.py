"""Which format a file is in, by its name or its first bytes."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from enum import Enum
from typing import Any

from daskprep.io.files import (
    CSV_SUFFIXES,
    PARQUET_SUFFIXES,
    File,
    Listing,
    compression,
    file_name,
    suffix,
)
from daskprep.io.stores import reaching, shown


def _suffixes(names: str) -> frozenset[str]:
    return frozenset("." + name for name in names.split())


_OTHER_TABLES = _suffixes(
    "xlsx xlsm xlsb xls ods json jsonl ndjson feather arrow arrows ipc orc avro rds rda rdata "
    "h5 hdf hdf5 nc zarr npy npz mat pkl pickle dta sav sas7bdat xpt db sqlite sqlite3 duckdb "
    "xml arff dbf tar tgz 7z"
)
_NEVER_TABLES = _suffixes(
    "md rst html htm pdf doc docx png jpg jpeg gif svg py r ipynb sql sh yaml yml toml ini cfg "
    "log lock crc md5 sha1 sha256 model"
)
_BACKUPS = _suffixes("bak old orig tmp temp part partial crdownload")
_NOTES = re.compile(
    r"(readme|licen[cs]e|notice|changelog|manifest|makefile)\b.*|thumbs\.db|.*_\$folder\$", re.I
)
_HEAD_BYTES = 2**13


class Format(Enum):
    PARQUET = "Parquet"
    CSV = "CSV"
    OTHER = "neither Parquet nor CSV"


def by_name(path: str) -> Format | None:
    ending = suffix(path)
    known = {Format.PARQUET: PARQUET_SUFFIXES, Format.CSV: CSV_SUFFIXES}
    return next((format for format, endings in known.items() if ending in endings), None)


def check_writable(path: str) -> None:
    """Refuse a name that promises something other than what would be written."""
    ending = suffix(path)
    is_other = ending in (_OTHER_TABLES | _NEVER_TABLES | {".txt", ".psv"}) - {".r", ".model"}
    if is_other or (compression(path) and by_name(path) is None):
        raise ValueError(
            f"Cannot write {shown(path)}: that name is not Parquet, CSV or TSV. End it in "
            ".csv or .tsv for one text file, or in .parquet or nothing for a Parquet folder."
        )


def tables_among(filesystem: Any, files: Iterable[File]) -> list[File]:
    """A folder's data files. Notes are left out; what might be data is kept, or refused."""
    named, others = [], []
    for file in files:
        if by_name(file.path):
            named.append(file)
        elif file.size and suffix(file.path) not in _NEVER_TABLES:
            others += [] if _NOTES.fullmatch(file_name(file.path)) else [file]
    # Spark and Hive leave theirs without a suffix. Any that is not like the first fails to open.
    if not named and not any(suffix(file.path) for file in others):
        return others
    found = {file: format for file in others if (format := _by_content(filesystem, file))}
    for file in found:
        if suffix(file.path) in _BACKUPS or file.path.endswith("~"):
            raise ValueError(
                f"{file} may be a copy of another file, or unfinished. Move it away, "
                "or choose the files with a glob, such as '*.parquet'."
            )
    _the_one({by_name(file.path): file for file in named} | {v: k for k, v in found.items()})
    return [*named, *found]


def _by_content(filesystem: Any, file: File) -> Format | None:
    """None for a note about the data."""
    head, ending = _head(filesystem, file), suffix(file.path)
    if head.startswith(b"PAR1"):
        return Format.PARQUET
    text = head.decode(errors="replace")
    if text.lstrip().startswith(("{", "[")):
        # Rows are a list of objects or an object a line. One object describes the data.
        has_rows = re.match(r"\s*\[\s*[{[]", text) or re.search(r"\}\s*\n\{", text)
        return Format.OTHER if has_rows else None
    if ending in _OTHER_TABLES:
        return Format.OTHER
    if compression(file.path):
        return Format.CSV
    if "\0" in text:
        return Format.OTHER
    lines = [line for line in text.splitlines()[: -1 if len(head) < file.size else None] if line]
    return Format.CSV if _are_rows(lines) or (len(head) < file.size and len(lines) < 2) else None


def _are_rows(lines: list[str]) -> bool:
    widths = ({len(row) for row in csv.reader(lines, delimiter=sep)} for sep in ",;\t|")
    is_one_column = not any(" " in line.strip() for line in lines)
    return len(lines) > 1 and (is_one_column or any(len(x) == 1 and x != {1} for x in widths))


def _head(filesystem: Any, file: File) -> bytes:
    with reaching(file.path):
        return filesystem.cat_file(file.path, start=0, end=min(file.size or 4, _HEAD_BYTES))


def _the_one(examples: dict[Format | None, File]) -> Format | None:
    if Format.OTHER in examples:
        raise ValueError(
            f"{examples[Format.OTHER]} is neither Parquet nor CSV. Save it as one of them, or "
            "leave it out with a glob, such as '*.parquet'."
        )
    if Format.PARQUET in examples and Format.CSV in examples:
        raise ValueError(
            f"{examples[Format.PARQUET]} is Parquet but {examples[Format.CSV]} is CSV. "
            "Choose one kind with a glob, such as '*.parquet'."
        )
    return next(filter(None, examples), None)


def is_parquet(listing: Listing) -> bool:
    examples = {by_name(file.path): file for file in listing.files}
    if others := [file for file in listing.files if suffix(file.path) in _OTHER_TABLES]:
        examples[Format.OTHER] = others[0]
    if (format := _the_one(examples)) is None:
        return _head(listing.filesystem, listing.files[0]).startswith(b"PAR1")
    return format is Format.PARQUET
