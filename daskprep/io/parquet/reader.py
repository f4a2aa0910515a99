"""The function that reads one partition of Parquet files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.io.fields import Field, as_codes, columns_by_name
from daskprep.io.parquet.opening import changed, check_unchanged, naming_errors, open_parquet
from daskprep.io.parquet.parts import PARTITION_BYTES, Part, Piece
from daskprep.io.stores import is_local
from daskprep.support.wording import plain
from daskprep.table import Block, BlockReader, Column, Label, to_frame
from daskprep.table.columns import concatenate

FLOATS = Field(pa.float64(), np.dtype(np.float64))
# A row group larger than a partition is scanned in batches of this size.
BATCH_BYTES = 32 * 2**20
# Shorter columns do not repay a call each, and longer ones are better streamed.
ROWS_READ_IN_TURN = range(2**16 + 1, 2**21)


class _OnDemand(Mapping[Label, Column]):
    """Columns that are read when asked for, and soon forgotten."""

    def __init__(self, labels: Sequence[Label], read: Callable[[Label], Column]) -> None:
        self._labels, self._read = labels, lru_cache(maxsize=2)(read)

    def __getitem__(self, label: Label) -> Column:
        return self._read(label)

    def __contains__(self, label: object) -> bool:
        return label in self._labels

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)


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
        names = {self._name(label) for label in labels}
        text = frozenset(
            name
            for name in names
            if isinstance(self.fields.get(name, FLOATS).dtype, pd.StringDtype)
        )
        return replace(self, coded_names=text) if text else self

    def _name(self, label: Label) -> str:
        return self.names.get(label, str(label))

    @contextmanager
    def _open(self, piece: Piece, stream: bool = False) -> Iterator[Any]:
        stream = stream or piece.n_bytes > PARTITION_BYTES
        with open_parquet(self.filesystem, piece.file, stream, self.coded_names) as parquet:
            yield parquet
        check_unchanged(self.filesystem, piece.file)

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

    def blocks(self, part: Part, columns: Sequence[Label]) -> Iterator[Block]:
        if sum(piece.n_bytes for piece in part.pieces) <= PARTITION_BYTES:
            yield self._whole(part, columns)
            return
        for piece in part.pieces:
            with self._open(piece) as parquet:
                names = self._stored(parquet, piece, columns)
                share = max(len(names), 1) / parquet.metadata.num_columns
                length = max(1, int(len(piece.rows) * BATCH_BYTES / (piece.n_bytes * share)))
                rows = piece.rows
                for batch in parquet.iter_batches(length, piece.groups, names, use_threads=False):
                    taken = piece._replace(rows=rows[: batch.num_rows])
                    rows = rows[batch.num_rows :]
                    yield self._block([taken], [pa.Table.from_batches([batch])], columns)

    def blocks_in_turn(self, part: Part, columns: Sequence[Label]) -> Iterator[Block]:
        piece, is_near = part.pieces[0], is_local(self.filesystem)
        if not (is_near and len(part.pieces) == 1 and len(piece.rows) in ROWS_READ_IN_TURN):
            yield from self.blocks(part, columns)
            return

        def read(label: Label) -> Column:
            name = self._stored(file, piece, [label])[0]
            with naming_errors(self.filesystem, piece.file):
                table = file.read_row_groups(piece.groups, [name], use_threads=False)
            return self._column(name, [piece], [columns_by_name(table)])

        with self._open(piece, True) as file:
            yield Block(_OnDemand(columns, read), len(piece.rows))

    def _whole(self, part: Part, columns: Sequence[Label]) -> Block:
        tables = []
        for piece in part.pieces:
            with self._open(piece) as file:
                names = self._stored(file, piece, columns)
                tables.append(file.read_row_groups(piece.groups, names, use_threads=False))
        return self._block(part.pieces, tables, columns)

    def _stored(self, parquet: Any, piece: Piece, columns: Sequence[Label]) -> list[str]:
        """What to ask the file for. Arrow passes over names that it does not have."""
        return [*(self._name(label) for label in columns), *self.index]

    def _block(
        self, pieces: Sequence[Piece], tables: Sequence[pa.Table], columns: Sequence[Label]
    ) -> Block:
        stored = list(map(columns_by_name, tables))
        arrays = {label: self._column(self._name(label), pieces, stored) for label in columns}
        if levels := [self._column(name, pieces, stored) for name in self.index]:
            index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
            index.names = list(self.index.values())
        else:
            first, *rest = [pd.RangeIndex(p.rows, name=self.range_name) for p in pieces] or [
                pd.RangeIndex(0, name=self.range_name)
            ]
            index = first.append(rest) if rest else first
        return Block(arrays, len(index), index)

    def _column(
        self, name: str, pieces: Sequence[Piece], stored: Sequence[dict[str, pa.ChunkedArray]]
    ) -> Column:
        if name in self.coded_names and stored:
            found = [own[name] for own in stored if name in own]
            if len(found) == len(stored) and all(pa.types.is_dictionary(x.type) for x in found):
                return as_codes(found)
        field = self.fields.get(name, FLOATS)
        decoded = []
        for piece, own in zip(pieces, stored, strict=True):
            try:
                column = own[name] if name in own else self._implied(name, piece)
                decoded.append(field.decode(column))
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
