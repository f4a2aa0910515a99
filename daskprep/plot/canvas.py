"""What the plots share: their axes, their labels and their rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pandas as pd

from daskprep.core.execution import Execution
from daskprep.core.step import Transform
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.inputs import open_source
from daskprep.estimators.base import Estimator
from daskprep.stats.rows.sample import RowSample
from daskprep.support.options import check_number
from daskprep.support.wording import counted, plain
from daskprep.table import Kind, Labels, to_frame
from daskprep.table.columns import as_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T", bound=Transform)

BLUE, ORANGE, GREY = "#2a7cde", "#de5430", "#a9b1bb"
LONGEST_LABEL = 32


def grid(n_rows: int, n_columns: int, width: float, height: float) -> Any:
    """A 2-D array of axes on a new figure."""
    from matplotlib import pyplot

    options: dict[str, Any] = {"figsize": (width, height), "layout": "constrained"}
    _, panels = pyplot.subplots(
        n_rows, n_columns, squeeze=False, gridspec_kw={"wspace": 0.08}, **options
    )
    for panel in panels.flat:
        panel.spines[["top", "right"]].set_visible(False)
    return panels


def axes(ax: Axes | None, width: float = 6.4, height: float = 4) -> Axes:
    return grid(1, 1, width, height)[0, 0] if ax is None else ax


def text(label: object, longest: int = LONGEST_LABEL) -> str:
    """A user's name or value, which matplotlib would typeset if it held two dollar signs."""
    spelled = plain(label)
    if len(spelled) > longest:
        spelled = f"{spelled[: longest - 1]}…"
    return spelled.replace("$", r"\$")


def transforms(fit: Any) -> list[Transform]:
    return fit.learned(Transform) if isinstance(fit, Estimator) else []  # type: ignore[type-abstract]


def last(fit: Any, kind: type[T], user: str, wanted: str) -> T:
    for transform in reversed(transforms(fit)):
        if isinstance(transform, kind):
            return transform
    raise ValueError(f"{user} takes {wanted}.")


class Rows(NamedTuple):
    frame: pd.DataFrame
    caption: str
    """Says whether they are all the rows or a sample."""


def sample(data: Data, columns: Labels, size: int, user: str, optional: Labels = ()) -> Rows:
    """Up to ``size`` rows of these columns: the same rows however the table is partitioned."""
    check_number("sample_rows", size, 1, whole=True)
    source = open_source(data)
    source.schema.check_known(columns, user)
    columns = as_labels([*columns, *source.schema.surviving(optional)])
    [drawn] = Scanner(source, Execution()).gather(RowSample(columns, size, seed=0))
    if not drawn.n_eligible:
        raise ValueError(f"{user}: the data has no rows, so there is nothing to draw.")
    dtypes = {
        label: "boolean" if kind is Kind.BOOLEAN else source.schema.empty.dtype(label)
        for label in columns
        if (kind := source.schema.kind(label)) is not Kind.NUMBER
    }
    return Rows(to_frame(drawn.rows).astype(dtypes), caption(drawn.n_eligible, size))


def caption(n_rows: int, size: int) -> str:
    rows = counted(n_rows, "row")
    return rows if n_rows <= size else f"a sample of {size:,} of {rows}"


def title(ax: Axes, heading: str, caption: str = "") -> None:
    ax.set_title(heading, loc="left", fontsize="medium", fontweight="bold")
    ax.set_title(caption, loc="right", fontsize="small", color="dimgrey")
