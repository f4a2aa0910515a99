"""A cluster of worker processes on loopback."""

from __future__ import annotations

import importlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster


def _import_daskprep() -> None:
    importlib.import_module("daskprep")


def await_workers(client: Client, n_workers: int) -> None:
    """Until they are up and have imported daskprep, which no timing should include."""
    client.wait_for_workers(n_workers, timeout=120)
    client.run(_import_daskprep)


@contextmanager
def local_cluster(n_workers: int = 2, memory_limit: str = "auto") -> Iterator[Client]:
    """Of one thread a worker. Work goes to it inside ``client.as_current()``."""
    with (
        # Otherwise a worker that is killed twice in 15 s may be retired rather than restarted.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        await_workers(client, n_workers)
        yield client
