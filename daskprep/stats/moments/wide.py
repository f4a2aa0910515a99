"""The covariance of a wide table, held as the rows themselves while those are smaller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.base import UNKNOWN, Change, ColumnMap, Statistic, positions
from daskprep.stats.moments.covariance import CompleteCovariance
from daskprep.stats.moments.spread import Spread
from daskprep.stats.rows.complete import CompleteRows, Exclusions
from daskprep.support.limits import MAX_MATRIX_COLUMNS, check_kept_rows
from daskprep.table import Block, Floats, Labels

NARROW = 500
"""Columns whose covariance is quick to decompose, however few the rows."""


class FewRows(NamedTuple):
    unit: Floats
    """A row for each column: centred, and of length 1 unless it is constant."""
    spread: Spread
    excluded: Exclusions

    @property
    def n_rows(self) -> int:
        return self.unit.shape[1]


class _Kept(NamedTuple):
    pieces: list[Floats]
    """Of the complete rows, each with a row for each column."""
    excluded: Exclusions


@dataclass(frozen=True)
class WideCovariance(CompleteRows[Any]):
    """Gives ``FewRows`` or, once rows outweigh it, the result of ``CompleteCovariance``."""

    name = "covariance of complete rows"
    any_order = True
    survives = Change.AFFINE

    @property
    def nbytes(self) -> int:
        # The rows are not known yet, and a table much wider than this has few.
        return 4 * min(len(self.columns), 5000) ** 2

    @property
    def _covariance(self) -> CompleteCovariance:
        return CompleteCovariance(self.columns, guards=self.guards)

    def _keeps(self, n_rows: int) -> bool:
        if len(self.columns) <= MAX_MATRIX_COLUMNS:
            return 2 * n_rows < len(self.columns)
        check_kept_rows(n_rows, len(self.columns))
        return True

    def chunk(self, block: Block) -> Any:
        complete = block.complete(self.reads)
        if not self._keeps(int(complete.sum())):
            return self._covariance.chunk(block)
        rows = block if complete.all() else block.select(self.columns).take(complete)
        return _Kept([rows.matrix(self.columns)], Exclusions.of(block, self.reads))

    def merge(self, states: Sequence[Any]) -> Any:
        kept = [state for state in states if isinstance(state, _Kept)]
        summed = [state for state in states if not isinstance(state, _Kept)]
        if kept:
            pieces = [piece for state in kept for piece in state.pieces]
            excluded = reduce(or_, (state.excluded for state in kept))
            if not summed and self._keeps(sum(piece.shape[1] for piece in pieces)):
                return _Kept(pieces, excluded)
            rows = np.hstack(pieces)
            block = Block(dict(zip(self.columns, rows, strict=True)), rows.shape[1])
            summed.append(replace(CompleteCovariance(self.columns).chunk(block), excluded=excluded))
        return self._covariance.merge(summed)

    def finish(self, state: Any) -> Any:
        if not isinstance(state, _Kept):
            return self._covariance.finish(state)
        rows = np.hstack(state.pieces)
        n_columns, n_rows = rows.shape
        # Subtracting a value of the data first leaves a constant column exactly 0.
        anchor = rows[:, :1].sum(axis=1)
        rows -= anchor[:, None]
        offset = rows.sum(axis=1) / max(n_rows, 1)
        rows -= offset[:, None]
        squares = np.vecdot(rows, rows)
        rows /= np.sqrt(np.where(squares > 0, squares, 1))[:, None]
        spread = Spread(np.full(n_columns, float(n_rows)), anchor, offset, squares)
        return FewRows(rows, spread, state.excluded)

    def derive(self, source: Statistic[Any], result: Any, maps: Sequence[ColumnMap]) -> Any:
        if not isinstance(result, FewRows):
            return self._covariance.derive(source, result, maps)
        if not result.excluded.hold_for(self.reads):
            return UNKNOWN
        unit, spread, excluded = result
        if self.columns != source.columns:
            wanted = positions(self.columns, source.columns)
            unit, spread = unit[wanted], spread.each(lambda field: field[wanted])
        for column_map in maps:
            spread = spread.rescaled(*column_map.affine(self.columns))
        return FewRows(unit, spread, excluded)


def covariance_for(columns: Labels, guards: Labels) -> Statistic[Any]:
    """The statistic that suits a table of this width."""
    return (WideCovariance if len(columns) > NARROW else CompleteCovariance)(columns, guards=guards)
