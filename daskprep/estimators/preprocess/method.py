"""The shape of one of ``PreProcess``'s methods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from daskprep.core.step import Outline, Step
from daskprep.stats.base import Change
from daskprep.support.wording import counted, listed
from daskprep.table import Labels, Schema


@dataclass(frozen=True)
class Method(Step):
    """A step over those of its columns that the filters before it have left, if any."""

    columns: Labels

    title: ClassVar[str]
    change: ClassVar[Change] = Change.NONE

    def inputs(self, schema: Schema) -> Labels:
        return schema.surviving(self.columns)

    def expand(self, schema: Schema) -> Sequence[Step] | None:
        """So ``needs`` and ``learn`` can take it that there are columns, and all are there."""
        if not (columns := self.inputs(schema)):
            return []
        return None if columns == self.columns else [replace(self, columns=columns)]

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(self.columns, self.change) if self.change else {})


def describe_left_out(n_rows: int) -> str:
    return f"; {n_rows:,} with gaps left out" if n_rows else ""


def describe_columns(columns: Labels) -> str:
    return f"{counted(len(columns), 'column')}: {listed(columns, 6)}" if columns else "no columns"
