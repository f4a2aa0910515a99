"""Which rows pca, ica and knnImpute learn from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from daskprep.core.step import Lesson, Transform
from daskprep.estimators.preprocess.method import Method
from daskprep.table import Labels, Schema


@dataclass(frozen=True)
class FromCompleteRows(Method):
    """Learns from the rows with no gap in any predictor, as caret does, if they are half or more.

    Otherwise it asks again with only its own columns counting. That follow-up is fitted after
    the imputers before it, so it sees the rows as they have filled them.
    """

    own_gaps_only: bool = field(default=False, kw_only=True)

    def guards(self, schema: Schema) -> Labels:
        return self.columns if self.own_gaps_only else schema.predictors

    def n_complete(self, result: Any) -> int:
        raise NotImplementedError

    def learn_from(self, result: Any) -> Transform:
        raise NotImplementedError

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        [result] = results
        if self.own_gaps_only or self.n_complete(result) >= result.excluded.n_rows:
            return self.learn_from(result)
        return replace(self, own_gaps_only=True)
