"""Worker processes on this machine."""

from __future__ import annotations

import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

from dask.system import CPU_COUNT
from dask.utils import parse_bytes

from daskprep.clusters.base import LOOPBACK, Launcher
from daskprep.clusters.settings import Section, count, memory, port, text
from daskprep.support.budget import IDLE_BYTES, THREAD_BYTES, machine_bytes, threads_within


class Local(Launcher):
    name = "local"
    keys = Section(
        {
            "n_workers": count,
            "threads_per_worker": count,
            "memory_limit": memory,
            "local_directory": text,
            "dashboard_port": port,
        }
    )

    def rehearse(self) -> str:
        return f"It would start a scheduler and worker processes that listen on {LOOPBACK} only."

    def start(self, stack: ExitStack) -> Any:
        from distributed import LocalCluster

        options = {**self.settings, **_within_memory(self.settings)}
        if "local_directory" in options:
            options["local_directory"] = self.path(options["local_directory"])
        dashboard_port = options.pop("dashboard_port", None)
        with _ctrl_c_held_back():
            cluster = LocalCluster(
                host=LOOPBACK,
                # The scheduler serves HTTP even without a dashboard, by default to everyone.
                dashboard_address=f"{LOOPBACK}:{dashboard_port or 0}",
                scheduler_kwargs={"dashboard": dashboard_port is not None},
                # A failing task raises in the client; the workers need not print it as well.
                silence_logs=logging.CRITICAL,
                **options,
            )
            return self.connect(stack, cluster)


def _within_memory(settings: Mapping[str, Any]) -> dict[str, int]:
    """Workers and threads. Dask's own defaults count the cores, and not the memory for each."""
    from distributed.deploy.utils import nprocesses_nthreads

    n_workers, n_threads = settings.get("n_workers"), settings.get("threads_per_worker")
    limit = parse_bytes(settings.get("memory_limit", 0))
    if not n_workers:
        by_cores = CPU_COUNT // n_threads if n_threads else nprocesses_nthreads(CPU_COUNT)[0]
        each = limit or IDLE_BYTES + 2 * THREAD_BYTES * (n_threads or 1)
        n_workers = max(1, min(by_cores, machine_bytes() // each))
    # A worker pauses at four fifths of its limit.
    room = threads_within((limit or machine_bytes() // n_workers) * 4 // 5)
    n_threads = n_threads or min(-(-CPU_COUNT // n_workers), room)
    return {"n_workers": n_workers, "threads_per_worker": n_threads}


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Delay Ctrl-C to the end of the block, because a half-started cluster cannot be closed.

    A terminal signals the workers too, but they are the client's to stop. Processes started
    here inherit the mask, so they never hear it.
    """
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    # Left to start with the first worker, multiprocessing's tracker would clear the mask.
    resource_tracker.ensure_running()
    heard: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if heard:
        signal.raise_signal(signal.SIGINT)
