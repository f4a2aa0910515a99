"""What is known of a table without reading it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any

import pandas as pd

from daskprep.support.wording import quoted, suggestion
from daskprep.table.block import Block
from daskprep.table.casts import Cast, cast, settled
from daskprep.table.columns import Kind, Label, Labels, as_labels, kind_of
from daskprep.table.selectors import Selector


class Placeholder(Enum):
    """Labels that cannot clash with a user's."""

    OUTCOME = "y"
    UNKNOWN = "columns that an earlier step will add"

    def __repr__(self) -> str:
        return f"<{self.value}>"

    __str__ = __repr__


@dataclass(frozen=True)
class Schema:
    """Each column's name, kind and role. The dtypes are those of a block with no rows.

    To plan ahead, the planner also shows steps a *provisional* schema: one in which earlier
    steps have not learned yet. It may hold columns that will be dropped, and
    ``Placeholder.UNKNOWN`` for those whose names are still to be learned.
    """

    empty: Block
    outcome: Label | None = None
    ids: Labels = ()
    """Columns that are never predictors, and that no step changes."""
    hidden: Labels = ()
    """Columns that hold an outcome which was given as values. They are in no output."""
    casts: Mapping[Label, Cast] = field(default_factory=dict)
    """Columns that the table stores as objects, decimals or text, and steps see as their kind."""
    has_names: bool = True
    """False for an array, whose columns are numbered."""
    spelling: Mapping[str, Any] | None = None
    """How the table was written, if it came from CSV."""
    gone: frozenset[Label] = frozenset()
    """Columns that earlier steps have dropped."""
    provisional: bool = False
    unsure: frozenset[Label] = frozenset()
    """Columns whose dtype an earlier step may still change."""
    stems: tuple[str, ...] = ()
    """How the names begin of columns that an earlier step may add, but likely will not."""
    origin: Schema | None = None
    """That of the table before any step, once a step has changed it."""

    def __post_init__(self) -> None:
        stored = self.empty.select(self.casts)
        typed = {label: cast(stored[label], self.casts[label]) for label in stored.labels}
        object.__setattr__(self, "empty", self.empty.assign(typed) if typed else self.empty)

    def settle(self, block: Block) -> Block:
        """Rows as the table stores them, with the dtypes of this schema."""
        return settled(block, self.casts)

    def after(self, empty: Block) -> Schema:
        """Once a step has left these columns."""
        gone = self.gone.union(label for label in self.labels if label not in empty)
        return replace(self, empty=empty, casts={}, gone=gone, origin=self.origin or self)

    def __contains__(self, label: Label) -> bool:
        return label in self.empty

    @property
    def labels(self) -> Labels:
        return self.empty.labels

    @cached_property
    def own_labels(self) -> Labels:
        """The table's columns, without an outcome that was given beside it."""
        return tuple(label for label in self.labels if label is not Placeholder.OUTCOME)

    @cached_property
    def predictors(self) -> Labels:
        aside = {self.outcome, *self.ids, *self.hidden}
        return tuple(label for label in self.labels if label not in aside)

    @cached_property
    def _kinds(self) -> dict[Label, Kind]:
        return {label: kind_of(self.empty.dtype(label)) for label in self.labels}

    def kind(self, label: Label) -> Kind:
        return self._kinds.get(label, Kind.NUMBER)

    def categories(self, label: Label) -> pd.CategoricalDtype | None:
        """The declared levels, if the column has any."""
        dtype = self.empty.dtype(label) if label in self else None
        return dtype if isinstance(dtype, pd.CategoricalDtype) else None

    def of_kind(self, *kinds: Kind) -> Labels:
        """The predictors of these kinds."""
        return tuple(label for label in self.predictors if self._kinds[label] in kinds)

    def surviving(self, labels: Iterable[Label]) -> Labels:
        """Those of the columns that no step has dropped."""
        return tuple(label for label in labels if label in self.empty)

    def may_hold(self, label: Label) -> bool:
        return label in self or Placeholder.UNKNOWN in self or str(label).startswith(self.stems)

    def check_known(self, labels: Iterable[Label], user: str) -> None:
        if absent := [label for label in labels if not self.may_hold(label)]:
            raise ValueError(
                f"{user}: the data has no column {quoted(absent)}. "
                + suggestion(absent[0], self.labels, "Columns")
            )

    def role(self, label: Label) -> str | None:
        """What a column is, in words, if it is no predictor."""
        if label == self.outcome or label in self.hidden:
            return "the outcome"
        return "an id" if label in self.ids else None

    def resolve(self, columns: Any, *kinds: Kind, user: str) -> Labels:
        """Labels as they are given, and for each selector the predictors of these kinds."""
        labels: list[Label] = []
        for item in as_labels(columns):
            if isinstance(item, Selector):
                chosen = {*item.among(self, user), Placeholder.UNKNOWN}
                labels += filter(chosen.__contains__, self.of_kind(*(kinds or Kind)))
            else:
                labels.append(item)
        return as_labels(labels)

    def select(self, columns: Any, *kinds: Kind, user: str) -> Labels:
        """Resolve a ``columns`` option: labels, selectors, or None for all of these kinds."""
        kinds = kinds or tuple(Kind)
        if columns is None:
            return self.of_kind(*kinds)
        labels = self.resolve(columns, *kinds, user=user)
        self.check_known(labels, user)
        for label in labels:
            if role := self.role(label):
                raise ValueError(
                    f"{user}: column {label!r} is {role}, which is never a predictor. "
                    "Leave it out of this step."
                )
            if label in self and label not in self.unsure and self.kind(label) not in kinds:
                raise ValueError(
                    f"{user}: column {label!r} must be {' or '.join(k.value for k in kinds)}, "
                    f"but its dtype is {self.empty.dtype(label)}. Convert it or leave it out."
                )
        return labels
