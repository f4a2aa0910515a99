"""Two worker processes against one."""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks import markdown
from benchmarks.cluster import local_cluster
from benchmarks.features import pre_process
from benchmarks.markdown import ratio, seconds
from benchmarks.scale.workload import gigabytes_of, write_table
from benchmarks.timing import Contender, race

JOB = pre_process(["zv", "nzv", "corr", "linearCombo", "center", "scale", "pca"])
GOAL = 1.6
SHORTEST_SECONDS = 5


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=float, default=5, help="gigabytes of Parquet")


def main(folder: Path, options: argparse.Namespace) -> bool:
    files = write_table(folder / "table", options.size)
    with local_cluster(1) as single, local_cluster(2) as double:
        one, two = (
            Contender(lambda: JOB.run(files.daskprep()), client.as_current)
            for client in (single, double)
        )
        race([one, two], rounds=2, budget=60)
    is_met = one.best / two.best >= GOAL and one.best > SHORTEST_SECONDS
    markdown.header("Job", "One worker (s)", "Two workers (s)", "Ratio", "Goal", "Result")
    markdown.row(
        f"main job with linearCombo, {gigabytes_of(files):.1f} GB",
        one.error or seconds(one.best),
        two.error or seconds(two.best),
        ratio(one.best / two.best),
        f"{GOAL}x, on a job of over {SHORTEST_SECONDS} s",
        markdown.verdict(is_met := is_met and not (one.error or two.error)),
    )
    return is_met
