"""Peak memory of jobs that widen a table, or whose table is wide, on two small workers."""

from __future__ import annotations

import argparse
import shutil
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dask.dataframe as dd

from benchmarks import generators, markdown
from benchmarks.features import Call, Feature, Fit, Script, fit_transform, pre_process
from benchmarks.job import matches
from benchmarks.markdown import seconds
from benchmarks.scale import shapes
from benchmarks.scale.shapes import SCALED_DUMMIES, written
from benchmarks.scale.usage import usage_of
from benchmarks.tables import Files, Table


class Case(NamedTuple):
    feature: Feature
    table: Table
    memory_limit: str = "1GB"
    read: Callable[[Files], dd.DataFrame] = Files.daskprep


_DUMMIES = fit_transform("DummyVars")
_ONE_FACTOR = Table(shapes.one_factor, 1_000_000, 1000, 1)

CASES = {
    "Dummies of 1,000 levels, written": Case(written(_DUMMIES), _ONE_FACTOR),
    "Dummies of 1,000 levels from Dask's reader, written": Case(
        written(_DUMMIES), _ONE_FACTOR, read=Files.dask
    ),
    "Dummies of 1,000 levels, summed by Dask": Case(
        Script(lambda data: _DUMMIES.run(data).sum().compute()), _ONE_FACTOR
    ),
    "Dummies of five such factors, nzv, center, scale": Case(
        SCALED_DUMMIES, Table(shapes.five_factors, 200_000, 1000, 1)
    ),
    "ClassDist with 1,000 classes, written": Case(
        written(fit_transform("ClassDist", "y")), Table(shapes.many_classes, 300_000, 1000, 1)
    ),
    "TargetEncode of a million levels, written": Case(
        written(fit_transform("TargetEncode", "y")), Table(shapes.many_levels, 6_000_000, 10**6, 24)
    ),
    "10,000 top terms, written": Case(
        written(fit_transform("TextFeatures", column="text", top_terms=10_000)),
        Table(shapes.many_terms, 100_000, 12_000, 1),
    ),
    "Repeated text of 1 kB, written": Case(
        written(Fit({"PreProcess": {}}, transform=True)),
        Table(shapes.repeated_text, 2_000_000, 1000, 4),
    ),
    "corr, 3,000 columns with gaps": Case(
        pre_process("corr"), Table(generators.dense, 2000, 3000, 4, 3000), "2GB"
    ),
    "correlation, 5,000 columns with gaps": Case(
        Call("correlation"), Table(generators.dense, 2000, 5000, 4, 5000), "2GB"
    ),
    "pca, 6,830 columns": Case(pre_process("pca"), Table(generators.dense, 64, 6830, 1)),
    "pca, 30,000 columns": Case(pre_process("pca"), Table(generators.dense, 64, 30_000, 1)),
    "bagImpute, 50 columns": Case(
        written(pre_process("bagImpute", transform=True)),
        Table(generators.dense, 20_000, 50, 4, 50),
    ),
}


def _runs(name: str, files: Files) -> list[Callable[[], Any]]:
    case = CASES[name]
    return [lambda: case.feature.run(case.read(files))]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("patterns", nargs="*", help="run the jobs whose names match any of these expressions")
    add("--patience", type=int, default=900, help="seconds after which a job has failed")


def _report(name: str, folder: Path, patience: int) -> bool:
    case = CASES[name]
    files, start = case.table.write(folder / "table"), (name, f"{case.table.rows:,}")
    try:
        [usage] = usage_of(partial(_runs, name, files), folder, case.memory_limit, patience)
    except Exception as error:  # go on to the next job
        traceback.print_exc()
        markdown.row(*start, case.memory_limit, "", "", "", f"**failed**: {type(error).__name__}")
        return False
    finally:
        shutil.rmtree(files.path)
    peaks = (f"{n_bytes / 1e6:,.0f}" for n_bytes in (usage.worker_bytes, usage.client_bytes))
    verdict = markdown.verdict(not usage.n_restarted)
    markdown.row(*start, case.memory_limit, seconds(usage.seconds), *peaks, verdict)
    return not usage.n_restarted


def main(folder: Path, options: argparse.Namespace) -> bool:
    names = [name for name in CASES if matches(name, options.patterns)]
    if not names:
        raise SystemExit("No job matches. They are:\n  " + "\n  ".join(CASES))
    peaks = "Worker peak (MB)", "Client peak (MB)"
    markdown.header("Job", "Rows", "Limit", "Seconds", *peaks, "None restarted")
    results = [_report(name, folder, options.patience) for name in names]
    return all(results)
