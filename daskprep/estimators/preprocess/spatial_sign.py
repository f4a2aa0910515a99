"""Projecting each row onto the unit sphere."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from daskprep.core.step import Overwrite, Transform
from daskprep.estimators.preprocess.method import Method, describe_columns
from daskprep.stats.base import Change
from daskprep.table import Block, Floats, Labels, Schema

_COMPONENTS = {"_PC_": re.compile(r"PC\d+"), "_IC_": re.compile(r"ICA\d+")}


@dataclass(frozen=True, eq=False)
class UnitRows(Overwrite):
    def apply(self, block: Block) -> Block:
        signs = np.empty((len(self.columns), block.n_rows))

        def fill(rows: slice, tile: Floats) -> None:
            squares = np.einsum("ij,ij->j", tile, tile)
            gappy = np.flatnonzero(np.isnan(squares))
            squares[gappy] = np.nansum(tile[:, gappy] ** 2, axis=0)
            norms = np.sqrt(squares)
            norms[norms <= np.finfo(float).eps] = np.inf  # makes zeros, and leaves gaps
            np.divide(tile, norms, out=signs[:, rows])

        block.for_tiles(self.columns, fill)
        return block.assign(dict(zip(self.columns, signs, strict=True)))

    def describe(self) -> list[tuple[str, str]]:
        return [("spatialSign", describe_columns(self.columns))]


@dataclass(frozen=True)
class SpatialSign(Method):
    """Its columns may include the wildcards."""

    not_components: Labels
    """Input columns that reach this step, whatever they are called."""

    title = "spatialSign"
    change = Change.OTHER

    def inputs(self, schema: Schema) -> Labels:
        patterns = [pattern for card, pattern in _COMPONENTS.items() if card in self.columns]
        old = {*self.not_components, *self.columns}
        new = [c for c in schema.labels if c not in old]
        return (
            *super().inputs(schema),
            *(c for c in new if any(p.fullmatch(str(c)) for p in patterns)),
        )

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return UnitRows(self.columns)
