"""Dropping the columns that are mostly gaps."""

from __future__ import annotations

from typing import Any, Unpack

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.filters import DropColumns
from daskprep.stats.counts.gaps import GapCounts
from daskprep.support.options import check_number
from daskprep.table import Label, Schema


class DropMissing(Estimator):
    """Remove the columns that have too many gaps in fit. One scan.

    Parameters
    ----------
    max_share : float
        Drop a column if more than this share of its rows are gaps.
    columns : label, list or selector, optional
        Those to look at, of any type. By default all but the outcome.

    Attributes
    ----------
    removed_ : dict
        By column dropped, the reason.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, None, None], "recalls": [None, None, None, 1]})
    >>> dp.DropMissing().fit(cars).removed_
    {'recalls': '75% gaps'}
    """

    def __init__(
        self, max_share: float = 0.5, *, columns: Any = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        self.max_share = max_share
        self.columns = columns

    def needs(self, schema: Schema) -> list[GapCounts]:
        check_number("max_share", self.max_share, 0, 1)
        columns = schema.select(self.columns, user=self.title)
        return [GapCounts(columns)] if columns else []

    def outline(self, schema: Schema) -> Outline:
        return Outline()

    def learn(self, schema: Schema, *results: Any) -> Transform:
        shares = {c: gaps / n for found in results for c, (gaps, n) in found.items()}
        return DropColumns(
            {c: f"{100 * share:.4g}% gaps" for c, share in shares.items() if share > self.max_share}
        )

    @property
    def removed_(self) -> dict[Label, str]:
        return {c: why for drop in self.learned(DropColumns) for c, why in drop.reasons.items()}
