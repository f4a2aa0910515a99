"""The report's words and figures as text, the same in a terminal and on a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from daskprep.checking.limits import Share
from daskprep.reporting.findings import ColumnSummary, Findings
from daskprep.reporting.trend import Group, Trend
from daskprep.stats.moments.dependence import equation
from daskprep.support.wording import counted, plain
from daskprep.table import Kind

LONGEST_VALUE = 40
DIGITS = 4
LEAST_FULL_BAR = 0.05
"""Bars are drawn against the strongest share, but a trifle should not fill one."""
ESTIMATES = "~ marks an estimate, for a column with too many distinct values to count in memory."
RANKING = (
    "The share of the outcome that each predictor explains alone: r², η² or Cramér's V². "
    "Many levels explain some by chance, so the order is by what lies beyond that."
)


def number(value: float | None, digits: int = DIGITS) -> str:
    """Whole numbers in full; others to a few digits, and at least to the unit."""
    if value is None:
        return ""
    if isinstance(value, int):
        return str(value)
    if value and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    digits = max(digits, len(str(int(abs(value)))))
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def value(item: Any) -> str:
    """A cell of the table. Text is quoted where its edges would otherwise not show."""
    if isinstance(item, float):
        return number(item, 7)
    if isinstance(item, pd.Timestamp):
        return str(item).removesuffix(" 00:00:00")
    is_unclear = isinstance(item, str) and (not item or item != item.strip())
    text = repr(item) if is_unclear else str(item)
    return plain(text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 3]}...")


def percent(fraction: float) -> str:
    return str(Share(round(fraction * 1e9), 10**9))


def correlation(coefficient: float) -> str:
    """Short enough for a cell of a heat map."""
    return "" if np.isnan(coefficient) else f"{coefficient:z.2f}".replace("0.", ".")


def mark(column: ColumnSummary, field: str) -> str:
    return "~" if field in column.estimated else ""


def heading(found: Findings) -> str:
    outcome = "" if found.outcome is None else f", outcome {plain(found.outcome)}"
    return f"{counted(found.n_rows, 'row')}, {counted(len(found.columns), 'column')}{outcome}"


def types(found: Findings) -> str:
    tally = Counter(column.type for column in found.columns.values())
    return ", ".join(f"{count:,} {plain(name)}" for name, count in tally.most_common())


def gaps(column: ColumnSummary, n_rows: int) -> str:
    return f"{column.n_missing:,} ({Share(column.n_missing, n_rows)})" if column.n_missing else "0"


def distinct(column: ColumnSummary) -> str:
    if column.n_distinct is None:
        return ""
    if "n_distinct" in column.estimated:
        return f"~{float(f'{column.n_distinct:.2g}'):,.0f}"
    return f"{column.n_distinct:,}"


def _digits(column: ColumnSummary) -> int:
    """A narrow column far from zero needs more before its figures differ."""
    size, span = max(abs(column.min), abs(column.max)), column.max - column.min
    return DIGITS + (min(int(np.log10(size / span)), 11) if 0 < span < size else 0)


def figures(column: ColumnSummary) -> dict[str, str]:
    """Those that it has of min, median, max, mean and sd."""
    if column.min is None:
        return {}
    if column.kind is not Kind.NUMBER:
        return {"min": value(column.min), "max": value(column.max)}
    digits = _digits(column)
    texts = {name: number(getattr(column, name), digits) for name in ("min", "median", "max")}
    texts |= {"mean": number(column.mean, digits), "sd": number(column.sd)}
    return {name: text for name, text in texts.items() if text}


def levels(column: ColumnSummary, most: int) -> list[tuple[str, str]]:
    """The commonest values with their counts or, if none stands out, an example."""
    if not column.levels:
        return [("no values" if column.example is None else f"such as {value(column.example)}", "")]
    return [(value(item), f"{mark(column, 'levels')}{n:,}") for item, n in column.levels[:most]]


def near_zero(column: ColumnSummary, n_rows: int) -> str:
    if column.n_distinct == 0:
        return "no values"
    commonest, count = column.levels[0] if column.levels else (None, 0)
    if column.n_distinct == 1:
        return f"always {value(commonest)}"
    rough = mark(column, "levels")
    evidence = [
        f"{value(commonest)} in {rough}{Share(count, n_rows)} of rows" if count else "",
        f"frequency ratio {rough}{column.freq_ratio:,.1f}",
        f"{mark(column, 'percent_unique')}{number(column.percent_unique, 2)}% unique",
        "an estimated verdict" if "near_zero" in column.estimated else "",
    ]
    return ", ".join(filter(None, evidence))


def equations(found: Findings) -> list[str]:
    return [plain(equation(label, terms)) for label, terms in (found.linear_combos or {}).items()]


def ranking(found: Findings) -> Iterable[tuple[str, float, tuple[str, str, str]]]:
    """Each predictor and its bar, from 0 to 1; then its share beyond chance, share and p-value."""
    assert found.association is not None
    longest = found.association["adjusted"].fillna(0).to_numpy().max(initial=LEAST_FULL_BAR)
    for label, whole, _, p_value, adjusted in found.association.itertuples(name=None):
        if np.isnan(whole):
            yield plain(label), 0, ("", "", "")
        else:
            chance = "<0.001" if p_value < 0.001 else "" if np.isnan(p_value) else f"{p_value:.3f}"
            yield plain(label), adjusted / longest, (percent(adjusted), percent(whole), chance)


def group(rows: Group) -> str:
    """Such as "2 to 5"."""
    if len(rows.ends) == 2 and isinstance(rows.ends[0], float) and np.isfinite(rows.ends).all():
        low, high = rows.ends
        digits = 3 + int(
            np.clip(np.log10(max(abs(low), abs(high)) / (high / 2 - low / 2 or 1)), 0, 12)
        )
        return " to ".join(number(end, digits) for end in rows.ends)
    if len(rows.ends) == 2 and isinstance(rows.ends[0], pd.Timestamp):
        days = [str(end.date()) for end in rows.ends]
        return " to ".join(days if days[0] != days[1] else map(value, rows.ends))
    return " to ".join(map(value, rows.ends)) or "(gap)"


def group_mean(rows: Group, trend: Trend, outcome: ColumnSummary) -> str:
    """Nothing for several classes, or for times."""
    if trend.classes:
        return percent(rows.means[0]) if len(trend.classes) == 1 else ""
    is_plain = outcome.kind is Kind.NUMBER and np.isfinite(rows.means[0])
    return number(rows.means[0], _digits(outcome)) if is_plain else ""


def first_rows(found: Findings, most_columns: int) -> Iterable[list[str]]:
    columns = list(found.first_rows.values())[:most_columns]
    return (
        ["" if cell is None else value(cell) for cell in row] for row in zip(*columns, strict=True)
    )


def notes(found: Findings) -> Iterable[str]:
    yield from found.notes
    if any(column.estimated for column in found.columns.values()):
        yield ESTIMATES
