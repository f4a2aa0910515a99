"""Dropping columns by name."""

from __future__ import annotations

from typing import Any, Unpack

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.filters import DropColumns
from daskprep.table import Labels, Schema
from daskprep.table.columns import as_labels


class Drop(Estimator):
    """Remove columns. No scan; new data need not have them, and they are never read.

    Parameters
    ----------
    columns : label, list or selector

    Examples
    --------
    >>> cars = pd.DataFrame({"plate": ["X1", "Y2"], "age": [1, 2]})
    >>> dp.Drop("plate").fit_transform(cars)
       age
    0    1
    1    2
    """

    def __init__(self, columns: Any, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.columns = columns

    def _columns(self, schema: Schema) -> Labels:
        # An outcome given as values leaves the output anyway.
        wanted = [label for label in as_labels(self.columns) if label not in schema.hidden]
        return schema.select(wanted, user=self.title)

    def outline(self, schema: Schema) -> Outline:
        return Outline(drops=self._columns(schema))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return DropColumns(dict.fromkeys(self._columns(schema), "as asked"))
