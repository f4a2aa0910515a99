"""Worker processes on this machine."""

from __future__ import annotations

import logging
import signal
from contextlib import ExitStack
from typing import Any

from daskprep.clusters.kind import LOOPBACK, Kind
from daskprep.clusters.settings import Section, count, memory, port, text


class Local(Kind):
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

        options = dict(self.settings)
        if "local_directory" in options:
            options["local_directory"] = self.path(options["local_directory"])
        dashboard_port = options.pop("dashboard_port", None)
        cluster = LocalCluster(
            host=LOOPBACK,
            # The scheduler serves HTTP even without a dashboard, by default on every interface.
            dashboard_address=f"{LOOPBACK}:{dashboard_port or 0}",
            scheduler_kwargs={"dashboard": dashboard_port is not None},
            # A failing task raises in the client; the workers need not print it as well.
            silence_logs=logging.CRITICAL,
            preload=[__name__],
            **options,
        )
        return self.connect(stack, cluster)


def dask_setup(worker: Any) -> None:
    """Dask calls this in each worker that preloads this module."""
    # A terminal sends Ctrl-C to the workers too. They are the client's to stop, in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
