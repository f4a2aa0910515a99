"""Running a graph wherever Dask would: on the active client, else on local threads."""

from __future__ import annotations

import operator
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import dask
import dask.dataframe as dd
import dask.threaded
import pandas as pd
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.order import order
from dask.system import CPU_COUNT
from dask.task_spec import Alias, DataNode, List, Task, TaskRef
from threadpoolctl import ThreadpoolController

from daskprep.engine.runtime.graphs import Graph, frame_graph, new_name
from daskprep.engine.runtime.progress import progress_bar
from daskprep.engine.runtime.worker_memory import release_if_short
from daskprep.engine.runtime.worker_versions import check_workers
from daskprep.support.budget import machine_bytes, threads_within
from daskprep.table.threads import Threads, using

T = TypeVar("T")

_limiting_blas = threading.Lock()


def _chosen_scheduler() -> Any:
    # To look for a client Dask imports distributed, which is slow. Until then there can be none.
    can_be_chosen = "distributed" in sys.modules or dask.config.get("scheduler", None)
    return get_scheduler() if can_be_chosen else None


def active_client() -> Any:
    """The ``distributed.Client`` that ``compute`` would use, if any."""
    try:
        owner = getattr(_chosen_scheduler(), "__self__", None)
    except RuntimeError:
        return None  # an asynchronous client, which is no obstacle to data in memory
    return owner if hasattr(owner, "scheduler_info") else None


def n_local_threads(task_bytes: int = 0) -> int:
    """Unless the user has chosen, one for each core that there is memory for."""
    chosen = dask.config.get("num_workers", None)
    return chosen or min(CPU_COUNT, threads_within(machine_bytes(), task_bytes))


def waiting_for_cluster() -> AbstractContextManager[Any]:
    """Inside a task, give up its thread: the tasks that it waits for may need that very one."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:
        return nullcontext()
    return worker_client()


@dataclass(frozen=True)
class Executor:
    title: str
    """For the progress bar."""
    allow_parallel: bool = True
    in_memory: bool = False
    """The data is in this process, so sending it to a cluster would only cost time."""
    writes: bool = False
    """After an error, the tasks still running here must end before their files are cleared."""

    def worker_bytes(self) -> int | None:
        """The memory of the largest worker, if the work goes to a cluster."""
        if self.in_memory or not (client := active_client()):
            return None
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [worker["memory_limit"] for worker in workers]
        return max(limits) if limits and all(limits) else sys.maxsize

    def run_all(self, graph: Graph, keys: Sequence[Any], task_bytes: int = 0) -> list[Any]:
        name = new_name("all")
        graph[name] = Task(name, list, List(*map(TaskRef, keys)))
        return self.run(graph, name, keys, task_bytes)

    def run(self, graph: Graph, key: Any, milestones: Sequence[Any], task_bytes: int = 0) -> Any:
        """Compute one key. Progress is the share of ``milestones`` done.

        ``task_bytes`` is what a task holds beside its rows.
        """
        with ExitStack() as stack:
            bar = stack.enter_context(progress_bar(self.title, len(milestones)))
            if not self.in_memory and (client := active_client()):
                graph = graph if self.allow_parallel else _one_at_a_time(graph)
                stack.enter_context(waiting_for_cluster())
                return _run_on_cluster(client, graph, key, [] if bar.disable else milestones, bar)
            if not bar.disable:
                watched = set(milestones)
                stack.enter_context(Callback(posttask=lambda k, *_: bar.update(k in watched)))
            stack.enter_context(one_blas_thread())
            if not self.allow_parallel:
                return dask.get(graph, key)
            n_threads = n_local_threads(task_bytes)
            get = dask.threaded.get if self.in_memory else _chosen_scheduler() or dask.threaded.get
            if self.in_memory or (self.writes and get is dask.threaded.get):
                # Dask's pool may be of processes, be full of tasks that wait for this one, or have
                # lost its threads in a fork.
                pool = stack.enter_context(ThreadPoolExecutor(n_threads))
                return dask.threaded.get(graph, key, pool=pool)
            is_short = get is dask.threaded.get and n_threads < CPU_COUNT
            return get(graph, key, num_workers=n_threads) if is_short else get(graph, key)


def on_local_threads(wanted: bool) -> AbstractContextManager[None]:
    """For work on data in this process, unless the caller is itself one of several threads."""
    is_main = threading.current_thread() is threading.main_thread()
    return using(Threads(n_local_threads(), _call_at_once) if wanted and is_main else None)


def _call_at_once(calls: Sequence[Callable[[], T]]) -> list[T]:
    with one_blas_thread(), ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(operator.call, calls))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Tasks already fill the cores; BLAS threads on top of them only contend."""
    with ExitStack() as stack:
        # The limit is process-wide, so of scans that overlap only one may set it and put it back.
        if _limiting_blas.acquire(blocking=False):
            stack.callback(_limiting_blas.release)
            stack.enter_context(_blas().limit(limits=1))
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _run_on_cluster(
    client: Any, graph: Graph, key: Any, milestones: Sequence[Any], bar: Any
) -> Any:
    from distributed import as_completed

    check_workers(client)
    result, *watched = client.get(graph, [key, *milestones], sync=False)
    try:
        for future in as_completed([result, *watched], loop=client.loop):
            if future is result or future.status != "finished":
                break
            bar.update()
            # Holding a future would keep its partial result in a worker's memory.
            future.release()
        return result.result()
    except Exception:
        check_workers(client)  # one that joined since may be the cause
        raise
    finally:
        for future in (result, *watched):
            future.release()


def _one_at_a_time(graph: Graph) -> Graph:
    """Make each task wait for the one before it: a cluster has no other such switch."""
    graph, previous = dict(graph), None
    # A persisted partition is a future filed under its own key, which looks like a cycle.
    priority = order({k: None if isinstance(v, TaskRef) else v for k, v in graph.items()})
    for key in sorted(graph, key=lambda key: priority.get(key, -1)):
        if type(graph[key]) is Task:
            if previous is not None:
                done = ("daskprep-done", str(previous))
                graph[done] = Task(done, _last, TaskRef(previous), None)
                graph[key] = Task(key, _last, TaskRef(done), graph[key])
            previous = key
    return graph


def _last(_: object, value: T) -> T:
    return value


def for_each_partition(
    frame: dd.DataFrame, function: Callable[[pd.DataFrame, int], T], executor: Executor
) -> list[T]:
    """Call ``function(partition, number)`` where each partition is, for a small result."""
    graph, calls = partition_calls(frame, function)
    return executor.run_all(graph, calls)


def partition_calls(frame: dd.DataFrame, function: Callable[..., Any]) -> tuple[Graph, list[Any]]:
    """A graph, and in it the key of each call.

    A partition is made inside the task that uses it. As results of their own, several would wait
    in a worker's memory, and be copied between workers.
    """
    graph, keys = frame_graph(frame)
    uses = Counter([*keys, *(k for node in graph.values() for k in _dependencies(node))])
    # The scheduler has to see the tasks of a peer-to-peer shuffle as they are.
    is_plain = all(type(node) in (Task, DataNode, Alias) for node in graph.values())
    name = new_name("partition")
    for number, key in enumerate(keys):
        is_own = is_plain and uses[key] == 1 and type(graph.get(key)) is Task
        partition = graph.pop(key) if is_own else TaskRef(key)
        graph[name, number] = Task((name, number), _call, function, partition, number)
    return graph, [(name, number) for number in range(len(keys))]


def _dependencies(node: Any) -> Any:
    return getattr(node, "dependencies", ())


def _call(function: Callable[[Any, int], T], partition: Any, number: int) -> T:
    result = function(partition, number)
    release_if_short()
    return result
