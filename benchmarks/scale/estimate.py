"""Partial results and task counts as measured, and from them an estimate for 1 TB."""

from __future__ import annotations

import argparse
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import dask
import dask.dataframe as dd
import pandas as pd
from dask.callbacks import Callback

from benchmarks import markdown
from benchmarks.features import Feature
from benchmarks.markdown import seconds
from benchmarks.scale.graphs import first_graph
from benchmarks.scale.workload import FEATURES, gigabytes_of, write_table
from benchmarks.tables import Files

NAMES = ["main job", "find_linear_combos", "YeoJohnson, center, scale", "exact medians", "report"]
TARGET_GIGABYTES = 1000


class Measured(NamedTuple):
    n_scans: int
    core_seconds: float
    partial_bytes: int
    """The largest result of any task, pickled."""


def measure(feature: Feature, files: Files) -> Measured:
    graphs, results = [], []
    watch = Callback(start=graphs.append, posttask=lambda _, result, *rest: results.append(result))
    frame = files.daskprep()
    with watch, dask.config.set(scheduler="sync"):
        start = time.process_time()
        feature.run(frame)
        elapsed = time.process_time() - start
    return Measured(len(graphs), elapsed, max(len(cloudpickle.dumps(r)) for r in results))


def count_tasks(feature: Feature, files: Files, n_partitions: int) -> int:
    """In the first scan's real graph for so many files."""
    meta: Any = dd.utils.make_meta(files.daskprep())
    frame = dd.from_map(pd.read_parquet, files.paths[:1] * n_partitions, meta=meta)
    return first_graph(lambda: feature.run(frame)).n_tasks


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", type=float, default=0.8, help="gigabytes of Parquet to measure on")
    add("--workers", type=int, default=100, help="of one core each")
    add("--bandwidth", type=float, default=100, help="assumed, in MB/s a worker")
    add("--task-cost", type=float, default=1, help="assumed, in ms of the scheduler's time a task")


def main(folder: Path, options: argparse.Namespace) -> bool:
    warnings.simplefilter("ignore")
    files = write_table(folder / "table", options.size, fewest_files=2)
    size = gigabytes_of(files)
    n_partitions = min(round(len(files.paths) * TARGET_GIGABYTES / size), 20_000)
    print(
        f"Measured on {size:.2f} GB; tasks counted in a graph of {n_partitions:,} partitions. The "
        f"last four columns are an ESTIMATE for {TARGET_GIGABYTES:,} GB on {options.workers} "
        f"workers of one core, which assumes {options.bandwidth:g} MB/s a worker from storage "
        f"and {options.task_cost:g} ms of the scheduler's time a task. The partial results of "
        "exact quantiles grow with the square root of the rows, and at full size take two scans."
    )
    measured = "Scans", "Core (s/GB)", "Largest partial result (kB)", "Tasks a scan"
    markdown.header("Job", *measured, "Compute (s)", "Storage (s)", "Scheduler (s)", "Limit")
    for name in NAMES:
        found = measure(FEATURES[name], files)
        n_tasks = count_tasks(FEATURES[name], files, n_partitions)
        share = TARGET_GIGABYTES / options.workers
        costs = {
            "compute": share * found.core_seconds / size,
            "storage": found.n_scans * share * 1000 / options.bandwidth,
            "scheduler": found.n_scans * n_tasks * options.task_cost / 1000,
        }
        markdown.row(
            name,
            found.n_scans,
            seconds(found.core_seconds / size),
            f"{found.partial_bytes / 1000:,.0f}",
            f"{n_tasks:,}",
            *map(seconds, costs.values()),
            max(costs, key=costs.__getitem__),
        )
    return True
