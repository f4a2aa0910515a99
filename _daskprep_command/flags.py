"""Sets of flags that commands share, or that mirror a Python signature."""

from __future__ import annotations

import csv
from collections.abc import Callable
from typing import Any

import click


class Flags:
    """A decorator that adds a flag for each of some Python keywords.

    The settings are click's, with ``flag`` where it is not spelt like the keyword, and ``param``
    where two keywords of one command share a name.
    """

    def __init__(self, **options: dict[str, Any]) -> None:
        self._params = {name: settings.pop("param", name) for name, settings in options.items()}
        self._decorators = [
            click.option(
                settings.pop("flag", "--" + name.replace("_", "-")),
                self._params[name],
                default=None,
                **settings,
            )
            for name, settings in options.items()
        ]

    def __call__(self, command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(self._decorators):
            command = decorator(command)
        return command

    def given(self, params: dict[str, Any]) -> dict[str, Any]:
        """The keywords whose flags were used, so that the defaults stay the library's."""
        return {name: params[p] for name, p in self._params.items() if params[p] is not None}


def _noted(kind: Any, text: str, default: str | None = None) -> dict[str, Any]:
    """The default is only shown. The library applies its own, and a test holds the two equal."""
    return {"type": kind, "help": text if default is None else f"{text}  [default: {default}]"}


FILTERS = Flags(
    freq_cut=_noted(float, "nzv: the commonest value over the next commonest.", "19"),
    unique_cut=_noted(float, "nzv: distinct values as a percentage of rows.", "10"),
    cutoff=_noted(float, "corr: the largest correlation to leave in.", "0.9"),
)

METHODS = Flags(
    fudge=_noted(float, "BoxCox: a lambda this near 0 or 1 is rounded to it.", "0.2"),
    num_unique=_noted(int, "Power transforms skip columns with fewer values.", "3"),
    range_bounds=_noted((float, float), "range: the low and the high end.", "0 1"),
    k=_noted(int, "knnImpute: how many neighbours.", "5"),
    knn_summary=_noted(click.Choice(["mean", "median"]), "knnImpute: how to combine them.", "mean"),
    thresh=_noted(float, "pca: the share of variance to keep.", "0.95"),
    pca_comp=_noted(int, "pca: how many components, instead of --thresh."),
    n_comp=_noted(int, "ica: how many components."),
    sample_rows=_noted(int, "knnImpute, bagImpute, ica: sample past this many rows.", "250000"),
    random_state=_noted(int, "The seed of that sample.", "0"),
    na_remove={"flag": "--na-remove/--no-na-remove", "help": "Skip gaps.  [default: skip]"},
)

DTYPE = Flags(
    dtype={
        "type": click.Choice(["float64", "float32"]),
        "help": "Of the computed columns.  [default: float64]",
    },
)

PARALLEL = Flags(
    allow_parallel={
        "flag": "--allow-parallel/--no-allow-parallel",
        "help": "Run tasks side by side.  [default: allow]",
    },
    foreach={"is_flag": True, "help": "Read a few columns at a time, for less memory."},
)


def _separator(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    return "\t" if text in ("tab", r"\t") else text


def _names(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else next(csv.reader([text]))


def _types(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("give a column and its type, as in --type id=str.")
    return {name: kind for name, _, kind in (pair.rpartition("=") for pair in pairs)} or None


READING = Flags(
    columns={"metavar": "A,B,...", "callback": _names, "help": "Read only these columns."},
    dtype={
        "flag": "--type",
        "param": "types",
        "metavar": "COLUMN=TYPE",
        "multiple": True,
        "callback": _types,
        "help": "Read a column as str, float64, category... May be repeated.",
    },
    sep={"metavar": "CHAR", "callback": _separator, "help": "CSV: the separator, or 'tab'."},
    decimal={"metavar": "CHAR", "help": "CSV: the decimal mark."},
    thousands={"metavar": "CHAR", "help": "CSV: the mark between thousands."},
    encoding={"metavar": "NAME", "help": "CSV: the encoding, such as cp1252, if not UTF-8."},
    skip_rows={"type": int, "metavar": "N", "help": "CSV: lines above the header."},
    header={"flag": "--header/--no-header", "help": "CSV: whether the first row holds names."},
    units={"flag": "--units/--no-units", "help": "CSV: whether a row of units follows the header."},
    totals={"flag": "--totals/--no-totals", "help": "CSV: whether the last row holds totals."},
    date_format={"metavar": "FORMAT", "help": "CSV: how dates are written, as %d/%m/%Y or excel."},
    na_values={"metavar": "A,B,...", "callback": _names, "help": "CSV: the texts that mean a gap."},
    temp_dir={"metavar": "FOLDER", "help": "CSV: scratch space that the workers can reach."},
)

LIMITS = Flags(
    ignore={"metavar": "A,B,...", "callback": _names, "help": "Leave these columns unchecked."},
    max_shift=_noted(float, "The share of a column's values that may have moved.", "0.15"),
    max_gaps=_noted(float, "How far a column's share of gaps may grow.", "0.05"),
    max_unseen=_noted(float, "The share that may be new levels, or out of range.", "0.01"),
    false_alarms=_noted(float, "The chance, at most, of a problem in a sound batch.", "0.01"),
)

CLUSTER = Flags(
    config={"flag": "--cluster", "metavar": "CONFIG.yaml", "help": "Run on this cluster."},
    address={"flag": "--scheduler", "metavar": "ADDRESS", "help": "Run on this Dask scheduler."},
    n_workers={
        "flag": "--workers",
        "type": click.IntRange(min=1),
        "metavar": "N",
        "help": "Run on N local worker processes.",
    },
    threads_per_worker={
        "flag": "--threads",
        "type": click.IntRange(min=1),
        "metavar": "N",
        "help": "Threads for each of --workers.",
    },
    memory_limit={"metavar": "SIZE", "help": "Memory for each of --workers, such as 2GB."},
)

TRAIN_SHARE = 0.8

overwrite_flag = click.option("--overwrite", is_flag=True, help="Replace existing output.")
outcome_flag = click.option("--y", metavar="COLUMN", help="The outcome, which is no predictor.")
id_flag = click.option(
    "--id",
    "ids",
    metavar="COLUMN",
    multiple=True,
    help="No predictor, and kept as written. May be repeated.",
)
method_flag = click.option(
    "--method",
    metavar="A,B,...",
    multiple=True,
    help="Any of zv, nzv, conditionalX, corr, linearCombo, invHyperbolicSine, BoxCox, "
    "YeoJohnson, expoTrans, center, scale, range, knnImpute, bagImpute, medianImpute, pca, "
    "ica, spatialSign.",
)
