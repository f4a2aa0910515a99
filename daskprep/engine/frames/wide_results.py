"""Keeping a lazy result within the budget when it is much wider than its input.

Its partitions are cut shorter where that is safe. Where it is not they stay as they are, and a
write or a scan takes each a piece at a time. Any other use of one that cannot fit is refused.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import dask.dataframe as dd
import pandas as pd

from daskprep.engine.frames.partition_lengths import cut_in_step, most_rows_of
from daskprep.engine.runtime.worker_memory import worker_limit
from daskprep.support.budget import BLOCK_BYTES, IDLE_BYTES, machine_bytes
from daskprep.table import Block, from_frame

FrameMap = Callable[[pd.DataFrame], pd.DataFrame]

LARGEST_BYTES = 3 * BLOCK_BYTES
"""A partition up to this size is left as it is."""
PIECE_BYTES = 3 * BLOCK_BYTES // 2
_TEXT_BYTES = 16


@dataclass(frozen=True)
class Widening:
    """Of a result whose partitions may be too large."""

    n_columns: int
    row_bytes: int
    longest: int | None
    """Of its partitions, if known."""

    @property
    def most_rows(self) -> int:
        return max(1, PIECE_BYTES // self.row_bytes)

    def check_fits(self, n_rows: int) -> None:
        n_bytes = n_rows * self.row_bytes
        if n_bytes > LARGEST_BYTES and n_bytes > (room := _room()):
            raise ValueError(
                f"A partition of {n_rows:,} rows would take {n_bytes / 1e9:.2f} GB in the "
                f"result's {self.n_columns:,} columns, and there is room for "
                f"{max(room, LARGEST_BYTES) / 1e9:.2f} GB. Pass the result straight to "
                "daskprep.write, or repartition the input to at most "
                f"{LARGEST_BYTES // self.row_bytes:,} rows a partition."
            )


def _room() -> int:
    # A worker pauses at four fifths of its limit.
    return (worker_limit() or machine_bytes()) * 4 // 5 - IDLE_BYTES


def _row_bytes(meta: pd.DataFrame) -> int:
    return sum(_TEXT_BYTES if x.kind == "O" else getattr(x, "itemsize", 8) for x in meta.dtypes)


def within_budget(
    frame: dd.DataFrame, like: dd.DataFrame, result: pd.DataFrame
) -> tuple[dd.DataFrame, Widening | None]:
    """The frame to map to this empty result; see ``cut_in_step``. None if all is ordinary."""
    row_bytes = _row_bytes(result)
    if row_bytes < 2 * max(1, _row_bytes(dd.utils.make_meta(frame))):
        return frame, None
    lengths = most_rows_of(like)
    widening = Widening(len(result.columns), row_bytes, max(lengths) if lengths else None)
    if not lengths:
        return frame, widening
    if max(lengths) * row_bytes <= LARGEST_BYTES:
        return frame, None
    if (shorter := cut_in_step(frame, like, lengths, widening.most_rows)) is None:
        return frame, widening
    return shorter, replace(widening, longest=widening.most_rows)


@dataclass(frozen=True, eq=False)
class Pieces:
    """A partition that is yet to be mapped, a few rows at a time, by whoever reads it."""

    rows: pd.DataFrame | Pieces
    function: FrameMap
    most_rows: int

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for frame in frames_of(self.rows):
            n_pieces = max(1, -(-len(frame) // self.most_rows))
            for i in range(n_pieces):
                start, stop = (len(frame) * edge // n_pieces for edge in (i, i + 1))
                yield self.function(frame.iloc[start:stop])
            del frame  # or it would stay in memory while the next is made

    def __call__(self) -> Iterator[Block]:
        return map(from_frame, self)

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.rows)


def frames_of(partition: pd.DataFrame | Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    return iter([partition] if isinstance(partition, pd.DataFrame) else partition)
