"""How the columns hang together: correlations and principal components."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from daskprep.diagnostics.columns import correlation
from daskprep.engine.sources.base import Data
from daskprep.estimators.base import Estimator
from daskprep.estimators.preprocess.projection import PrincipalComponents
from daskprep.plot import canvas
from daskprep.reporting import phrases
from daskprep.reporting.heatmap import clustered
from daskprep.support.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LABELLED = 50
MOST_ANNOTATED = 14


def _is_correlation(data: Data) -> bool:
    if not (isinstance(data, pd.DataFrame) and data.index.equals(data.columns)):
        return False
    values = data.to_numpy()
    return values.dtype.kind == "f" and np.allclose(values, values.T, equal_nan=True)


def correlations(data: Data, *, cluster: bool = True, ax: Axes | None = None) -> Axes:
    """A heat map of correlations. Grey is a pair in which a column is constant.

    Parameters
    ----------
    data : DataFrame or 2-D array
        A table, which takes one scan, or the result of ``correlation``, which takes none.
    cluster : bool
        Put related columns side by side.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "price": [9, 7, 6, 3]})
    >>> dp.plot.correlations(cars).figure
    <Figure size ... with 2 Axes>
    """
    matrix = data if _is_correlation(data) else correlation(data)
    matrix = clustered(matrix) if cluster else matrix
    values, size = matrix.to_numpy(), len(matrix)
    side = min(max(0.4 * size + 1.5, 4), 8)
    ax = canvas.axes(ax, side + 1, side)
    ax.set_facecolor(canvas.GREY)
    image = ax.imshow(values, cmap="RdBu_r", vmin=-1, vmax=1)
    ax.figure.colorbar(image, ax=ax, shrink=0.6, ticks=[-1, -0.5, 0, 0.5, 1])
    names = list(map(canvas.text, matrix.columns)) if size <= MOST_LABELLED else []
    ax.set_xticks(range(len(names)), names, rotation=90, fontsize="small")
    ax.set_yticks(range(len(names)), names, fontsize="small")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(values) if size <= MOST_ANNOTATED else ():
        if row != column:
            ink = "white" if abs(value) > 0.6 else "black"
            label = phrases.correlation(value)
            ax.text(column, row, label, ha="center", va="center", fontsize="x-small", color=ink)
    canvas.title(ax, "Correlations", counted(size, "column"))
    return ax


def pca_variance(fit: Estimator, *, ax: Axes | None = None) -> Axes:
    """Each principal component's share of the variance, and their running total. Reads no data.

    Parameters
    ----------
    fit : PreProcess or Recipe
        Fitted with pca.
    ax : matplotlib Axes, optional

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "price": [9, 7, 6, 3]})
    >>> dp.plot.pca_variance(dp.PreProcess("pca").fit(cars)).get_xlabel()
    'component'
    """
    pca = canvas.last(fit, PrincipalComponents, "pca_variance", "a PreProcess fitted with pca")
    shares, n_kept = pca.variance, len(pca.writes)
    numbers, few = np.arange(1, len(shares) + 1), len(shares) <= MOST_LABELLED
    ax = canvas.axes(ax)
    for part, colour, label in (
        (slice(n_kept), canvas.BLUE, "kept"),
        (slice(n_kept, None), canvas.GREY, "dropped"),
    ):
        if len(shares[part]):
            ax.bar(numbers[part], shares[part], 0.8 if few else 1, color=colour, label=label)
    marker = "." if few else ""
    ax.plot(numbers, shares.cumsum(), color=canvas.ORANGE, marker=marker, label="running total")
    ax.set(xlabel="component", ylabel="share of the variance", ylim=(0, 1.03))
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.locator_params("x", integer=True)
    ax.set_xlim(0.4, len(shares) + 0.6)
    ax.legend(frameon=False, loc="center right")
    kept = f"{n_kept:,} of {len(shares):,} keep {shares[:n_kept].sum():.1%}"
    canvas.title(ax, "Principal components", kept)
    return ax
