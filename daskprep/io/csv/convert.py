"""One streaming conversion of CSV files to Parquet, kept until this process ends."""

from __future__ import annotations

import atexit
import os
import posixpath
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dask
import pyarrow as pa
from dask.system import CPU_COUNT
from dask.tokenize import tokenize

from daskprep.engine.runtime.execute import active_client
from daskprep.io.csv.columns import ColumnParser
from daskprep.io.csv.dialect import Dialect
from daskprep.io.csv.evidence import RowPosition, Witnesses
from daskprep.io.csv.forms import other_mark
from daskprep.io.csv.options import CsvOptions
from daskprep.io.csv.rows import WrongEncodingError, open_rows
from daskprep.io.csv.spelling import Expected, Spelling
from daskprep.io.csv.totals import Totals
from daskprep.io.csv.verbatim import VerbatimParser
from daskprep.io.parquet.dataset import check_columns
from daskprep.io.parquet.writer import write_table
from daskprep.io.paths import INCOMPLETE, File, Listing, Path, describe, locate
from daskprep.io.staging import Stage, new_stage
from daskprep.io.stores import details_of, reaching
from daskprep.support.wording import counted, quoted, warn
from daskprep.table import Label, Labels

FILE_BYTES = 32 * 2**20
MOST_REMARKS = 5


@dataclass
class Converted:
    listing: Listing
    remarks: list[str]
    unused: frozenset[str]
    """Columns with neither a name nor a value, which a separator at the end of each row makes."""
    spelling: Spelling


_done: dict[str, Converted] = {}

EACH_FILE: ContextVar[Callable[[Conversion, File, Callable[[], Dialect]], object]]
EACH_FILE = ContextVar("each file", default=lambda conversion, file, convert: convert())
"""Converts one file; ``remember`` may find that it need not."""


def convert(
    listing: Listing,
    columns: Labels | None,
    dtype: Mapping[Label, Any],
    options: CsvOptions,
    temp_dir: Path | None,
    expected: Expected,
) -> Converted:
    usual = expected.spelling.options
    if options.na_values is None:
        options = replace(options, na_values=usual.na_values)
    folder = _scratch_folder(listing, temp_dir)
    try:
        return _converted(listing, columns, dtype, options, expected, folder)
    except WrongEncodingError:
        # UTF-8 goes first, since an encoding such as cp1252 would garble it without an error.
        if options.encoding or not usual.encoding:
            raise
    options = replace(options, encoding=usual.encoding)
    return _converted(listing, columns, dtype, options, expected, folder)


def _converted(
    listing: Listing,
    columns: Labels | None,
    dtype: Mapping[Label, Any],
    options: CsvOptions,
    expected: Expected,
    folder: tuple[Any, str],
) -> Converted:
    key = tokenize(listing.filesystem, listing.files, columns, dtype, options, expected, folder)
    known = _done.get(key)
    if known is None or not details_of(known.listing.filesystem, known.listing.files[0].path):
        stage = new_stage(*folder, "csv", private=True)
        atexit.register(stage.remove)
        try:
            totals = Totals(options.totals, expected.spelling)
            conversion = Conversion(listing, columns, dtype, options, expected, totals, stage)
            known = _done[key] = conversion.run()
        except BaseException:
            stage.remove()
            raise
    for remark in known.remarks:
        warn(remark)
    return known


def _scratch_folder(listing: Listing, temp_dir: Path | None) -> tuple[Any, str]:
    """The temporary folder or, for workers on other machines, the one that holds the input."""
    if temp_dir is not None:
        filesystem, folder = locate(temp_dir)
        is_same_store = filesystem.protocol == listing.filesystem.protocol
        return listing.filesystem if is_same_store else filesystem, folder
    local = locate(dask.config.get("temporary-directory", None) or tempfile.gettempdir())
    if (client := active_client()) is None:
        return local
    probe = new_stage(*local, "csv", private=True)
    try:
        seen = client.run(os.path.exists, probe / INCOMPLETE)
    finally:
        probe.remove()
    # A cluster with no workers yet is waiting for other machines.
    if seen and all(seen.values()):
        return local
    return listing.filesystem, posixpath.dirname(listing.files[0].path)


@dataclass
class Conversion:
    listing: Listing
    columns: Labels | None
    dtype: Mapping[Label, Any]
    options: CsvOptions
    expected: Expected
    totals: Totals
    stage: Stage
    parsers: dict[str, ColumnParser] = field(default_factory=dict)
    first: tuple[File, Dialect] | None = None
    written: list[File] = field(default_factory=list)

    def run(self) -> Converted:
        """Types are guessed as the rows come. If a guess fails, the files are read again."""
        with ThreadPoolExecutor(CPU_COUNT) as pool:
            while True:
                files, parsers = self._pass(pool), self.parsers.values()
                evidence = (parser.evidence for parser in parsers if parser.evidence)
                witnesses = Witnesses(evidence, self.expected.spelling.seen_sep)
                for parser in () if self._is_stale() else parsers:
                    if parser.evidence and witnesses.overrule(parser.evidence):
                        parser.switch()
                if not self._is_stale():
                    break
                for parser in parsers:
                    parser.restart()
        witnesses.check()
        strays = {parser.name: remark for parser in parsers if (remark := parser.remark())}
        remarks = list(strays.values())[:MOST_REMARKS]
        if others := list(strays)[MOST_REMARKS:]:
            remarks.append(f"Stray cells or quotes also make text of column {quoted(others)}.")
        assert self.first is not None
        unused = self.first[1].unnamed - {parser.name for parser in parsers if parser.has_values}
        listing = Listing(self.stage.filesystem, files)
        return Converted(listing, remarks, unused, self._spelling(self.first[1]))

    def _spelling(self, dialect: Dialect) -> Spelling:
        options = self.options
        columns = {name: parser.spelling() for name, parser in self.parsers.items()}
        marks = {each.decimal or other_mark(each.thousands) for each in columns.values()} - {None}
        shown = marks.pop() if len(marks) == 1 else None
        options = replace(
            options, decimal=options.decimal or other_mark(options.thousands) or shown
        )
        width, totals = len(dialect.names), self.totals.label
        return Spelling(options, columns, width, dialect.units_row, totals, dialect.sep)

    def _is_stale(self) -> bool:
        return any(parser.is_stale for parser in self.parsers.values())

    def _pass(self, pool: ThreadPoolExecutor) -> list[File]:
        self.written = []
        for file in self.listing.files:
            EACH_FILE.get()(self, file, partial(self._convert, file, pool))
        return self.written

    def _convert(self, file: File, pool: ThreadPoolExecutor) -> Dialect:
        filesystem = self.listing.filesystem
        rows = open_rows(filesystem, file, self.options, self.expected.spelling, self.totals)
        with rows as (dialect, batches):
            self.meet(file, dialect)
            for table in _joined(self._parsed(batches, RowPosition(file, dialect, 0), pool)):
                if not self._is_stale():
                    with self.adding(file) as name:
                        write_table(table, self.stage, name)
        return dialect

    @contextmanager
    def adding(self, file: File) -> Iterator[str]:
        """The name under which to write the next of this file's rows."""
        yield (name := f"{len(self.written)}.parquet")
        with reaching(self.stage / name):
            details = self.stage.filesystem.info(self.stage / name)
        self.written.append(describe(self.stage / name, details)._replace(keys=file.keys))

    def meet(self, file: File, dialect: Dialect) -> None:
        self._check_width(file, dialect)
        if self.first is None:
            self.first = file, dialect
            known = [*dialect.names, *dict(file.keys)]
            check_columns([*(self.columns or ()), *self.dtype], known)
            names = [n for n in dialect.names if self.columns is None or n in self.columns]
            verbatim = self.expected.verbatim(dialect.names) - self.dtype.keys()
            for name in names or dialect.names[:1]:
                parser = VerbatimParser if name in verbatim else ColumnParser
                self.parsers[name] = parser(name, self.dtype.get(name), self.options, self.expected)
        first_file, first = self.first
        differing = set(first.names) ^ set(dialect.names)
        if differing := differing if self.columns is None else differing & self.parsers.keys():
            raise ValueError(
                f"Only one of {first_file} and {file} has the column {quoted(sorted(differing))}. "
                "Choose the columns that all files share with columns=[...], "
                "or read the files separately."
            )

    def _check_width(self, file: File, dialect: Dialect) -> None:
        """Without names, one column more or less would shift the others."""
        expected, width = self.expected, len(dialect.names)
        usual = expected.spelling.width
        if dialect.has_header or usual is None or expected.spelling.options.header is not False:
            return
        absent = {f"column_{number + 1}" for number in range(width, min(usual, 2 * width + 2))}
        if width > usual or absent - {expected.outcome, *expected.ids}:
            raise ValueError(
                f"{file} has {counted(width, 'column')} and no header, but the model's file had "
                f"{usual}. Give it the same columns in the same order; the outcome may be empty."
            )

    def _parsed(
        self, batches: Iterable[pa.RecordBatch], where: RowPosition, pool: ThreadPoolExecutor
    ) -> Iterator[pa.RecordBatch]:
        parsers = list(self.parsers.values())
        for batch in batches:
            cells = [batch[parser.name] for parser in parsers]
            arrays = pool.map(lambda p, c, at: p.parse(c, at), parsers, cells, [where] * len(cells))
            yield pa.record_batch(list(arrays), list(self.parsers))
            where = where._replace(row=where.row + batch.num_rows)
        if not where.row:
            yield pa.record_batch([pa.nulls(0)] * len(parsers), list(self.parsers))


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Tables of about ``FILE_BYTES``. In a batch, a column of only gaps has no type."""
    held: list[pa.Table] = []
    size = 0
    for batch in batches:
        table = pa.Table.from_batches([batch])
        if held and (size >= FILE_BYTES or not _agree(held, table)):
            yield pa.concat_tables(held, promote_options="default")
            held, size = [], 0
        held.append(table)
        size += max(batch.get_total_buffer_size(), 8 * batch.num_rows * batch.num_columns)
    yield pa.concat_tables(held, promote_options="default")


def _agree(held: list[pa.Table], table: pa.Table) -> bool:
    try:
        pa.unify_schemas([other.schema for other in (*held, table)])
    except pa.ArrowException:
        return False
    return True
