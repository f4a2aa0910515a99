"""What a Parquet file says of itself."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daskprep.io.files import File, Listing
from daskprep.io.parquet.opening import open_file, parquet_file, read_metadata
from daskprep.io.stores import is_local

_REMOTE_THREADS = 16


class Text(NamedTuple):
    """A chunk of text that may be stored only once for many rows, told from others roughly."""

    path: str
    position: int
    magnitudes: tuple[int, ...]


class RowGroup(NamedTuple):
    n_rows: int
    n_bytes: int
    """Roughly, once in memory."""
    texts: tuple[tuple[Text, int], ...] = ()
    """Those that ``n_bytes`` has yet to count, with their numbers of values."""


@dataclass(frozen=True)
class Layout:
    """The columns of a file. Files that agree on them share one of these."""

    schema: pa.Schema
    hints: dict[str, dict[str, Any]]
    """pandas' description of each column."""
    first_file: File
    whole: dict[str, int]
    """Where the columns are whose dtype depends on whether they have gaps."""
    uneven: list[int]
    """Where the columns of text, bytes and lists are."""


@dataclass(frozen=True)
class Footer:
    file: File
    layout: Layout
    row_groups: list[RowGroup]
    gappy: frozenset[str]
    """Integer and boolean columns that may have gaps."""
    index: list[Any]
    """pandas' record of the index: names of columns, or a range."""
    label_levels: list[dict[str, Any]]
    """pandas' record of the column labels."""
    attrs: bytes | None
    extras: bytes | None
    """What ``write`` recorded."""

    @property
    def n_rows(self) -> int:
        return sum(group.n_rows for group in self.row_groups)


EXTRAS_KEY, ATTRS_KEY = b"daskprep", b"PANDAS_ATTRS"


def read_footers(listing: Listing) -> list[Footer]:
    """Only a summary of each is kept: 10,000 whole footers can outweigh a partition."""
    reader = _FooterReader(listing.filesystem)
    if is_local(listing.filesystem):
        return list(map(reader, listing.files))
    with ThreadPoolExecutor(_REMOTE_THREADS) as pool:
        return list(pool.map(reader, listing.files))


class _FooterReader:
    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem
        self._seen: list[tuple[pq.ParquetSchema, Any, Layout]] = []

    def __call__(self, file: File) -> Footer:
        with open_file(self._filesystem, file, mapped=True) as source:
            metadata = read_metadata(self._filesystem, file, source)
            pairs = metadata.metadata or {}
            pandas = json.loads(pairs.get(b"pandas", "{}"))
            layout = self._layout(file, source, metadata, pandas.get("columns", []))
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        whole = layout.whole
        return Footer(
            file,
            layout,
            [_summary(group, layout) for group in groups],
            frozenset(name for name, at in whole.items() if any(_has_gaps(g, at) for g in groups)),
            pandas.get("index_columns", []),
            pandas.get("column_indexes") or [],
            pairs.get(ATTRS_KEY),
            pairs.get(EXTRAS_KEY),
        )

    def _layout(
        self, file: File, source: Any, metadata: pq.FileMetaData, hints: list[dict[str, Any]]
    ) -> Layout:
        stored = metadata.schema
        # Only Arrow's own record holds the unit of a duration. With hints, it differs by file.
        described = hints or (metadata.metadata or {}).get(b"ARROW:schema")
        for other, other_described, layout in self._seen[-8:]:
            if stored.equals(other) and described == other_described:
                return layout
        schema = parquet_file(source, metadata, frozenset(), 0).schema_arrow
        names = {field.name for field in schema if field.nullable and _is_whole(field.type)}
        are_floats = all(map(pa.types.is_floating, schema.types))
        leaves = [] if are_floats else list(enumerate(map(stored.column, range(len(stored)))))
        whole = {leaf.path: at for at, leaf in leaves if leaf.path in names}
        uneven = [
            at
            for at, x in leaves
            if x.max_repetition_level or x.length > 16 or x.physical_type == "BYTE_ARRAY"
        ]
        by_name = {str(hint.get("field_name", hint.get("name"))): hint for hint in hints}
        layout = Layout(schema.remove_metadata(), by_name, file, whole, uneven)
        self._seen.append((stored, described, layout))
        return layout


def _summary(group: pq.RowGroupMetaData, layout: Layout) -> RowGroup:
    # A column of few values is far smaller on disk than decoded.
    n_values, texts = group.num_rows * group.num_columns, []
    for position in layout.uneven if group.num_rows else ():
        chunk = group.column(position)
        n_values += chunk.num_values - group.num_rows
        is_shared = chunk.has_dictionary_page or "DELTA_BYTE_ARRAY" in chunk.encodings
        if is_shared and chunk.physical_type.endswith("BYTE_ARRAY"):
            dictionary = chunk.data_page_offset - (
                chunk.dictionary_page_offset or chunk.data_page_offset
            )
            sizes = dictionary, chunk.total_uncompressed_size, chunk.num_values
            text = Text(chunk.path_in_schema, position, tuple(n.bit_length() for n in sizes))
            texts.append((text, chunk.num_values))
    return RowGroup(group.num_rows, max(group.total_byte_size, 8 * n_values), tuple(texts))


def _is_whole(kind: pa.DataType) -> bool:
    if pa.types.is_decimal(kind):
        return kind.scale == 0
    return pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _has_gaps(group: pq.RowGroupMetaData, position: int) -> bool:
    if not group.num_rows:
        return False
    statistics = group.column(position).statistics
    return statistics is None or not statistics.has_null_count or statistics.null_count > 0
