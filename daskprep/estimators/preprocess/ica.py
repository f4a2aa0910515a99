"""Independent components."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from daskprep.core.step import Transform
from daskprep.estimators.preprocess.method import describe_left_out
from daskprep.estimators.preprocess.projection import Projection, Rotation
from daskprep.estimators.preprocess.sampled import CompleteSample, describe_sample
from daskprep.stats.moments.axes import RANK_TOLERANCE, fix_signs, spectrum_of_rows
from daskprep.stats.rows.sample import Sample
from daskprep.support.wording import counted, warn
from daskprep.table import Floats
from daskprep.table.block import CACHED_CELLS, MIN_TILE_ROWS
from daskprep.table.threads import map_each

MOST_ROUNDS = 200
TOLERANCE = 1e-4
START_ROWS = 500
"""For each component."""


@dataclass(frozen=True, eq=False)
class IndependentComponents(Projection):
    n_rows: int
    n_eligible: int
    n_left_out: int = 0

    prefix = "ICA"

    def describe(self) -> list[tuple[str, str]]:
        text = (
            f"{counted(len(self.writes), 'component')} of {counted(len(self.columns), 'column')}, "
            f"from {describe_sample(self.n_rows, self.n_eligible)}"
        )
        return [("ica", text + describe_left_out(self.n_left_out)), *self._kept_note("_IC_")]


@dataclass(frozen=True)
class ICA(CompleteSample, Rotation):
    n_components: int | None

    title = "ica"

    def learn_from(self, result: Sample) -> Transform:
        rows = self.matrix(result, self.columns, least_rows=2)
        center, n_rows = rows.mean(axis=1), rows.shape[1]
        rows -= center[:, None]
        if n_rows < len(rows):
            values, vectors = spectrum_of_rows(rows / np.sqrt(n_rows))
        else:
            values, vectors = (a[..., ::-1] for a in np.linalg.eigh(rows @ rows.T / n_rows))
        rank = np.count_nonzero(values > RANK_TOLERANCE * values[0])
        wanted = self.n_components or max(int(rank), 1)
        if wanted > rank:
            raise ValueError(
                f"ica: the complete rows vary in only {counted(int(rank), 'direction')}, too few "
                f"for {counted(wanted, 'component')}. Lower n_comp, or leave ica out."
            )
        whitening = fix_signs(vectors[:, :wanted]) / np.sqrt(values[:wanted])
        unmixing = _orthogonal(np.random.RandomState(self.seed).normal(size=(wanted, wanted)))
        # Most of the way can be found on a few of the rows.
        if (stride := n_rows // (START_ROWS * wanted)) > 3:
            unmixing, _ = _rotate(rows[:, ::stride].copy(), whitening, unmixing)
        unmixing, is_settled = _rotate(rows, whitening, unmixing)
        if not is_settled:
            warn("ica did not settle, as happens when components are nearly normal. Lower n_comp.")
        matrix, keep = fix_signs(whitening @ unmixing.T), self.kept(self.columns)
        return IndependentComponents(
            self.columns, matrix, center, keep, n_rows, result.n_eligible, result.excluded.n_rows
        )


def _rotate(rows: Floats, whitening: Floats, rotation: Floats) -> tuple[Floats, bool]:
    """Symmetric FastICA with tanh (Hyvarinen, 1999) on centred rows, and whether it settled.

    Unlike scikit-learn's, it works a tile at a time: in cache, and on every core.
    """
    length = max(CACHED_CELLS // len(rows), MIN_TILE_ROWS)
    tiles = [rows[:, start : start + length] for start in range(0, rows.shape[1], length)]
    for _ in range(MOST_ROUNDS):
        products, slopes = zip(
            *map_each(partial(_sums, rotation @ whitening.T), tiles), strict=True
        )
        updated = _orthogonal(sum(products) @ whitening - sum(slopes) * rotation)
        turned, rotation = 1 - np.abs(np.vecdot(updated, rotation)).min(), updated
        if turned < TOLERANCE:
            return rotation, True
    return rotation, False


def _sums(unmixing: Floats, tile: Floats) -> tuple[Floats, Floats]:
    """Over the tile's rows: each score's tanh times the columns, and the slope of that tanh."""
    scores = unmixing @ tile
    np.tanh(scores, out=scores)
    return np.dot(scores, tile.T), tile.shape[1] - np.vecdot(scores, scores)[:, None]


def _orthogonal(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
