"""What a fit does to a sample of rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from daskprep.core.chain import Chain
from daskprep.core.step import Transform
from daskprep.engine.sources.base import Data
from daskprep.estimators.base import Estimator
from daskprep.estimators.classdist import ClassDistances, class_name
from daskprep.estimators.preprocess.power_maps import AsinhMap, BoxCoxMap, PowerMap
from daskprep.plot import canvas
from daskprep.support.options import check_choice
from daskprep.table import Floats, Label, Labels, from_frame
from daskprep.table.columns import as_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COLUMNS = 4
MOST_CLASSES = 10
N_BINS = 40


def _chain_to(wanted: Transform, labels: Labels, fit: Estimator) -> Chain:
    """From the table to these columns, as one of a fit's transforms receives them."""
    transforms = canvas.transforms(fit)
    return Chain.trace(transforms, {transforms.index(wanted): labels})


def _inputs(chains: Collection[Chain], fit: Estimator) -> Labels:
    return tuple(c for c in fit.replay_.inputs if any(c in chain.inputs for chain in chains))


@np.errstate(all="ignore")
def power_transform(
    fit: Estimator, data: Data, columns: Any = None, *, sample_rows: int = 20_000
) -> Any:
    """Histograms of columns before and after their power transform, in two rows of axes.

    One scan, or two for a table longer than ``sample_rows``.

    Parameters
    ----------
    fit : PreProcess or Recipe
        Fitted with BoxCox, YeoJohnson, expoTrans or invHyperbolicSine.
    data : DataFrame or 2-D array
    columns : label or list, optional
        By default, the first four that were transformed.
    sample_rows : int

    Examples
    --------
    >>> homes = pd.DataFrame({"price": [1, 2, 3, 5, 8, 13, 40]})
    >>> before, after = dp.plot.power_transform(dp.PreProcess("BoxCox").fit(homes), homes)
    >>> after[0].get_xlabel()
    'BoxCox, λ = -0.1, taken as 0'
    """
    user, steps = "power_transform", canvas.transforms(fit)
    maps = {c: t for t in steps if isinstance(t, PowerMap | AsinhMap) for c in t.columns}
    if not maps:
        raise ValueError(f"{user} takes a fitted PreProcess that power-transformed some column.")
    labels = tuple(maps)[:MOST_COLUMNS] if columns is None else as_labels(columns)
    for label in labels or [columns]:
        check_choice("columns", label, maps)
    chains = {label: _chain_to(maps[label], (label,), fit) for label in labels}
    rows = canvas.sample(data, _inputs(chains.values(), fit), sample_rows, user)
    panels = canvas.grid(2, len(labels), max(2.6 * len(labels), 5), 4.4)
    for label, top, bottom in zip(labels, *panels, strict=True):
        before = chains[label].last(from_frame(rows.frame)).numbers(label)
        _histogram(top, before, canvas.GREY, canvas.text(label))
        _histogram(bottom, maps[label].map(label, before), canvas.BLUE, _named(maps[label], label))
    panels[0, 0].set_ylabel("before")
    panels[1, 0].set_ylabel("after")
    panels[0, 0].figure.suptitle(f"Power transforms, on {rows.caption}", fontsize="medium")
    return panels


def _named(transform: PowerMap | AsinhMap, label: Label) -> str:
    if isinstance(transform, AsinhMap):
        return AsinhMap.title
    power = transform.lambdas[transform.columns.index(label)]
    is_rounded = isinstance(transform, BoxCoxMap) and 1e-9 < abs(power) < transform.fudge
    return f"{transform.title}, λ = {round(power, 9):z.2g}" + (", taken as 0" if is_rounded else "")


def _histogram(ax: Axes, values: Floats, colour: str, label: str) -> None:
    ax.hist(values[np.isfinite(values)], N_BINS, color=colour)
    ax.set(xlabel=label, yticks=[])
    ax.spines["left"].set_visible(False)


def class_distances(
    fit: Estimator,
    data: Data,
    classes: Sequence[Any] | None = None,
    *,
    sample_rows: int = 3000,
    ax: Axes | None = None,
) -> Axes:
    """Rows by their distances from two classes, coloured by the outcome if the data has it.

    On the dotted line, a row is as far from both. One scan, or two for a table longer than
    ``sample_rows``.

    Parameters
    ----------
    fit : ClassDist or Recipe
    data : DataFrame or 2-D array
    classes : pair, optional
        By default, the first and the last.
    sample_rows : int
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> pets = pd.DataFrame({"kg": [3, 4, 6, 10, 20, 40], "kind": ["cat"] * 3 + ["dog"] * 3})
    >>> dp.plot.class_distances(dp.ClassDist().fit(pets, "kind"), pets).get_ylabel()
    'log squared distance from dog'
    """
    user = "class_distances"
    distances = canvas.last(fit, ClassDistances, user, "a fitted ClassDist")
    known, outcome = distances.classes, fit.replay_.outcome
    pair = (known[0], known[-1]) if classes is None else tuple(map(class_name, as_labels(classes)))
    if len(pair) != 2:
        raise ValueError(f"{user}: classes must name two of them, not {classes!r}.")
    for name in pair:
        check_choice("classes", name, known)
    chain = _chain_to(distances, distances.reads, fit)
    frame, caption = canvas.sample(data, _inputs([chain], fit), sample_rows, user, (outcome,))
    has_outcome = outcome in frame
    with np.errstate(all="ignore"):
        block = distances.apply(chain.last(from_frame(frame)))
    x, y = (block.numbers(f"dist.{name}") for name in pair)

    ax = canvas.axes(ax, 6.4, 4.8)
    style: dict[str, Any] = {"s": 14, "alpha": 0.7, "linewidths": 0}
    if has_outcome and frame[outcome].dtype == np.float64:
        points = ax.scatter(x, y, c=frame[outcome], **style)
        ax.figure.colorbar(points, ax=ax, label=canvas.text(outcome))
    elif has_outcome and len(known) <= MOST_CLASSES:
        groups = frame.groupby(outcome, observed=True, dropna=False).indices
        handles = [ax.scatter(x[rows], y[rows], **style) for rows in groups.values()]
        labels = list(map(canvas.text, groups))
        ax.legend(handles, labels, title=canvas.text(outcome), markerscale=1.6)
    else:
        ax.scatter(x, y, color=canvas.BLUE, **style)
    if np.isfinite(x).any():
        middle = np.median(x[np.isfinite(x)])
        ax.axline((middle, middle), slope=1, color=canvas.GREY, linestyle=":", zorder=0)
    measure = "log squared distance" if distances.trans == "log" else "squared distance"
    measure = f"transformed {measure}" if callable(distances.trans) else measure
    ax.set_xlabel(f"{measure} from {canvas.text(pair[0])}")
    ax.set_ylabel(f"{measure} from {canvas.text(pair[1])}")
    canvas.title(ax, "Class distances", caption)
    return ax
