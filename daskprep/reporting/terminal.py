"""A report in a terminal. Users' text only ever goes into ``Text``, which reads no markup."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text

from daskprep.reporting import phrases
from daskprep.reporting.findings import ColumnSummary, Findings
from daskprep.support.wording import counted, plain

WIDTH = 120
"""Of ``str(report)``, which does not depend on where it is printed."""
MOST_LINES = 20
MOST_SHOWN = 8
"""Columns of the first rows."""
RANK_WIDTH = 20
BARS, ASCII_BARS = " ▁▂▃▄▅▆▇█", " .,:-=+*#"


def as_text(renderable: RenderableType) -> str:
    file = io.StringIO()
    console = Console(file=file, width=WIDTH, color_system=None, force_jupyter=False)
    console.print(renderable, crop=False)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def sections(found: Findings, recipes: dict[str, str], is_ascii: bool) -> Iterator[RenderableType]:
    yield Text(f"Report: {phrases.heading(found)}, in {counted(found.n_scans_, 'scan')}", "bold")
    yield Text()
    yield _columns(found, bars := ASCII_BARS if is_ascii else BARS)
    if found.n_rows and found.first_rows:
        yield from _first_rows(found)
    if found.alerts:
        lines = [f"{kind}: {plain(label)}: {text}" for kind, label, text in found.alerts]
        yield from _section("Alerts", lines)

    flagged = [found.columns[label] for label in found.near_zero]
    lines = [f"{plain(c.name)}: {phrases.near_zero(c, found.n_rows)}" for c in flagged]
    yield from _section("Near-zero variance", lines)
    if found.correlation is not None:
        lines = [f"{r:6.3f}  {plain(a)} and {plain(b)}" for a, b, r in found.pairs[:MOST_LINES]]
        yield from _section(f"Correlations over {found.cutoff:g}", lines, found.n_pairs)
    if found.linear_combos is not None:
        yield from _section("Linear combinations", phrases.equations(found))
    if found.association is not None:
        lines = [
            f"{adjusted:>6}  {bars[-1] * round(RANK_WIDTH * length):<{RANK_WIDTH}}  {name}"
            for name, length, (adjusted, _, _) in phrases.ranking(found)
        ]
        title = f"Association with {plain(found.outcome)}, as the share explained beyond chance"
        yield from _section(title, lines, most=len(lines))
    if notes := list(phrases.notes(found)):
        yield from _section("Notes", notes)

    if not recipes:
        yield from _section("Suggested recipe", ["none: no predictor is both usable and varied"])
    for language, code in recipes.items():
        yield Text(f"\nSuggested recipe, in {language}", "bold")
        # Neither indented nor wrapped, so that it can be pasted.
        yield Segments([Segment(f"{plain(line)}\n") for line in code.splitlines()])


def _section(
    title: str, lines: Sequence[str], total: int = 0, most: int = MOST_LINES
) -> Iterator[RenderableType]:
    shown = list(lines[:most])
    if (more := max(total, len(lines)) - len(shown)) > 0:
        shown.append(f"and {more:,} more")
    yield Text(f"\n{title}", "bold")
    yield Padding(Text("\n".join(shown) or "none"), (0, 0, 0, 2), expand=False)


def _first_rows(found: Findings) -> Iterator[RenderableType]:
    labels = list(found.first_rows)[:MOST_SHOWN]
    some = f", in {MOST_SHOWN} of the columns" if len(found.first_rows) > MOST_SHOWN else ""
    table = Table(
        *(Column(Text(plain(c)), overflow="fold") for c in labels), box=None, pad_edge=False
    )
    for row in phrases.first_rows(found, MOST_SHOWN):
        table.add_row(*map(Text, row))
    yield Text(f"\nFirst rows{some}", "bold")
    yield Padding(table, (0, 0, 0, 2), expand=False)


def _columns(found: Findings, bars: str) -> Table:
    table = Table(
        Column("column", overflow="fold", max_width=32),
        Column("type", no_wrap=True),
        Column("gaps", justify="right", no_wrap=True),
        Column("distinct", justify="right", no_wrap=True),
        Column("values", overflow="fold", ratio=1),
        box=None,
        pad_edge=False,
        expand=True,
    )
    for column in found.columns.values():
        table.add_row(
            Text(plain(column.name), "yellow" if column.near_zero else ""),
            Text(plain(column.type)),
            Text(phrases.gaps(column, found.n_rows)),
            Text(phrases.distinct(column)),
            _values(column, bars),
        )
    return table


def _values(column: ColumnSummary, bars: str) -> Text:
    figures = phrases.figures(column)
    if not figures or column.n_distinct == 1:
        return Text(", ".join(f"{v} ({n})" if n else v for v, n in phrases.levels(column, 3)))
    parts = [f"{figures.pop('min')} to {figures.pop('max')}"]
    parts += [f"{name} {figure}" for name, figure in figures.items()]
    parts += [f"{column.n_infinite:,} infinite"] if column.n_infinite else []
    tallest = max(column.histogram, default=0)
    # Rounding up keeps a lone outlier in sight.
    sparkline = "".join(bars[math.ceil(n / tallest * (len(bars) - 1))] for n in column.histogram)
    return Text.assemble((f"{sparkline:<17}", "cyan"), ", ".join(parts))
