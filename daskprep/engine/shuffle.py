"""The pass for a ``Shuffled`` statistic: pieces go to disk, and come back bucket by bucket."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.task_spec import List, Task, TaskRef

from daskprep.engine.execute import Executor, active_client, new_name
from daskprep.engine.job import Job
from daskprep.engine.reduction import merge_tree, share
from daskprep.engine.settings import dtypes_as_given
from daskprep.engine.source import Graph, Partitions, frame_graph
from daskprep.stats.base import Shuffled

FAN_IN = 32


def shuffle_partitions(job: Job, partitions: Partitions, executor: Executor) -> Any:
    """The state of the job's one statistic."""
    if partitions.in_memory and len(partitions.items) == 1:
        return job.fold(0, *partitions.items).states[0]
    if active_client() and not partitions.in_memory:
        return _between_workers(job, partitions, executor)
    # Dask's own disk shuffle first fills a 2 GB buffer, and keeps its files until exit.
    spill_under = dask.config.get("temporary-directory", None)
    with TemporaryDirectory(prefix="daskprep-", dir=spill_under) as folder:
        return _through_files(job, partitions, executor, Path(folder))


def _statistic(job: Job) -> Shuffled[Any]:
    statistic = job.taps[0].statistic
    assert isinstance(statistic, Shuffled)
    return statistic


def _scatter(job: Job, number: int, partition: Any) -> Iterator[tuple[int, Any]]:
    for block in job.blocks(number, partition):
        with np.errstate(all="ignore"):
            *_, transformed = job.chain.blocks(block)
            pieces = _statistic(job).scatter(transformed)
        yield from enumerate(pieces)


def _merge(job: Job, *states: Any) -> Any:
    return _statistic(job).merge(states)


def _scatter_tasks(
    graph: Graph, partitions: Partitions, function: Any, *arguments: Any
) -> list[Any]:
    name = new_name("scatter")
    for number, item in enumerate(partitions.items):
        graph[name, number] = Task((name, number), function, *arguments, number, item)
    return [(name, number) for number in range(len(partitions.items))]


def _through_files(job: Job, partitions: Partitions, executor: Executor, folder: Path) -> Any:
    graph, index, name = dict(partitions.graph), new_name("index"), new_name("gather")
    shared = share(graph, job)
    writes = _scatter_tasks(graph, partitions, _write_pieces, shared, folder)
    graph[index] = Task(index, np.concatenate, List(*map(TaskRef, writes)))
    reads = [(name, bucket) for bucket in range(_statistic(job).n_buckets)]
    for key in reads:
        graph[key] = Task(key, _read_bucket, shared, folder, TaskRef(index), key[1])
    return executor.run(graph, merge_tree(graph, reads, _merge, shared, FAN_IN), writes + reads)


def _write_pieces(job: Job, folder: Path, number: int, partition: Any) -> np.ndarray:
    """Rows of (bucket, file, offset)."""
    index = []
    with (folder / str(number)).open("wb") as file:
        for bucket, piece in _scatter(job, number, partition):
            index.append((bucket, number, file.tell()))
            pickle.dump(piece, file, protocol=5)
    return np.array(index)


def _read_bucket(job: Job, folder: Path, index: np.ndarray, bucket: int) -> Any:
    pieces = []
    for _, number, offset in index[index[:, 0] == bucket]:
        with (folder / str(number)).open("rb") as file:
            file.seek(offset)
            pieces.append(pickle.load(file))
    return _statistic(job).gather(pieces)


def _between_workers(job: Job, partitions: Partitions, executor: Executor) -> Any:
    """Dask's peer-to-peer shuffle, of frames that hold one row for each piece."""
    graph = dict(partitions.graph)
    sends = _scatter_tasks(graph, partitions, _frame_of_pieces, share(graph, job))
    meta = pd.DataFrame({"bucket": np.array([], "int64"), "piece": np.array([], object)})
    n_buckets = _statistic(job).n_buckets
    with dtypes_as_given():
        pieces = dd.from_graph(graph, meta, (None,) * (len(sends) + 1), sends, "daskprep-pieces")
        shuffled = pieces.shuffle("bucket", npartitions=n_buckets, shuffle_method="p2p")
        graph, keys = frame_graph(shuffled)
    name, shared = new_name("gather"), share(graph, job)
    gathers = [(name, i) for i in range(len(keys))]
    for key, source in zip(gathers, keys, strict=True):
        graph[key] = Task(key, _gather_frame, shared, TaskRef(source))
    root = merge_tree(graph, gathers, _merge, shared, FAN_IN)
    return executor.run(graph, root, gathers)


def _frame_of_pieces(job: Job, number: int, partition: Any) -> pd.DataFrame:
    rows = [(bucket, pickle.dumps(p, protocol=5)) for bucket, p in _scatter(job, number, partition)]
    return pd.DataFrame(rows, columns=["bucket", "piece"])


def _gather_frame(job: Job, frame: pd.DataFrame) -> Any:
    # Buckets share no key, so it does no harm that Dask's hash sends several to one partition.
    return _statistic(job).gather([pickle.loads(piece) for piece in frame["piece"]])
