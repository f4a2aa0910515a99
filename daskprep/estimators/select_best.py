"""Keeping the predictors that go with the outcome."""

from __future__ import annotations

import math
from typing import Any, Unpack

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.filters import DropColumns
from daskprep.stats.association.request import request, strengths_of
from daskprep.stats.association.statistic import Associations
from daskprep.support.options import check_number
from daskprep.table import Label, Schema


class SelectBest(Estimator):
    """Keep the predictors most associated with the outcome, by the figures of ``association``.

    One scan. Those kept stay in their order. A tie goes to the earlier column, and a predictor
    without figures, such as a constant, comes last. Drop ids first, or give ``max_p``: a factor
    with a level for each row has a share of 1.

    Parameters
    ----------
    k : int, optional
        Keep at most this many, those with the greatest ``share``. By default there is no limit.
    max_p : float, optional
        Keep only those with a ``p_value`` of at most this. It applies before ``k``.
    groups : int
        As for ``association``.

    Attributes
    ----------
    removed_ : dict
        Why each dropped column went.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "doors": [2, 4, 4, 2]})
    >>> dp.SelectBest(1).fit(cars, [9.5, 6.5, 5.5, 2.5]).removed_
    {'doors': 'SelectBest: share 0, p = 1'}
    """

    needs_outcome = True

    def __init__(
        self,
        k: int | None = None,
        *,
        max_p: float | None = None,
        groups: int = 5,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.k = k
        self.max_p = max_p
        self.groups = groups

    def needs(self, schema: Schema) -> list[Associations]:
        if self.k is not None:
            check_number("k", self.k, 1, whole=True)
        if self.max_p is not None:
            check_number("max_p", self.max_p, 0, 1)
        return [request(schema, self.groups, self.title)]

    def outline(self, schema: Schema) -> Outline:
        return Outline()

    def learn(self, schema: Schema, *results: Any) -> Transform:
        found = strengths_of(results[0], schema.outcome, self.title)
        # Rounded, so that how the table was partitioned cannot break a tie.
        ranks = {
            label: math.inf if math.isnan(share) else -round(share, 12)
            for label, (share, _, p_value, _) in found.items()
            if self.max_p is None or p_value <= self.max_p
        }
        if found and not ranks:
            raise ValueError(
                f"SelectBest would leave no column: none has a p-value of at most {self.max_p:g}. "
                "Raise max_p, or give only k."
            )
        kept = set(sorted(ranks, key=ranks.__getitem__)[: self.k])
        return DropColumns(
            {
                label: f"{self.title}: share {share:.3g}, p = {p_value:.3g}"
                for label, (share, _, p_value, _) in found.items()
                if label not in kept
            }
        )

    @property
    def removed_(self) -> dict[Label, str]:
        return {c: why for drop in self.learned(DropColumns) for c, why in drop.reasons.items()}
