"""Time every feature through every interface, and the main ones on other kinds of input."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from distributed import Client

from benchmarks import generators, markdown
from benchmarks.cluster import local_cluster
from benchmarks.features import MAIN_JOB, Call, Feature, pre_process
from benchmarks.job import FEWER_ROWS, Job, Peer, job_options, matches
from benchmarks.jobs import JOBS, PEER_PACKAGES, diagnostics, main_job
from benchmarks.markdown import ratio, seconds
from benchmarks.tables import GAPS, TALL, WIDE, Files, Table
from benchmarks.timing import Contender, race

# With this many contenders, one that has taken this long is not run again.
BUDGET_SECONDS = 1.0

INPUTS = {
    "2,000 rows": replace(TALL, rows=2000, n_files=1),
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


def time_interfaces(job: Job, names: list[str], client: Client, rounds: int) -> list[str]:
    with job.opened() as (files, feature):
        interfaces = {
            n: interface
            for n, interface in open_interfaces(files, feature, client).items()
            if n in names
        }
        peers = {peer.name: peer.contender(files, feature) for peer in job.peers}
        read = Contender(files.bare_read)
        race([read, *interfaces.values(), *peers.values()], rounds, BUDGET_SECONDS)
    fastest: Peer = min(job.peers, key=lambda peer: peers[peer.name].median)
    theirs = peers[fastest.name]

    def cell(name: str) -> str:
        if name not in interfaces:
            return ""
        if fault := fastest.disagreement(interfaces[name], theirs):
            return f"**failed**: {fault}"
        return (
            f"{seconds(interfaces[name].median)} ({ratio(theirs.median / interfaces[name].median)})"
        )

    start = [job.name, f"{job.table.rows:,}", seconds(read.median)]
    return [*start, fastest.name, seconds(theirs.median), *map(cell, names)]


def every_feature() -> Iterator[Job]:
    for job in JOBS:
        if job.in_memory or job.name.endswith(FEWER_ROWS):
            continue  # the table of inputs covers these
        if peers := [peer for peer in job.peers if not peer.slow]:
            yield replace(job, peers=peers)
        else:
            # The one peer is slow, so its table shrinks.
            peers = [replace(peer, slow=False) for peer in job.peers]
            yield replace(job, table=job.table.scaled(0.3), peers=peers)


def every_input() -> Iterator[Job]:
    for kind, table in INPUTS.items():
        for name, (feature, peer) in MAIN_FEATURES.items():
            yield Job(f"{kind}: {name}", table, feature, [peer])


def start_up_seconds() -> float:
    command = [sys.executable, "-c", "import daskprep.cli.commands"]
    start_up = Contender(partial(subprocess.run, command, check=True))
    race([start_up])
    return start_up.median


def main(arguments: list[str] | None = None) -> int:
    parser = job_options(__doc__, scale=0.2)
    parser.add_argument("--only", choices=["features", "inputs"], help="print one of the tables")
    options = parser.parse_args(arguments)
    tables = {
        "features": (every_feature(), FRAME_INTERFACES + OTHER_INTERFACES),
        "inputs": (every_input(), FRAME_INTERFACES),
    }
    n_failed = 0
    with local_cluster() as client:
        for title, (jobs, names) in tables.items():
            # Another seed, so that nothing was tuned on these rows.
            chosen = [
                replace(job, table=replace(job.table, seed=2)).sized(options)
                for job in jobs
                if matches(job.name, options.patterns) and options.only in (None, title)
            ]
            if chosen:
                markdown.header("Job", "Rows", "Bare read", "Fastest peer", "Peer", *names)
            for job in chosen:
                if title == "features":
                    time_interfaces(job.miniature(), ["dp.read"], client, rounds=1)
                cells = time_interfaces(job, names, client, options.rounds)
                markdown.row(*cells)
                n_failed += sum(cell.startswith("**failed") for cell in cells)
    print(
        f"\nMedian seconds; in brackets, the peer's time over ours. {n_failed} failed. A command "
        f"also takes {seconds(start_up_seconds())} s to start Python and import daskprep."
    )
    markdown.machine(*PEER_PACKAGES)
    return 1 if n_failed else 0


if __name__ == "__main__":
    sys.exit(main())
