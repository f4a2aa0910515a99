"""Dask's local threads, for work on data that is already in this process."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from dask.task_spec import List, Task, TaskRef

from daskprep.engine.execute import Executor, n_local_threads, new_name
from daskprep.table.threads import Threads


def local_threads() -> Threads:
    return Threads(n_local_threads(), _call_all)


def _call_all(calls: Sequence[Callable[[], Any]]) -> list[Any]:
    name = new_name("call")
    graph: dict[Any, Task] = {(name, i): Task((name, i), call) for i, call in enumerate(calls)}
    keys = list(graph)
    graph[name] = Task(name, list, List(*map(TaskRef, keys)))
    return Executor("Working", in_memory=True).run(graph, name, keys)
