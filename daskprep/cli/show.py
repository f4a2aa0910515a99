"""What a fitted estimator did to each column, as tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd
from rich.console import Console
from rich.table import Table

from daskprep.estimators.base import Estimator
from daskprep.estimators.preprocess.estimator import PreProcess
from daskprep.estimators.recipe import Recipe
from daskprep.support.wording import plain


def console() -> Console:
    """A console to which strings are text, never markup."""
    return Console(markup=False, emoji=False, highlight=False)


def text_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def summary(estimator: Estimator) -> str:
    return repr(estimator).replace("more; see removed_", "more; see daskprep show --details")


def dropped_table(fit: PreProcess) -> Table:
    return text_table(["Dropped", "Why"], fit.removed_.items())


def column_tables(estimator: Estimator) -> Iterator[Table]:
    """Every dropped column and every fitted figure, then the names of the output."""
    for step in estimator.steps_ if isinstance(estimator, Recipe) else [estimator]:
        if not isinstance(step, PreProcess):
            continue
        if step.removed_:
            yield dropped_table(step)
        learned = {"lambda": step.lambdas_, "mean": step.mean_, "std": step.std_}
        learned |= {**step.ranges_.T, "median": step.median_}
        figures = pd.concat(learned, axis="columns", sort=False).dropna(axis="columns", how="all")
        if not figures.empty:
            cells = figures.map(lambda value: "" if pd.isna(value) else f"{value:.6g}")
            yield text_table(["Column", *cells.columns], cells.itertuples())
    yield text_table(["Output"], zip(estimator.get_feature_names_out()))
