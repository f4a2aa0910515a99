"""Peak memory of every scanning feature, on a table and on a tenth of its rows."""

from __future__ import annotations

import argparse
import multiprocessing
import re
import signal
import time
import traceback
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dask
import psutil

from benchmarks import markdown
from benchmarks.cluster import local_cluster
from benchmarks.job import matches
from benchmarks.markdown import ratio, seconds
from benchmarks.scale.workload import FEATURES, first_tenth, gigabytes_of, write_table
from benchmarks.tables import Files

GROWTH_ALLOWED = 1.25


class Usage(NamedTuple):
    seconds: float
    client_bytes: int
    worker_bytes: int
    """Of the hungrier worker; 0 on threads."""
    n_restarted: int


def peak_bytes() -> int:
    # Linux only. getrusage would not do: a new process inherits its parent's peak.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _pid_and_peak() -> tuple[int, int]:
    return psutil.Process().pid, peak_bytes()


def _give_up(*_: object) -> None:
    raise TimeoutError("Still running; a worker that is short of memory may have paused.")


def _use(
    name: str, tables: Sequence[Files], memory_limit: str | None, patience: int
) -> list[Usage]:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(patience)
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(dir=tables[0].path.parent))
        stack.enter_context(chdir(scratch))
        stack.enter_context(dask.config.set({"temporary-directory": scratch}))
        client = stack.enter_context(local_cluster(2, memory_limit)) if memory_limit else None
        if client:
            stack.enter_context(client.as_current())

        def worker_peaks() -> dict[int, int]:
            return dict(client.run(_pid_and_peak).values()) if client else {}

        first_workers, usages = worker_peaks().keys(), []
        feature = FEATURES[name].prepared(tables[0])
        for files in tables:
            start = time.perf_counter()
            feature.run(files.daskprep())
            elapsed, peaks = time.perf_counter() - start, worker_peaks()
            most = max(peaks.values(), default=0)
            usages.append(Usage(elapsed, peak_bytes(), most, len(first_workers - peaks.keys())))
        return usages


def measure(
    name: str, tables: Sequence[Files], memory_limit: str | None, patience: int = 900
) -> list[Usage]:
    """Run a feature on each table in turn, from new processes; with no limit, on threads.

    A peak is that of the process so far, so give the smaller table first.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_use, name, tables, memory_limit, patience).result()


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("patterns", nargs="*", help="run the features whose names match any of these expressions")
    add("--size", type=float, default=20, help="gigabytes of Parquet")
    add("--on", nargs="+", choices=["cluster", "threads"], default=["cluster", "threads"])
    add("--memory-limit", default="1GB", help="of each of the two workers")
    add("--patience", type=int, default=900, help="seconds after which a feature has failed")


def _growth(before: int, after: int) -> str:
    return f"{before / 1e6:.0f}, {after / 1e6:.0f} ({ratio(after / before)})" if before else ""


def _report(name: str, place: str, tables: Sequence[Files], options: argparse.Namespace) -> bool:
    limit = options.memory_limit if place == "cluster" else None
    try:
        tenth, whole = measure(name, tables, limit, options.patience)
    except Exception as error:  # go on to the next feature
        traceback.print_exc()
        markdown.row(name, place, "", "", "", "", f"**failed**: {type(error).__name__}")
        return False
    peaks = [(tenth.worker_bytes, whole.worker_bytes), (tenth.client_bytes, whole.client_bytes)]
    is_met = not whole.n_restarted and all(b <= GROWTH_ALLOWED * a for a, b in peaks)
    markdown.row(
        name,
        place,
        f"{seconds(tenth.seconds)}, {seconds(whole.seconds)}",
        *(_growth(*pair) for pair in peaks),
        whole.n_restarted if limit else "",
        markdown.verdict(is_met),
    )
    return is_met


def main(folder: Path, options: argparse.Namespace) -> bool:
    names = [name for name in FEATURES if matches(name, options.patterns)]
    if not names:
        raise SystemExit("No feature matches. They are:\n  " + "\n  ".join(FEATURES))
    whole = write_table(folder / "whole", options.size)
    tables = first_tenth(whole, folder / "tenth"), whole
    print(
        f"Each pair is for {gigabytes_of(tables[0]):.2f} GB, then {gigabytes_of(whole):.2f} GB "
        f"({whole.table.rows:,} rows in {len(whole.paths)} files). The goal is no worker of "
        f"{options.memory_limit} restarted, and no peak grown more than {GROWTH_ALLOWED}x."
    )
    peaks = "Worker peak (MB)", "Client peak (MB)"
    markdown.header("Feature", "On", "Seconds", *peaks, "Restarted", "Result")
    results = [_report(name, place, tables, options) for place in options.on for name in names]
    return all(results)
