"""Naming a Dask frame that was made by a join or by a user's function, for one block only."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field
from typing import Any

from daskprep.engine.frames.expressions import name_of
from daskprep.remembering.reach import Place, Reach, Unreachable
from daskprep.remembering.versions import expression_versions
from daskprep.table.fingerprint import fingerprint

_FROM_FUNCTIONS = ("FromMap", "Delayed", "_Delayed")


@dataclass
class _Seen:
    settings: dict[Place, str]
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    tallies: set[Place] = field(default_factory=set)
    """What reading the frame changes, such as a count of the reads, says nothing of its rows."""

    def changes(self, settings: dict[Place, str]) -> set[Place]:
        return {place for place, _ in self.settings.items() ^ settings.items()} - self.tallies


class DerivedFrames:
    """By Dask's name for it, each frame as it was when last read."""

    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = {}

    def version(self, expression: Any) -> str | None:
        """None if it could change unnoticed."""
        if (reach := _reach(expression)) is None:
            return None
        seen = self._seen.setdefault(expression._name, _Seen(reach.settings))
        if seen.changes(reach.settings):
            seen = self._seen[expression._name] = _Seen(reach.settings, tallies=seen.tallies)
        return fingerprint([seen.name, reach.tables])

    def note_read(self, expression: Any) -> None:
        if (seen := self._seen.get(expression._name)) and (reach := _reach(expression)):
            seen.tallies |= seen.changes(reach.settings)


def _reach(expression: Any) -> Reach | None:
    reach = Reach()
    try:
        for number, step in enumerate(expression.walk()):
            earlier = step.dependencies()
            if not earlier and None not in (versions := expression_versions(step)):
                reach.tables += versions
            elif not (earlier or name_of(step).startswith(_FROM_FUNCTIONS)):
                return None
            else:
                for place, operand in enumerate(step.operands):
                    if not any(operand is other for other in earlier):
                        reach.add(operand, (number, place))
    except (Unreachable, RecursionError):
        return None
    return None if None in reach.tables else reach
