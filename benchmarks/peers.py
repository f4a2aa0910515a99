"""Time daskprep beside its peers, from Parquet on disk to the answer."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchmarks import markdown
from benchmarks.job import Job, job_options, matches
from benchmarks.jobs import JOBS, PEER_PACKAGES
from benchmarks.markdown import ratio, spread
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
    """One for each goal, against the bare read or the fastest of the peers that share it."""
    ours, read = timed["ours"], timed["read"]
    start = [
        job.name,
        f"{job.table.rows:,}",
        "" if job.in_memory else spread(read.counted),
        ours.error or spread(ours.counted),
    ]
    if ours.error or not (job.peers or job.most_reads):
        yield [*start, "", "", "", "", "**failed**" if ours.error else ""]
        return
    if job.most_reads:
        reads, goal = ours.median / read.median, job.most_reads
        result = markdown.verdict(reads <= goal)
        yield [*start, "bare read", "", f"{reads:.2f} reads", f"at most {goal:g}", result]
    for goal in dict.fromkeys(peer.goal for peer in job.peers):
        peers = [peer for peer in job.peers if peer.goal == goal]
        faults = [fault for p in peers if (fault := p.disagreement(ours, timed[p.name]))]
        name = min((peer.name for peer in peers), key=lambda name: timed[name].median)
        lead = timed[name].median / ours.median
        result = "" if goal is None else markdown.verdict(lead >= goal)
        yield [
            *start,
            name,
            timed[name].error or spread(timed[name].counted),
            "" if faults else ratio(lead),
            "" if goal is None else f"{goal:g}x",
            f"**failed**: {faults[0]}" if faults else result,
        ]


def compare(jobs: Sequence[Job], rounds: int) -> list[str]:
    """Print the table, and return its last column."""
    results = []
    times = ["Bare read (s)", "daskprep (s)", "Peer", "Peer (s)"]
    markdown.header("Job", "Rows", *times, "Ratio", "Goal", "Result")
    for job in jobs:
        time_job(job.miniature(), rounds=0)
        for cells in rows(job, time_job(job, rounds)):
            markdown.row(*cells)
            results.append(cells[-1])
    return results


def conclude(results: Sequence[str]) -> int:
    """Print the totals and the machine, and return the exit status."""
    n = Counter(result.split(":")[0].strip("*") for result in results)
    print(f"\n{n['met']} goals met, {n['missed']} missed, {n['failed']} failed.")
    markdown.machine(*PEER_PACKAGES)
    return 1 if n["failed"] else 0


def main(arguments: list[str] | None = None) -> int:
    parser = job_options(__doc__, scale=1)
    parser.add_argument("--ours", action="store_true", help="time only daskprep and the bare read")
    parser.add_argument("--quick", action="store_true", help="leave out peers that take a minute")
    options = parser.parse_args(arguments)
    jobs = [job.sized(options) for job in JOBS if matches(job.name, options.patterns)]
    if not jobs:
        parser.error("no job matches. The jobs are:\n  " + "\n  ".join(job.name for job in JOBS))
    jobs = [replace(j, peers=[]) if options.ours else j.with_peers(not options.quick) for j in jobs]
    return conclude(compare(jobs, options.rounds))


if __name__ == "__main__":
    sys.exit(main())
