"""The outcome against one predictor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from daskprep.core.execution import Execution
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.inputs import open_source
from daskprep.plot import canvas
from daskprep.reporting import phrases
from daskprep.reporting.sample import Outcome, as_floats, as_series, has_levels
from daskprep.reporting.trend import Trend, trend
from daskprep.stats.counts.classes import whole_classes
from daskprep.stats.counts.distinct import FewValues
from daskprep.stats.rows.sample import RowSample
from daskprep.support.options import check_number
from daskprep.support.wording import counted
from daskprep.table import Label
from daskprep.table.schema import Placeholder

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_GROUPS = 12
GROUPS = 5
COLOURS = (canvas.BLUE, canvas.ORANGE, "#3aa876", "#d99a1c")


def outcome(
    data: Data, y: Any, column: Label, *, sample_rows: int = 10_000, ax: Axes | None = None
) -> Axes:
    """The outcome against a predictor, whatever their kinds.

    Two numbers are drawn as points, under the mean outcome in each of twelve ranges. Otherwise
    each level or range gets the mean and quartiles of the outcome, or the shares of its four
    commonest classes; of two classes, that of the rarer. One scan, or two for a table longer
    than ``sample_rows``.

    Parameters
    ----------
    data : DataFrame or 2-D array
    y : column name or values
    column : label
        The predictor.
    sample_rows : int
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> pets = pd.DataFrame({"kg": [3, 4, 6, 20, 40], "kind": ["cat"] * 3 + ["dog"] * 2})
    >>> dp.plot.outcome(pets, "kind", "kg").get_xlabel()
    'share of rows where kind is dog'
    """
    check_number("sample_rows", sample_rows, 1, whole=True)
    source = open_source(data, y)
    if (label := source.schema.outcome) is None:
        raise ValueError("plot.outcome needs an outcome. Give y, as a column's name or as values.")
    if len(chosen := source.schema.select([column], user="plot.outcome")) != 1:
        raise ValueError(f"plot.outcome draws one column, but {column!r} chooses {len(chosen)}.")
    column, labels = chosen[0], (*chosen, label)
    [drawn] = Scanner(source, Execution()).gather(RowSample(labels, sample_rows, seed=0))
    rows = as_series(drawn.rows, source.schema)
    for each in labels:
        if each not in rows or not rows[each].count():
            raise ValueError(f"plot.outcome: column {each!r} has no numbers, dates or levels.")
    xs, ys = rows[column], rows[label]
    few = FewValues(frozenset(ys.dropna()), False)
    has_classes = has_levels(ys) or (ys.dtype.kind == "f" and whole_classes(few, GROUPS))
    target = Outcome.of(ys, has_classes)
    found = trend(xs, target, MOST_GROUPS)
    x_name, y_name = (
        canvas.text(column),
        "y" if label is Placeholder.OUTCOME else canvas.text(label),
    )

    ax = canvas.axes(ax)
    if has_classes or has_levels(xs):
        _by_group(ax, found, ys, y_name)
        rest = counted(found.n_levels_left_out, "rarer level")
        ax.set_ylabel(
            f"{x_name} (rows)" + (f",\nbut for {rest}" if found.n_levels_left_out else "")
        )
    else:
        _as_points(ax, found, xs, ys)
        ax.set(xlabel=x_name, ylabel=y_name)
    # A line above the caption, which long names would run into.
    canvas.title(ax, f"{y_name} by {x_name}\n", canvas.caption(drawn.n_eligible, sample_rows))
    return ax


def _on_axis(values: Any, like: pd.Series) -> Any:
    """Floats as matplotlib takes them: dates as dates, and durations in days."""
    values = np.asarray(values, dtype=float)
    if like.dtype.kind == "M":
        return pd.to_datetime(values, unit="us").to_numpy()
    return values / 86_400e6 if like.dtype.kind == "m" else values


def _as_points(ax: Axes, found: Trend, xs: pd.Series, ys: pd.Series) -> None:
    x, y = as_floats(xs), as_floats(ys)
    style: dict[str, Any] = {"s": 10, "alpha": 0.5, "linewidths": 0, "color": canvas.GREY}
    ax.scatter(_on_axis(x, xs), _on_axis(y, ys), **style)
    groups = [group for group in found.groups if group.ends]
    inside = [xs.between(g.ends[0], g.ends[-1]).to_numpy(bool, na_value=False) for g in groups]
    middles = _on_axis([np.median(x[rows]) for rows in inside], xs)
    means = _on_axis([group.means[0] for group in groups], ys)
    ax.plot(middles, means, "o-", color=canvas.BLUE, markersize=4, label="mean")
    ax.legend(frameon=False)
    if xs.dtype.kind == "M":
        ax.tick_params(axis="x", labelrotation=30)


def _by_group(ax: Axes, found: Trend, ys: pd.Series, name: str) -> None:
    places, means = np.arange(len(found.groups)), np.array([g.means for g in found.groups])
    if found.classes:
        names = [canvas.text(phrases.value(each)) for each in found.classes]
        starts = means.cumsum(axis=1) - means
        bars = [
            ax.barh(places, means[:, i], left=starts[:, i], color=COLOURS[i])
            for i in range(len(names))
        ]
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.set_xlabel("share of rows" + (f" where {name} is {names[0]}" if len(names) == 1 else ""))
        if len(names) > 1:
            ax.legend(
                bars, names, title=name, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
            )
    else:
        low, high = (_on_axis([g.quartiles[i] for g in found.groups], ys) for i in (0, 1))
        ax.hlines(places, low, high, color=canvas.BLUE, alpha=0.3, linewidth=8)
        ax.plot(_on_axis(means[:, 0], ys), places, "o", color=canvas.BLUE)
        ax.set_xlabel(f"{name}: mean and middle half")
    ticks = [f"{canvas.text(phrases.group(g))} ({g.n_rows:,})" for g in found.groups]
    ax.set_yticks(places, ticks)
    ax.set_ylim(len(places) - 0.5, -0.5)
