"""A suggested step with its reason, and a list of them as Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from daskprep.estimators.base import Estimator
from daskprep.reporting.findings import Findings
from daskprep.table import Labels
from daskprep.table.schema import Placeholder

LINE_WIDTH = 79
INDENT = " " * 8


class Advice(NamedTuple):
    reason: str
    """Never holds users' text, since it becomes a comment."""
    estimator: Callable[..., Estimator]
    first: Any
    """The argument that is given by position, or None."""
    options: dict[str, Any]

    def build(self) -> Estimator:
        return self.estimator(*([] if self.first is None else [self.first]), **self.options)


def is_spelled_out(steps: list[Advice], ids: Labels) -> bool:
    """Whether every column they name has a label that text can hold, unlike a date or a tuple."""
    named = [*ids, *(item for step in steps for item in step.first or ())]
    return all(isinstance(item, str | int) for item in named)


def python_code(steps: list[Advice], found: Findings) -> str:
    positions = {label: i for i, label in enumerate(found.columns)}

    def spell(item: Any) -> str:
        """``repr`` lets no name end its string or its line."""
        return repr(item) if isinstance(item, str | int) else f"data.columns[{positions[item]}]"

    lines = ["recipe = dp.Recipe(["]
    for step in steps:
        lines += [f"    # {step.reason}", *_call(step, spell)]
    y = "y" if found.outcome is Placeholder.OUTCOME else None
    if found.outcome not in (None, Placeholder.OUTCOME):
        y = f"y={spell(found.outcome)}"
    lines.append(f"], ids=[{', '.join(map(spell, found.ids))}])" if found.ids else "])")
    return "\n".join([*lines, f"prepared = recipe.fit_transform(data{f', {y}' if y else ''})"])


def _call(step: Advice, spell: Callable[[Any], str]) -> list[str]:
    opening = f"    dp.{step.estimator.__name__}("
    options = [f"{name}={value!r}" for name, value in step.options.items()]
    if step.first is None:
        return [f"{opening}{', '.join(options)}),"]
    closing = "".join(f", {option}" for option in options) + "),"
    if isinstance(step.first, dict):
        entries = [f"{INDENT}{name!r}: {text!r}," for name, text in step.first.items()]
        return [opening + "{", *entries, "    }" + closing]
    items = list(map(spell, step.first))
    if len(whole := f"{opening}[{', '.join(items)}]{closing}") <= LINE_WIDTH:
        return [whole]
    rows = [INDENT]
    for item in items:
        if len(rows[-1]) + len(item) >= LINE_WIDTH and rows[-1] != INDENT:
            rows.append(INDENT)
        rows[-1] += f"{item}, "
    return [f"{opening}[", *(row.rstrip() for row in rows), f"    ]{closing}"]
