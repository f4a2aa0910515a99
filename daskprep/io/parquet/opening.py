"""Opening a Parquet file: the version that was listed, and only the bytes that are asked for."""

from __future__ import annotations

import io
from collections.abc import Iterator, Set
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from daskprep.io.files import File
from daskprep.io.stores import details_of, is_local, reaching, shown, version_of

BUFFER_BYTES = 2**18
# What a file's columns may buffer between them, where each refill is a request.
_REMOTE_BUFFER_BYTES = 2**25
_TAIL_BYTES = 2**12
_KEPT_FOOTER_BYTES = 2**17
_CODE_BYTES = 3


class Ranges(io.RawIOBase):
    """A remote file that makes one request for each read. fsspec's own files read far ahead."""

    def __init__(self, filesystem: Any, file: File) -> None:
        self._filesystem, self._file, self._position = filesystem, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        content = self.read_at(self._file.size if size < 0 else size, start)
        self._position += len(content)
        return content

    def read_at(self, size: int, start: int) -> bytes:
        stop = min(start + size, self._file.size)
        if stop <= start:
            return b""
        with reaching(self._file.path):
            content = self._filesystem.cat_file(self._file.path, start=start, end=stop)
        # A web server may ignore the range.
        return content[start:stop] if len(content) > stop - start else content


@contextmanager
def open_file(filesystem: Any, file: File, mapped: bool = False) -> Iterator[Any]:
    """The file's bytes. What is read counts only if the block ends without an error."""
    with _naming_errors(filesystem, file):
        if not is_local(filesystem):
            yield Ranges(filesystem, file)
        else:
            with pa.memory_map(file.path) if mapped else pa.OSFile(file.path) as source:
                yield source


@contextmanager
def open_parquet(
    filesystem: Any,
    file: File,
    stream: bool = False,
    coded: Set[str] = frozenset(),
    verify: bool = True,
) -> Iterator[pq.ParquetFile]:
    """``stream`` holds little of the file at a time. Mapped pages would count as a worker's memory.

    Those of the ``coded`` columns that the file stores as codes are read as Arrow dictionaries.
    """
    with open_file(filesystem, file) as source:
        is_near, buffer = is_local(filesystem), BUFFER_BYTES
        # Arrow would work out the schema twice if it were handed the footer.
        metadata = None if is_near and not coded else read_metadata(filesystem, file, source)
        if metadata is not None and not is_near:
            buffer = max(buffer, _REMOTE_BUFFER_BYTES // (metadata.num_columns or 1))
        yield parquet_file(
            source, metadata, coded, buffer if stream else 0, not (stream or is_near), verify
        )


def parquet_file(
    source: Any,
    metadata: pq.FileMetaData | None,
    coded: Set[str],
    buffer: int,
    pre_buffer: bool = False,
    verify: bool = True,
) -> pq.ParquetFile:
    return pq.ParquetFile(
        source,
        metadata=metadata,
        read_dictionary=_stored_as_codes(metadata, coded) if coded else None,
        buffer_size=buffer,
        pre_buffer=pre_buffer,
        # Nanoseconds, the default, silently wrap dates such as 9999-12-31.
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=verify,
    )


def read_metadata(filesystem: Any, file: File, source: Any) -> pq.FileMetaData:
    if is_local(filesystem):
        return _parsed(source)
    footer = _kept_footer(filesystem, file) if file.version else None
    return _parsed(pa.BufferReader(footer or _footer(source, file.size)))


def _parsed(source: Any) -> pq.FileMetaData:
    """``pq.read_metadata`` would also index every column by name."""
    reader = pq.ParquetReader()
    reader.open(source)
    return reader.metadata


@lru_cache(512)
def _kept_footer(filesystem: Any, file: File) -> bytes | None:
    """Each scan would fetch it again, and it can outweigh the columns that the scan needs."""
    return _footer(Ranges(filesystem, file), file.size, _KEPT_FOOTER_BYTES) or None


def _footer(source: Ranges, size: int, most: int | None = None) -> bytes:
    """Arrow would fetch 64 kB, however short it is. Empty if it is longer than ``most``."""
    tail = source.read_at(_TAIL_BYTES, max(size - _TAIL_BYTES, 0))
    length = 8 + int.from_bytes(tail[-8:-4], "little") if tail.endswith(b"PAR1") else 0
    if most is not None and length > most:
        return b""
    missing = min(length, size) - len(tail)
    return source.read_at(missing, size - len(tail) - missing) + tail if missing > 0 else tail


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


@contextmanager
def _naming_errors(filesystem: Any, file: File) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise _absent(file) from None
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        check_unchanged(filesystem, file)
        # Arrow's complaints about the content have no number. The disk's and the store's do.
        if getattr(error, "errno", None) is not None:
            raise
        raise ValueError(
            f"Cannot read {file}: it is damaged, or is not Parquet ({shown(error)}). "
            "Restore it, or leave it out."
        ) from None


def check_unchanged(filesystem: Any, file: File) -> None:
    """Ask after reading, so that a change in the middle of the read shows too."""
    if (details := details_of(filesystem, file.path)) is None:
        raise _absent(file) from None
    if details["size"] != file.size or (file.version and version_of(details) != file.version):
        raise changed(file) from None


def changed(file: File) -> ValueError:
    return ValueError(f"{file} has changed since it was opened. Read the data again.")


def _absent(file: File) -> FileNotFoundError:
    return FileNotFoundError(
        f"Cannot find {file}. If it has been removed, read the data again. "
        "On a cluster, every worker must see this path; for CSV, pass a shared temp_dir."
    )
