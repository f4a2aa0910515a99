"""What is known of a table without reading it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

import pandas as pd

from daskprep.support.wording import quoted, suggestion
from daskprep.table.block import Block
from daskprep.table.columns import Kind, Label, Labels, kind_of


class Placeholder(Enum):
    """Labels that cannot clash with a user's."""

    OUTCOME = "y"
    UNKNOWN = "columns that an earlier step will add"

    def __repr__(self) -> str:
        return f"<{self.value}>"

    __str__ = __repr__


@dataclass(frozen=True)
class Schema:
    """Column names and dtypes, as a block with no rows.

    To plan ahead, the planner also shows steps a *provisional* schema: one in which earlier
    steps have not learned yet. It may hold columns that will be dropped, and
    ``Placeholder.UNKNOWN`` for those whose names are still to be learned.
    """

    empty: Block
    outcome: Label | None = None
    ids: Labels = ()
    """Columns that are never predictors, and that no step changes."""
    provisional: bool = False
    unsure: frozenset[Label] = frozenset()
    """Columns whose dtype an earlier step may still change."""

    def __contains__(self, label: Label) -> bool:
        return label in self.empty

    @property
    def labels(self) -> Labels:
        return self.empty.labels

    @cached_property
    def predictors(self) -> Labels:
        aside = {self.outcome, *self.ids}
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

    def check_known(self, labels: Iterable[Label], user: str) -> None:
        absent = [label for label in labels if label not in self]
        if absent and Placeholder.UNKNOWN not in self:
            raise ValueError(
                f"{user}: the data has no column {quoted(absent)}. "
                + suggestion(absent[0], self.labels, "Columns")
            )

    def select(self, columns: Any, *kinds: Kind, user: str) -> Labels:
        """Resolve a ``columns`` option: a label, several, or None for all of these kinds."""
        kinds = kinds or tuple(Kind)
        if columns is None:
            return self.of_kind(*kinds)
        labels = as_labels(columns)
        self.check_known(labels, user)
        for label in labels:
            if label == self.outcome:
                raise ValueError(
                    f"{user}: column {label!r} is the outcome, which is never a predictor. "
                    "Leave it out of this step."
                )
            if label in self and label not in self.unsure and self.kind(label) not in kinds:
                raise ValueError(
                    f"{user}: column {label!r} must be {' or '.join(k.value for k in kinds)}, "
                    f"but its dtype is {self.empty.dtype(label)}. Convert it or leave it out."
                )
        return labels


def as_labels(columns: Any) -> Labels:
    """One label or several, as a tuple without repeats."""
    return tuple(dict.fromkeys(columns)) if pd.api.types.is_list_like(columns) else (columns,)
