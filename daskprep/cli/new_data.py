"""What ``fit`` and ``check`` do about new data."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import click
import dask.dataframe as dd

from daskprep.checking.findings import Check
from daskprep.checking.inspection import Inspection
from daskprep.checking.limits import Limits
from daskprep.core.execution import Execution
from daskprep.estimators.base import Estimator
from daskprep.estimators.expect import Expect, check, inspection_of
from daskprep.estimators.recipe import Recipe
from daskprep.reporting.comparison import Comparison
from daskprep.table import Block, Label, Schema

PROBLEMS = 3
"""The exit status."""


def expecting(estimator: Estimator) -> Estimator:
    """With ``Expect`` in front, unless it has one."""
    has_one = any(isinstance(step, Expect) for step in estimator._steps())
    return estimator if has_one else Recipe([Expect(), estimator])


def fit_expecting(estimator: Estimator, data: dd.DataFrame, y: Label) -> None:
    """It keeps its class, and its steps their places, for the programs that load it."""
    fit = expecting(estimator).fit(data, y)
    estimator.replay_, estimator.n_scans_ = fit.replay_, fit.n_scans_
    if isinstance(estimator, Recipe) and fit is not estimator:
        estimator.steps_ = list(fit._fitted_steps()[1:])


@dataclass(frozen=True)
class Checker:
    model: Estimator
    limits: Limits
    ignore: list[Label]

    @classmethod
    def of(cls, model: Estimator, given: dict[str, Any]) -> Checker:
        """From the flags. Refuses what it can before any data is opened."""
        labels = {str(label): label for label in model.replay_.inputs}
        ignore = [labels.get(name, name) for name in given.get("ignore", ())]
        checker = cls(model, Limits(**{k: v for k, v in given.items() if k != "ignore"}), ignore)
        checker.inspection(Schema(Block({}, 0)))
        return checker

    def inspection(self, schema: Schema) -> Inspection:
        return inspection_of(self.model, schema, self.limits, self.ignore)

    def run(self, data: dd.DataFrame, execution: Execution) -> Check:
        return check(self.model, data, self.limits, self.ignore, execution)


def announce(found: Check, as_json: bool, html: str | None, overwrite: bool) -> None:
    # Written first, so that a closed pipe cannot lose it.
    if html is not None:
        Comparison(**vars(found)).to_html(html, overwrite)
    click.echo(json.dumps(found.to_dict(), indent=2) if as_json else found)
    if not found.ok:
        raise click.exceptions.Exit(PROBLEMS)
