"""The memory of the worker that a task runs on."""

from __future__ import annotations

import sys
from contextlib import suppress

import pyarrow as pa


def worker_limit() -> int | None:
    """None if it has none, or if this is no worker."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return distributed.get_worker().memory_manager.memory_limit or None
    return None


def release_if_short() -> None:
    """End a task by handing back what Arrow keeps for reuse, if the worker is half full.

    Arrow does so only as it allocates, so a worker that had paused over it would never resume.
    """
    if limit := worker_limit():
        import psutil

        if psutil.Process().memory_info().rss > limit // 2:
            pa.default_memory_pool().release_unused()
