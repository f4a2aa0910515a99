"""The graph of a pass: runs of partitions, then a tree of merges.

Its shape follows from the data and the statistics, never from the workers, so the same call on
the same partitions adds the same numbers in the same order. Only states by level, once they are
large, take another way on a cluster.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import getitem
from typing import Any

from dask.task_spec import DataNode, List, Task, TaskRef

from daskprep.engine.runtime.execute import Executor, active_client
from daskprep.engine.runtime.graphs import INLINE_BYTES, Graph, new_name, pickled_size
from daskprep.engine.scans.job import Job, Partial
from daskprep.engine.scans.short_blocks import rows_worth_joining
from daskprep.engine.sources.base import Partitions
from daskprep.support.budget import check_room

# Past this many tasks, more would add scheduling cost and no parallelism.
ENOUGH_TASKS = 256
FEWEST_TASKS = 4
LONGEST_RUN = 16
# A state past this size is worth fewer copies, in tasks and in merges.
LARGE_STATE_BYTES = 2**24
# That of the rows so far, that of the next block, and their sum.
STATES_A_TASK = 3
# A merge of shards then holds well under one whole state.
N_SHARDS, SHARD_FAN_IN = 8, 3


def reduce_partitions(job: Job, partitions: Partitions, executor: Executor) -> Partial:
    items = partitions.items
    _check_room(job, len(items), executor)
    if partitions.in_memory and len(items) == 1:
        return job.fold(0, *items)
    state_bytes = job.state_bytes
    worth = state_bytes // LARGE_STATE_BYTES
    if partitions.most_rows:
        worth = max(worth, rows_worth_joining(len(job.chain.inputs)) // partitions.most_rows)
    run = max(len(items) // ENOUGH_TASKS, min(worth, len(items) // FEWEST_TASKS))
    # Partitions that Dask computes would all be in memory at once before a run could start.
    run = 1 if partitions.graph else min(max(run, 1), LONGEST_RUN)

    graph, name = dict(partitions.graph), new_name("scan")
    shared = share(graph, job)
    leaves = [(name, first) for first in range(0, len(items), run)]
    is_sharded = (
        len(leaves) > 1 and not partitions.in_memory and any(_shardable(job)) and active_client()
    )
    fold = _fold_into_shards if is_sharded else Job.fold
    for key in leaves:
        graph[key] = Task(key, fold, shared, key[1], *items[key[1] : key[1] + run])
    if is_sharded:
        return _merge_by_shard(job, graph, leaves, shared, executor)
    root = merge_tree(graph, leaves, Job.merge, shared, fan_in_of(job))
    return executor.run(graph, root, leaves, STATES_A_TASK * state_bytes)


def _check_room(job: Job, n_partitions: int, executor: Executor) -> None:
    for _, statistic in job.taps:
        if statistic.least_bytes > LARGE_STATE_BYTES:
            # Without a merge, there are still a state and the sums that it is made from.
            n_bytes = statistic.least_bytes * (STATES_A_TASK if n_partitions > 1 else 2)
            name = f"The {statistic.name} of {len(statistic.columns):,} columns"
            check_room(name, n_bytes, executor.worker_bytes())


def _shardable(job: Job) -> list[bool]:
    return [tap.statistic.shardable for tap in job.taps]


def _fold_into_shards(job: Job, first_number: int, *partitions: Any) -> list[Partial]:
    """Every tap's state with what is large taken out; then that, in shards."""
    whole, large = job.fold(first_number, *partitions), []
    for i, (_, statistic) in enumerate(job.taps):
        if statistic.shardable:
            whole.states[i], *shards = statistic.shards(whole.states[i], N_SHARDS)
            large.append(shards)
    return [whole, *(Partial(list(states), []) for states in zip(*large, strict=True))]


def _merge_by_shard(
    job: Job, graph: Graph, leaves: list[Any], shared: object, executor: Executor
) -> Partial:
    """Each shard has a tree of its own, and only this process ever merges them all."""
    of_shards = Job.plan(
        [tap._replace(depth=0) for tap in compress(job.taps, _shardable(job))], (), None
    )
    trees = [(shared, fan_in_of(job)), *[(of_shards, SHARD_FAN_IN)] * N_SHARDS]
    roots = []
    for shard, (its_job, fan_in) in enumerate(trees):
        name = new_name("shard")
        keys = [(name, i) for i in range(len(leaves))]
        for key, leaf in zip(keys, leaves, strict=True):
            graph[key] = Task(key, getitem, TaskRef(leaf), shard)
        roots.append(merge_tree(graph, keys, Job.merge, its_job, fan_in))
    root = new_name("shards")
    graph[root] = Task(root, list, List(*map(TaskRef, roots)))
    whole, *shards = executor.run(graph, root, keys)
    for k, i in enumerate(compress(count(), _shardable(job))):
        parts = [whole.states[i], *(shard.states[k] for shard in shards)]
        whole.states[i] = job.taps[i].statistic.merge(parts)
    return whole


def fan_in_of(job: Job) -> int:
    return 2 if job.state_bytes > LARGE_STATE_BYTES else 8


def share(graph: Graph, value: object) -> object:
    """An argument for many tasks. A large one goes under a key, so each worker fetches it once.

    A small one does not, or the scheduler would crowd the tasks onto the worker that holds it.
    """
    if not active_client() or pickled_size(value) <= INLINE_BYTES:
        return value
    key = new_name("job")
    graph[key] = DataNode(key, value)
    return TaskRef(key)


def merge_tree(
    graph: Graph, keys: Sequence[Any], merge: Callable[..., Any], shared: object, fan_in: int
) -> Any:
    """Add tasks that merge neighbours until one key is left, and return it."""
    while len(keys) > 1:
        name = new_name("merge")
        groups = [keys[i : i + fan_in] for i in range(0, len(keys), fan_in)]
        keys = [(name, i) if len(group) > 1 else group[0] for i, group in enumerate(groups)]
        for key, group in zip(keys, groups, strict=True):
            if len(group) > 1:
                graph[key] = Task(key, merge, shared, *map(TaskRef, group))
    return keys[0]
