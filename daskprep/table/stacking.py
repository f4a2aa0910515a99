"""Mapping a long block a piece at a time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from daskprep.table.block import Block
from daskprep.table.columns import Column, Label, column_of


def stacked(block: Block, most_rows: int, function: Callable[[Block], Block]) -> Block:
    """``function(block)``, for one that works row by row, without showing it more rows at once."""
    if block.n_rows <= most_rows:
        return function(block)
    parts: dict[Label, list[Column]] = {}
    changed: set[Label] = set()
    for piece in block.pieces(most_rows):
        made = function(piece)
        same = set(made.same_as(piece))
        changed.update(label for label in made.labels if label not in same)
        for label in made.labels:
            # A view would keep alive the whole of the matrix that it lies in.
            parts.setdefault(label, []).append(
                piece[label] if label in same else made[label].copy()
            )
        del made
    return block.with_columns(
        {c: _joined(parts.pop(c)) if c in changed else block[c] for c in list(parts)}
    )


def _joined(parts: list[Column]) -> Column:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return column_of(pd.concat([pd.Series(part, dtype=part.dtype, copy=False) for part in parts]))
