"""What a check found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from daskprep.checking.levels import compare_levels
from daskprep.checking.limits import Limits, Problem, Share
from daskprep.checking.numbers import compare_numbers
from daskprep.stats.portraits import NumberPortrait, Portrait, TextPortrait
from daskprep.support.wording import counted, plain
from daskprep.table import Kind, Label

WORDS = {
    "no rows": "is empty",
    "missing": "is missing",
    "kind": "is of another kind",
    "refused": "cannot be transformed",
    "gaps": "has more gaps",
    "constant": "has gone constant",
    "scale": "has changed scale",
    "distribution": "has another distribution",
    "range": "is out of range",
    "case": "has changed case",
    "new levels": "has new levels",
    "vanished levels": "has lost levels",
}
"""Each kind of problem, as said of its column."""
MOST_PRINTED = 50


class Pair(NamedTuple):
    """A column in fit, and now."""

    column: Label
    kind: Kind
    before: Portrait
    now: Portrait

    @np.errstate(all="ignore")
    def compare(self, limits: Limits) -> list[Problem]:
        return [*self._gaps(limits), *self._values(limits)]

    def _gaps(self, limits: Limits) -> Iterator[Problem]:
        before, now = (Share(p.n_gaps, p.n_rows) for p in (self.before, self.now))
        # A column's first gaps, or the loss of its last values, matter sooner.
        is_new = not (self.before.n_gaps and self.now.n_present)
        most = limits.max_gaps / 5 if is_new and limits.max_gaps < 1 else limits.max_gaps
        if limits.are_exceeded(before, now, most):
            yield Problem(self.column, "gaps", f"{before} gaps", f"{now} gaps")

    def _values(self, limits: Limits) -> Iterator[Problem]:
        label, kind, before, now = self
        if kind is Kind.DATE or not (before.n_present and now.n_present):
            return
        if isinstance(before, NumberPortrait) and isinstance(now, NumberPortrait):
            yield from compare_numbers(label, before, now, limits, kind is Kind.BOOLEAN)
        elif isinstance(before, TextPortrait) and isinstance(now, TextPortrait):
            yield from compare_levels(label, before, now, limits)


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """How new data differs from what a fit saw. Prints in plain words.

    Attributes
    ----------
    ok : bool
    problems : DataFrame
        A row for each: ``column``, ``kind``, and in words what was ``expected`` and ``found``.
    n_rows, n_columns, n_scans_ : int
        The rows read, the columns checked, and how many times the data was read.
    """

    listed: list[Problem]
    pairs: list[Pair]
    n_rows: int
    n_columns: int
    n_scans_: int = 1

    @property
    def ok(self) -> bool:
        return not self.listed

    def __bool__(self) -> bool:
        """Or ``assert fit.check(new)`` would always pass."""
        return self.ok

    @property
    def problems(self) -> pd.DataFrame:
        table = pd.DataFrame(self.listed, columns=Problem._fields, dtype=object)
        return table.astype(dict.fromkeys(Problem._fields[1:], "str"))

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON."""
        problems = [{**p._asdict(), "column": _as_json(p.column)} for p in self.listed]
        return {"ok": self.ok, "rows": self.n_rows, "columns": self.n_columns, "problems": problems}

    @property
    def heading(self) -> str:
        problems = counted(len(self.listed), "problem") if self.listed else "No problems"
        return f"{problems} in {counted(self.n_rows, 'row')} of {counted(self.n_columns, 'column')}"

    def __repr__(self) -> str:
        lines = [self.heading]
        for column, kind, expected, found in self.listed[:MOST_PRINTED]:
            lines.append(f"  {'The table' if column is None else column} {WORDS[kind]}")
            lines += [f"    expected  {expected}", f"    found     {found}"]
        if len(self.listed) > MOST_PRINTED:
            lines.append(f"  and {len(self.listed) - MOST_PRINTED:,} more")
        return "\n".join(map(plain, lines))


def _as_json(label: Label) -> Any:
    return label if isinstance(label, str | int | None) else str(label)
