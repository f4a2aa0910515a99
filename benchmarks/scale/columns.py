"""The main job on a very wide table with two small workers, and find_correlation on its matrix."""

from __future__ import annotations

import argparse
import os
import time
from pathlib import Path

import daskprep as dp
from benchmarks import generators, markdown
from benchmarks.cluster import local_cluster
from benchmarks.features import MAIN_JOB
from benchmarks.markdown import seconds
from benchmarks.scale.usage import peak_bytes
from benchmarks.tables import Table

SECONDS_ALLOWED = 2


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", type=int, default=5000, help="columns")
    add("--rows", type=int, default=20_000, help="in 16 files")
    add("--memory-limit", default="2GB", help="of each of the two workers")


def main(folder: Path, options: argparse.Namespace) -> bool:
    files = Table(generators.tall, options.rows, options.size, form="raw").write(folder / "wide")
    print(f"{options.rows:,} rows x {options.size:,} columns, on two of {options.memory_limit}.")
    markdown.header("Job", "Seconds", "Found", "Goal", "Result")
    with local_cluster(2, options.memory_limit) as client, client.as_current():
        workers, start = client.run(os.getpid), time.perf_counter()
        fit = MAIN_JOB.run(files.daskprep())
        elapsed, survived = time.perf_counter() - start, client.run(os.getpid) == workers
        found = (
            f"{len(fit.removed_):,} dropped, {fit.rotation_.shape[1]:,} components; peaks of "
            f"{max(client.run(peak_bytes).values()) / 1e6:,.0f} MB in a worker and "
            f"{peak_bytes() / 1e6:,.0f} MB in the client"
        )
        goal = "no worker restarted"
        markdown.row("main job", seconds(elapsed), found, goal, markdown.verdict(survived))
        matrix = dp.correlation(files.daskprep())
    results = [survived]
    for exact in (None, True):
        start = time.perf_counter()
        dropped = dp.find_correlation(matrix, exact=exact)
        elapsed = time.perf_counter() - start
        results.append(elapsed < SECONDS_ALLOWED)
        markdown.row(
            f"find_correlation(exact={exact})",
            seconds(elapsed),
            f"{len(dropped):,} dropped",
            f"{SECONDS_ALLOWED} s",
            markdown.verdict(results[-1]),
        )
    return all(results)
