"""The time and peak memory of some runs, from new processes."""

from __future__ import annotations

import multiprocessing
import re
import signal
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

import dask
import psutil

from benchmarks.cluster import local_cluster
from benchmarks.markdown import ratio

Runs: TypeAlias = Callable[[], Iterable[Callable[[], object]]]
"""Called in the new process, so it must pickle. Only the calls that it returns are timed."""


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


def _use(runs: Runs, folder: Path, memory_limit: str | None, patience: int) -> list[Usage]:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(patience)
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(dir=folder))
        stack.enter_context(chdir(scratch))
        stack.enter_context(dask.config.set({"temporary-directory": scratch}))
        client = stack.enter_context(local_cluster(2, memory_limit)) if memory_limit else None
        if client:
            stack.enter_context(client.as_current())

        def worker_peaks() -> dict[int, int]:
            return dict(client.run(_pid_and_peak).values()) if client else {}

        first_workers, usages = worker_peaks().keys(), []
        for run in runs():
            start = time.perf_counter()
            run()
            elapsed, peaks = time.perf_counter() - start, worker_peaks()
            most = max(peaks.values(), default=0)
            usages.append(Usage(elapsed, peak_bytes(), most, len(first_workers - peaks.keys())))
        return usages


def usage_of(runs: Runs, folder: Path, memory_limit: str | None, patience: int) -> list[Usage]:
    """On two workers with this limit; with none, on threads.

    A peak is that of the process so far, so put the smaller run first.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_use, runs, folder, memory_limit, patience).result()


def growth(before: int, after: int) -> str:
    return f"{before / 1e6:,.0f}, {after / 1e6:,.0f} ({ratio(after / before)})" if before else ""
