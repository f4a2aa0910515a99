"""A CSV file as batches of text cells, in bounded memory."""

from __future__ import annotations

import csv
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from fsspec.compression import compr

from daskprep.io.csv.dialect import Dialect, sniff
from daskprep.io.csv.options import CsvOptions
from daskprep.io.csv.spelling import Spelling
from daskprep.io.csv.totals import Totals
from daskprep.io.files import File, compression, open_binary
from daskprep.io.stores import raise_if_unreached
from daskprep.support.wording import counted, plain

BLOCK_CHARS = 2**21
"""Also the longest row."""
_SAMPLE_CHARS, _SAMPLE_LINES = 2**16, 20
_BATCH_CELLS = 2**18
_MOST_BLOCKS, _ENOUGH_ROWS = 12, 8192
# Fed in as a last row. If it does not come out as one, an open quote has swallowed it.
_END = "\x1e\x04\x1e"


class WrongEncodingError(ValueError):
    pass


@contextmanager
def open_rows(
    filesystem: Any, file: File, options: CsvOptions, usual: Spelling, totals: Totals
) -> Iterator[tuple[Dialect, Iterator[pa.RecordBatch]]]:
    """Rows that are wholly empty are left out; any other that does not fit is an error."""
    encoding = options.encoding or "utf-8"
    with _naming(file, encoding), _open_text(filesystem, file, encoding) as text:
        for _ in range(options.skip_rows or 0):
            if not text.readline(BLOCK_CHARS):
                break
        lines = _first_lines(text, file)
        dialect = sniff(lines, file, options, usual)
        rest = lines[dialect.first_line :]
        parse = _parse_spaced if dialect.spaced else _parse
        batches = parse(rest, text, dialect, file, options)
        try:
            filled = _lengthened(_without_empty_rows(batch, dialect) for batch in batches)
            yield dialect, totals.leave_out(filled, file, dialect.quotes_text)
        finally:
            batches.close()


@contextmanager
def _open_text(filesystem: Any, file: File, encoding: str) -> Iterator[IO[str]]:
    with open_binary(filesystem, file.path) as raw:
        if (codec := compression(file.path)) == "zip":
            with zipfile.ZipFile(raw) as archive:
                if len(archive.namelist()) != 1:
                    raise ValueError(f"{file} holds more than one file, or none. Unpack it first.")
        with compr[codec](raw, mode="r") if codec else raw as binary:
            yield io.TextIOWrapper(binary, encoding, newline="")


@contextmanager
def _naming(file: File, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise WrongEncodingError(
            f"{file} is not {encoding.upper()} text. If it is CSV, name its encoding: Excel on "
            "Windows saves encoding='cp1252', or encoding='utf-16' for Unicode text."
        ) from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if getattr(error, "errno", None) is not None:
            raise
        raise_if_unreached(error, file.path)
        raise ValueError(f"{file} is damaged or cut short ({plain(error)}). Restore it.") from None


def _first_lines(text: IO[str], file: File) -> list[str]:
    lines: list[str] = []
    size = quotes = 0
    # Stop between rows, not inside a quoted cell.
    while size < _SAMPLE_CHARS or (size < BLOCK_CHARS and (len(lines) < _SAMPLE_LINES or quotes)):
        line = text.readline(BLOCK_CHARS)
        if len(line) == BLOCK_CHARS:
            raise _too_long(file)
        if not line:
            break
        lines.append(line if lines else line.removeprefix("\ufeff"))
        size, quotes = size + len(line), (quotes + line.count('"')) % 2
    return lines


class _Feed(io.RawIOBase):
    """The rest of the text as UTF-8, for Arrow."""

    def __init__(self, start: str, text: IO[str], end: str) -> None:
        blocks = iter(lambda: text.read(BLOCK_CHARS), "")
        # Arrow wants a whole row in its first block.
        self.blocks: Iterator[str] = chain(["\n" + start + next(blocks, "")], blocks, [end])

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return next(self.blocks, "").encode()


def _last_row(dialect: Dialect) -> str:
    return f"\n{_END}{dialect.sep * (len(dialect.names) - 1)}\n"


def _parse(
    lines: list[str], text: IO[str], dialect: Dialect, file: File, options: CsvOptions
) -> Any:
    misfits = []

    def on_misfit(row: Any) -> str:
        if not row.text.replace(dialect.sep, "").strip():
            return "skip"
        misfits.append(_misfit(row.text, row.actual_columns, dialect, file))
        return "error"

    feed = _Feed("".join(lines), text, _last_row(dialect))
    reader, is_closed = None, False
    try:
        reader = pyarrow.csv.open_csv(
            feed,
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=16 * BLOCK_CHARS, column_names=dialect.names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.sep, newlines_in_values=True, invalid_row_handler=on_misfit
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(dialect.names, pa.string()),
                null_values=["NA"]
                if options.na_values is None
                else [*filter(None, options.na_values)],
                strings_can_be_null=dialect.quotes_text,
                quoted_strings_can_be_null=False,
            ),
        )
        for batch in reader:
            is_end = batch.num_rows > 0 and batch.column(0)[-1].as_py() == _END
            is_closed |= is_end
            yield batch[:-1] if is_end else batch
    except pa.ArrowInvalid:
        raise (misfits[0] if misfits else _too_long(file)) from None
    finally:
        # Arrow reads ahead on a thread of its own, which must be done before the file closes.
        feed.blocks = iter(())
        with suppress(Exception):
            for _ in reader or ():
                pass
    if not is_closed:
        raise _unclosed(file)


def _parse_spaced(
    lines: list[str], text: IO[str], dialect: Dialect, file: File, options: CsvOptions
) -> Any:
    """Arrow cannot skip the spaces that follow a separator; Python's reader can."""
    width = len(dialect.names)
    rest = chain(lines, text)
    line = ""

    def remembered() -> Iterator[str]:
        nonlocal line
        for line in rest:  # noqa: UP028
            yield line
        yield (line := _END + f"{dialect.sep}-" * (width - 1))

    reader: Iterator[list[str]]
    reader = csv.reader(remembered(), delimiter=dialect.sep, skipinitialspace=True)
    if dialect.sep == " ":
        # Spaces at the end of a row would make one more field.
        reader = (row[:-1] if line.rstrip("\r\n").endswith(" ") else row for row in reader)
    filled = (row for row in reader if any(map(str.strip, row)))
    try:
        while rows := list(islice(filled, 1 + _BATCH_CELLS // width)):
            for row in rows:
                if len(row) != width:
                    raise _misfit(dialect.sep.join(row), len(row), dialect, file)
            batch = pa.record_batch(list(map(list, zip(*rows, strict=True))), dialect.names)
            if rows[-1][0] == _END:
                yield batch[:-1]
                return
            yield batch
    except csv.Error:
        pass
    raise _unclosed(file)


def _lengthened(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A block of a wide table has too few rows to be worth a call for each column."""
    held: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        held.append(batch)
        if len(held) == _MOST_BLOCKS or sum(map(len, held)) >= _ENOUGH_ROWS:
            yield _one(held)
            held = []
    if held:
        yield _one(held)


def _one(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.Table.from_batches(batches).combine_chunks().to_batches()[0]


def _without_empty_rows(batch: pa.RecordBatch, dialect: Dialect) -> pa.RecordBatch:
    if len(dialect.text_columns) == len(dialect.names):
        return batch
    is_empty = pa.scalar(True)
    for column in batch.columns:
        is_blank = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)).fill_null(False)
        is_empty = pc.and_(is_empty, is_blank)
        if not is_empty.true_count:
            return batch
    return batch.filter(pc.invert(is_empty))


def _misfit(row: str, n_fields: int, dialect: Dialect, file: File) -> ValueError:
    if _END in row:
        return _unclosed(file)
    return ValueError(
        f"{file} has {counted(len(dialect.names), 'column')} separated by {dialect.sep!r}, but "
        f"this row has {counted(n_fields, 'field')}: {row[:120]!r}. Correct or remove the row, or "
        "pass sep or skip_rows if the separator or the header was mistaken."
    )


def _unclosed(file: File) -> ValueError:
    return ValueError(
        f'{file} has a cell that opens a quote (") and never closes it. Close it, and write a '
        'quote inside a cell as "".'
    )


def _too_long(file: File) -> ValueError:
    return ValueError(
        f"{file} has a row of more than {BLOCK_CHARS:,} characters, which is the limit. "
        'Look for a quote (") that is never closed.'
    )
