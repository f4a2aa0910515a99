"""Joining short blocks, so that a scan's Python calls are spread over many rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from daskprep.table import Block
from daskprep.table.columns import concatenate

MOST_ROWS = 2**17
# Joining holds about three times this, on top of what a table of few partitions would need.
MOST_CELLS = 2**21


def rows_worth_joining(n_columns: int) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(n_columns, 1))


def joined(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same rows. A joined block has no index, and the number of its first partition."""
    waiting: list[Block] = []
    n_rows = 0
    for block in blocks:
        room = rows_worth_joining(len(block.labels)) - n_rows
        if waiting and (block.n_rows > room or not _alike(waiting[0], block)):
            room, n_rows = room + n_rows, 0
            yield _emptied(waiting)
        waiting.append(block)
        n_rows += block.n_rows
        is_full = 2 * block.n_rows > room
        del block  # or it would stay in memory while the next is read
        if is_full:
            n_rows = 0
            yield _emptied(waiting)
    if waiting:
        yield _emptied(waiting)


def _alike(a: Block, b: Block) -> bool:
    """Dask lets dtypes differ by partition, and a common one could lose an integer's digits."""
    return a.labels == b.labels and a.dtypes(a.labels) == b.dtypes(a.labels)


def _emptied(waiting: list[Block]) -> Block:
    blocks, waiting[:] = waiting[:], []
    first = blocks[0]
    if len(blocks) == 1:
        return first
    columns = {label: concatenate([block[label] for block in blocks]) for label in first.labels}
    return Block(columns, sum(block.n_rows for block in blocks), None, first.number, first.start)
