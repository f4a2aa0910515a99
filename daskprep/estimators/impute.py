"""Filling the gaps in numbers, from the whole column or from rows of the same level."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Lesson, Outline, Overwrite
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.impute_median import MedianFill, MedianImpute
from daskprep.estimators.preprocess.method import describe_columns
from daskprep.stats.base import Change, Statistic
from daskprep.stats.grouped import ByLevel, Grouped, Level, group_rows
from daskprep.stats.moments.level_means import LevelMeans
from daskprep.stats.moments.spread import Moments
from daskprep.stats.order.level_medians import LevelMedians
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.refusals import refuse_infinite
from daskprep.support.wording import counted, listed, quoted, warn
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema

FEW_LEVELS = 64


@dataclass(frozen=True, eq=False)
class ConstantFill(MedianFill):
    """``median`` holds each column's fill, whatever it was learned from."""

    strategy: str

    def describe(self) -> list[tuple[str, str]]:
        return [("impute", f"{self.strategy}, in {describe_columns(self.columns)}")]


@dataclass(frozen=True, eq=False)
class LevelFill(Overwrite):
    """Leaves a gap where the row's level is unknown or has no fill."""

    by: Labels
    levels: tuple[Level, ...]
    fills: Floats
    """A row for each column, and a column for each level."""

    @property
    def reads(self) -> Labels:
        return (*self.columns, *self.by)

    def inputs_for(self, outputs: Set[Label]) -> set[Label]:
        return {*outputs, *self.by}

    def known_levels(self) -> Mapping[Label, Sequence[str]]:
        return {c: sorted({level[i] for level in self.levels}) for i, c in enumerate(self.by)}

    @cached_property
    def _places(self) -> dict[Level, int]:
        return {level: i for i, level in enumerate(self.levels)}

    def apply(self, block: Block) -> Block:
        gappy = block.gappy(label for label in self.columns if label in block)
        if not gappy:
            return block
        codes, found = group_rows(block, self.by)
        # The last entry is where a gap's code of -1 lands.
        places = np.array([*(self._places.get(level, -1) for level in found), -1])
        fills, filled = dict(zip(self.columns, self.fills, strict=True)), {}
        for label in gappy:
            filled[label] = values = block.numbers(label).copy()
            gaps = np.flatnonzero(np.isnan(values))
            values[gaps] = np.r_[fills[label], np.nan][places[codes[gaps]]]
        return block.assign(filled)

    def invert(self, block: Block) -> Block:
        return block

    def describe(self) -> list[tuple[str, str]]:
        return [("impute", f"within {counted(len(self.levels), 'level')} of {listed(self.by)}")]


class Impute(Estimator):
    """Fill the gaps in numeric columns.

    No scan for a number, one for means, and one or two for exact medians; by thousands of
    levels, medians may take more. A column with no values in fit is filled with 0, with a warning.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every numeric column but the outcome and ``by``.
    strategy : "median", "mean" or a number
    by : label, list or selector, optional
        Learn a fill for each level of these columns, up to 50,000 levels. A row whose level is
        new, is a gap, or had no values in fit gets the fill of the whole column.

    Attributes
    ----------
    fill_ : Series
        The fill of each whole column.
    level_fill_ : DataFrame
        With ``by``, a row of fills for each level.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": list("FFSSK"), "age": [1, None, 8, 9, None]})
    >>> dp.Impute().fit_transform(cars)["age"].tolist()
    [1.0, 8.0, 8.0, 9.0, 8.0]
    >>> dp.Impute(by="make").fit_transform(cars)["age"].tolist()
    [1.0, 1.0, 8.0, 9.0, 8.0]
    """

    def __init__(
        self,
        columns: Any = None,
        *,
        strategy: str | float = "median",
        by: Any = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.strategy = strategy
        self.by = by

    def _by(self, schema: Schema) -> Labels:
        return () if self.by is None else schema.select(self.by, user=self.title)

    def _columns(self, schema: Schema) -> Labels:
        columns, by = schema.select(self.columns, Kind.NUMBER, user=self.title), self._by(schema)
        return tuple(label for label in columns if self.columns is not None or label not in by)

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        columns, by, strategy = self._columns(schema), self._by(schema), self.strategy
        if isinstance(strategy, Real) and math.isfinite(strategy):
            if by:
                raise ValueError("Impute: a number fills every level alike. Leave out by.")
            return []
        if not isinstance(strategy, str) or strategy not in ("median", "mean"):
            raise ValueError(f"strategy must be 'median', 'mean' or a number, not {strategy!r}.")
        whole = Moments(columns) if strategy == "mean" else Quantiles(columns, (0.5,))
        if not (columns and by):
            return [whole] if columns else []
        if strategy == "mean":
            return [whole, LevelMeans(columns, by)]
        # A few levels can each have windows of their own, which mostly spare the second scan.
        sizes = (len(d.categories) if (d := schema.categories(c)) else math.inf for c in by)
        is_few = math.prod(sizes) <= FEW_LEVELS
        return [whole, Grouped(whole, by) if is_few else LevelMedians(columns, by)]

    def outline(self, schema: Schema) -> Outline:
        columns = self._columns(schema)
        if self._by(schema):
            return Outline(dict.fromkeys(columns, Change.OTHER))
        return MedianImpute(columns).outline(schema)

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        columns = self._columns(schema)
        if not isinstance(self.strategy, str):
            fill = float(self.strategy)
            return ConstantFill(columns, np.full(len(columns), fill), f"{fill:g}")
        fills = self._fills(columns, results[0]) if columns else np.empty(0)
        if empty := tuple(compress(columns, np.isnan(fills))):
            warn(f"Impute: column {quoted(empty)} has no {self.strategy}, and is filled with 0.")
        whole = ConstantFill(columns, np.where(np.isnan(fills), 0, fills), self.strategy)
        if len(results) < 2:
            return whole
        found = results[1]
        if not isinstance(found, ByLevel):
            rows = [self._fills(columns, result) for result in found.values()]
            found = ByLevel(tuple(found), np.reshape(rows, (-1, len(columns))).T)
        return [LevelFill(columns, self._by(schema), *found), whole]

    def _fills(self, columns: Labels, result: Any) -> Floats:
        if self.strategy == "median":
            return np.array([result[label].values[0] for label in columns])
        refuse_infinite(columns, ~np.isfinite(result.spread.offset), self.title)
        return result.spread.mean

    @property
    def fill_(self) -> pd.Series:
        [fill] = self.learned(ConstantFill)
        return pd.Series(fill.median, list(fill.columns))

    @property
    def level_fill_(self) -> pd.DataFrame:
        if not (found := self.learned(LevelFill)):
            raise AttributeError("level_fill_ needs a fit with by.")
        [fill] = found
        index = pd.MultiIndex.from_tuples(fill.levels, names=fill.by)
        index = index if len(fill.by) > 1 else index.get_level_values(0)
        return pd.DataFrame(fill.fills.T, index, list(fill.columns))
