"""Tidying the levels of text and categorical columns."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.stats.base import Change
from daskprep.stats.counts.commonest import Commonest
from daskprep.support.options import check_choice, check_number
from daskprep.support.wording import counted, quoted, warn
from daskprep.table import Block, Column, Kind, Label, Labels, Schema
from daskprep.table.text import NULLABLE_TEXT, KnownLevels, NoLevels, as_text

MAX_KEPT_LEVELS = 100_000
MISSING = "missing"


@dataclass(frozen=True, eq=False)
class _LevelTransform(Transform):
    """Maps each of some factors on its own."""

    levels: dict[Label, Any]

    columnwise = True

    @abstractmethod
    def forward(self, label: Label, column: Column) -> Column: ...

    @property
    def reads(self) -> Labels:
        return tuple(self.levels)

    @property
    def writes(self) -> Labels:
        return tuple(self.levels)

    def apply(self, block: Block) -> Block:
        mapped = {}
        for label in filter(block.__contains__, self.levels):
            try:
                mapped[label] = self.forward(label, block[label])
            except NoLevels:
                raise NoLevels(f"Column {label!r}") from None
        return block.assign(mapped)


@dataclass(frozen=True, eq=False)
class PooledLevels(_LevelTransform):
    levels: dict[Label, tuple[str, ...]]
    """Those kept, which never include ``other``."""
    other: str

    takes_codes = True

    @cached_property
    def _dtypes(self) -> dict[Label, pd.CategoricalDtype]:
        return {c: pd.CategoricalDtype([*kept, self.other]) for c, kept in self.levels.items()}

    def known_levels(self) -> dict[Label, tuple[str, ...]]:
        return self.levels

    @cached_property
    def _known(self) -> dict[Label, KnownLevels]:
        return {c: KnownLevels(kept, -1, len(kept)) for c, kept in self.levels.items()}

    def forward(self, label: Label, column: Column) -> Column:
        codes = self._known[label].codes(column)
        return pd.Categorical.from_codes(codes, dtype=self._dtypes[label], validate=False)

    def describe(self) -> list[tuple[str, str]]:
        return [
            ("pool", f"{c} keeps {counted(len(kept), 'level')}{': ' * bool(kept)}{quoted(kept)}")
            for c, kept in self.levels.items()
        ] or [("pool", "no column")]


class PoolRare(Estimator):
    """Merge the rare levels of factors, and any that are new later, into one.

    One scan; a second if a column has over 32,768 levels and the choice is close. Exact, in
    bounded memory. Gaps stay gaps. The result is a categorical of text with known levels, so
    ``DummyVars`` needs no scan of its own.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every text or categorical column but the outcome.
    min_share : float
        Keep a level that has at least this share of the rows that are not gaps.
    max_levels : int, optional
        Of those, keep only this many, besides ``other``: the commonest, ties going by code point.
    other : str
        The name of the merged level. A level that already has this name joins it.

    Attributes
    ----------
    levels_ : dict
        By column, the levels kept.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat", "Fiat", "Fiat", "Saab"]})
    >>> fit = dp.PoolRare(min_share=0.3).fit(cars)
    >>> fit.transform(pd.DataFrame({"make": ["Fiat", "Saab", "Kia", None]}))
        make
    0   Fiat
    1  other
    2  other
    3    NaN
    """

    def __init__(
        self,
        columns: Any = None,
        *,
        min_share: float = 0.01,
        max_levels: int | None = None,
        other: str = "other",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.min_share = min_share
        self.max_levels = max_levels
        self.other = other

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(self.columns, Kind.FACTOR, user=self.title)

    def needs(self, schema: Schema) -> list[Commonest]:
        check_number("min_share", self.min_share, 0, 1)
        if self.max_levels is not None:
            check_number("max_levels", self.max_levels, 1, MAX_KEPT_LEVELS, whole=True)
        if not isinstance(self.other, str):
            raise ValueError(f"other must be text, not {self.other!r}.")
        columns, most = self._columns(schema), self.max_levels or MAX_KEPT_LEVELS + 1
        return [Commonest(columns, most, self.min_share)] if columns else []

    def outline(self, schema: Schema) -> Outline:
        columns, dtype = self._columns(schema), pd.CategoricalDtype([self.other])
        return Outline(dict.fromkeys(columns, Change.OTHER), dict.fromkeys(columns, dtype))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        levels = {}
        for label in self._columns(schema):
            kept = results[0][label]
            if len(kept) > MAX_KEPT_LEVELS:
                raise ValueError(
                    f"PoolRare: column {label!r} would keep more than {MAX_KEPT_LEVELS:,} levels, "
                    "which is the limit. Raise min_share or set max_levels."
                )
            if declared := schema.categories(label):
                order, chosen = as_text(declared.categories).to_pylist(), set(kept)
                kept = [level for level in order if level in chosen]
            levels[label] = tuple(level for level in kept if level != self.other)
        return PooledLevels(levels, self.other)

    @property
    def levels_(self) -> dict[Label, list[str]]:
        return {c: list(kept) for t in self.learned(PooledLevels) for c, kept in t.levels.items()}


@dataclass(frozen=True, eq=False)
class FilledLevels(_LevelTransform):
    levels: dict[Label, str]

    def forward(self, label: Label, column: Column) -> Column:
        level = self.levels[label]
        if isinstance(column, pd.Categorical):
            names, dtype = as_text(column.categories).to_pylist(), column.dtype
            if level not in names:
                names.append(level)
                dtype = pd.CategoricalDtype(names, column.ordered)
            codes = np.where(column.codes < 0, np.int32(names.index(level)), column.codes)
            return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        dtype = column.dtype if isinstance(column.dtype, pd.StringDtype) else NULLABLE_TEXT
        return pd.array(as_text(column).fill_null(level), dtype=dtype)

    def invert(self, block: Block) -> Block:
        return block

    def describe(self) -> list[tuple[str, str]]:
        lines = [("fill", f"{label} with {level!r}") for label, level in self.levels.items()]
        return lines or [("fill", "no column")]


class FillLevels(Estimator):
    """Fill the gaps in factors. Text stays text, and categoricals stay categorical.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every text or categorical column but the outcome.
    strategy : {"missing", "mode"}
        Fill with a level called ``missing``, which takes no scan; or with the commonest level,
        found as ``PoolRare`` finds it.

    Attributes
    ----------
    fill_ : dict
        By column, the level that fills its gaps.

    Examples
    --------
    >>> cars = pd.DataFrame({"make": ["Fiat", None, "Fiat", "Saab"]})
    >>> dp.FillLevels().fit_transform(cars)["make"].tolist()
    ['Fiat', 'missing', 'Fiat', 'Saab']
    >>> dp.FillLevels(strategy="mode").fit(cars).fill_
    {'make': 'Fiat'}
    """

    def __init__(
        self, columns: Any = None, *, strategy: str = MISSING, **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        self.columns = columns
        self.strategy = strategy

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(self.columns, Kind.FACTOR, user=self.title)

    def needs(self, schema: Schema) -> list[Commonest]:
        check_choice("strategy", self.strategy, (MISSING, "mode"))
        columns = self._columns(schema)
        return [Commonest(columns, 1)] if columns and self.strategy == "mode" else []

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(self._columns(schema), Change.OTHER))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        levels = dict.fromkeys(self._columns(schema), MISSING)
        for modes in results:
            levels |= {label: mode[0] for label, mode in modes.items() if mode}
            if blank := [label for label, mode in modes.items() if not mode]:
                warn(f"FillLevels: {quoted(blank)} has only gaps, so no mode. Using {MISSING!r}.")
        return FilledLevels(levels)

    @property
    def fill_(self) -> dict[Label, str]:
        return {c: level for t in self.learned(FilledLevels) for c, level in t.levels.items()}
