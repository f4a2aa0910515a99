"""Time every feature through every interface, on a small table and a large one."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Client

from benchmarks import generators, markdown, more_features
from benchmarks.cluster import local_cluster
from benchmarks.features import MAIN_JOB, Call, Feature, pre_process
from benchmarks.job import Job, job_options, matches
from benchmarks.jobs import JOBS, PEER_PACKAGES, diagnostics, main_job
from benchmarks.markdown import ratio, seconds
from benchmarks.tables import GAPS, TALL, WIDE, Files, Table
from benchmarks.timing import Contender, race

INPUTS = {
    "tall": TALL,
    "wide": replace(WIDE, rows=40_000),
    "gaps": replace(GAPS, rows=1_000_000),
    "nullable": replace(GAPS, rows=1_000_000, form="nullable"),
    "Arrow dtypes": replace(GAPS, rows=1_000_000, form="arrow"),
    "float32": replace(TALL, form="float32"),
    "text-heavy": Table(generators.text_heavy, 1_000_000, 20),
    "tiny partitions": Table(generators.tall, 200_000, 20, n_files=200),
    "sorted": replace(TALL, form="sorted"),
    "CSV": replace(TALL, rows=400_000, form="csv"),
}
MAIN_FEATURES = {
    "main job": (MAIN_JOB, main_job.NUMPY),
    "center, scale: fit": (pre_process(["center", "scale"]), main_job.POLARS_MOMENTS),
    "near_zero_var": (Call("near_zero_var"), diagnostics.NUMPY_UNIQUE),
    "correlation": (Call("correlation"), diagnostics.NUMPY_CORRELATION),
    "exact medians": (diagnostics.MEDIANS, diagnostics.POLARS_MEDIANS),
}
FRAME_INTERFACES = ["pandas", "dp.read", "dd.read", "cluster"]
OTHER_INTERFACES = [".prep pandas", ".prep dp.read", ".prep cluster", "command", "command cluster"]
PEER = "peer"
# At a fifth of the rows, files about as long as those of the full tables.
N_FILES = 4
# Of a job's time, what its small table may take.
SMALL_SHARE = 0.25


def open_interfaces(files: Files, feature: Feature, client: Client) -> dict[str, Contender]:
    def on(read: Callable[[], Any], run: Callable[[Any], Any], **options: Any) -> Contender:
        return Contender(lambda: run(read()), **options)

    remote = {"scheduler": client.as_current}
    interfaces = {
        "pandas": on(files.pandas, feature.run),
        "dp.read": on(files.daskprep, feature.run),
        "dd.read": on(files.dask, feature.run),
        "cluster": on(files.daskprep, feature.run, **remote),
    }
    if accessor := feature.accessor:
        interfaces[".prep pandas"] = on(files.pandas, accessor)
        interfaces[".prep dp.read"] = on(files.daskprep, accessor)
        interfaces[".prep cluster"] = on(files.daskprep, accessor, **remote)
    if command := feature.command:
        where = ["--scheduler", client.scheduler.address]
        interfaces["command"] = Contender(partial(command, files.path, []))
        interfaces["command cluster"] = Contender(partial(command, files.path, where))
    return interfaces


@dataclass(frozen=True)
class Timed:
    """One job on one table."""

    seconds: dict[str, float]
    """By interface, and of the fastest peer."""
    faults: dict[str, str]
    peer: str
    n_turns: int

    def cell(self, name: str) -> str:
        if name in self.faults:
            return f"**failed**: {self.faults[name]}"
        return f"{1000 * self.seconds[name]:.0f}" if name in self.seconds else ""


def take_turns(contenders: Iterable[Contender]) -> None:
    for contender in contenders:
        if contender.error is None:
            contender.take_turn()


def time_job(job: Job, names: list[str], client: Client, rounds: int, until: float) -> Timed:
    """A turn to warm up and at least one that counts; then more, while there is time."""
    gc.collect()
    gc.freeze()  # so that collecting before each turn is quick
    with job.opened() as (files, feature):
        ours = open_interfaces(files, feature, client)
        ours = {name: ours[name] for name in names if name in ours}
        peers = {peer: peer.contender(files, feature) for peer in job.peers}
        # A first turn may compile kernels that no shorter table reached, so it must never count.
        take_turns([*ours.values(), *peers.values()])
        peer = min(peers, key=lambda peer: peers[peer].median, default=None)
        everyone = ours | ({PEER: peers[peer]} if peer else {})
        n_turns = last = 0
        while not n_turns or (n_turns < rounds and time.monotonic() + last < until):
            start = time.monotonic()
            take_turns(everyone.values())
            n_turns, last = n_turns + 1, time.monotonic() - start
        faults = {
            name: fault
            for name, its in ours.items()
            if (fault := peer.disagreement(its, peers[peer]) if peer else its.error)
        }
    medians = {name: its.median for name, its in everyone.items() if name not in faults}
    return Timed(medians, faults, peer.name if peer else "", n_turns)


def every_feature() -> Iterator[Job]:
    """Each once: the table of inputs has the other shapes."""
    seen: list[Feature] = []
    by_name = {job.name: job for job in JOBS if not job.in_memory}
    for job in more_features.extend(by_name):
        if job.feature in seen:
            continue
        seen.append(job.feature)
        # A goal under 1 is against a yardstick that does less.
        job = replace(job, peers=[p for p in job.peers if p.available and (p.goal or 1) >= 1])
        if job.peers and all(peer.slow for peer in job.peers):
            peers = [replace(peer, slow=False) for peer in job.peers]
            job = replace(job, table=job.table.scaled(0.1), peers=peers)
        # A command takes all of its input's columns.
        table = replace(job.table, only=job.columns, n_files=N_FILES)
        yield replace(job, table=table).with_peers(slow=False)


def every_input() -> Iterator[Job]:
    for kind, table in INPUTS.items():
        for name, (feature, peer) in MAIN_FEATURES.items():
            yield Job(f"{kind}: {name}", table, feature, [peer])


def summarise(results: dict[str, Sequence[Timed]], names: list[str]) -> None:
    """A row for each interface. All are medians over the features that it has."""
    titles = ["Small (ms)", "Large (ms)", "Large, over dp.read", "Speed against the peer"]
    markdown.header("Interface", "Features", *titles, "Its worst")
    for name in names:
        its = {
            job: [timed.seconds for timed in both]
            for job, both in results.items()
            if all(name in timed.seconds and "dp.read" in timed.seconds for timed in both)
        }
        if not its:
            continue
        times = [f"{1000 * median(both[i][name] for both in its.values()):.0f}" for i in (0, 1)]
        over_read = median(large[name] / large["dp.read"] for _, large in its.values())
        leads = {job: large[PEER] / large[name] for job, (_, large) in its.items() if PEER in large}
        against = ["", ""]
        if leads:
            worst = min(leads, key=leads.__getitem__)
            against = [ratio(median(leads.values())), f"{ratio(leads[worst])}, {worst}"]
        markdown.row(name, len(its), *times, ratio(over_read), *against)


def start_up_seconds() -> float:
    """With bytecode, which pip writes on installing but uv does not."""
    code = "from _daskprep_command.loading import library; library()"
    with TemporaryDirectory() as cache:
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        run = partial(subprocess.run, [sys.executable, "-c", code], check=True, env=settings)
        race([start_up := Contender(run)], 3)
    return start_up.median


def main(arguments: list[str] | None = None) -> int:
    parser = job_options(__doc__, scale=0.2)
    add = parser.add_argument
    add("--inputs", action="store_true", help="time the main features on other kinds of table")
    add("--minutes", type=float, default=9, help="take fewer turns to end by then (default: 9)")
    options = parser.parse_args(arguments)
    end = time.monotonic() + 60 * options.minutes
    names = FRAME_INTERFACES + ([] if options.inputs else OTHER_INTERFACES)
    # Another seed, so that nothing was tuned on these rows.
    jobs = [
        replace(job, table=replace(job.table, seed=2)).sized(options)
        for job in (every_input() if options.inputs else every_feature())
        if matches(job.name, options.patterns)
    ]
    results = {}
    print("Median milliseconds, on the small table / on the large one.")
    markdown.header("Feature", "Large rows", "Turns", *names, "Peer", "Fastest peer")
    with local_cluster() as client:
        for i, job in enumerate(jobs):
            now = time.monotonic()
            share = (end - now) / (len(jobs) - i)
            small, large = results[job.name] = [
                time_job(sized, names, client, options.rounds, now + share * part)
                for sized, part in [(job.miniature(), SMALL_SHARE), (job, 1)]
            ]
            cells = [
                " / ".join(filter(None, [small.cell(n), large.cell(n)])) for n in [*names, PEER]
            ]
            turns = f"{small.n_turns} / {large.n_turns}"
            markdown.row(job.name, f"{job.table.rows:,}", turns, *cells, large.peer)
    summarise(results, names)
    n_failed = sum(len(timed.faults) for both in results.values() for timed in both)
    print(
        f"\n{n_failed} failed. A command also takes {seconds(start_up_seconds())} s to start "
        "Python and import daskprep."
    )
    markdown.machine(*PEER_PACKAGES)
    return 1 if n_failed else 0


if __name__ == "__main__":
    sys.exit(main())
