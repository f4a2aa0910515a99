"""What a Parquet file says of itself, and opening one."""

from __future__ import annotations

import json
from collections.abc import Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daskprep.io.paths import File, Listing, is_local
from daskprep.support.wording import plain

BUFFER_BYTES = 2**18
_REMOTE_THREADS = 16
_CODE_BYTES = 3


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
    label_type: str | None
    """The dtype of pandas' column labels."""
    extras: bytes | None
    """What ``write`` recorded."""

    @property
    def n_rows(self) -> int:
        return sum(group.n_rows for group in self.row_groups)


EXTRAS_KEY = b"daskprep"


@contextmanager
def open_parquet(
    filesystem: Any, path: str, stream: bool = False, coded: Set[str] = frozenset()
) -> Iterator[pq.ParquetFile]:
    """``stream`` holds little of the file at a time; mapped pages count as a worker's memory.

    Those of the ``coded`` columns that the file stores as codes are read as Arrow dictionaries.
    """
    with naming_errors(path), _open(filesystem, path, mapped=not stream) as source:
        opened = partial(
            pq.ParquetFile,
            source,
            buffer_size=BUFFER_BYTES if stream else 0,
            pre_buffer=not (stream or is_local(filesystem)),
            # Nanoseconds, the default, silently wrap dates such as 9999-12-31.
            coerce_int96_timestamp_unit="us",
        )
        parquet = opened()
        if coded and (names := _stored_as_codes(parquet.metadata, coded)):
            parquet = opened(metadata=parquet.metadata, read_dictionary=names)
        yield parquet


def _stored_as_codes(metadata: pq.FileMetaData, names: Set[str]) -> list[str]:
    """Judged by the first row group. Arrow would have to hash text that is spelled out."""
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    return [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.path_in_schema in names
        and chunk.has_dictionary_page
        and chunk.total_uncompressed_size < _CODE_BYTES * chunk.num_values
    ]


def _open(filesystem: Any, path: str, mapped: bool) -> Any:
    if not is_local(filesystem):
        return filesystem.open(path)
    return pa.memory_map(path) if mapped else pa.OSFile(path)


@contextmanager
def naming_errors(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(
            f"Cannot find {plain(path)}. If it has been removed, read the data again. "
            "On a cluster, every worker must see this path; for CSV, pass a shared temp_dir."
        ) from None
    except (PermissionError, MemoryError):
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(
            f"Cannot read {plain(path)}: it is damaged, or is not Parquet ({plain(error)}). "
            "Restore it, or leave it out."
        ) from None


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
        with open_parquet(self._filesystem, file.path) as parquet:
            metadata = parquet.metadata
            pairs = metadata.metadata or {}
            pandas = json.loads(pairs.get(b"pandas", "{}"))
            layout, whole = self._layout(file, parquet, pandas.get("columns", []))
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        # A column of few values is far smaller on disk than decoded.
        sizes = [max(g.total_byte_size, 8 * g.num_rows * metadata.num_columns) for g in groups]
        levels = pandas.get("column_indexes", [])
        return Footer(
            file,
            layout,
            [RowGroup(group.num_rows, size) for group, size in zip(groups, sizes, strict=True)],
            frozenset(name for name, at in whole.items() if any(_has_gaps(g, at) for g in groups)),
            pandas.get("index_columns", []),
            levels[0].get("numpy_type") if len(levels) == 1 else None,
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
