"""Some of the rows of a row group, without decoding those before them.

Arrow can only start at a column's first page. So it is shown a column from which the pages that
are not needed have been cut. Pages stand alone, but for the dictionary, and say how long they are.
"""

from __future__ import annotations

import io
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from daskprep.io.files import File
from daskprep.io.parquet.opening import BUFFER_BYTES, Ranges, parquet_file
from daskprep.io.parquet.thrift import read_struct

_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
_DICTIONARY_ENCODINGS = (2, 8)
_HEADER_BYTES = 2**9
_MOST_AHEAD = 2**23
_BATCH_ROWS = range(64, 2**16)


class Page(NamedTuple):
    n_bytes: int
    """In the file, with its header."""
    decompressed_bytes: int
    n_values: int
    is_dictionary: bool
    needs_dictionary: bool


def start_of(chunk: pq.ColumnChunkMetaData) -> int:
    offsets = (chunk.has_dictionary_page and chunk.dictionary_page_offset, chunk.data_page_offset)
    return min(offset for offset in offsets if offset)


class Window:
    """Reads forward through a column's bytes, and keeps what it fetched ahead."""

    def __init__(self, source: Any, chunk: pq.ColumnChunkMetaData) -> None:
        self._source, self._end = source, start_of(chunk) + chunk.total_compressed_size
        self._start, self._held = 0, b""
        self.ahead = 0

    def read(self, start: int, size: int) -> bytes:
        stop, held_stop = min(start + size, self._end), self._start + len(self._held)
        if start < self._start or stop > held_stop:
            kept = self._held[start - self._start :] if start >= self._start else b""
            first = start + len(kept)
            more = max(0, min(stop + self.ahead, self._end) - first)
            self._start, self._held = start, kept + self._source.read_at(more, first)
        return self._held[start - self._start : stop - self._start]

    def page_at(self, start: int) -> Page:
        size = _HEADER_BYTES
        while True:
            content = self.read(start, size)
            try:
                return _page(*read_struct(content))
            except IndexError:  # statistics can make a header long
                if len(content) == size and size < 2**25:
                    size *= 8
                    continue
            except (KeyError, TypeError, ValueError, RecursionError):
                pass
            raise pa.ArrowInvalid("a page's header cannot be read")


def _page(header: dict[int, Any], length: int) -> Page:
    """The numbers are those of the fields of ``PageHeader`` in Parquet's specification."""
    kind = header[1]
    own = {_DATA: header.get(5), _DICTIONARY: header.get(7), _DATA_V2: header.get(8)}.get(kind)
    n_values = 0 if own is None else own[1]
    if min(header[3], n_values) < 0:
        raise ValueError
    is_coded = own is not None and own[4 if kind == _DATA_V2 else 2] in _DICTIONARY_ENCODINGS
    return Page(length + header[3], header[2], n_values, kind == _DICTIONARY, is_coded)


class _Pages:
    """Where a column's pages start, as far as they have been seen."""

    def __init__(self, start: int) -> None:
        self._offsets, self._rows = [start], [0]
        self._dictionary = (start, 0)
        # A thread that waits learns where to start from the one before it.
        self._lock = threading.Lock()

    def cut(self, window: Window, rows: range, row_bytes: float) -> tuple[bytes, int]:
        """The pages that hold the rows, and how many rows they hold before those.

        ``row_bytes`` is for fetching ahead. Of the pages before the rows, only headers are read.
        """
        with self._lock:
            number = bisect_right(self._rows, rows.start) - 1
            kept: list[bytes] = []
            first_row, needs_dictionary = 0, False
            while (row := self._rows[number]) < rows.stop:
                offset = self._offsets[number]
                expected = int((rows.stop - row) * row_bytes)
                window.ahead = min(expected, _MOST_AHEAD) if kept else 0
                page = window.page_at(offset)
                n_rows = 0 if page.is_dictionary else page.n_values
                if page.is_dictionary:
                    self._dictionary = offset, page.n_bytes
                if number + 1 == len(self._rows):
                    self._offsets.append(offset + page.n_bytes)
                    self._rows.append(row + n_rows)
                if n_rows and row + n_rows > rows.start:
                    first_row = first_row if kept else row
                    window.ahead = min(max(expected - page.n_bytes, 0), _MOST_AHEAD)
                    kept.append(window.read(offset, page.n_bytes))
                    needs_dictionary |= page.needs_dictionary
                number += 1
        window.ahead = 0
        dictionary = window.read(*self._dictionary) if needs_dictionary else b""
        return b"".join([dictionary, *kept]), rows.start - first_row


@lru_cache(2**11)
def _known_pages(file: File, start: int) -> _Pages:
    return _Pages(start)


class _Cut(io.BytesIO):
    """A file in which only one column's pages are there, at that column's place."""

    def __init__(self, size: int) -> None:
        self._size, self._position = size, 0
        self.start, self.content = 0, b""

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        first = self._position - self.start
        content = self.content[first : None if size is None or size < 0 else first + size]
        self._position += len(content)
        return content


def read_rows(
    file: File,
    source: Any,
    metadata: pq.FileMetaData,
    group: int,
    rows: range,
    names: Sequence[str],
    coded: Set[str],
) -> dict[str, pa.ChunkedArray]:
    """A column at a time, so that a wide table costs no more than its rows do."""
    cut = _Cut(file.size)
    whole, shortened = (parquet_file(x, metadata, coded, BUFFER_BYTES) for x in (source, cut))
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    # The pages of a list count its items, not its rows, so it is decoded from the start.
    flat = {
        x.name: at for at, x in enumerate(leaves) if x.path == x.name and not x.max_repetition_level
    }
    length = min(max(len(rows), _BATCH_ROWS.start), _BATCH_ROWS.stop)
    columns = {}
    for name in set(whole.schema_arrow.names).intersection(names):
        parquet, skip = whole, rows.start
        if name in flat:
            chunk = metadata.row_group(group).column(flat[name])
            cut.start, is_remote = start_of(chunk), isinstance(source, Ranges)
            pages = _known_pages(file, cut.start) if file.version else _Pages(cut.start)
            row_bytes = chunk.total_compressed_size / chunk.num_values if is_remote else 0
            parquet, (cut.content, skip) = (
                shortened,
                pages.cut(Window(source, chunk), rows, row_bytes),
            )
        batches = parquet.iter_batches(length, [group], [name], use_threads=False)
        columns[name] = pa.chunked_array(_slices((x[name] for x in batches), skip, len(rows)))
    return columns


def _slices(arrays: Iterable[pa.Array], skip: int, n_rows: int) -> Iterator[pa.Array]:
    for array in arrays:
        if skip < len(array):
            yield (taken := array.slice(skip, n_rows))
            if not (n_rows := n_rows - len(taken)):
                return
        skip = max(0, skip - len(array))
    raise pa.ArrowInvalid("a column has fewer rows than its row group")
