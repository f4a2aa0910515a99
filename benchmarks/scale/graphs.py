"""Watching the graphs that daskprep hands to Dask's local scheduler."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import cloudpickle
import dask


class Graph(NamedTuple):
    n_tasks: int
    n_bytes: int
    """Pickled, as for a cluster."""
    seconds: float
    """To build and materialise it."""


class _Captured(Exception):
    pass


def first_graph(work: Callable[[], Any]) -> Graph:
    """Of the first computation that ``work`` asks for, which is not run."""
    found = []

    def capture(graph: Any, keys: Any, **_: Any) -> None:
        tasks = dict(graph if isinstance(graph, Mapping) else graph.__dask_graph__())
        elapsed = time.perf_counter() - start
        found.append(Graph(len(tasks), len(cloudpickle.dumps(tasks)), elapsed))
        raise _Captured

    with dask.config.set(scheduler=capture), suppress(_Captured):
        start = time.perf_counter()
        work()
    return found[0]
