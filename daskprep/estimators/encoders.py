"""A number for each level of a factor: how many rows have it, or its position."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.stats.base import Statistic
from daskprep.stats.counts.by_level import LevelCounts
from daskprep.stats.counts.levels import GAP, Coded, Levels
from daskprep.support.wording import counted
from daskprep.table import Block, Column, Floats, Kind, Label, Labels, Schema
from daskprep.table.text import as_text
from daskprep.table.threads import map_each

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


@dataclass(frozen=True, eq=False)
class LevelLookup(Transform):
    """Gives each row the numbers at its level's place."""

    levels: dict[Label, Levels]
    tables: dict[Label, Floats]
    """The last axis is of places."""

    takes_codes = True

    @property
    def reads(self) -> Labels:
        return tuple(self.levels)

    @property
    def writes(self) -> Labels:
        return tuple(self.levels)

    def known_levels(self) -> Mapping[Label, Sequence[str]]:
        return self.levels

    def places(self, block: Block, label: Label) -> np.ndarray:
        return self.levels[label].places(Coded.of(block[label]))

    def apply(self, block: Block) -> Block:
        here = [label for label in self.levels if label in block]
        encoded = map_each(lambda c: self.tables[c].take(self.places(block, c)), here)
        return block.assign(dict(zip(here, encoded, strict=True)))

    def lines(self, heading: str, detail: str = "") -> list[tuple[str, str]]:
        return [
            (heading, f"{label}: {counted(len(levels), 'level')}{detail}")
            for label, levels in self.levels.items()
        ] or [(heading, "no column")]

    def by_level(self, label: Label, values: Floats, names: Iterable[Label]) -> pd.DataFrame:
        """``values`` has a row for each name. The result is sorted, with the gap last."""
        text = pa.concat_arrays([pa.nulls(1, pa.large_string()), self.levels[label].text])
        index = pd.Index(pd.array(text, dtype=TEXT))
        return pd.DataFrame(values[:, GAP:].T, index, list(names)).sort_index()


class LevelEncoder(Estimator):
    columns: Any

    def _columns(self, schema: Schema) -> Labels:
        """Numbers and booleans are levels only to those who say so."""
        named = () if self.columns is None else (Kind.NUMBER, Kind.BOOLEAN)
        return schema.select(self.columns, Kind.FACTOR, *named, user=self.title)

    def outline(self, schema: Schema) -> Outline:
        return Outline(adds=dict.fromkeys(self._columns(schema), float))


@dataclass(frozen=True, eq=False)
class CountedLevels(LevelLookup):
    share: bool

    columnwise = True

    def describe(self) -> list[tuple[str, str]]:
        return self.lines("share" if self.share else "count")


class CountEncode(LevelEncoder):
    """Replace each level with the number of rows that had it in fit.

    One scan. A gap is a level, and a level not seen in fit gets 0.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every text or categorical column but the outcome.
    share : bool
        Divide by the number of rows.

    Attributes
    ----------
    counts_ : dict
        By column, a Series of what each level becomes.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat", "Saab", "Fiat", None]})
    >>> fit = dp.CountEncode().fit(cars)
    >>> fit.transform(pd.DataFrame({"make": ["Fiat", None, "Kia"]}))["make"].tolist()
    [2.0, 1.0, 0.0]
    """

    def __init__(
        self, columns: Any = None, *, share: bool = False, **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.share = share

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        columns = self._columns(schema)
        return [LevelCounts(columns)] if columns else []

    def learn(self, schema: Schema, *results: Any) -> Transform:
        levels, tables = {}, {}
        for label in self._columns(schema):
            levels[label], counts = results[0][label].index.levels, results[0][label].array.ravel()
            tables[label] = counts / (counts.sum() if self.share else 1)
        return CountedLevels(levels, tables, bool(self.share))

    @property
    def counts_(self) -> dict[Label, pd.Series]:
        [fit] = self.learned(CountedLevels)
        return {c: fit.by_level(c, table[None], [c])[c] for c, table in fit.tables.items()}


@dataclass(frozen=True, eq=False)
class NumberedLevels(LevelLookup):
    values: dict[Label, np.ndarray]
    """What the levels stand for, where that is numbers or booleans."""
    ordered: dict[Label, bool]
    """Of the columns that were categoricals."""

    columnwise = True

    def invert(self, block: Block) -> Block:
        return block.assign({c: self._restored(c, block) for c in self.levels if c in block})

    def _restored(self, label: Label, block: Block) -> Column:
        codes, levels = block.numbers(label).round(), self.levels[label]
        codes = np.where((codes >= 0) & (codes < len(levels)), codes, -1).astype(np.int64)
        values = self.values[label] if label in self.values else pd.array(levels.text, dtype=TEXT)
        if label in self.ordered:
            return pd.Categorical.from_codes(codes, values, self.ordered[label], validate=False)
        # The dtype must be one that has gaps, whether or not this block does.
        values = values if values.dtype.kind == "f" else pd.array(values)
        return pd.api.extensions.take(values, codes, allow_fill=True)

    def describe(self) -> list[tuple[str, str]]:
        return self.lines("number")


class OrdinalEncode(LevelEncoder):
    """Replace each level with its position among the levels, from 0.

    One scan; categoricals need none. Levels are in the order that a categorical declares, else
    text by code point and numbers by value. Gaps stay gaps. A level not seen in fit gets -1,
    which ``inverse_transform`` turns into a gap.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every text or categorical column but the outcome.

    Attributes
    ----------
    levels_ : dict
        By column, the levels in order.

    Examples
    --------
    >>> fit = dp.OrdinalEncode().fit(pd.DataFrame({"make": ["Saab", "Fiat", "Saab"]}))
    >>> fit.transform(pd.DataFrame({"make": ["Fiat", "Saab", "Kia", None]}))["make"].tolist()
    [0.0, 1.0, -1.0, nan]
    """

    def __init__(self, columns: Any = None, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.columns = columns

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        columns = tuple(c for c in self._columns(schema) if _declared(schema, c) is None)
        return [LevelCounts(columns)] if columns else []

    def learn(self, schema: Schema, *results: Any) -> Transform:
        levels, values, ordered = {}, {}, {}
        for label in self._columns(schema):
            found = _declared(schema, label)
            if found is None:
                found = _sorted(results[0][label].index.levels, schema.empty.dtype(label))
            elif categorical := schema.categories(label):
                ordered[label] = bool(categorical.ordered)
            text = as_text(found.array)
            # Different values can have one label.
            text = text if isinstance(found.dtype, pd.StringDtype) else pc.unique(text)
            levels[label] = Levels.of(text)
            if found.dtype.kind in "iufb" and len(text) == len(found):
                values[label] = found.to_numpy()
        tables = {c: np.r_[-1, np.nan, np.arange(len(own))] for c, own in levels.items()}
        return NumberedLevels(levels, tables, values, ordered)

    @property
    def levels_(self) -> dict[Label, list[str]]:
        return {c: list(levels) for c, levels in self.learned(NumberedLevels)[0].levels.items()}


def _declared(schema: Schema, label: Label) -> pd.Index | None:
    if categorical := schema.categories(label):
        return categorical.categories
    return pd.Index([False, True]) if schema.kind(label) is Kind.BOOLEAN else None


def _sorted(levels: Levels, dtype: Any) -> pd.Index:
    if dtype.kind in "iuf":
        # Dask may call a column whole that has other numbers further on.
        return pd.Index(pd.to_numeric(levels.text.to_numpy(zero_copy_only=False))).sort_values()
    return pd.Index(pd.array(levels.in_order(), dtype=TEXT))
