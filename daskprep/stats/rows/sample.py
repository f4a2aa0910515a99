"""A uniform sample of rows that depends on the seed and the rows' positions alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import UNKNOWN, Change, ColumnMap, Statistic, Unknown
from daskprep.stats.hashing import Hashes, mix
from daskprep.stats.rows.complete import CompleteRows, Exclusions
from daskprep.table import Block
from daskprep.table.columns import NUMBER_LIKE, kind_of


class Sample(NamedTuple):
    rows: Block
    """In table order. Numbers and booleans are float64, and other columns objects."""
    n_eligible: int
    """How many rows it was drawn from."""
    excluded: Exclusions


class _Draw(NamedTuple):
    pieces: list[Block] | None
    """None once there are too many rows to keep and no keys to choose among them."""
    keys: Hashes | None
    n_eligible: int
    excluded: Exclusions


@dataclass(frozen=True)
class RowSample(CompleteRows[_Draw]):
    """Of the rows with no gap in the guards: all up to ``size``, else those with the least keys.

    A key is a hash of the row's position, which only an earlier scan can tell. So a table of
    over ``size`` rows takes a second scan if this was its first.
    """

    size: int
    seed: int
    share: float = field(default=1.0, kw_only=True)
    """Of the keys' range, the part that can hold the sample."""

    name = "row sample"
    survives = Change.MONOTONE

    @property
    def nbytes(self) -> int:
        return int(8 * len(self.columns) * self.size * min(1, 100 * self.share))

    def chunk(self, block: Block) -> _Draw:
        excluded = Exclusions.of(block, self.guards)
        rows, keys = np.flatnonzero(block.complete(self.guards)), None
        n_eligible = len(rows)
        if block.start is not None:
            salt = np.random.SeedSequence(self.seed).generate_state(1, np.uint64)
            keys = mix(mix((rows + block.start).astype(np.uint64)) ^ salt)
            chosen = self._least(keys)
            rows, keys = rows[chosen], keys[chosen]
        if len(rows) > self.size:
            return _Draw(None, None, n_eligible, excluded)
        taken = block.select(self.columns).take(rows)
        columns = {
            label: taken.numbers(label)
            if kind_of(taken.dtype(label)) in NUMBER_LIKE
            else np.asarray(taken[label], dtype=object)
            for label in self.columns
        }
        return _Draw([Block(columns, len(rows))], keys, n_eligible, excluded)

    def _least(self, keys: Hashes) -> np.ndarray:
        ceiling = np.uint64(min(int(self.share * 2**64), 2**64 - 1))
        if len(keys) > self.size:
            ceiling = min(ceiling, np.partition(keys, self.size - 1)[self.size - 1])
        return np.flatnonzero(keys <= ceiling)

    def merge(self, states: Sequence[_Draw]) -> _Draw:
        parts, all_keys, counts, excluded = zip(*states, strict=True)
        merged = _Draw(None, None, sum(counts), reduce(or_, excluded))
        keys = None if all_keys[0] is None else np.concatenate(all_keys)
        if keys is None and merged.n_eligible > self.size:
            return merged
        pieces = [piece for part in parts for piece in part]
        if keys is not None and len(keys) > self.size:
            chosen = self._least(keys)
            keys, pieces = keys[chosen], [self._joined(pieces, chosen)]
        return merged._replace(pieces=pieces, keys=keys)

    def _joined(self, pieces: Sequence[Block], rows: Any = slice(None)) -> Block:
        columns = {c: np.concatenate([piece[c] for piece in pieces])[rows] for c in self.columns}
        return Block(columns, min(self.size, sum(piece.n_rows for piece in pieces)))

    def finish(self, state: _Draw) -> Sample | RowSample:
        n_rows = min(self.size, state.n_eligible)
        if state.pieces is None:
            enough = self.size + 8 * math.sqrt(self.size) + 32
            return replace(self, share=min(1, enough / state.n_eligible))
        if state.keys is not None and len(state.keys) < n_rows:
            return replace(self, share=1.0)
        rows = state.pieces[0] if len(state.pieces) == 1 else self._joined(state.pieces)
        return Sample(rows, state.n_eligible, state.excluded)

    def covers(self, wanted: Statistic[Any]) -> bool:
        return (
            isinstance(wanted, RowSample)
            and super().covers(wanted)
            and set(wanted.guards) <= set(self.guards)
            and bool(wanted.guards) == bool(self.guards)
        )

    def derive(
        self, source: Statistic[Any], result: Sample, maps: Sequence[ColumnMap]
    ) -> Sample | Unknown:
        if not result.excluded.hold_for(self.guards):
            return UNKNOWN
        rows = result.rows.select(self.columns)
        for column_map in maps:
            rows = column_map.apply(rows)
        return result._replace(rows=rows)
