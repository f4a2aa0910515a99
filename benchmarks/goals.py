"""The headline goals: speed beside peers and the bare read, the share under the GIL, starting."""

from __future__ import annotations

import argparse
import sys

from benchmarks import gil, peers, starting
from benchmarks.job import job_options, matches
from benchmarks.jobs import JOBS


def speed(options: argparse.Namespace) -> list[str]:
    chosen = [job for job in JOBS if job.headline and matches(job.name, options.patterns)]
    jobs = [job.sized(options).with_peers(slow=False) for job in chosen]
    return peers.compare(jobs, options.rounds)


TABLES = {"speed": speed, "gil": gil.measure, "starting": starting.measure}


def main(arguments: list[str] | None = None) -> int:
    parser = job_options(__doc__, scale=1)
    parser.add_argument("--only", choices=TABLES, help="print one of the tables")
    options = parser.parse_args(arguments)
    names = [options.only] if options.only else list(TABLES)
    return peers.conclude([result for name in names for result in TABLES[name](options)])


if __name__ == "__main__":
    sys.exit(main())
