"""Numbers and booleans as levels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.levels import _LevelTransform
from daskprep.formula.levels import sorted_labels
from daskprep.stats.base import Change
from daskprep.stats.counts.values import ValueCounts
from daskprep.support.wording import counted, listed
from daskprep.table import Block, Column, Kind, Label, Labels, Schema
from daskprep.table.casts import cast
from daskprep.table.columns import NUMBER_LIKE
from daskprep.table.text import BOOLEAN_LEVELS, level_codes

MAX_LEVELS = 1_000_000
_TOO_MANY = "AsFactor: column {column} has more than {limit} values. Cut it into ranges with Bin."


@dataclass(frozen=True, eq=False)
class Factors(_LevelTransform):
    levels: dict[Label, tuple[str, ...]]

    def known_levels(self) -> dict[Label, tuple[str, ...]]:
        return self.levels

    @cached_property
    def _dtypes(self) -> dict[Label, pd.CategoricalDtype]:
        return {c: pd.CategoricalDtype(pd.Index(v, dtype="str")) for c, v in self.levels.items()}

    def forward(self, label: Label, column: Column) -> pd.Categorical:
        (codes, found), dtype = level_codes(column), self._dtypes[label]
        names = pd.Index(found, dtype="str")
        positions = dtype.categories.get_indexer(names)
        # An unseen value stays a level of its own, for a later step to pool or refuse.
        if (is_unseen := positions < 0).any():
            positions[is_unseen] = len(dtype.categories) + np.arange(is_unseen.sum())
            dtype = pd.CategoricalDtype(dtype.categories.append(names[is_unseen]))
        return pd.Categorical.from_codes(np.r_[positions, -1].take(codes), dtype=dtype)

    def invert(self, block: Block) -> Block:
        kinds = {
            label: Kind.BOOLEAN if levels == BOOLEAN_LEVELS else Kind.NUMBER
            for label, levels in self.levels.items()
        }
        return block.assign({c: cast(block[c], kind) for c, kind in kinds.items() if c in block})

    def describe(self) -> list[tuple[str, str]]:
        return [
            ("as factor", f"{label} has {counted(len(levels), 'level')}: {listed(levels, 6)}")
            for label, levels in self.levels.items()
        ] or [("as factor", "no column")]


class AsFactor(Estimator):
    """Treat numbers or booleans as levels, such as codes and counts of cylinders.

    One scan finds the values, which become a categorical of text in their numeric order. Gaps
    stay gaps, and a value that is new later is added as a level.

    Parameters
    ----------
    columns : label, list or selector
        Those that are factors already stay as they are.

    Attributes
    ----------
    levels_ : dict

    Examples
    --------
    >>> cars = pd.DataFrame({"cylinders": [4, 12, 4]})
    >>> dp.Recipe([dp.AsFactor("cylinders"), dp.DummyVars()]).fit_transform(cars)
       cylinders.4  cylinders.12
    0          1.0           0.0
    1          0.0           1.0
    2          1.0           0.0
    """

    def __init__(self, columns: Any, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.columns = columns

    def _columns(self, schema: Schema, *kinds: Kind) -> Labels:
        chosen = schema.select(self.columns, *NUMBER_LIKE, Kind.FACTOR, user=self.title)
        return tuple(label for label in chosen if schema.kind(label) in kinds)

    def needs(self, schema: Schema) -> list[ValueCounts]:
        numbers = self._columns(schema, Kind.NUMBER)
        return [ValueCounts(numbers, MAX_LEVELS, _TOO_MANY)] if numbers else []

    def outline(self, schema: Schema) -> Outline:
        columns, dtype = self._columns(schema, *NUMBER_LIKE), pd.CategoricalDtype(BOOLEAN_LEVELS)
        return Outline(dict.fromkeys(columns, Change.OTHER), dict.fromkeys(columns, dtype))

    def learn(self, schema: Schema, *results: Any) -> Transform:
        found = {c: sorted_labels(counts.values) for r in results for c, counts in r.items()}
        columns = self._columns(schema, *NUMBER_LIKE)
        return Factors({label: found.get(label, BOOLEAN_LEVELS) for label in columns})

    @property
    def levels_(self) -> dict[Label, list[str]]:
        return {c: list(levels) for t in self.learned(Factors) for c, levels in t.levels.items()}
