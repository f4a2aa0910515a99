"""What the methods that learn from rows, rather than sums, have in common."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from daskprep.estimators.preprocess.complete_rows import FromCompleteRows
from daskprep.estimators.preprocess.method import Method
from daskprep.stats.base import Statistic
from daskprep.stats.refusals import refuse_infinite
from daskprep.stats.rows.sample import RowSample, Sample
from daskprep.support.wording import counted
from daskprep.table import Floats, Labels, Schema


@dataclass(frozen=True)
class Sampled(Method):
    sample_rows: int = field(kw_only=True)
    seed: int = field(kw_only=True)

    def matrix(self, sample: Sample, columns: Labels, least_rows: int) -> Floats:
        """The sample with one row per column."""
        sample.excluded.refuse_too_few(sample.n_eligible, least_rows, len(columns), self.title)
        matrix = sample.rows.matrix(columns)
        refuse_infinite(columns, np.isinf(matrix).sum(axis=1), self.title)
        return matrix


@dataclass(frozen=True)
class CompleteSample(Sampled, FromCompleteRows):
    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [RowSample(self.columns, self.sample_rows, self.seed, guards=self.guards(schema))]

    def n_complete(self, result: Sample) -> int:
        return result.n_eligible


def describe_sample(n_rows: int, n_eligible: int, noun: str = "complete row") -> str:
    whole = counted(n_eligible, noun)
    return f"all {whole}" if n_rows == n_eligible else f"a sample of {n_rows:,} of {whole}"
