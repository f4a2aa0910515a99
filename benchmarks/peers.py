"""Time daskprep beside its peers, from Parquet on disk to the answer."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from benchmarks import markdown
from benchmarks.job import Job, job_options, matches
from benchmarks.jobs import JOBS, PEER_PACKAGES
from benchmarks.markdown import ratio, seconds
from benchmarks.timing import Contender, race


def time_job(job: Job, rounds: int) -> dict[str, Contender]:
    with job.opened() as (files, feature):
        read = (lambda: files.in_memory) if job.in_memory else files.daskprep
        contenders = {
            # First, so that the files are in the page cache for everyone.
            "read": Contender(files.bare_read),
            "ours": Contender(lambda: feature.run(read())),
            **{peer.name: peer.contender(files, feature) for peer in job.peers},
        }
        race(contenders.values(), rounds)
    return contenders


def rows(job: Job, timed: dict[str, Contender]) -> Iterator[list[str]]:
    """One for each goal, against the fastest of the peers that share it."""
    ours = timed["ours"]
    start = [
        job.name,
        f"{job.table.rows:,}",
        "" if job.in_memory else seconds(timed["read"].best),
        ours.error or seconds(ours.best),
    ]
    if not job.peers:
        yield [*start, "", "", "", "", "**failed**" if ours.error else ""]
    for goal in dict.fromkeys(peer.goal for peer in job.peers):
        peers = [peer for peer in job.peers if peer.goal == goal]
        faults = [fault for p in peers if (fault := p.disagreement(ours, timed[p.name]))]
        name = min((peer.name for peer in peers), key=lambda name: timed[name].best)
        theirs = timed[name].best
        result = "" if goal is None else markdown.verdict(theirs / ours.best >= goal)
        yield [
            *start,
            name,
            timed[name].error or seconds(theirs),
            "" if faults else ratio(theirs / ours.best),
            "" if goal is None else f"{goal:g}x",
            f"**failed**: {faults[0]}" if faults else result,
        ]


def main(arguments: list[str] | None = None) -> int:
    parser = job_options(__doc__, scale=1)
    parser.add_argument("--ours", action="store_true", help="time only daskprep and the bare read")
    parser.add_argument("--quick", action="store_true", help="leave out peers that take a minute")
    options = parser.parse_args(arguments)
    jobs = [job.sized(options) for job in JOBS if matches(job.name, options.patterns)]
    if not jobs:
        parser.error("no job matches. The jobs are:\n  " + "\n  ".join(job.name for job in JOBS))

    results: Counter[str] = Counter()
    times = ["Bare read (s)", "daskprep (s)", "Peer", "Peer (s)"]
    markdown.header("Job", "Rows", *times, "Ratio", "Goal", "Result")
    for job in jobs:
        peers = [p for p in job.peers if p.available and not (options.quick and p.slow)]
        job = replace(job, peers=[] if options.ours else peers)
        time_job(job.miniature(), rounds=1)
        for cells in rows(job, time_job(job, options.rounds)):
            markdown.row(*cells)
            results[cells[-1].split(":")[0].strip("*")] += 1
    print(f"\n{results['met']} goals met, {results['missed']} missed, {results['failed']} failed.")
    markdown.machine(*PEER_PACKAGES)
    return 1 if results["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
