"""Learning what the data looks like, to check new data against."""

from __future__ import annotations

from typing import Any, Unpack

from daskprep.checking.expectations import Expectations, statistics_for
from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.stats.base import Statistic
from daskprep.table import Kind, Label, Schema
from daskprep.table.schema import Placeholder


class Expect(Estimator):
    """Change nothing, but learn what the columns look like, so that ``check`` can judge new data.

    It learns each column's kind, share of gaps, range, and distribution or levels, in a scan
    that the recipe makes anyway. What it keeps does not grow with the rows.

    Parameters
    ----------
    columns : label or list, optional
        By default every column but the outcome and ids.

    Examples
    --------
    >>> trips = pd.DataFrame({"port": ["Dover", "Calais"] * 50, "miles": range(100)})
    >>> dp.Expect().fit(trips)
    Expect: 2 columns in, 2 out, fitted in 1 scan
      expect  2 columns: port, miles
    """

    only_watches = True

    def __init__(
        self,
        columns: Any = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns

    def _kinds(self, schema: Schema) -> dict[Label, Kind]:
        labels = schema.select(self.columns, user=self.title)
        return {c: schema.kind(c) for c in labels if c is not Placeholder.UNKNOWN}

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return statistics_for(self._kinds(schema))

    def outline(self, schema: Schema) -> Outline:
        return Outline()

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return Expectations.of(self._kinds(schema), results)
