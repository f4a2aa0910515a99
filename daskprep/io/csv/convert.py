"""One streaming conversion of CSV files to Parquet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa
from dask.system import CPU_COUNT

from daskprep.io.csv.columns import ColumnParser
from daskprep.io.csv.dialect import Dialect
from daskprep.io.csv.evidence import RowPosition, Witnesses
from daskprep.io.csv.forms import other_mark
from daskprep.io.csv.options import CsvOptions
from daskprep.io.csv.rows import open_rows
from daskprep.io.csv.spelling import Expected, Spelling
from daskprep.io.csv.totals import Totals
from daskprep.io.csv.verbatim import VerbatimParser
from daskprep.io.files import File, Listing, describe
from daskprep.io.parquet.dataset import check_columns
from daskprep.io.parquet.writer import write_table
from daskprep.io.staging import Stage
from daskprep.io.stores import reaching
from daskprep.support.wording import counted, quoted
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


EACH_FILE: ContextVar[Callable[[Conversion, File, Callable[[], Dialect]], object]]
EACH_FILE = ContextVar("each file", default=lambda conversion, file, convert: convert())
"""Converts one file; ``remember`` may find that it need not."""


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
