"""What a first look at a column of any type shows: its gaps, its ends and its spread."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import ColumnStatistic
from daskprep.stats.counts.values import present_values
from daskprep.stats.moments.spread import Spread, spread_of
from daskprep.table import Block, Floats, Label
from daskprep.table.columns import is_missing
from daskprep.table.view import View


class Profile(NamedTuple):
    n_missing: int
    first: tuple[Any, ...]
    """The first value that is not a gap, if there is one."""
    n_infinite: int = 0
    ends: tuple[Any, Any] | None = None
    """The smallest and largest finite value, unrounded, of numbers, dates and durations."""
    spread: Spread | None = None
    """Of those finite values, ``on_a_line``."""


def on_a_line(values: np.ndarray) -> Floats:
    """A float64 copy, in which dates and durations count microseconds."""
    if values.dtype.kind in "Mm":
        values = values.astype(f"{values.dtype.kind}8[us]")
    return values.astype(np.float64)


def finite_values(block: Block, label: Label) -> tuple[np.ndarray | None, int]:
    """Numbers, dates or durations without gaps and infinities; and how many were infinite."""
    values = present_values(block[label])
    if values is None or values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return values, 0
    return values[finite], len(values) - int(finite.sum())


@dataclass(frozen=True)
class Profiles(ColumnStatistic[Profile]):
    name = "column profiles"

    def chunk_column(self, block: Block, label: Label) -> Profile:
        column = block[label]
        gaps = is_missing(column)
        n_missing = int(np.count_nonzero(gaps))
        first = (column[int(gaps.argmin())],) if n_missing < len(column) else ()
        values, n_infinite = finite_values(block, label)
        if values is None or not len(values):
            return Profile(n_missing, first, n_infinite)
        spread = spread_of(View.of([on_a_line(values)], len(values)))
        return Profile(n_missing, first, n_infinite, (values.min(), values.max()), spread)

    def merge_column(self, parts: Sequence[Profile]) -> Profile:
        ends = [end for part in parts for end in part.ends or ()]
        spreads = [part.spread for part in parts if part.spread]
        return Profile(
            sum(part.n_missing for part in parts),
            next((part.first for part in parts if part.first), ()),
            sum(part.n_infinite for part in parts),
            (min(ends), max(ends)) if ends else None,
            reduce(Spread.merged, spreads) if spreads else None,
        )
