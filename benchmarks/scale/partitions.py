"""Graph size and time for very many partitions, against a tenth as many."""

from __future__ import annotations

import argparse
import gc
import math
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
    gc.collect()  # or the garbage of one measurement is charged to the next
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


def _rows(tenth: Cost, whole: Cost) -> Iterator[tuple[str, float, float, float | None]]:
    """What was measured, at both sizes, and the most it may be if there is a goal."""
    yield "partitions", tenth.n_partitions, whole.n_partitions, None
    yield "opening the files (s)", tenth.opening_seconds, whole.opening_seconds, None
    for name, large in whole.graphs.items():
        small = tenth.graphs[name]
        for what, before, after, most in [
            ("tasks", small.n_tasks, large.n_tasks, math.inf),
            ("graph (kB)", small.n_bytes // 1000, large.n_bytes // 1000, math.inf),
            ("build and materialise (s)", small.seconds, large.seconds, SECONDS_ALLOWED),
        ]:
            yield f"{name}: {what}", before, after, min(most, GROWTH_ALLOWED * before)
    yield "whole fit, on threads (s)", tenth.fit_seconds, whole.fit_seconds, None


def main(folder: Path, options: argparse.Namespace) -> bool:
    warnings.simplefilter("ignore")
    tables, results = write_tables(folder, options.size), []
    first = first_tenth(tables[0], folder / "hundredth")
    print(
        f"The goal is a graph that grows at most {GROWTH_ALLOWED}x and is built in "
        f"{SECONDS_ALLOWED} s. dp.read joins small files; dd.read_parquet keeps a partition each."
    )
    sizes = (f"{len(files.paths):,} files" for files in tables)
    markdown.header("Reader", "Main job", *sizes, "Growth", "Result")
    for reader in ("dp.read", "dd.read_parquet"):
        measure(first, reader)  # so that no timing includes a library's first call
        for name, small, large, most in _rows(*(measure(files, reader) for files in tables)):
            results.append(most is None or large <= most)
            cells = (f"{n:,}" if isinstance(n, int) else seconds(n) for n in (small, large))
            result = "" if most is None else markdown.verdict(results[-1])
            markdown.row(reader, name, *cells, ratio(large / small), result)
    return all(results)
