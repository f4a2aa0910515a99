"""The two halves of a step: ``Step`` learns, and the ``Transform`` it returns applies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from daskprep.stats.base import Change, Statistic
from daskprep.stats.rows.fingerprint import Fingerprint
from daskprep.support.saveable import Saveable
from daskprep.table import Block, Floats, Label, Labels, Schema
from daskprep.table.columns import column_of
from daskprep.table.schema import Placeholder
from daskprep.table.threads import map_each

Trial: TypeAlias = tuple[Labels, Callable[[Block], object]]
"""Some columns, and a function of them that may raise a ``ValueError``."""


@dataclass(frozen=True, eq=False)
class Transform(Saveable, ABC):
    """What a step learned, as plain immutable data, and how to apply it to a block.

    Its fields are what a model file stores: numbers, text, tuples, dicts and NumPy arrays.
    """

    exclusive: ClassVar[bool] = False
    """Whether it outputs only its own columns (and leaves the outcome to the estimator)."""
    takes_codes: ClassVar[bool] = False
    """Whether its output is the same for a categorical as for the text that it stands for."""
    columnwise: ClassVar[bool] = False
    """Whether it overwrites each column from that alone, so that any may be left unread."""

    @property
    @abstractmethod
    def reads(self) -> Labels:
        """The columns it needs."""

    @property
    @abstractmethod
    def writes(self) -> Labels:
        """The columns it adds or overwrites."""

    @abstractmethod
    def apply(self, block: Block) -> Block:
        """Row by row. Given no rows it must still return the right columns and dtypes."""

    @abstractmethod
    def describe(self) -> list[tuple[str, str]]:
        """Lines for the summary: a short heading, and what was learned."""

    def known_levels(self) -> Mapping[Label, Sequence[str]]:
        """The levels of the columns it reads, so that 1 in new data can be matched to "001"."""
        return {}

    def trials(self) -> Sequence[Trial]:
        """The parts of ``apply`` that may refuse some values, for ``check`` to try."""
        return ()

    def fitted_table(self) -> Fingerprint | None:
        """The table that it learned from, if it must treat that one differently."""
        return None

    def for_fitted_table(self) -> Transform:
        """What takes its place on that table."""
        return self

    def for_sparse_output(self) -> Transform:
        """One that gives the same numbers, but leaves its indicators as codes."""
        return self

    @property
    def old_names(self) -> Mapping[Label, Label]:
        """For each column that it writes only by renaming, the name that it had."""
        return {}

    @property
    def positional(self) -> bool:
        """As for a statistic. Only what ``for_fitted_table`` returns may be."""
        return False

    @property
    def keyed_by(self) -> Labels:
        """As for a statistic, but new data may lack them."""
        return ()

    def invert(self, block: Block) -> Block:
        raise self._no_inverse()

    def _no_inverse(self) -> ValueError:
        return ValueError(
            f"{self.describe()[0][0]} has no inverse, so inverse_transform cannot undo this fit."
        )

    @cached_property
    def written(self) -> frozenset[Label]:
        return frozenset(self.writes)

    def change_of(self, label: Label) -> Change:
        return Change.OTHER if label in self.written else Change.NONE

    def inputs_for(self, outputs: Set[Label]) -> set[Label]:
        """The columns needed before this transform to have these after it."""
        return set(outputs) if self.columnwise else {*(outputs - self.written), *self.reads}


@dataclass(frozen=True, eq=False)
class Overwrite(Transform):
    """Gives some columns new values."""

    columns: Labels

    @property
    def reads(self) -> Labels:
        return self.columns

    @property
    def writes(self) -> Labels:
        return self.columns


@dataclass(frozen=True, eq=False)
class ColumnTransform(Overwrite):
    """Maps each of some numeric columns on its own."""

    change: ClassVar[Change] = Change.OTHER
    columnwise = True

    @abstractmethod
    def forward(self, position: int, values: Floats) -> Floats:
        """New values for ``columns[position]``. Must not write to its argument."""

    def backward(self, position: int, values: Floats) -> Floats:
        raise self._no_inverse()

    @cached_property
    def position(self) -> dict[Label, int]:
        return {label: i for i, label in enumerate(self.columns)}

    def map(self, label: Label, values: Floats) -> Floats:
        return self.forward(self.position[label], values) if label in self.position else values

    def affine(self, labels: Labels) -> tuple[Floats, Floats, Floats]:
        """Shift, divisor and offset, if ``change`` is affine; found from three points."""
        # So far apart that no offset costs the slope a digit, and a power of two, so exact.
        far = 2.0**100
        low, zero, high = np.transpose([self.map(c, np.array([-far, 0, far])) for c in labels])
        return np.zeros(len(labels)), 2 * far / (high - low), zero

    def fills(self, labels: Labels) -> Floats:
        """What each column's gaps become: NaN if they stay gaps."""
        if Change.FILL not in self.change:
            return np.full(len(labels), np.nan)
        return np.array([self.map(label, np.array([np.nan]))[0] for label in labels])

    def apply(self, block: Block) -> Block:
        return self._each(self.forward, block)

    def invert(self, block: Block) -> Block:
        return self._each(self.backward, block)

    def _each(self, function: Callable[[int, Floats], Floats], block: Block) -> Block:
        here, position = [label for label in self.columns if label in block], self.position
        mapped = map_each(lambda label: function(position[label], block.numbers(label)), here)
        return block.assign(dict(zip(here, mapped, strict=True)))

    def change_of(self, label: Label) -> Change:
        return self.change if label in self.position else Change.NONE


@dataclass(frozen=True)
class Outline:
    """What a step may do to the columns, as far as can be told before it learns.

    It only guides which statistics are gathered early. A wrong outline costs scans, never answers.
    """

    changes: Mapping[Label, Change] = field(default_factory=dict)
    adds: Mapping[Label, Any] = field(default_factory=dict)
    """The dtype of each column that it adds, or overwrites with another kind."""
    drops: Labels = ()
    """Columns that are sure to go."""
    open: bool = False
    """Whether it adds columns whose names it has yet to learn."""
    stems: tuple[str, ...] = ()
    """As for a schema: later steps may name such columns, but no scan is planned for them."""

    def change_of(self, label: Label) -> Change:
        if label in self.adds or (self.open and label is Placeholder.UNKNOWN):
            return Change.OTHER
        return self.changes.get(label, Change.NONE)

    def sketch(self, schema: Schema) -> Schema:
        """The provisional schema after the step."""
        adds = {**self.adds, Placeholder.UNKNOWN: float} if self.open else self.adds
        empty = schema.empty.drop(self.drops).assign(
            {label: column_of(pd.Series(dtype=dtype)) for label, dtype in adds.items()}
        )
        unsure = {label for label, change in self.changes.items() if change is Change.OTHER}
        after, stems = schema.after(empty), schema.stems + self.stems
        return replace(after, provisional=True, unsure=schema.unsure | unsure, stems=stems)


class Step:
    """Something to learn. A step never reads data: it asks for statistics.

    ``expand``, ``needs`` and ``outline`` may be called more than once, also with a provisional
    schema, and should raise on whatever mistake the schema reveals.
    """

    only_watches: ClassVar[bool] = False
    """Whether it changes nothing, so that it can wait for a scan that later steps make."""

    @property
    def title(self) -> str:
        return type(self).__name__

    def expand(self, schema: Schema) -> Sequence[Step] | None:
        """The steps that this one stands for, if it is only a list of others."""
        return None

    def needs(self, schema: Schema) -> Sequence[Statistic[Any]]:
        return ()

    def outline(self, schema: Schema) -> Outline:
        return Outline(dict.fromkeys(schema.predictors, Change.OTHER), open=True)

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        """From the results of ``needs``, in the same order.

        Beside or instead of transforms it may return steps, which are fitted next.
        """
        raise NotImplementedError

    def offers(self, schema: Schema) -> Mapping[Statistic[Any], Callable[..., Any]]:
        """Statistics of its *output* that it can work out, sparing later steps a scan.

        Each function is given what ``learn`` returned, then the results of ``needs``. It may
        return ``UNKNOWN``.
        """
        return {}


Lesson: TypeAlias = Transform | Step | Sequence[Transform | Step]
"""What a step learned."""


def as_list(lesson: Lesson) -> Sequence[Transform | Step]:
    return [lesson] if isinstance(lesson, Transform | Step) else lesson


@dataclass(frozen=True)
class Together(Step):
    """Steps that all learn from the same columns, though they apply one after another."""

    steps: Sequence[Step]

    @property
    def title(self) -> str:
        return ", ".join(step.title for step in self.steps)

    def expand(self, schema: Schema) -> Sequence[Step] | None:
        expanded = [step.expand(schema) for step in self.steps]
        if all(parts is None for parts in expanded):
            return None
        pairs = zip(self.steps, expanded, strict=True)
        steps = [part for step, parts in pairs for part in ([step] if parts is None else parts)]
        return [Together(steps)] if steps else []

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return [statistic for step in self.steps for statistic in step.needs(schema)]

    def outline(self, schema: Schema) -> Outline:
        outlines = [step.outline(schema) for step in self.steps]
        changes: dict[Label, Change] = defaultdict(lambda: Change.NONE)
        for outline in outlines:
            for label, change in outline.changes.items():
                changes[label] |= change
        return Outline(
            dict(changes),
            {c: dtype for outline in outlines for c, dtype in outline.adds.items()},
            tuple(c for outline in outlines for c in outline.drops),
            any(outline.open for outline in outlines),
        )

    def learn(self, schema: Schema, *results: Any) -> Lesson:
        remaining = iter(results)
        return [
            lesson
            for step in self.steps
            for lesson in as_list(
                step.learn(schema, *(next(remaining) for _ in step.needs(schema)))
            )
        ]
