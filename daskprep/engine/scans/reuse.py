"""Where a scanner may be spared its reads. Outside ``remember``, it never is."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

from daskprep.core.planner import Planner
from daskprep.engine.runtime.execute import Executor
from daskprep.engine.scans.job import Job, Partial
from daskprep.engine.scans.reduction import reduce_partitions
from daskprep.engine.sources.base import Partitions, Source


class Recall:
    """Of one table."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def planner(self, source: Source, rows: Callable[[], object]) -> Planner:
        """For the table, or for a copy that stands for the ``rows`` of a split."""
        return Planner(source.schema)

    def reduce(self, job: Job, partitions: Partitions, executor: Executor) -> tuple[Partial, bool]:
        """The job's states, and whether anything was read for them."""
        return reduce_partitions(job, partitions, executor), True


RECALL: ContextVar[Callable[[Source], Recall]] = ContextVar("recall", default=Recall)
