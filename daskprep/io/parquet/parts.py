"""Cutting files into partitions."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from daskprep.io.files import File
from daskprep.io.parquet.footers import Footer

PARTITION_BYTES = 96 * 2**20
# A larger row group is cut. Up to here, the pages at the cut are not worth fetching twice.
LARGEST_GROUP_BYTES = 128 * 2**20
# On a store, each page before the cut also costs a request.
LARGEST_REMOTE_GROUP_BYTES = 256 * 2**20
# Up to this many files stay a partition each. Past it, small ones are joined up to this size.
MANY_FILES = 64
JOINED_BYTES = 16 * 2**20
JOINED_FILES = 64


class Piece(NamedTuple):
    """Consecutive rows of one file."""

    file: File
    groups: range
    lengths: tuple[int, ...]
    """Of those row groups."""
    rows: range
    """Their labels, unless the file has an index column."""
    n_bytes: int
    skip: int = 0
    """Rows of the first group that come before these."""

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == sum(self.lengths)

    def spans(self) -> Iterator[tuple[int, range]]:
        """Each row group, and which of its rows are here."""
        first = -self.skip
        for group, length in zip(self.groups, self.lengths, strict=True):
            if rows := range(max(0, -first), min(length, len(self.rows) - first)):
                yield group, rows
            first += length

    def split(self, most_rows: int) -> Iterator[Piece]:
        """Between row groups where that will do, and else into nearly equal lengths."""
        n_rows, starts = len(self.rows), list(accumulate(self.lengths, initial=-self.skip))
        edges = [0]
        for run in _runs(self.lengths, most_rows, len(self.lengths)):
            top, length = edges[-1], min(starts[run.stop], n_rows) - edges[-1]
            n_pieces = -(-length // most_rows)
            edges += [top + length * (n + 1) // n_pieces for n in range(n_pieces)]
        for start, stop in pairwise(edges):
            first, last = bisect_right(starts, start) - 1, bisect_left(starts, stop)
            yield Piece(
                self.file,
                self.groups[first:last],
                self.lengths[first:last],
                self.rows[start:stop],
                self.n_bytes * (stop - start) // n_rows,
                start - starts[first],
            )


@dataclass(frozen=True)
class Part:
    pieces: tuple[Piece, ...]

    def __dask_tokenize__(self) -> str:
        return repr([(*piece.file, *piece[1:]) for piece in self.pieces])

    def split(self, most_rows: int) -> list[Part]:
        pieces = [short for piece in self.pieces for short in piece.split(most_rows)]
        runs = _runs([len(piece.rows) for piece in pieces], most_rows, len(pieces))
        return [Part(tuple(pieces[run.start : run.stop])) for run in runs] or [self]


def stored_range(footer: Footer) -> range | None:
    """The file's RangeIndex. A file that is one share of a table may hold that of the whole."""
    match footer.index:
        case [{"kind": "range", "start": int(start), "stop": int(stop), "step": int(step)}] if step:
            rows = range(start, stop, step)
            return rows if len(rows) == footer.n_rows else None
    return None


def row_labels(footers: Sequence[Footer], has_index: bool) -> list[range]:
    """Each file's stored range or, if files count from zero afresh, the rows' positions."""
    edges = accumulate((footer.n_rows for footer in footers), initial=0)
    positions = [range(start, stop) for start, stop in pairwise(edges)]
    stored = [stored_range(footer) for footer in footers]
    labels = [own or rows for own, rows in zip(stored, positions, strict=True)]
    is_whole = None not in stored and sum(0 in rows for rows in labels) <= 1
    return labels if has_index or is_whole else positions


def are_ascending(ranges: Sequence[range]) -> bool:
    return all(rows and rows.step > 0 for rows in ranges) and all(
        first[-1] < second[0] for first, second in pairwise(ranges)
    )


def cut(footers: Sequence[Footer], labels: Sequence[range], is_near: bool) -> list[Part]:
    largest = LARGEST_GROUP_BYTES if is_near else LARGEST_REMOTE_GROUP_BYTES
    pieces = [x for pair in zip(footers, labels, strict=True) for x in _pieces(*pair, largest)]
    if len(footers) <= MANY_FILES:
        return [Part((piece,)) for piece in pieces] or [Part(())]
    most_files = min(JOINED_FILES, -(-len(footers) // MANY_FILES))
    runs = _runs([piece.n_bytes for piece in pieces], JOINED_BYTES, most_files)
    return [Part(tuple(pieces[run.start : run.stop])) for run in runs]


def _pieces(footer: Footer, labels: range, largest: int) -> Iterator[Piece]:
    sizes = [group.n_bytes for group in footer.row_groups]
    edges = list(accumulate((group.n_rows for group in footer.row_groups), initial=0))
    for run in _runs(sizes, PARTITION_BYTES, len(sizes)):
        if rows := labels[edges[run.start] : edges[run.stop]]:
            n_bytes = sum(sizes[run.start : run.stop])
            lengths = tuple(group.n_rows for group in footer.row_groups[run.start : run.stop])
            piece = Piece(footer.file, run, lengths, rows, n_bytes)
            if n_bytes > max(largest, PARTITION_BYTES):
                yield from piece.split(max(1, len(rows) * PARTITION_BYTES // n_bytes))
            else:
                yield piece


def _runs(sizes: Sequence[int], most_total: int, most_items: int) -> Iterator[range]:
    start = total = 0
    for position, size in enumerate(sizes):
        if position > start and (total + size > most_total or position - start == most_items):
            yield range(start, position)
            start, total = position, 0
        total += size
    if sizes:
        yield range(start, len(sizes))
