"""The recipe that a report's findings call for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from daskprep.estimators.base import Estimator
from daskprep.estimators.dates import DateParts
from daskprep.estimators.drop import Drop
from daskprep.estimators.levels import FillLevels, PoolRare
from daskprep.estimators.matrix import DummyVars
from daskprep.estimators.preprocess.estimator import PreProcess
from daskprep.reporting.findings import ColumnSummary, Findings
from daskprep.table import Kind, Label
from daskprep.table.schema import Placeholder

MOST_LEVELS = 20
"""A factor with more has its rare levels pooled."""
IDENTIFIER_SHARE = 0.9
"""Text with this many distinct values for each row names its rows rather than describing them."""
SKEW = 0.2
"""Between mean and median, in standard deviations. An exponential column has 0.31."""
LEVEL_TYPES = ("text", "category", "boolean")
LINE_WIDTH = 79
INDENT = " " * 8


class Advice(NamedTuple):
    reason: str
    estimator: Callable[..., Estimator]
    first: Any
    """The argument that is given by position."""
    options: dict[str, Any]

    def build(self) -> Estimator:
        return self.estimator(self.first, **self.options)


def advise(found: Findings, nzv_options: dict[str, float]) -> list[Advice]:
    """Steps from the table to a numeric one without gaps; none if no predictor is of use."""
    unfit: dict[str, list[Label]] = defaultdict(list)
    kept: list[ColumnSummary] = []
    can_combine = _leaves_enough_rows(found)
    for column in found.predictors:
        reason = _why_unfit(column, found.n_rows)
        if column.name in (found.linear_combos or ()) and not (
            can_combine and _are_numbers(found, column.name)
        ):
            reason = reason or "Linear combinations of other columns"
        if reason:
            unfit[reason].append(column.name)
        else:
            kept.append(column)
    if all(column.near_zero for column in kept):
        return []
    steps = [Advice(reason, Drop, labels, {}) for reason, labels in unfit.items()]
    if dates := [column.name for column in kept if column.kind is Kind.DATE]:
        steps.append(Advice("Dates as numbers", DateParts, dates, {}))
    if numbers := [column for column in kept if column.kind in (Kind.NUMBER, Kind.DATE)]:
        steps.append(_preprocess(found, numbers, can_combine, nzv_options))
    return steps + _encode([c for c in kept if c.kind in (Kind.FACTOR, Kind.BOOLEAN)])


def _leaves_enough_rows(found: Findings) -> bool:
    """For linearCombo, which also sees the columns that the report left out, and dates' parts."""
    n_dates = sum(column.kind is Kind.DATE for column in found.predictors)
    inputs = [column for column in found.predictors if column.kind in (Kind.NUMBER, Kind.DATE)]
    surely_complete = found.n_rows - sum(column.n_missing for column in inputs)
    width = len(inputs) + n_dates * len(DateParts([]).parts)
    return not found.not_combined and (not n_dates or surely_complete > width)


def _are_numbers(found: Findings, dependent: Label) -> bool:
    """Whether PreProcess, which passes booleans through, sees all of this combination."""
    members = [dependent, *(found.linear_combos or {})[dependent]]
    return all(found.columns[label].kind is Kind.NUMBER for label in members)


def _why_unfit(column: ColumnSummary, n_rows: int) -> str | None:
    holds_objects = column.kind is Kind.FACTOR and column.type not in LEVEL_TYPES
    if column.n_distinct is None or column.kind is Kind.OTHER or holds_objects:
        return "Neither numbers, levels nor dates: convert these to keep them"
    if column.n_distinct == 0:
        return "No values"
    is_unique = column.n_distinct > max(IDENTIFIER_SHARE * (n_rows - column.n_missing), MOST_LEVELS)
    if column.kind is Kind.NUMBER:
        is_too_large = column.sd is None and column.n_distinct > 1
        if column.n_infinite or is_too_large:
            return "Infinite or huge values: replace them with gaps to keep these"
        counts_rows = is_unique and column.type == "integer" and column.max - column.min < n_rows
        return "Row numbers" if counts_rows else None
    if column.near_zero:
        return "Near-zero variance"
    return "Identifiers or free text" if is_unique and column.kind is Kind.FACTOR else None


def _is_skewed(column: ColumnSummary) -> bool:
    if column.mean is None or column.median is None or not column.sd or column.near_zero:
        return False
    is_graded = (column.n_distinct or 0) > MOST_LEVELS
    return is_graded and abs(column.mean - column.median) > SKEW * column.sd


def _preprocess(
    found: Findings, numbers: list[ColumnSummary], can_combine: bool, nzv_options: dict[str, float]
) -> Advice:
    labels = {column.name for column in numbers}
    wanted = {
        # Some parts of a date, such as its hour, are often constant.
        "nzv": any(column.near_zero or column.kind is Kind.DATE for column in numbers),
        "corr": any({pair.first, pair.second} <= labels for pair in found.pairs),
        "linearCombo": can_combine and not labels.isdisjoint(found.linear_combos or ()),
        "YeoJohnson": any(map(_is_skewed, numbers)),
        "center": True,
        "scale": True,
        "medianImpute": any(column.n_missing for column in numbers),
    }
    given = nzv_options | ({"cutoff": found.cutoff} if wanted["corr"] else {})
    defaults = PreProcess().get_params()
    options = {name: value for name, value in given.items() if value != defaults[name]}
    return Advice("Numeric columns", PreProcess, [m for m in wanted if wanted[m]], options)


def _encode(factors: list[ColumnSummary]) -> list[Advice]:
    steps = []
    if gappy := [
        column.name for column in factors if column.n_missing and column.kind is Kind.FACTOR
    ]:
        steps.append(Advice("Gaps as a level of their own", FillLevels, gappy, {}))
    if many := [column.name for column in factors if (column.n_distinct or 0) > MOST_LEVELS]:
        options = {"min_share": 0, "max_levels": MOST_LEVELS}
        steps.append(Advice("Only the commonest levels", PoolRare, many, options))
    if factors:
        steps.append(Advice("Levels as indicators", DummyVars, "~ .", {"full_rank": True}))
    if any(column.n_missing for column in factors if column.kind is Kind.BOOLEAN):
        steps.append(Advice("Gaps in booleans", PreProcess, ["medianImpute"], {}))
    return steps


def is_spelled_out(steps: list[Advice]) -> bool:
    """Whether every column they name has a label that text can hold, unlike a date or a tuple."""
    return all(isinstance(item, str | int) for step in steps for item in step.first)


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
    return "\n".join(
        [*lines, "])", f"prepared = recipe.fit_transform(data{f', {y}' if y else ''})"]
    )


def _call(step: Advice, spell: Callable[[Any], str]) -> list[str]:
    opening = f"    dp.{step.estimator.__name__}("
    closing = "".join(f", {name}={value!r}" for name, value in step.options.items()) + "),"
    if isinstance(step.first, str):
        return [f"{opening}{spell(step.first)}{closing}"]
    items = list(map(spell, step.first))
    if len(whole := f"{opening}[{', '.join(items)}]{closing}") <= LINE_WIDTH:
        return [whole]
    rows = [INDENT]
    for item in items:
        if len(rows[-1]) + len(item) >= LINE_WIDTH and rows[-1] != INDENT:
            rows.append(INDENT)
        rows[-1] += f"{item}, "
    return [f"{opening}[", *(row.rstrip() for row in rows), f"    ]{closing}"]
