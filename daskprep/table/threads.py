"""Letting one long block use every core. In a Dask task, the other tasks already fill them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")


class Threads(NamedTuple):
    n: int
    call_all: Callable[[Sequence[Callable[[], Any]]], list[Any]]


_threads: ContextVar[Threads | None] = ContextVar("threads", default=None)


@contextmanager
def using(threads: Threads | None) -> Iterator[None]:
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


def map_runs(function: Callable[[Any], R], items: Sequence[Any] | np.ndarray) -> list[R]:
    """Share the items out in runs of neighbours, which write to neighbouring memory."""
    threads = _threads.get()
    if threads is None or len(items) < 2:
        return [function(items)]
    n_runs = min(threads.n, len(items))
    edges = pairwise(len(items) * i // n_runs for i in range(n_runs + 1))
    # Each call takes NumPy's error settings along, and starts no threads of its own.
    with using(None):
        calls = [partial(copy_context().run, function, items[a:b]) for a, b in edges]
    return threads.call_all(calls)


def map_each(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(chain.from_iterable(map_runs(lambda run: list(map(function, run)), items)))
