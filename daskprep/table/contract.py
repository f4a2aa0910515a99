"""What a fit remembers of its input's columns, and holds new data to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from daskprep.support.saveable import Saveable
from daskprep.table.block import Block
from daskprep.table.casts import CAST_KINDS, Mismatch, cast
from daskprep.table.columns import Column, Kind, Label, Labels, kind_of, kind_of_values
from daskprep.table.matching import as_levels, mixed_as_levels, with_all_digits
from daskprep.table.schema import Placeholder, Schema

LevelSource: TypeAlias = Callable[[], Mapping[Label, Collection[str]]]

_WAYS_OUT = {
    Kind.NUMBER: "Convert it, for instance with to_numeric.",
    Kind.BOOLEAN: "Convert it to True and False.",
    Kind.DATE: "Convert it with to_datetime, giving its format.",
}


@dataclass(frozen=True, eq=False)
class Contract(Saveable):
    kinds: dict[Label, Kind | None]
    """Of every column, in order. None where a model of format 1 did not record it."""
    used: Labels
    """Those that a step looked at. The others pass through as they are, where present."""
    outcome: Label | None = None
    ids: Labels = ()
    level_kinds: dict[Label, Kind] = field(default_factory=dict)
    """For factors whose levels are not text."""
    objects: Labels = ()
    """Factors of Python objects, which may be of any type."""
    has_names: bool = True
    spelling: Mapping[str, Any] | None = None
    """How the table was written, if it came from CSV."""

    @classmethod
    def of(cls, schema: Schema, used: Collection[Label]) -> Self:
        labels = schema.own_labels
        factors = (label for label in labels if schema.kind(label) is Kind.FACTOR)
        levels = {label: kind_of_values(schema.empty[label]) for label in factors}
        return cls(
            {label: schema.kind(label) for label in labels},
            tuple(label for label in labels if label in used),
            None if schema.outcome is Placeholder.OUTCOME else schema.outcome,
            schema.ids,
            {label: kind for label, kind in levels.items() if kind not in (None, Kind.FACTOR)},
            tuple(label for label in levels if schema.empty.dtype(label) == "O"),
            schema.has_names,
            schema.spelling,
        )

    def bring(self, block: Block, labels: Iterable[Label], levels: LevelSource) -> Block:
        """With those of the columns that are here as they were in fit, or else refused."""
        changed = {}
        for label in filter(block.__contains__, labels):
            column = block[label]
            if (brought := self._bring(label, column, levels)) is not column:
                changed[label] = brought
        return block.assign(changed) if changed else block

    def convert(self, label: Label, column: Column, levels: LevelSource) -> Column:
        """One column as it was in fit, or else a ``Mismatch``."""
        kind = self.level_kinds.get(label) or self.kinds[label]
        if kind is Kind.NUMBER and column.dtype.kind in "iuf":
            is_exact = column.dtype.kind != "f" or label not in levels()
            return column if is_exact else with_all_digits(column, levels()[label])
        if kind in CAST_KINDS:
            if label in self.level_kinds and kind_of_values(column) is kind:
                return column
            if kind is Kind.NUMBER and label in levels():
                return with_all_digits(column, levels()[label])
            return cast(column, kind)
        if kind is not Kind.FACTOR:
            return column
        holds = kind_of_values(column)
        if holds in (None, Kind.FACTOR) and kind_of(column.dtype) is Kind.FACTOR:
            if column.dtype != object or label not in levels():
                return column
            return mixed_as_levels(column, levels()[label], label in self.objects)
        # Some rows of a column of mixed objects may happen to be all numbers.
        is_objects = column.dtype == object and label in self.objects
        if is_objects and (holds is Kind.OTHER or label not in levels()):
            return column
        if holds is Kind.OTHER:
            raise Mismatch(f"{column.dtype} values")
        return as_levels(column, holds, levels().get(label, ()))

    def _bring(self, label: Label, column: Column, levels: LevelSource) -> Column:
        try:
            return self.convert(label, column, levels)
        except Mismatch as found:
            kind = self.level_kinds.get(label) or self.kinds[label]
            if kind in _WAYS_OUT:
                way_out = found.way_out or _WAYS_OUT[kind]
                problem = f"must be {kind.value}, as in fit, but it holds {found}. {way_out}"
            else:
                problem = (
                    f"held text in fit, but now holds {found}. "
                    f"Read it as text, with dtype={{{label!r}: 'str'}}."
                )
            raise ValueError(f"Column {label!r} {problem}") from None
