"""Replacing numbers by their place in the distribution."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from daskprep.core.step import ColumnTransform, Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.method import describe_columns
from daskprep.stats.base import Change, Statistic
from daskprep.stats.counts.gaps import GapCounts
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.order.ranks import Ranked, ranks_of
from daskprep.stats.refusals import refuse_infinite
from daskprep.support.options import check_choice, check_number
from daskprep.support.wording import quoted, warn
from daskprep.table import Floats, Kind, Labels, Schema

MAX_QUANTILES = 100_000
# The share that is left in each tail of a normal output, whose ends would be infinite.
TAIL = 1e-7
NORMAL_ENDS = ndtri([TAIL - np.spacing(1), 1 - (TAIL - np.spacing(1))])


@dataclass(frozen=True, eq=False)
class RankMap(ColumnTransform):
    quantiles: Floats
    """A row for each column, at even steps of probability from 0 to 1."""
    output: str

    change = Change.MONOTONE

    def forward(self, position: int, values: Floats) -> Floats:
        knots, probs = self.quantiles[position], np.linspace(0, 1, self.quantiles.shape[1])
        # From each side in turn, which puts a value that many quantiles share in their middle.
        shares = (
            np.interp(values, knots, probs) - np.interp(-values, -knots[::-1], -probs[::-1])
        ) / 2
        shares[values >= knots[-1]] = 1
        shares[values <= knots[0]] = 0
        shares[np.isnan(values)] = np.nan
        return ndtri(shares).clip(*NORMAL_ENDS) if self.output == "normal" else shares

    def backward(self, position: int, values: Floats) -> Floats:
        knots, shares = self.quantiles[position], values
        if self.output == "normal":
            shares = ndtr(values)
            shares[shares < TAIL], shares[shares > 1 - TAIL] = 0, 1
        found = np.interp(shares, np.linspace(0, 1, len(knots)), knots)
        return np.where(np.isnan(values), np.nan, found)

    def describe(self) -> list[tuple[str, str]]:
        return [(f"rank to {self.output}", describe_columns(self.columns))]


def _probs(n: int) -> Floats:
    """Rounded as percentiles are. Where values are tied, the last digit picks the quantile."""
    return np.linspace(0, 1, n) * 100 / 100


def _knots(ranked: Ranked, n_knots: int) -> Floats:
    probs = _probs(len(ranked.lower))
    ranks, _ = ranks_of(ranked.n, probs.tolist())
    if n_knots < len(probs):
        # With fewer rows than quantiles, every value lies next to one of them.
        values = np.empty(ranked.n)
        values[ranks] = ranked[:2]
        return np.quantile(values, _probs(n_knots))
    # From the nearer end, as NumPy does it.
    along, width = (ranked.n - 1) * probs - ranks[0], ranked.upper - ranked.lower
    return np.where(along < 0.5, ranked.lower + width * along, ranked.upper - width * (1 - along))


class RankNormalize(Estimator):
    """Map numeric columns through their exact quantiles to a normal or uniform distribution.

    One scan or two; gaps stay gaps. Values at or beyond the ends seen in fit map to 0 and 1, or
    to about -5.2 and 5.2. A column with no values in fit is left as it is, with a warning.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every numeric column but the outcome.
    output : {"normal", "uniform"}
    n_quantiles : int
        How many to keep, but no more than there are rows. Values between them are interpolated.

    Attributes
    ----------
    quantiles_ : DataFrame
        A row for each probability.

    Examples
    --------
    >>> cars = pd.DataFrame({"km": [10, 20, 30, 40, 9999]})
    >>> dp.RankNormalize(output="uniform").fit_transform(cars)["km"].tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """

    def __init__(
        self,
        columns: Any = None,
        *,
        output: str = "normal",
        n_quantiles: int = 1000,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.output = output
        self.n_quantiles = n_quantiles

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(self.columns, Kind.NUMBER, user=self.title)

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        check_choice("output", self.output, ("normal", "uniform"))
        check_number("n_quantiles", self.n_quantiles, 2, MAX_QUANTILES, whole=True)
        columns, probs = self._columns(schema), tuple(_probs(self.n_quantiles).tolist())
        return [Quantiles(columns, probs), GapCounts(columns[:1])] if columns else []

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(self._columns(schema), Change.MONOTONE))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        if not results:
            return RankMap((), np.empty((0, self.n_quantiles)), self.output)
        ranked, [(_, n_rows)] = results[0], results[1].values()
        refuse_infinite(ranked, (np.isinf(r[:2]).any() for r in ranked.values()), self.title)
        if empty := [label for label, found in ranked.items() if not found.n]:
            warn(f"RankNormalize: column {quoted(empty)} has no values, and is left as it is.")
        columns, n_knots = tuple(c for c in ranked if ranked[c].n), min(self.n_quantiles, n_rows)
        knots = np.reshape([_knots(ranked[label], n_knots) for label in columns], (-1, n_knots))
        return RankMap(columns, np.maximum.accumulate(knots, axis=1), self.output)

    @property
    def quantiles_(self) -> pd.DataFrame:
        [fit] = self.learned(RankMap)
        probs = np.linspace(0, 1, fit.quantiles.shape[1])
        return pd.DataFrame(fit.quantiles.T, probs, list(fit.columns))
