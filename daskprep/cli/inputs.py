"""Opening a command's input, on the cluster that its flags choose."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import click
import dask.dataframe as dd

import daskprep as dp
from _daskprep_command import flags
from daskprep.checking.expectations import Expectations
from daskprep.clusters.config import Config, check_config
from daskprep.estimators.base import Estimator
from daskprep.io.csv.options import TEXT_GAPS
from daskprep.io.csv.spelling import Expected, Spelling
from daskprep.io.files import PARQUET_SUFFIXES, suffix
from daskprep.io.paths import list_files
from daskprep.io.reading import read_like
from daskprep.io.staging import Target
from daskprep.table import Kind, Label


def with_ids(ids: Iterable[Label]) -> Expected:
    return Expected(ids=tuple(map(str, ids)))


def as_in_fit(estimator: Estimator, lenient: bool) -> Expected:
    """What a model knows of its columns, and so need not be guessed of a CSV."""
    replay, contract = estimator.replay_, estimator.replay_.contract
    kinds = {**contract.kinds, **contract.level_kinds}
    odd: dict[str, tuple[str, ...]] = {}
    sources: list[Mapping[Label, Collection[str]]] = [replay.levels]
    sources += [each.levels for each in estimator.learned(Expectations)]
    for known in sources:
        for label, levels in known.items():
            found = sorted(x for x in levels if x != x.strip() or x in TEXT_GAPS)
            odd[str(label)] = (*odd.get(str(label), ()), *filter(None, found))
    return Expected(
        Spelling() if contract.spelling is None else Spelling.from_data(contract.spelling),
        {str(label): None if kind is Kind.OTHER else kind for label, kind in kinds.items()},
        tuple(map(str, contract.ids)),
        None if contract.outcome is None else str(contract.outcome),
        lenient,
        frozenset(map(str, kinds.keys() - {*replay.needed, *replay.outputs})),
        odd,
    )


def label_in(data: dd.DataFrame, name: Label) -> Label:
    """A flag is always text, but a table written from an array has numbers for labels."""
    return next((label for label in data.columns if str(label) == name), name)


def check_output_file(path: str, overwrite: bool, *inputs: str) -> None:
    target = Target.at(path, overwrite)
    if target.filesystem.isfile(target.path) and any(
        Target.at(file.path, overwrite).path == target.path
        for file in list_files(inputs, None).files
    ):
        raise ValueError(f"Cannot write over {target}: it is an input. Name another path.")
    target.check_file()


@contextmanager
def opened(
    source: str,
    params: dict[str, Any],
    check: Callable[[dd.DataFrame], object],
    expected: Expected,
) -> Iterator[dd.DataFrame]:
    """INPUT, with the chosen cluster running. ``check`` may refuse its schema before that."""
    running, options = _chosen_cluster(params), flags.READING.given(params)
    data = None
    # Parquet states its schema. Finding that of a CSV takes a read, which is the cluster's work.
    if all(suffix(file.path) in PARQUET_SUFFIXES for file in list_files(source, None).files):
        check(data := dp.read(source, **options))
    with running:
        yield read_like(source, expected, **options) if data is None else data


def _chosen_cluster(params: dict[str, Any]) -> AbstractContextManager[Any]:
    """Where the flags say to run, checked but not yet started. With none, on local threads."""
    given = flags.CLUSTER.given(params)
    if not given:
        return nullcontext()
    if len(given.keys() & {"config", "address", "n_workers"}) > 1:
        raise click.UsageError("Give only one of --cluster, --scheduler and --workers.")
    if given.keys() & {"memory_limit", "threads_per_worker"} and "n_workers" not in given:
        raise click.UsageError("--memory-limit and --threads need --workers.")
    kind = "scheduler" if "address" in given else "local"
    config: Config = given.get("config", {"kind": kind, **given})
    check_config(config)
    return dp.cluster(config)
