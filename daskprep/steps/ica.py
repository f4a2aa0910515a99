"""Independent components."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from daskprep.engine.step import Transform
from daskprep.steps.projection import RANK_TOLERANCE, Projection, Rotation, fix_signs
from daskprep.steps.sampled import Sampled, describe_sample
from daskprep.table import Labels, Schema
from daskprep.wording import counted, warn

MOST_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class IndependentComponents(Projection):
    n_rows: int
    n_eligible: int

    prefix = "ICA"

    def describe(self) -> list[tuple[str, str]]:
        text = (
            f"{counted(len(self.writes), 'component')} of {counted(len(self.columns), 'column')}, "
            f"from {describe_sample(self.n_rows, self.n_eligible)}"
        )
        return [("ica", text), *self._kept_note("_IC_")]


@dataclass(frozen=True)
class ICA(Sampled, Rotation):
    n_components: int | None

    title = "ica"

    def fit(self, schema: Schema, columns: Labels, *results: Any) -> Transform:
        from sklearn.decomposition import fastica
        from sklearn.exceptions import ConvergenceWarning

        rows = self.matrix(results[0], columns, least_rows=2)
        center, n_rows = rows.mean(axis=1), rows.shape[1]
        rows -= center[:, None]
        values, vectors = np.linalg.eigh(rows @ rows.T / n_rows)
        rank = np.count_nonzero(values > RANK_TOLERANCE * values[-1])
        wanted = self.n_components or max(int(rank), 1)
        if wanted > rank:
            raise ValueError(
                f"ica: the complete rows vary in only {counted(int(rank), 'direction')}, too few "
                f"for {counted(wanted, 'component')}. Lower n_comp, or leave ica out."
            )
        whitening = fix_signs(vectors[:, ::-1][:, :wanted]) / np.sqrt(values[::-1][:wanted])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            _, unmixing, _, rounds = fastica(
                (whitening.T @ rows).T,
                whiten=False,
                max_iter=MOST_ROUNDS,
                random_state=self.seed,
                compute_sources=False,
                return_n_iter=True,
            )
        if rounds == MOST_ROUNDS:
            warn("ica did not settle, as happens when components are nearly normal. Lower n_comp.")
        matrix, keep = fix_signs(whitening @ unmixing.T), self.kept(columns)
        return IndependentComponents(columns, matrix, center, keep, n_rows, results[0].n_eligible)
