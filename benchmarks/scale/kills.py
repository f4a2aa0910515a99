"""SIGKILL a worker during a fit and during apply, and compare the results bit for bit."""

from __future__ import annotations

import argparse
import hashlib
import os
import random
import shutil
import signal
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Client, SchedulerPlugin

import daskprep as dp
from benchmarks import markdown
from benchmarks.cluster import await_workers, local_cluster
from benchmarks.features import MAIN_JOB
from benchmarks.scale.workload import write_table
from benchmarks.tables import Files


class Trial(NamedTuple):
    job: str
    killed_after: int
    """Tasks finished, out of ``n_tasks``."""
    n_tasks: int
    was_replaced: bool
    is_identical: bool


class Killer(SchedulerPlugin):
    """Kills one of this cluster's workers as the nth task ends, so always in mid-job.

    The scheduler of a local cluster runs in this process.
    """

    name = "killer"

    def __init__(self, victim: int | None = None, after: int = 0) -> None:
        self.victim, self.after, self.n_finished = victim, after, 0
        self.n_graphs = 0

    def update_graph(self, *_: Any, **__: Any) -> None:
        self.n_graphs += 1

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        if (start, finish) == ("processing", "memory"):
            self.n_finished += 1
            if self.victim and self.n_finished == self.after:
                os.kill(self.victim, signal.SIGKILL)

    def watch(self, client: Client, work: Callable[[], Any]) -> Any:
        client.cluster.scheduler.add_plugin(self)
        try:
            with client.as_current():
                return work()
        finally:
            client.cluster.scheduler.remove_plugin(self.name)


def _fit_bits(files: Files) -> bytes:
    fit = MAIN_JOB.run(files.daskprep())
    numbers = [part.to_numpy().tobytes() for part in (fit.mean_, fit.std_, fit.rotation_)]
    return b"".join([repr(fit.removed_).encode(), *numbers])


def _applied_bits(fit: Any, files: Files, folder: Path) -> bytes:
    """Of every name and byte left in the folder, so that stray files count too."""
    folder.mkdir()
    dp.write(fit.transform(files.daskprep()), folder / "output")
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        digest.update(bytes(path) + (path.read_bytes() if path.is_file() else b""))
    shutil.rmtree(folder)
    return digest.digest()


def trials(files: Files, scratch: Path, client: Client, times: int) -> Iterator[Trial]:
    fit, rng = MAIN_JOB.run(files.daskprep()), random.Random(0)
    jobs = {"fit": partial(_fit_bits, files), "apply": partial(_applied_bits, fit, files, scratch)}
    for job, work in jobs.items():
        expected = (calm := Killer()).watch(client, work)
        for _ in range(times):
            victim = rng.choice(sorted(client.run(os.getpid).values()))
            after = rng.randint(2, calm.n_finished * 2 // 3)
            found = Killer(victim, after).watch(client, work)
            await_workers(client, 2)
            was_replaced = victim not in client.run(os.getpid).values()
            yield Trial(job, after, calm.n_finished, was_replaced, found == expected)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=float, default=0.2, help="gigabytes of Parquet")
    parser.add_argument("--times", type=int, default=20, help="kills in each job")


def main(folder: Path, options: argparse.Namespace) -> bool:
    files, n_met = write_table(folder / "table", options.size), 0
    markdown.header("Job", "Killed after task", "Worker replaced", "Bit-identical")
    with local_cluster() as client:
        for trial in trials(files, folder / "applied", client, options.times):
            outcome = ("yes" if is_so else "**no**" for is_so in trial[-2:])
            markdown.row(trial.job, f"{trial.killed_after} of {trial.n_tasks}", *outcome)
            n_met += trial.was_replaced and trial.is_identical
    print(f"\n{n_met} of {2 * options.times} runs lost a worker and gave the same bits.")
    return n_met == 2 * options.times
