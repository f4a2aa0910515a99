"""Filling gaps from the nearest complete rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from daskprep.core.step import Transform
from daskprep.estimators.preprocess.method import describe_columns, describe_left_out
from daskprep.estimators.preprocess.neighbours import distinct_rows, nearest
from daskprep.estimators.preprocess.row_fill import RowFill
from daskprep.estimators.preprocess.sampled import CompleteSample, describe_sample
from daskprep.stats.base import Change
from daskprep.stats.rows.sample import Sample
from daskprep.table import Block, Floats

# Values are scaled by now. One further out than this is searched for here, where squares fit.
FARTHEST = 1e12


@dataclass(frozen=True, eq=False)
class NeighbourFill(RowFill):
    reference: Floats
    """Training rows, one per row, less any repeats past the k-th: those can never be chosen."""
    means: Floats
    n_rows: int
    n_eligible: int
    k: int
    summary: str
    n_left_out: int = 0

    def fill(self, rows: Block) -> Floats:
        matrix = rows.matrix(self.columns).T
        first, inverse = distinct_rows(matrix)
        queries = matrix[first].clip(-FARTHEST, FARTHEST)
        is_blank = np.isnan(queries).all(axis=1)
        searched = queries[~is_blank]
        neighbours = nearest(self.reference, searched, min(self.k, len(self.reference)))
        row, column = np.nonzero(np.isnan(searched))
        summarise = np.mean if self.summary == "mean" else np.median
        searched[row, column] = summarise(self.reference[neighbours[row], column[:, None]], axis=1)
        queries[~is_blank] = searched
        queries[is_blank] = self.means
        return np.where(np.isnan(matrix), queries[inverse], matrix).T

    def describe(self) -> list[tuple[str, str]]:
        source = describe_sample(self.n_rows, self.n_eligible) + describe_left_out(self.n_left_out)
        return [
            ("knnImpute", describe_columns(self.columns)),
            ("", f"the {self.summary} of the {self.k} nearest among {source}"),
            ("", "the model holds these training rows, so guard it as you do the data"),
            ("", "as in caret, it also centres and scales (or ranges) every numeric column"),
        ]


@dataclass(frozen=True)
class KnnImpute(CompleteSample):
    k: int
    summary: str

    title = "knnImpute"
    change = Change.OTHER

    def learn_from(self, result: Sample) -> Transform:
        rows = self.matrix(result, self.columns, least_rows=1).T
        kinds = pd.Series(distinct_rows(rows)[1])
        reference = np.ascontiguousarray(rows[kinds.groupby(kinds).cumcount().to_numpy() < self.k])
        counts = len(rows), result.n_eligible
        return NeighbourFill(
            self.columns,
            reference,
            rows.mean(axis=0),
            *counts,
            self.k,
            self.summary,
            result.excluded.n_rows,
        )
