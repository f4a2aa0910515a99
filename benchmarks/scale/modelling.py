"""A modeller's whole job, from a join to one record's score, on two workers of 1 GB."""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from distributed import Client
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import daskprep as dp
from benchmarks import markdown
from benchmarks.cluster import await_workers, local_cluster
from benchmarks.scale import flights
from benchmarks.scale.kills import Killer
from benchmarks.scale.usage import peak_bytes

SAMPLE_ROWS = 100_000
"""scikit-learn's booster needs its rows in memory, so it gets about this many."""
SMOOTHING = (10, 1000)


def recipe(smooth: float) -> dp.Recipe:
    steps = [
        dp.Expect(),
        dp.DateParts("time_hour", parts=["dow"]),
        dp.PreProcess("corr"),
        dp.TargetEncode(["tailnum", "dest", "model", "flight"], smooth=smooth),
        dp.OrdinalEncode(),
    ]
    return dp.Recipe(steps, ids="id")


class Job:
    """Each stage is a method. The report is not told of the id, and must find it."""

    def __init__(self, flights_folder: Path, folder: Path, n_rows: int) -> None:
        self.flights_folder, self.folder = flights_folder, folder
        self.share = min(SAMPLE_ROWS / n_rows, 1)

    def stages(self) -> list[Callable[[], None]]:
        first = [self.join, self.split, self.report, self.tune, self.fit]
        return [*first, self.boost, self.check, self.apply, self.score]

    def join(self) -> None:
        table = dp.read(self.flights_folder)
        table = table.merge(flights.weather(), on=["origin", "time_hour"], how="left")
        dp.write(table.merge(flights.planes(), on="tailnum", how="left"), self.folder / "joined")

    def split(self) -> None:
        table = dp.read(self.folder / "joined")
        self.train = table[table["time_hour"] < "2013-12-01"]
        self.december = table[table["time_hour"] >= "2013-12-01"]
        self.folds = dp.create_time_slices(self.train, "time_hour", "8 months", "1 month")

    def report(self) -> None:
        dp.report(self.train, "late", model="trees")

    def tune(self) -> None:
        with dp.remember():
            for smooth in SMOOTHING:
                recipe(smooth).fit_folds(self.folds, "late")

    def fit(self) -> None:
        self.fitted = recipe(SMOOTHING[0]).fit(self.train, "late")
        self.fitted.save(self.folder / "flights.model")

    def boost(self) -> None:
        rows = self.fitted.transform(self.train).sample(frac=self.share, random_state=0).compute()
        self.model = HistGradientBoostingClassifier(max_iter=50, random_state=0)
        self.model.fit(rows.drop(columns=["id", "late"]), rows["late"])

    def check(self) -> None:
        self.fitted.check(self.december)

    def apply(self) -> None:
        dp.write(self.fitted.transform(self.december), self.folder / "december")

    def score(self) -> None:
        table = dp.read(self.folder / "joined")
        last = table.partitions[-1].tail(5000)
        names = self.model.feature_names_in_
        self.scores = self.model.predict_proba(self.fitted.transform(last)[names])[:, 1]
        self.auc = roc_auc_score(last["late"], self.scores)
        record = self.fitted.transform(last.tail(1).to_dict("records")[0])
        alone = self.model.predict_proba(pd.DataFrame([record], columns=names, dtype=float))
        np.testing.assert_allclose(alone[0, 1], self.scores[-1])

    def bits(self) -> dict[str, bytes]:
        written = hashlib.sha256()
        for path in sorted((self.folder / "december").iterdir()):
            written.update(path.read_bytes())
        return {
            "saved fit": (self.folder / "flights.model").read_bytes(),
            "December's files": written.digest(),
            "scores": self.scores.tobytes(),
        }


class Outcome(NamedTuple):
    n_tasks: dict[str, int]
    n_unplanned: int
    """Restarts, other than those of the workers that were killed."""
    bits: dict[str, bytes]


def _peak_since_last() -> tuple[int, int]:
    peak = peak_bytes()
    Path("/proc/self/clear_refs").write_text("5")
    return os.getpid(), peak


def run(job: Job, client: Client, calm: Outcome | None = None) -> Outcome:
    """Given a calm run, kills a worker halfway through the tasks of each stage."""
    markdown.header("Stage", "Seconds", "Scans", "Worker MB", "Client MB", "Killed", "Restarts")
    job.folder.mkdir()
    n_tasks, n_unplanned = {}, 0
    for stage in job.stages():
        name, before = stage.__name__, dict(client.run(_peak_since_last).values())
        halfway = calm.n_tasks[name] // 2 if calm else 0
        killer = Killer(min(before) if halfway else None, halfway)
        start = time.perf_counter()
        killer.watch(client, stage)
        seconds = markdown.seconds(time.perf_counter() - start)
        # A short stage can end before the scheduler has noticed the loss.
        while len(set(client.run(os.getpid, on_error="ignore").values()) - {killer.victim}) < 2:
            time.sleep(0.2)
        await_workers(client, 2)
        after = dict(client.run(_peak_since_last).values())
        n_tasks[name], n_restarts = killer.n_finished, len(before.keys() - after.keys())
        n_unplanned += len(before.keys() - after.keys() - {killer.victim})
        peaks = (f"{peak / 1e6:,.0f}" for peak in (max(after.values()), _peak_since_last()[1]))
        markdown.row(name, seconds, killer.n_graphs, *peaks, int(bool(halfway)), n_restarts)
    print(f"\nAUC on the year's last flights: {job.auc:.3f}.")
    outcome = Outcome(n_tasks, n_unplanned, job.bits())
    shutil.rmtree(job.folder)
    return outcome


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=float, default=20, help="gigabytes, joined and decoded")
    parser.add_argument("--kill", action="store_true", help="then again, with a kill in each stage")


def main(folder: Path, options: argparse.Namespace) -> bool:
    n_rows = flights.write_flights(folder / "flights", options.size)
    print(f"{n_rows:,} flights.")
    job = partial(Job, folder / "flights", folder / "job", n_rows)
    with local_cluster(2, "1GB") as client:
        calm = run(job(), client)
        if not options.kill:
            return not calm.n_unplanned
        killed = run(job(), client, calm)
    same = {name: killed.bits[name] == bits for name, bits in calm.bits.items()}
    markdown.header("After the kills", "Bit-identical")
    for name, is_same in same.items():
        markdown.row(name, "yes" if is_same else "**no**")
    return all(same.values()) and not calm.n_unplanned + killed.n_unplanned
