"""The Dask settings under which we build graphs."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import dask

# Dask's config is process-wide: threads that set it in overlap would leave it changed.
_lock = threading.RLock()


@contextmanager
def _setting(key: str, value: object = False) -> Iterator[None]:
    with _lock, dask.config.set({key: value}):
        yield


def dtypes_as_given() -> AbstractContextManager[None]:
    """Left alone, Dask turns every column of objects into text."""
    return _setting("dataframe.convert-string")


def stable_partitions() -> AbstractContextManager[None]:
    """Left alone, Dask merges Parquet files when few of their columns are read."""
    return _setting("optimization.tune.active")


def repeatable_order() -> AbstractContextManager[None]:
    """Left alone, Dask plans joins and sorts that give rows in their order of arrival."""
    return _setting("dataframe.shuffle.method", "tasks")
