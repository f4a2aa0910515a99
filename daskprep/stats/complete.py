"""What statistics of the complete rows have in common."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from daskprep.stats.base import State, Statistic
from daskprep.table import Label, Labels


@dataclass(frozen=True)
class CompleteRows(Statistic[State]):
    guards: Labels = field(default=(), kw_only=True)
    """More columns, of any kind, in which a gap excludes the row."""

    @property
    def reads(self) -> Labels:
        return tuple(dict.fromkeys(self.columns + self.guards))

    def covers(self, wanted: Statistic[Any]) -> bool:
        return (
            isinstance(wanted, CompleteRows)
            and replace(wanted, columns=self.columns, guards=self.guards) == self
            and set(wanted.columns) <= set(self.columns)
            and set(wanted.reads) <= set(self.reads)
        )

    def same_rows(self, gappy: Iterable[Label]) -> bool:
        """False if a column that has since been dropped cost the gathered result some rows."""
        return set(gappy) <= set(self.reads)
