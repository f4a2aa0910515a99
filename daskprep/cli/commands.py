"""The work of each command that ``_daskprep_command.declarations`` declares, under its name.

Each checks all it can before it starts a cluster or scans anything.
"""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import click
import dask.dataframe as dd
import pandas as pd

import daskprep as dp
from _daskprep_command import flags
from daskprep.cli import new_data
from daskprep.cli.applying import apply_model
from daskprep.cli.demo import run_demo
from daskprep.cli.errors import printable
from daskprep.cli.inputs import as_in_fit, check_output_file, label_in, opened, with_ids
from daskprep.cli.show import column_tables, console, summary
from daskprep.clusters.config import check_config
from daskprep.core.execution import Execution
from daskprep.engine.sources.inputs import open_source
from daskprep.estimators.base import Estimator
from daskprep.io.guards import check_outputs
from daskprep.io.parquet.dataset import check_columns
from daskprep.io.reading import read_like
from daskprep.io.writing import write_together
from daskprep.recipe_file import read_recipe
from daskprep.resampling.time_slices import split_at
from daskprep.support.wording import plain
from daskprep.table import Label
from daskprep.table.columns import as_labels

# Enough of a table for PreProcess to check its methods and options against.
_ANY_NUMBERS = pd.DataFrame({"any": [0.0], "other": [0.0]})


def demo() -> None:
    run_demo()


def report(
    source: str,
    y: str | None,
    ids: tuple[str, ...],
    model: str,
    html: str | None,
    overwrite: bool,
    **params: Any,
) -> None:
    thresholds = flags.FILTERS.given(params)
    dp.PreProcess("nzv", **thresholds).explain(_ANY_NUMBERS)
    if html is not None:
        check_output_file(html, overwrite, source)

    def check(data: dd.DataFrame) -> tuple[Label, ...]:
        schema = open_source(data, label_in(data, y)).schema
        return schema.select([label_in(data, name) for name in ids], user="--id")

    with opened(source, params, check, with_ids(ids)) as data:
        options = thresholds | flags.PARALLEL.given(params)
        found = dp.report(data, label_in(data, y), ids=check(data), model=model, **options)
    # Written first, so that a closed pipe cannot lose it.
    if html is not None:
        found.to_html(html, overwrite=overwrite)
    console().print(found, crop=False)
    if html is not None:
        click.echo(f"\nWrote {plain(html)}.")


def split(
    source: str,
    train: str,
    test: str,
    y: str | None,
    p: float | None,
    group_by: tuple[str, ...],
    random_state: int | None,
    time: str | None,
    at: str | None,
    ids: tuple[str, ...],
    overwrite: bool,
    **params: Any,
) -> None:
    if (time is None) != (at is None):
        raise click.UsageError("--time and --at go together, as in --time day --at 2024-07-01.")
    if time is not None and (group_by or p is not None or random_state is not None):
        raise click.UsageError("With --time, leave out --p, --group-by and --random-state.")
    if y is None and time is None and not group_by:
        raise click.UsageError("Give --y COLUMN, the outcome; or --group-by, or --time and --at.")
    check_outputs([train, test], overwrite)

    def check(data: dd.DataFrame) -> None:
        named = [label_in(data, name) for name in (y, time, *group_by, *ids) if name is not None]
        check_columns(named, data.columns.tolist())

    with opened(source, params, check, with_ids(ids)) as data:
        check(data)
        if at is not None:
            sides = split_at(data, label_in(data, time), at, Execution())
        else:
            sides = dp.create_data_partition(
                data,
                label_in(data, y),
                p=p or flags.TRAIN_SHARE,
                group_by=[label_in(data, name) for name in group_by] or None,
                random_state=random_state or 0,
            )
        write_together(list(zip(sides, (train, test), strict=True)), overwrite)
    click.echo(f"Wrote {plain(train)} and {plain(test)}.")


def fit(
    source: str,
    method: tuple[str, ...],
    recipe: str | None,
    y: str | None,
    ids: tuple[str, ...],
    save: str | None,
    overwrite: bool,
    explain: bool,
    remember: str | None,
    expect: bool,
    **params: Any,
) -> None:
    estimator = _estimator(method, recipe, params)
    if ids and not isinstance(estimator, dp.Recipe):
        estimator = dp.Recipe([estimator], **_common_options(params))
    in_recipe = estimator.get_params(deep=False).get("ids")
    all_ids = [*(() if in_recipe is None else as_labels(in_recipe)), *ids]

    def ready_for(data: dd.DataFrame) -> Estimator:
        return estimator.set_params(ids=[label_in(data, x) for x in all_ids]) if ids else estimator

    def plan(data: dd.DataFrame) -> object:
        ready = ready_for(data)
        return (new_data.expecting(ready) if expect else ready).explain(data, label_in(data, y))

    if explain:
        click.echo(
            printable(plan(read_like(source, with_ids(all_ids), **flags.READING.given(params))))
        )
        return
    if save is None:
        raise click.UsageError("Give --save MODEL, the file to write the model to.")
    check_output_file(save, overwrite, source, *filter(None, [recipe]))
    remembering = nullcontext() if remember is None else dp.remember(remember)
    with remembering, opened(source, params, plan, with_ids(all_ids)) as data:
        learn = new_data.fit_expecting if expect else type(estimator).fit
        learn(ready_for(data), data, label_in(data, y))
        estimator.save(save, overwrite=overwrite)
    click.echo(f"{summary(estimator)}\nSaved {plain(save)}.")


def check(
    model: str, source: str, as_json: bool, html: str | None, overwrite: bool, **params: Any
) -> None:
    estimator = dp.load(model)
    checker = new_data.Checker.of(estimator, flags.LIMITS.given(params))
    if html is not None:
        check_output_file(html, overwrite, source, model)
    with opened(source, params, id, as_in_fit(estimator, lenient=True)) as data:
        found = checker.run(data, Execution(**flags.PARALLEL.given(params)))
    new_data.announce(found, as_json, html, overwrite)


def apply(
    model: str, source: str, output: str, overwrite: bool, strict: bool, **params: Any
) -> None:
    estimator, limits = dp.load(model), flags.LIMITS.given(params)
    estimator.set_output(transform="default")  # files hold tables, even from a sparse model
    if limits and not strict:
        raise click.UsageError(f"--{next(iter(limits)).replace('_', '-')} goes with --strict.")
    checker = new_data.Checker.of(estimator, limits) if strict else None
    check_outputs([output], overwrite)
    refuse = id if strict else estimator.transform
    with opened(source, params, refuse, as_in_fit(estimator, lenient=strict)) as data:
        click.echo(apply_model(estimator, data, output, overwrite, checker))


def show(model: str, details: bool) -> None:
    estimator = dp.load(model)
    click.echo(summary(estimator))
    for table in column_tables(estimator) if details else ():
        console().print("", table)


def cluster_check(config: str) -> None:
    kind, plan = check_config(config)
    click.echo(f"{plain(config)} is a valid config of kind {kind.name}.\n{printable(plan.strip())}")


def _estimator(method: tuple[str, ...], recipe: str | None, params: dict[str, Any]) -> Estimator:
    if bool(method) == (recipe is not None):
        raise click.UsageError("Give either --method, as in --method center,scale, or --recipe.")
    options = flags.FILTERS.given(params) | flags.METHODS.given(params)
    common = _common_options(params)
    if recipe is not None:
        if options:
            name = next(iter(options))
            raise click.UsageError(
                f"--{name.replace('_', '-')} goes with --method. "
                f"With --recipe, set {name} in the recipe's PreProcess step."
            )
        return read_recipe(recipe).set_params(**common)
    estimator = dp.PreProcess(",".join(method).split(","), **options, **common)
    estimator.explain(_ANY_NUMBERS)
    return estimator


def _common_options(params: dict[str, Any]) -> dict[str, Any]:
    return flags.DTYPE.given(params) | flags.PARALLEL.given(params)
