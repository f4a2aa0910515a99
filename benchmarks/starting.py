"""What kernels add to a first fit: its time in a new process, less that of the second fit."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks import markdown
from benchmarks.cluster import local_cluster
from benchmarks.features import MAIN_JOB
from benchmarks.tables import TALL


def _added(on_cluster: bool) -> float:
    files = TALL.scaled(0.1).cached()

    def fit() -> float:
        start = time.perf_counter()
        MAIN_JOB.run(files.daskprep())
        return time.perf_counter() - start

    if not on_cluster:
        return fit() - fit()
    with local_cluster() as client, client.as_current():
        return fit() - fit()


def _in_new_process(where: str, cache: str) -> float:
    command = [sys.executable, "-W", "ignore", "-m", __name__, where]
    return json.loads(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def measure(options: argparse.Namespace) -> list[str]:
    results = []
    markdown.header("First main job", "Kernels", "Added (s)", "Goal", "Result")
    for where in ("threads", "cluster"):
        with TemporaryDirectory() as cache:
            for state, n_turns, goal in [("not compiled", 1, 10), ("cached", 3, 1)]:
                added = sorted(_in_new_process(where, cache) for _ in range(n_turns))
                results.append(markdown.verdict(added[n_turns // 2] <= goal))
                markdown.row(where, state, markdown.spread(added), f"at most {goal}", results[-1])
    return results


if __name__ == "__main__":
    print(_added(sys.argv[1] == "cluster"))
