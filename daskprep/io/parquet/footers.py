"""What a Parquet file says of itself."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daskprep.io.files import File, Listing
from daskprep.io.parquet.opening import open_parquet
from daskprep.io.stores import is_local

_REMOTE_THREADS = 16


class RowGroup(NamedTuple):
    n_rows: int
    n_bytes: int
    """Roughly, once in memory."""


@dataclass(frozen=True)
class Layout:
    """The columns of a file. Files that agree on them share one of these."""

    schema: pa.Schema
    hints: dict[str, dict[str, Any]]
    """pandas' description of each column."""
    first_file: File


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
        self._seen: list[tuple[pq.ParquetSchema, Any, Layout, dict[str, int]]] = []

    def __call__(self, file: File) -> Footer:
        with open_parquet(self._filesystem, file) as parquet:
            metadata = parquet.metadata
            pairs = metadata.metadata or {}
            pandas = json.loads(pairs.get(b"pandas", "{}"))
            layout, whole = self._layout(file, parquet, pandas.get("columns", []))
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        # A column of few values is far smaller on disk than decoded.
        sizes = [max(g.total_byte_size, 8 * g.num_rows * metadata.num_columns) for g in groups]
        return Footer(
            file,
            layout,
            [RowGroup(group.num_rows, size) for group, size in zip(groups, sizes, strict=True)],
            frozenset(name for name, at in whole.items() if any(_has_gaps(g, at) for g in groups)),
            pandas.get("index_columns", []),
            pandas.get("column_indexes") or [],
            pairs.get(ATTRS_KEY),
            pairs.get(EXTRAS_KEY),
        )

    def _layout(
        self, file: File, parquet: pq.ParquetFile, hints: list[dict[str, Any]]
    ) -> tuple[Layout, dict[str, int]]:
        """Also where the columns are whose dtype depends on whether they have gaps."""
        stored = parquet.metadata.schema
        # Only Arrow's own record holds the unit of a duration. With hints, it differs by file.
        described = hints or (parquet.metadata.metadata or {}).get(b"ARROW:schema")
        for other, other_described, layout, whole in self._seen[-8:]:
            if stored.equals(other) and described == other_described:
                return layout, whole
        schema = parquet.schema_arrow
        names = {field.name for field in schema if field.nullable and _is_whole(field.type)}
        paths = [stored.column(at).path for at in range(len(stored))] if names else []
        whole = {path: at for at, path in enumerate(paths) if path in names}
        by_name = {str(hint.get("field_name", hint.get("name"))): hint for hint in hints}
        layout = Layout(schema.remove_metadata(), by_name, file)
        self._seen.append((stored, described, layout, whole))
        return layout, whole


def _is_whole(kind: pa.DataType) -> bool:
    if pa.types.is_decimal(kind):
        return kind.scale == 0
    return pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _has_gaps(group: pq.RowGroupMetaData, position: int) -> bool:
    if not group.num_rows:
        return False
    statistics = group.column(position).statistics
    return statistics is None or not statistics.has_null_count or statistics.null_count > 0
