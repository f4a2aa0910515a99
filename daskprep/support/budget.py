"""The budget for memory: of one block, and of the machine."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

BLOCK_BYTES = 64 * 2**20
"""For a block together with what one step makes of it. Longer blocks are cut to this."""

THREAD_BYTES = 4 * BLOCK_BYTES
"""Allowed for each thread: a partition, a block's budget, and a writer's copy of that."""

IDLE_BYTES = 400 * 10**6
"""A process that has loaded the libraries and the kernels."""


def rows_within(n_bytes: int, n_columns: int) -> int:
    """Every cell counts as a float64, which is what arithmetic makes of it."""
    return max(1, n_bytes // (8 * max(n_columns, 1)))


def threads_within(n_bytes: int, more_each: int = 0) -> int:
    """How many threads a process with this much memory can keep busy; at least one."""
    return max(1, (n_bytes - IDLE_BYTES) // (THREAD_BYTES + more_each))


def check_room(job: str, n_bytes: int, worker_bytes: int | None = None) -> None:
    """Refuse a job, whose size follows its columns, that this machine or a worker cannot hold."""
    limit, place = (worker_bytes, "a worker") if worker_bytes else (machine_bytes(), "this machine")
    if n_bytes + IDLE_BYTES > limit:
        raise ValueError(
            f"{job} needs at least {(n_bytes + IDLE_BYTES) / 1e9:.1f} GB, and {place} has "
            f"{limit / 1e9:.1f} GB. Select fewer columns, or give it more memory."
        )


@cache
def machine_bytes() -> int:
    """The machine's memory, or the limit of a container or a batch job if that is lower."""
    # distributed has such a function, but is slow to import and misses nested groups.
    import psutil

    return min([psutil.virtual_memory().total, *cgroup_limits(Path("/"))])


def cgroup_limits(root: Path) -> list[int]:
    """Of this process's control groups and all that enclose them, in either version."""
    files = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                if not controllers:
                    files += [folder / "memory.max", folder / "memory.high"]
                elif "memory" in controllers.split(","):
                    files.append("memory" / folder / "memory.limit_in_bytes")
    limits = []
    for file in files:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int((root / "sys/fs/cgroup" / file).read_text()))
    return limits
