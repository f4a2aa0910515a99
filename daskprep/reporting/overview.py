"""``report``, and the object it returns."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

from daskprep.core.execution import Execution
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.inputs import open_source
from daskprep.estimators.recipe import Recipe
from daskprep.io.atomic import write_bytes
from daskprep.recipe_file import recipe_yaml
from daskprep.reporting.comparison import compare
from daskprep.reporting.findings import Findings
from daskprep.reporting.suggestion.advice import Advice, is_spelled_out, python_code
from daskprep.reporting.suggestion.recipe import MODELS, advise
from daskprep.reporting.survey import survey
from daskprep.support.options import check_choice, check_number


@dataclass(frozen=True, eq=False, repr=False)
class Report(Findings):
    """What ``report`` found. It prints as a table, shows in Jupyter and saves as a page.

    Attributes
    ----------
    n_rows, n_scans_ : int
    columns : dict
        A ``ColumnSummary`` by column. Its ``estimated`` names the figures that are estimates.
    near_zero : list
        The predictors with near-zero variance.
    correlation : DataFrame or None
        Pairwise, between the numeric and boolean predictors. None if it was skipped.
    pairs : list of (column, column, float)
    n_pairs : int
        The pairs over ``cutoff``, strongest first and at most 10,000; and their full number.
    association : DataFrame or None
        As ``association`` gives, sorted by ``adjusted``: the share beyond what chance would give.
    alerts : list of (kind, column, text)
        Each "probable leak", "rare class" and "likely id".
    first_rows : dict
        By column, its first five cells.
    outcome_correlation : dict
        Each predictor's correlation with a numeric outcome.
    linear_combos : dict or None
        For each dependent column, the coefficients of those it is made from. None if skipped.
    not_combined : tuple
        The columns that too few complete rows kept out of ``linear_combos``.
    notes : list of str
        What was skipped, and why.
    """

    advice: list[Advice]

    @property
    def recipe(self) -> Recipe | None:
        """The suggested recipe, not yet fitted. None if no predictor is of use."""
        steps = [step.build() for step in self.advice]
        return Recipe(steps, ids=list(self.ids) or None) if steps else None

    @property
    def recipe_code(self) -> str | None:
        """The same as Python, for a table called ``data``."""
        return python_code(self.advice, self) if self.advice else None

    @property
    def recipe_yaml(self) -> str | None:
        """The same as a file for ``daskprep fit --recipe``, if its columns have plain names."""
        recipe = self.recipe
        return recipe_yaml(recipe) if recipe and is_spelled_out(self.advice, self.ids) else None

    def to_html(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write one self-contained page. It quotes the first rows and the commonest values."""
        write_bytes(path, self._render("document.html").encode(), overwrite=overwrite)

    def _recipes(self) -> dict[str, str]:
        texts = {"Python": self.recipe_code, "YAML": self.recipe_yaml}
        return {language: text for language, text in texts.items() if text}

    def _repr_html_(self) -> str:
        return self._render("report.html")

    def _render(self, template: str) -> str:
        from daskprep.reporting.page import render

        return render(template, self, self._recipes())

    def __rich_console__(self, console: Any, options: Any) -> Any:
        from daskprep.reporting.terminal import sections

        return sections(self, self._recipes(), options.ascii_only)

    def __repr__(self) -> str:
        from daskprep.reporting.terminal import as_text

        return as_text(self)


def report(
    data: Data,
    y: Any = None,
    *,
    ids: Any = None,
    against: Any = None,
    model: str = "linear",
    cutoff: float = 0.9,
    freq_cut: float = 95 / 5,
    unique_cut: float = 10,
    allow_parallel: bool = True,
    foreach: bool = False,
) -> Any:
    """Describe every column, run every diagnostic and suggest a recipe.

    At most two scans. Figures are exact, but for counts of a column with thousands of distinct
    values, which are marked ``~``. What the data does not allow is skipped, with a note.

    Parameters
    ----------
    data : DataFrame, Series or 2-D array
    y : column name, optional
        The outcome. The predictors are ranked by their association with it, and it guides the
        suggested recipe, so report on the training rows alone.
    ids : label, list or selector, optional
        Columns that are described but are no predictors. The suggested recipe passes them through.
    against : Expect or Recipe, optional
        A fit. The report is then its ``check`` of the data, in one scan, and draws each column as
        it was and as it is.
    model : {"linear", "trees"}
        What the suggested recipe prepares the table for.
    cutoff : float
        As in ``find_correlation``.
    freq_cut, unique_cut : float
        As in ``near_zero_var``.

    Examples
    --------
    >>> cars = pd.DataFrame({"km": [8, 16, 40, 24], "miles": [5, 10, 25, 15], "doors": [4] * 4})
    >>> found = dp.report(cars)
    >>> found.near_zero, found.columns["km"].median
    (['doors'], 20.0)
    >>> [step.title for step in found.recipe.steps]
    ['Expect', 'Drop', 'Impute', 'Clip', 'Drop', 'PreProcess']
    """
    if against is not None:
        return compare(data, against, Execution(allow_parallel, foreach))
    check_choice("model", model, MODELS)
    check_number("cutoff", cutoff, 0, 1)
    check_number("freq_cut", freq_cut, 0)
    check_number("unique_cut", unique_cut, 0)
    source = open_source(data, y, series=True)
    if ids is not None:
        source.schema = replace(source.schema, ids=source.schema.select(ids, user="report (ids)"))
    scanner = Scanner(source, Execution(allow_parallel, foreach))
    found, rows = survey(scanner, float(cutoff), (freq_cut, unique_cut))
    return Report(**vars(found), advice=advise(found, rows, model))
