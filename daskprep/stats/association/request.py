"""Asking for associations on a user's behalf, and refusing an outcome that has none."""

from __future__ import annotations

from daskprep.stats.association.statistic import Associated, Associations, Unmeasured
from daskprep.stats.association.strength import Strength
from daskprep.support.limits import MAX_CLASSES, check_classes
from daskprep.support.options import check_number
from daskprep.table import Label, Schema


def request(schema: Schema, groups: int, user: str) -> Associations:
    check_number("groups", groups, 0, 100, whole=True)
    if schema.outcome is None:
        raise ValueError(f"{user} needs an outcome. Give y, as a column's name or as values.")
    return Associations.of(schema, groups=groups)


def strengths_of(found: Associated, outcome: Label, user: str) -> dict[Label, Strength]:
    """Refuses an outcome that is neither numbers nor classes."""
    if (why := found.unmeasured.get(outcome)) is Unmeasured.TOO_MANY:
        check_classes(MAX_CLASSES + 1, outcome)
    if why:
        raise ValueError(f"{user}: the outcome {outcome!r} {why.value}. Make it numbers or text.")
    return found.strengths
