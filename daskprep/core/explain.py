"""The planner's run, rehearsed on outlines instead of data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from daskprep.core.planner import Offer, Planner, Request, Scan, Scans
from daskprep.core.step import Lesson, Step
from daskprep.stats.base import Statistic
from daskprep.support.wording import counted
from daskprep.table import Schema
from daskprep.table.schema import Placeholder


class Plan(str):
    """The scans that a fit expects to take. Text, which shows without quotes."""

    n_scans: int

    def __repr__(self) -> str:
        return str(self)


class _Rehearsal(Planner):
    def __init__(self, schema: Schema, is_counted: bool) -> None:
        super().__init__(schema)
        self.is_counted = is_counted
        self.n_scans = 0
        self.lines: list[str] = []
        self.scans_taken: dict[int, int] = {}

    def scan(self, requests: list[Request]) -> Scans[None]:
        if not (self.is_counted or self.n_scans) and any(r.statistic.positional for r in requests):
            yield from self.scan([])
            self.lines.append("  count   the rows of each partition, from one column")
        yield Scan([])
        self.n_scans += 1
        self.lines.append(f"Scan {self.n_scans}")
        for request in requests:
            statistic = request.statistic
            taken = self.scans_taken[id(request)] = self.scans_taken.get(id(request), 0) + 1
            if taken == statistic.scans:
                request.result = True
            is_open = Placeholder.UNKNOWN in statistic.columns
            columns = counted(len(statistic.columns) - is_open, "column")
            columns += " and those added" if is_open else ""
            part = f" ({taken} of {statistic.scans})" if statistic.scans > 1 else ""
            self.lines.append(f"  gather  {statistic.name} of {columns}{part}")

    def learn(self, step: Step, results: list[Any]) -> Lesson:
        self.history.append(step.outline(self.schema))
        self.schema = self.history[-1].sketch(self.schema)
        if self.lines and self.lines[-1].startswith("  learn"):
            self.lines[-1] += f", {step.title}"
        else:
            self.lines += [*([] if self.lines else ["Before any scan"]), f"  learn   {step.title}"]
        return []

    def work_out(self, offer: Any, lessons: Any, results: list[Any]) -> Any:
        return True

    def derive(self, want: Statistic[Any], request: Request | Offer) -> Any:
        return True

    def assemble(self, want: Statistic[Any], parts: Any, results: list[Any]) -> Any:
        return True


def explain(schema: Schema, steps: Sequence[Step], is_counted: bool = True) -> Plan:
    """``is_counted``: whether it is known where each partition starts."""
    rehearsal = _Rehearsal(schema, is_counted)
    n_scans = len(list(rehearsal.fit(steps)))
    plan = Plan("\n".join([f"{counted(n_scans, 'scan')} planned", *rehearsal.lines]))
    plan.n_scans = n_scans
    return plan
