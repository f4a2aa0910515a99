"""What the methods that learn from rows, rather than sums, have in common."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from daskprep.estimators.preprocess.method import Method
from daskprep.stats.base import Statistic
from daskprep.stats.refusals import refuse_infinite, refuse_too_few_rows
from daskprep.stats.rows.sample import RowSample, Sample
from daskprep.support.wording import counted
from daskprep.table import Floats, Labels, Schema


@dataclass(frozen=True)
class Sampled(Method):
    sample_rows: int = field(kw_only=True)
    seed: int = field(kw_only=True)

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [RowSample(self.columns, self.sample_rows, self.seed, guards=schema.predictors)]

    def matrix(self, sample: Sample, columns: Labels, least_rows: int) -> Floats:
        """The sample with one row per column."""
        refuse_too_few_rows(sample.n_eligible, least_rows, sample.excluded.columns, self.title)
        matrix = sample.rows.matrix(columns)
        refuse_infinite(columns, np.isinf(matrix).sum(axis=1), self.title)
        return matrix


def describe_sample(n_rows: int, n_eligible: int, noun: str = "complete row") -> str:
    whole = counted(n_eligible, noun)
    return f"all {whole}" if n_rows == n_eligible else f"a sample of {n_rows:,} of {whole}"
