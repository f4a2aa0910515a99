"""Time and peak memory at one and at ten times the size, along each axis on its own."""

from __future__ import annotations

import argparse
import shutil
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dask

from benchmarks import generators, markdown
from benchmarks.features import MAIN_JOB, Call, Feature, Fit
from benchmarks.job import matches
from benchmarks.markdown import ratio, seconds
from benchmarks.scale import shapes
from benchmarks.scale.memory import GROWTH_ALLOWED
from benchmarks.scale.shapes import SCALED_DUMMIES, written
from benchmarks.scale.usage import Usage, growth, usage_of
from benchmarks.tables import Files, Table

BYTES_A_THREAD = 100e6


class Axis(NamedTuple):
    job: str
    feature: Feature
    size: int
    table: Callable[[int, int], Table]
    """For a size, and a divisor of the rows."""
    memory_limit: str | None = "1GB"
    """Of each of two workers; None for local threads."""


def _tall(rows: int, n_files: int) -> Table:
    return Table(generators.tall, rows, 50, n_files, form="raw")


AXES = {
    "rows": Axis(
        "main job", MAIN_JOB, 1_000_000, lambda n, less: _tall(n // less, n // less // 125_000 or 1)
    ),
    "columns": Axis(
        "main job",
        MAIN_JOB,
        200,
        lambda n, less: Table(generators.tall, 40_000 // less, n, 8, form="raw"),
    ),
    "columns with gaps": Axis(
        "correlation of 1,000 columns",
        Call("correlation"),
        100,
        lambda n, less: Table(generators.dense, 40_000 // less, 1000, 8, n, "raw"),
    ),
    "levels": Axis(
        "dummies of five factors, nzv, center, scale",
        SCALED_DUMMIES,
        100,
        lambda n, less: Table(shapes.five_factors, 200_000 // less, n, 1),
    ),
    "classes": Axis(
        "ClassDist, written",
        written(Fit({"ClassDist": {}}, "y", transform=True)),
        100,
        lambda n, less: Table(shapes.many_classes, 200_000 // less, n, 1),
    ),
    "output width": Axis(
        "dummies of one factor, written",
        written(Fit({"DummyVars": {}}, transform=True)),
        100,
        lambda n, less: Table(shapes.one_factor, 1_000_000 // less, n, 1),
    ),
    "files": Axis("main job", MAIN_JOB, 100, lambda n, less: _tall(1_000_000 // less, n)),
    "threads": Axis("main job", MAIN_JOB, 1, lambda _, less: _tall(10_000_000 // less, 10), None),
}


def _runs(name: str, tables: Sequence[Files]) -> Iterator[Callable[[], Any]]:
    axis = AXES[name]
    # The first run, which is not reported, loads the kernels.
    for files, times in zip([tables[0], *tables], (1, 1, 10), strict=True):
        with dask.config.set(num_workers=axis.size * times if name == "threads" else None):
            yield lambda files=files: axis.feature.run(files.daskprep())  # type: ignore[misc]


def measure(name: str, folder: Path, less: int, patience: int = 900) -> list[Usage]:
    """At one and at ten times the axis's size, on the rows divided by ``less``."""
    axis = AXES[name]
    tables = [axis.table(size, less) for size in (axis.size, 10 * axis.size)]
    files = {t: t.write(folder / str(i)) for i, t in enumerate(dict.fromkeys(tables))}
    try:
        runs = partial(_runs, name, [files[table] for table in tables])
        return usage_of(runs, folder, axis.memory_limit, patience)[1:]
    finally:
        for each in files.values():
            shutil.rmtree(each.path)


def _goal(name: str, one: Usage, ten: Usage) -> tuple[str, bool]:
    if name == "threads":
        each = (ten.client_bytes - one.client_bytes) / (9 * AXES[name].size)
        return f"{BYTES_A_THREAD / 1e6:.0f} MB a thread: {each / 1e6:.0f}", each <= BYTES_A_THREAD
    if name in ("rows", "files"):
        is_flat = ten.worker_bytes <= GROWTH_ALLOWED * one.worker_bytes
        return f"{GROWTH_ALLOWED}x", is_flat and not ten.n_restarted
    return f"workers of {AXES[name].memory_limit}", not ten.n_restarted


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("patterns", nargs="*", help="run the axes whose names match any of these expressions")
    add("--quick", action="store_true", help="a quarter of the rows")
    add("--patience", type=int, default=900, help="seconds after which an axis has failed")


def main(folder: Path, options: argparse.Namespace) -> bool:
    less, results = 4 if options.quick else 1, []
    peaks = "Worker peak (MB)", "Client peak (MB)"
    markdown.header("Axis", "Job", "Sizes", "Seconds", *peaks, "Goal", "Result")
    for name, axis in AXES.items():
        if not matches(name, options.patterns):
            continue
        size = axis.size // less if name == "rows" else axis.size
        start = name, axis.job, f"{size:,} to {10 * size:,}"
        try:
            one, ten = measure(name, folder, less, options.patience)
        except Exception as error:  # go on to the next axis
            traceback.print_exc()
            markdown.row(*start, "", "", "", "", f"**failed**: {type(error).__name__}")
            results.append(False)
            continue
        goal, is_met = _goal(name, one, ten)
        markdown.row(
            *start,
            f"{seconds(one.seconds)}, {seconds(ten.seconds)} ({ratio(ten.seconds / one.seconds)})",
            growth(one.worker_bytes, ten.worker_bytes),
            growth(one.client_bytes, ten.client_bytes),
            goal,
            markdown.verdict(is_met),
        )
        results.append(is_met)
    if not results:
        raise SystemExit("No axis matches. They are: " + ", ".join(AXES))
    return all(results)
