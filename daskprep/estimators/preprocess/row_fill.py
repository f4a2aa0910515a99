"""Filling a row's gaps from the rest of that row."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from daskprep.core.step import Overwrite
from daskprep.table import Block, Floats
from daskprep.table.threads import map_runs


@dataclass(frozen=True, eq=False)
class RowFill(Overwrite):
    @abstractmethod
    def fill(self, rows: Block) -> Floats:
        """``rows.matrix(self.columns)`` with its gaps filled. Every row has one."""

    def apply(self, block: Block) -> Block:
        matrix = block.matrix(self.columns)
        gappy = np.flatnonzero(np.isnan(matrix).sum(axis=0))

        def fill(rows: Any) -> None:
            matrix[:, rows] = self.fill(block.select(self.reads).take(rows))

        if len(gappy):
            map_runs(fill, gappy)
        return block.assign(dict(zip(self.columns, matrix, strict=True)))

    def invert(self, block: Block) -> Block:
        return block
