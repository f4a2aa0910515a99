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
BARS, ASCII_BARS = " ▁▂▃▄▅▆▇█", " .,:-=+*#"


def as_text(renderable: RenderableType) -> str:
    file = io.StringIO()
    console = Console(file=file, width=WIDTH, color_system=None, force_jupyter=False)
    console.print(renderable, crop=False)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def sections(found: Findings, recipes: dict[str, str], is_ascii: bool) -> Iterator[RenderableType]:
    yield Text(f"Report: {phrases.heading(found)}, in {counted(found.n_scans_, 'scan')}", "bold")
    yield Text()
    yield _columns(found, ASCII_BARS if is_ascii else BARS)

    flagged = [found.columns[label] for label in found.near_zero]
    lines = [f"{plain(c.name)}: {phrases.near_zero(c, found.n_rows)}" for c in flagged]
    yield from _section("Near-zero variance", lines)
    if found.correlation is not None:
        lines = [f"{r:6.3f}  {plain(a)} and {plain(b)}" for a, b, r in found.pairs[:MOST_LINES]]
        yield from _section(f"Correlations over {found.cutoff:g}", lines, found.n_pairs)
    if found.linear_combos is not None:
        yield from _section("Linear combinations", phrases.equations(found))
    if closest := phrases.closest_to_outcome(found, 5):
        lines = [f"{r:6.3f}  {name}" for name, r in closest]
        yield from _section(f"Most correlated with {plain(found.outcome)}", lines)
    if notes := list(phrases.notes(found)):
        yield from _section("Notes", notes)

    if not recipes:
        yield from _section("Suggested recipe", ["none: no predictor is both usable and varied"])
    for language, code in recipes.items():
        yield Text(f"\nSuggested recipe, in {language}", "bold")
        # Neither indented nor wrapped, so that it can be pasted.
        yield Segments([Segment(f"{plain(line)}\n") for line in code.splitlines()])


def _section(title: str, lines: Sequence[str], total: int = 0) -> Iterator[RenderableType]:
    shown = list(lines[:MOST_LINES])
    if (more := max(total, len(lines)) - len(shown)) > 0:
        shown.append(f"and {more:,} more")
    yield Text(f"\n{title}", "bold")
    yield Padding(Text("\n".join(shown) or "none"), (0, 0, 0, 2), expand=False)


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
