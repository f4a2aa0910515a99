"""The pass for a ``Shuffled`` statistic: pieces go to disk, and come back bucket by bucket.

Dask's own shuffles buffer a gigabyte or more before they spill, which a small worker does not
survive. Here each task writes its pieces where it runs, and only a few buckets are ever in flight.
"""

from __future__ import annotations

import os
import shutil
from collections import defaultdict, deque
from collections.abc import Callable, Set
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
import numpy as np
from dask.task_spec import Task

from daskprep.engine.runtime.execute import Executor, active_client, waiting_for_cluster
from daskprep.engine.runtime.graphs import Graph, new_name
from daskprep.engine.runtime.progress import progress_bar
from daskprep.engine.scans.job import Job
from daskprep.engine.scans.reduction import merge_tree, share
from daskprep.engine.scans.spill import load_pieces, read_bucket, write_pieces
from daskprep.engine.sources.base import Partitions
from daskprep.stats.base import Shuffled

FAN_IN = 32
ATTEMPTS = 3

Destination = Callable[[], tuple[str, Path]]
"""Called in a task: the worker that it runs on, and the folder to write in."""


def shuffle_partitions(job: Job, partitions: Partitions, executor: Executor) -> Any:
    """The state of the job's one statistic."""
    if partitions.in_memory and len(partitions.items) == 1:
        return job.fold(0, *partitions.items).states[0]
    if partitions.in_memory or not (client := active_client()):
        spill_under = dask.config.get("temporary-directory", None)
        if spill_under:
            os.makedirs(spill_under, exist_ok=True)  # as Dask's workers would
        with TemporaryDirectory(prefix="daskprep-", dir=spill_under) as folder:
            files = _scatter(job, partitions, executor, lambda: ("", Path(folder)))
            return _gather_here(_statistic(job), files[""], executor)
    for _ in range(ATTEMPTS):
        name = new_name("pieces")
        try:
            files = _scatter(job, partitions, executor, partial(_on_worker, name))
            # A worker that is restarted can come back at its old address, without its files.
            with suppress(_WorkerLost, FileNotFoundError), waiting_for_cluster():
                return _gather_on_cluster(client, _statistic(job), files, executor)
        finally:
            client.run(_remove_folder, name, on_error="ignore")
    raise RuntimeError(
        f"Exact counts lost a worker, and the files it held, {ATTEMPTS} times. "
        "Give the workers more memory, or stop the cluster from scaling down meanwhile."
    )


def _statistic(job: Job) -> Shuffled[Any]:
    statistic = job.taps[0].statistic
    assert isinstance(statistic, Shuffled)
    return statistic


def _scatter(
    job: Job, partitions: Partitions, executor: Executor, destination: Destination
) -> dict[str, list[Path]]:
    """The files that each worker has written."""
    graph, name = dict(partitions.graph), new_name("scatter")
    shared, keys = share(graph, job), [(name, number) for number in range(len(partitions.items))]
    for key, item in zip(keys, partitions.items, strict=True):
        graph[key] = Task(key, _write, shared, destination, key[1], item)
    files: dict[str, list[Path]] = defaultdict(list)
    for worker, paths in executor.run_all(graph, keys):
        files[worker] += paths
    return files


@np.errstate(all="ignore")
def _write(
    job: Job, destination: Destination, number: int, partition: Any
) -> tuple[str, list[Path]]:
    worker, folder = destination()
    paths: list[Path] = []
    for block in job.cut(job.blocks(number, partition)):
        paths.append(folder / f"{number}.{len(paths)}")
        write_pieces(paths[-1], _statistic(job).scatter(job.chain.last(block)))
        del block  # or it would stay in memory while the next is read
    return worker, paths


def _gather(statistic: Shuffled[Any], *contents: list[bytes]) -> Any:
    return statistic.gather([piece for content in contents for piece in load_pieces(content)])


def _merge(statistic: Shuffled[Any], *states: Any) -> Any:
    return statistic.merge(states)


def _gather_here(statistic: Shuffled[Any], paths: list[Path], executor: Executor) -> Any:
    graph: Graph = {}
    name, shared = new_name("gather"), share(graph, statistic)
    keys = [(name, bucket) for bucket in range(statistic.n_buckets)]
    for key in keys:
        graph[key] = Task(key, _gather, shared, Task(None, read_bucket, paths, key[1]))
    return executor.run(graph, merge_tree(graph, keys, _merge, shared, FAN_IN), keys)


class _WorkerLost(Exception):
    pass


def _on_worker(name: str) -> tuple[str, Path]:
    from distributed import get_worker

    worker = get_worker()
    folder = Path(worker.local_directory, name)
    folder.mkdir(exist_ok=True)
    return worker.address, folder


def _remove_folder(name: str, dask_worker: Any) -> None:
    shutil.rmtree(Path(dask_worker.local_directory, name), ignore_errors=True)


def _gather_on_cluster(
    client: Any, statistic: Shuffled[Any], files: dict[str, list[Path]], executor: Executor
) -> Any:
    """Tasks tied to a worker escape the scheduler's queue, so we submit a few at a time."""
    room = 2 * sum(client.nthreads().values()) if executor.allow_parallel else 1
    submit = partial(client.submit, pure=False)
    shared, readers = (
        submit(_same, statistic),
        {w: partial(read_bucket, p) for w, p in files.items()},
    )
    running: deque[Any] = deque()
    states: list[Any] = []
    try:
        with progress_bar(executor.title, statistic.n_buckets) as bar:
            for bucket in range(statistic.n_buckets + room):
                if bucket < statistic.n_buckets:
                    contents = []
                    for worker, reader in readers.items():
                        contents.append(
                            submit(reader, bucket, workers=[worker], key=new_name("fetch"))
                        )
                        if not executor.allow_parallel:
                            _wait(client, contents[-1], files.keys(), fetch=False)
                    running.append(submit(_gather, shared, *contents))
                    del contents  # a future that is held keeps its result on the worker
                if running and (len(running) >= room or bucket >= statistic.n_buckets):
                    states.append(_wait(client, running[0], files.keys()))
                    running.popleft()
                    states = [statistic.merge(states)] if len(states) >= FAN_IN else states
                    bar.update()
        return statistic.merge(states)
    finally:
        client.cancel(list(running))


def _same(value: Any) -> Any:
    return value


def _wait(client: Any, future: Any, holders: Set[str], fetch: bool = True) -> Any:
    """Dask would wait for ever for a task that is tied to a worker that has gone."""
    seconds = 1
    while True:
        try:
            return future.result(seconds) if fetch else future.exception(seconds)
        except Exception as error:
            if not holders <= client.nthreads().keys():
                raise _WorkerLost from None
            if not isinstance(error, TimeoutError) or future.status == "error":
                raise
        if future.status == "finished":
            seconds *= 2  # it was the fetch that took too long
