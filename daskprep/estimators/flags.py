"""Columns that say where the gaps are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.preprocess.method import describe_columns
from daskprep.stats.counts.gaps import GapCounts
from daskprep.table import Block, Label, Labels, Schema
from daskprep.table.columns import is_missing


@dataclass(frozen=True, eq=False)
class MissingFlags(Transform):
    columns: Labels

    @property
    def reads(self) -> Labels:
        return self.columns

    @property
    def writes(self) -> Labels:
        return tuple(f"{label}_missing" for label in self.columns)

    def apply(self, block: Block) -> Block:
        flags = (is_missing(block[label]).astype(np.float32) for label in self.columns)
        return block.append(zip(self.writes, flags, strict=True))

    def invert(self, block: Block) -> Block:
        return block.drop(self.writes)

    def describe(self) -> list[tuple[str, str]]:
        return [
            ("flag gaps", describe_columns(self.columns) if self.columns else "no column has any")
        ]


class FlagMissing(Estimator):
    """Add ``c_missing`` for each column ``c`` that has a gap in fit: 1 in a gap, else 0.

    One scan. The flags are float32, like other indicators, and come last.

    Parameters
    ----------
    columns : label, list or selector, optional
        Those to look at, of any type. By default all but the outcome.

    Attributes
    ----------
    flagged_ : list
        The columns that got a flag.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, None], "doors": [2, 4]})
    >>> dp.FlagMissing().fit_transform(cars)
       age  doors  age_missing
    0  1.0      2          0.0
    1  NaN      4          1.0
    """

    def __init__(self, columns: Any = None, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.columns = columns

    def needs(self, schema: Schema) -> list[GapCounts]:
        columns = schema.select(self.columns, user=self.title)
        return [GapCounts(columns)] if columns else []

    def outline(self, schema: Schema) -> Outline:
        return Outline(open=True)

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return MissingFlags(tuple(c for found in results for c, (n, _) in found.items() if n))

    @property
    def flagged_(self) -> list[Label]:
        return [label for flags in self.learned(MissingFlags) for label in flags.columns]
