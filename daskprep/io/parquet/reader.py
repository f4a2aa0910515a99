"""The function that reads one partition of Parquet files."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.io.fields import Field, as_codes, columns_by_name
from daskprep.io.files import File
from daskprep.io.parquet.numbers import decoded_where_plain, joined_where_plain
from daskprep.io.parquet.opening import (
    changed,
    check_unchanged,
    open_file,
    open_parquet,
    read_metadata,
)
from daskprep.io.parquet.pages import read_rows
from daskprep.io.parquet.parts import PARTITION_BYTES, Part, Piece
from daskprep.io.stores import is_local
from daskprep.support.budget import BLOCK_BYTES
from daskprep.support.wording import plain
from daskprep.table import Block, BlockReader, Column, Label, to_frame
from daskprep.table.columns import concatenate

FLOATS = Field(pa.float64(), np.dtype(np.float64))
# On a store, a row group larger than a partition is scanned in batches of this size.
BATCH_BYTES = 32 * 2**20
# A local scan takes this much at a time, and leaves the rest of a block's budget for decoding.
DECODED_BYTES = BLOCK_BYTES // 8
SCANNED_BYTES = BLOCK_BYTES - DECODED_BYTES
# With few at a time, the pages of each call take the place of the last one's in the cache.
DECODED_COLUMNS = 32

Columns = dict[str, pa.ChunkedArray | np.ndarray]
"""By name. Those in NumPy are decoded already."""


@lru_cache(2**10)
def _verified(file: File, groups: range) -> set[str]:
    """The columns whose checksums this process has found right, in this version of a file.

    Verifying takes as long as decoding does, so only the first scan pays for it.
    """
    return set()


@dataclass(frozen=True, eq=False, repr=False)
class ParquetReader(BlockReader):
    """Every task carries this, so it lists only what is unusual about the columns."""

    filesystem: Any
    fields: dict[str, Field]
    """By name in the files; those that are not here are float64."""
    names: dict[Label, str]
    """For labels that are not text."""
    index: dict[str, Label]
    """The columns that make up the index, with the name of each level."""
    range_name: Label
    token: str
    sources: tuple[str, ...]
    """Files and folders that the rows come from, other than those in the parts."""
    spelling: Mapping[str, Any] | None = None
    label_names: tuple[Label, ...] = ()
    attrs: Mapping[str, Any] | None = None
    coded_names: frozenset[str] = frozenset()

    def __dask_tokenize__(self) -> tuple[str, ...]:
        return (self.token, *sorted(self.coded_names))

    def coded(self, labels: Iterable[Label]) -> ParquetReader:
        names = self._names(list(labels))
        text = frozenset(
            name
            for name in names
            if isinstance(self.fields.get(name, FLOATS).dtype, pd.StringDtype)
        )
        return replace(self, coded_names=text) if text else self

    def _names(self, labels: Sequence[Label]) -> list[str]:
        return list(map(self.names.get, labels, map(str, labels)))

    def _field(self, name: str) -> Field:
        return self.fields.get(name, FLOATS)

    def __call__(self, part: Part, columns: Sequence[Label]) -> pd.DataFrame:
        block = self._whole(part, columns)
        return self.described(to_frame(block, source=block.select(())))

    def described(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With what pandas recorded of the table as a whole."""
        if any(name is not None for name in self.label_names) and len(frame.columns):
            frame.columns.names = self.label_names
        if self.attrs:
            frame.attrs = self.attrs
        return frame

    def most_rows(self, part: Part) -> int:
        return sum(len(piece.rows) for piece in part.pieces)

    def length(self, part: Part) -> int:
        return self.most_rows(part)

    def version(self, part: Part) -> str | None:
        if not all(piece.file.version for piece in part.pieces):
            return None
        content = [
            (p.file.content or tuple(p.file), p.groups, p.skip, len(p.rows)) for p in part.pieces
        ]
        # A categorical's repr leaves out most of a long list, and its hash differs by process.
        fields = [
            (name, str(kind), repr(dtype), list(getattr(dtype, "categories", ())))
            for name, (kind, dtype) in sorted(self.fields.items())
        ]
        named = (self.filesystem.protocol, content, fields, self.names, sorted(self.coded_names))
        return hashlib.sha256(repr(named).encode()).hexdigest()

    def split(self, part: Part, most_rows: int) -> list[Part]:
        return part.split(most_rows)

    def blocks(self, part: Part, columns: Sequence[Label]) -> Iterator[Block]:
        names = self._stored(columns)
        n_bytes = self._n_bytes(part, names)
        # Arrow's batches would hold a page and a dictionary of every column, often more than this.
        if is_local(self.filesystem) and n_bytes > SCANNED_BYTES:
            shorter = part.split(max(1, self.most_rows(part) * SCANNED_BYTES // n_bytes))
            yield from (self._whole(short, columns) for short in shorter)
            return
        if n_bytes <= PARTITION_BYTES or not all(piece.is_whole for piece in part.pieces):
            yield self._whole(part, columns)
            return
        length = max(1, self.most_rows(part) * BATCH_BYTES // n_bytes)
        for piece in part.pieces:
            with self._open(piece, names, stream=True) as parquet:
                rows = piece.rows
                for batch in parquet.iter_batches(length, piece.groups, names, use_threads=False):
                    taken = piece._replace(rows=rows[: batch.num_rows])
                    rows = rows[batch.num_rows :]
                    yield self._block([taken], [columns_by_name(pa.table(batch))], columns)
                _check_rows(len(piece.rows) - len(rows), piece)

    def _n_bytes(self, part: Part, names: Sequence[str]) -> int:
        """At most, once decoded."""
        dtypes = (self.fields[name].dtype for name in self.fields.keys() & names)
        n_bytes = sum(piece.n_bytes for piece in part.pieces)
        if all(dtype.kind in "iufbmM" for dtype in dtypes):
            return min(n_bytes, 8 * len(names) * self.most_rows(part))
        return n_bytes

    def _stored(self, columns: Sequence[Label]) -> list[str]:
        """What to ask the file for. Arrow passes over names that it does not have."""
        return [*self._names(columns), *self.index]

    @contextmanager
    def _open(self, piece: Piece, names: Sequence[str], stream: bool) -> Iterator[Any]:
        # A store's bytes cross the network anew each time.
        verified = _verified(piece.file, piece.groups) if is_local(self.filesystem) else set()
        verify = not verified.issuperset(names)
        with open_parquet(self.filesystem, piece.file, stream, self.coded_names, verify) as parquet:
            yield parquet
        check_unchanged(self.filesystem, piece.file)
        verified.update(names)

    def _whole(self, part: Part, columns: Sequence[Label]) -> Block:
        names, pieces = self._stored(columns), part.pieces
        if len(pieces) < 2 or not all(piece.is_whole for piece in pieces):
            return self._block(pieces, [self._read(x, names) for x in pieces], columns)
        # Only small files share a partition, and Python would cost more by file and column.
        tables = [table for x in pieces for table in self._tables(x, names, [names], False)]
        ready = joined_where_plain(tables, self._field)
        left = [name for name in names if name not in ready]
        rest = [{n: t[n] for n in left if t.schema.get_field_index(n) >= 0} for t in tables]
        return self._block(pieces, rest, columns, ready)

    def _read(self, piece: Piece, names: Sequence[str]) -> Columns:
        if not piece.is_whole:
            return self._read_cut(piece, names)
        n_bytes = self._n_bytes(Part((piece,)), names)
        columns: Columns = {}
        width = max(1, len(names))
        # Arrow keeps each column's pages until the call ends. A store is best asked just once.
        if is_local(self.filesystem):
            width = min(-(-width // (1 + n_bytes // DECODED_BYTES)), DECODED_COLUMNS)
        calls = [names[i : i + width] for i in range(0, len(names), width)]
        for table in self._tables(piece, names, calls, n_bytes > PARTITION_BYTES):
            columns |= decoded_where_plain(table, self._field)
        return columns

    def _tables(
        self, piece: Piece, names: Sequence[str], calls: list[Sequence[str]], stream: bool
    ) -> list[pa.Table]:
        with self._open(piece, names, stream) as parquet:
            tables = [parquet.read_row_groups(piece.groups, x, use_threads=False) for x in calls]
            for table in tables:
                _check_rows(table.num_rows if table.num_columns else len(piece.rows), piece)
        return tables

    def _read_cut(self, piece: Piece, names: Sequence[str]) -> Columns:
        with open_file(self.filesystem, piece.file) as source:
            metadata = read_metadata(self.filesystem, piece.file, source)
            spans = [
                read_rows(piece.file, source, metadata, group, rows, names, self.coded_names)
                for group, rows in piece.spans()
            ]
        check_unchanged(self.filesystem, piece.file)
        return {
            name: pa.chunked_array([chunk for span in spans for chunk in span[name].chunks])
            for name in spans[0]
        }

    def _block(
        self,
        pieces: Sequence[Piece],
        stored: Sequence[Columns],
        columns: Sequence[Label],
        joined: Mapping[str, np.ndarray] | None = None,
    ) -> Block:
        ready = stored[0] if len(stored) == 1 else joined or {}

        def column(name: str) -> Column:
            found = ready.get(name)
            return found if isinstance(found, np.ndarray) else self._column(name, pieces, stored)

        arrays = dict(zip(columns, map(column, self._names(columns)), strict=True))
        if levels := [column(name) for name in self.index]:
            index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
            index.names = list(self.index.values())
        else:
            first, *rest = [pd.RangeIndex(p.rows, name=self.range_name) for p in pieces] or [
                pd.RangeIndex(0, name=self.range_name)
            ]
            index = first.append(rest) if rest else first
        return Block(arrays, len(index), index)

    def _column(self, name: str, pieces: Sequence[Piece], stored: Sequence[Columns]) -> Column:
        if name in self.coded_names and stored:
            found: list[Any] = [own[name] for own in stored if name in own]
            if len(found) == len(stored) and all(pa.types.is_dictionary(x.type) for x in found):
                return as_codes(found)
        field = self.fields.get(name, FLOATS)
        decoded = []
        for piece, own in zip(pieces, stored, strict=True):
            try:
                column = own[name] if name in own else self._implied(name, piece)
                decoded.append(column if isinstance(column, np.ndarray) else field.decode(column))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise ValueError(
                    f"Cannot read column {name!r} of {piece.file} as {field.dtype}: "
                    f"{plain(error)}. Choose another, as in dtype={{{name!r}: 'str'}}."
                ) from None
        if len(decoded) <= 1:
            return decoded[0] if decoded else field.decode(pa.chunked_array([], field.arrow_type))
        return concatenate(decoded)

    def _implied(self, name: str, piece: Piece) -> pa.ChunkedArray:
        """A column that the file's folder or its range of rows stands for."""
        keys, rows = dict(piece.file.keys), piece.rows
        if name in keys:
            value = pa.array([keys[name]], pa.string()).cast(self.fields.get(name, FLOATS)[0])
            return pa.chunked_array([pa.repeat(value[0], len(rows))])
        if name in self.index:
            return pa.chunked_array([np.arange(rows.start, rows.stop, rows.step)])
        raise changed(piece.file)


def _check_rows(n_rows: int, piece: Piece) -> None:
    if n_rows != len(piece.rows):
        raise pa.ArrowInvalid(f"it gave {n_rows:,} rows where it lists {len(piece.rows):,}")
