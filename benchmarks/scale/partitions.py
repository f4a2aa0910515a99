"""Graph size and time for very many partitions, against a tenth as many."""

from __future__ import annotations

import argparse
import shutil
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import generators, markdown
from benchmarks.features import MAIN_JOB
from benchmarks.markdown import ratio, seconds
from benchmarks.scale.graphs import Graph, first_graph
from benchmarks.scale.workload import first_tenth
from benchmarks.tables import Files, Table

SECONDS_ALLOWED = 2
# Ten times the partitions, and some room for noise.
GROWTH_ALLOWED = 15


class Cost(NamedTuple):
    n_partitions: int
    opening_seconds: float
    graphs: dict[str, Graph]
    fit_seconds: float


def write_tables(folder: Path, n_files: int) -> tuple[Files, Files]:
    """Copies of one small file: a tenth of them, and all."""
    whole = Table(generators.tall, 200, 10, n_files=1).write(folder / "whole")
    [original] = whole.paths
    for number in range(1, n_files):
        shutil.copyfile(original, original.with_stem(f"{number:05}"))
    return first_tenth(whole, folder / "tenth"), whole


def measure(files: Files, reader: str) -> Cost:
    start = time.perf_counter()
    frame = files.daskprep() if reader == "dp.read" else files.dask()
    n_partitions, opened = frame.npartitions, time.perf_counter()
    scan = first_graph(lambda: MAIN_JOB.run(frame))
    fit_start = time.perf_counter()
    fit = MAIN_JOB.run(frame)
    fit_seconds = time.perf_counter() - fit_start
    graphs = {"fit": scan, "transform": first_graph(lambda: fit.transform(frame).persist())}
    return Cost(n_partitions, opened - start, graphs, fit_seconds)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=int, default=10_000, help="files")


def _rows(tenth: Cost, whole: Cost) -> Iterator[tuple[str, float, float, bool]]:
    """What was measured, twice, and whether it is within any limit of its own."""
    yield "partitions", tenth.n_partitions, whole.n_partitions, True
    yield "opening the files (s)", tenth.opening_seconds, whole.opening_seconds, True
    for name, large in whole.graphs.items():
        small = tenth.graphs[name]
        yield f"{name}: tasks", small.n_tasks, large.n_tasks, True
        yield f"{name}: graph (kB)", small.n_bytes // 1000, large.n_bytes // 1000, True
        is_quick = large.seconds < SECONDS_ALLOWED
        yield f"{name}: build and materialise (s)", small.seconds, large.seconds, is_quick
    yield "whole fit, on threads (s)", tenth.fit_seconds, whole.fit_seconds, True


def main(folder: Path, options: argparse.Namespace) -> bool:
    warnings.simplefilter("ignore")
    tables, results = write_tables(folder, options.size), []
    print(f"The goal is growth of at most {GROWTH_ALLOWED}x, and a graph in {SECONDS_ALLOWED} s.")
    sizes = (f"{len(files.paths):,} files" for files in tables)
    markdown.header("Reader", "Main job", *sizes, "Growth", "Result")
    for reader in ("dp.read", "dd.read_parquet"):
        for name, small, large, is_within in _rows(*(measure(files, reader) for files in tables)):
            results.append(is_within and large <= GROWTH_ALLOWED * small)
            cells = (f"{n:,}" if isinstance(n, int) else seconds(n) for n in (small, large))
            markdown.row(reader, name, *cells, ratio(large / small), markdown.verdict(results[-1]))
    return all(results)
