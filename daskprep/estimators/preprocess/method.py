"""The shape of one of ``PreProcess``'s methods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from daskprep.core.step import Outline, Step, Transform
from daskprep.stats.base import Change, Statistic
from daskprep.support.wording import counted, listed
from daskprep.table import Labels, Schema


@dataclass(frozen=True)
class Method(Step):
    """A step over those of its columns that the filters before it have left, if any."""

    columns: Labels

    title: ClassVar[str]
    change: ClassVar[Change] = Change.NONE

    def statistics(self, schema: Schema, columns: Labels) -> Sequence[Statistic[Any]]:
        return ()

    def fit(self, schema: Schema, columns: Labels, *results: Any) -> Transform:
        raise NotImplementedError

    def inputs(self, schema: Schema) -> Labels:
        return schema.surviving(self.columns)

    def needs(self, schema: Schema) -> Sequence[Statistic[Any]]:
        columns = self.inputs(schema)
        return self.statistics(schema, columns) if columns else ()

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(self.columns, self.change) if self.change else {})

    def learn(self, schema: Schema, *results: Any) -> Sequence[Transform]:
        columns = self.inputs(schema)
        return [self.fit(schema, columns, *results)] if columns else []


def describe_columns(columns: Labels) -> str:
    return f"{counted(len(columns), 'column')}: {listed(columns, 6)}" if columns else "no columns"
