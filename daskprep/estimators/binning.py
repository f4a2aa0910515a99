"""Cutting numbers into a factor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from daskprep.core.step import Outline, Overwrite, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.stats.base import Change
from daskprep.stats.order.bins import QuantileBins, even_probs
from daskprep.stats.order.quantiles import Quantiles
from daskprep.support.options import check_number
from daskprep.support.wording import counted, listed
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema

MAX_BINS = 10_000
MOST_LISTED = 20


def _levels(n_bins: int) -> pd.CategoricalDtype:
    """Padded, so that they sort as text; free of the brackets that boosters refuse in names."""
    return pd.CategoricalDtype([f"bin{i:0{len(str(n_bins))}}" for i in range(1, n_bins + 1)])


@dataclass(frozen=True, eq=False)
class Binned(Overwrite):
    edges: tuple[Floats, ...]
    """For each column, those between its bins."""

    columnwise = True

    @cached_property
    def _bins(self) -> dict[Label, tuple[QuantileBins, pd.CategoricalDtype]]:
        pairs = zip(self.columns, self.edges, strict=True)
        return {c: (QuantileBins(cuts, np.empty(0)), _levels(len(cuts) + 1)) for c, cuts in pairs}

    def apply(self, block: Block) -> Block:
        return block.assign(
            {
                c: pd.Categorical.from_codes(bins.codes(block.numbers(c)), dtype=dtype)
                for c, (bins, dtype) in self._bins.items()
                if c in block
            }
        )

    def describe(self) -> list[tuple[str, str]]:
        lines = [
            f"{label} at {listed(f'{edge:.6g}' for edge in edges)}"
            if len(edges)
            else f"{label} whole"
            for label, edges in zip(self.columns[:MOST_LISTED], self.edges, strict=False)
        ]
        if (n_more := len(self.columns) - MOST_LISTED) > 0:
            lines.append(f"and {counted(n_more, 'more column')}; see edges_")
        return [("bin", line) for line in lines or ["no columns"]]


class Bin(Estimator):
    """Replace numeric columns by unordered factors with the levels ``bin1``, ``bin2`` and so on.

    Bins are closed on the right, and the first and last have no end, so every number has one.
    Gaps stay gaps. One scan or two for exact quantiles, and none for given edges.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every numeric column but the outcome.
    bins : int or list
        How many bins of about equal counts; tied quantiles make one edge, which leaves fewer.
        Or the edges between the bins, in increasing order.

    Attributes
    ----------
    edges_ : dict
        By column, the edges between its bins.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 10]})
    >>> dp.Bin(bins=2).fit(cars).edges_
    {'age': [2.5]}
    >>> dp.Bin(bins=[1, 5]).fit_transform(cars)["age"].tolist()
    ['bin1', 'bin2', 'bin2', 'bin3']
    """

    def __init__(
        self, columns: Any = None, *, bins: int | Sequence[float] = 5, **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.bins = bins

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(self.columns, Kind.NUMBER, user=self.title)

    def _given_edges(self) -> Floats | None:
        bins: Any = self.bins
        if not pd.api.types.is_list_like(bins):
            check_number("bins", bins, 2, MAX_BINS, whole=True)
            return None
        for edge in bins:
            check_number("Each edge in bins", edge)
        edges = np.array(list(bins), dtype=np.float64)
        if not 0 < len(edges) < MAX_BINS or (edges[1:] < edges[:-1]).any():
            raise ValueError(
                f"bins must list from 1 to {MAX_BINS - 1:,} edges in increasing order, "
                f"not [{listed(bins)}]."
            )
        return np.unique(edges[np.isfinite(edges)])

    def needs(self, schema: Schema) -> list[Quantiles]:
        columns, n_bins = self._columns(schema), cast(int, self.bins)
        if self._given_edges() is not None or not columns:
            return []
        return [Quantiles(columns, even_probs(n_bins + 1))]

    def outline(self, schema: Schema) -> Outline:
        columns = self._columns(schema)
        return Outline(dict.fromkeys(columns, Change.OTHER), dict.fromkeys(columns, _levels(2)))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        columns, given = self._columns(schema), self._given_edges()
        if given is not None:
            return Binned(columns, (given,) * len(columns))
        quantiles = (results[0][label].values for label in columns)
        return Binned(columns, tuple(np.unique(q[~np.isnan(q)])[1:-1] for q in quantiles))

    @property
    def edges_(self) -> dict[Label, list[float]]:
        [fit] = self.learned(Binned)
        return {c: edges.tolist() for c, edges in zip(fit.columns, fit.edges, strict=True)}
