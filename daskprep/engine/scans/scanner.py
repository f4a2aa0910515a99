"""A scan: one read of the data that serves many statistics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from daskprep.core.execution import Execution
from daskprep.core.planner import Learned, Scan, Scans, Tap
from daskprep.core.step import Step, Transform
from daskprep.engine.runtime.execute import Executor, on_local_threads
from daskprep.engine.runtime.settings import repeatable_order
from daskprep.engine.scans.job import Job
from daskprep.engine.scans.outcome_watch import HoldsOutcome, OutcomeWatch
from daskprep.engine.scans.reuse import RECALL, Recall
from daskprep.engine.scans.shuffle import shuffle_partitions
from daskprep.engine.sources.base import Partitions, Source
from daskprep.engine.sources.fitted_table import signed
from daskprep.engine.sources.partition_starts import check_lengths, settle_positions
from daskprep.stats.base import Shuffled, Statistic

FOREACH_COLUMNS = 8


T = TypeVar("T")


class Scanner:
    """Drives a planner over a source."""

    def __init__(
        self,
        source: Source,
        execution: Execution,
        recall: Recall | None = None,
        rows: Callable[[], object] = tuple,
    ) -> None:
        """The last two are for a source that stands for a split; see ``Recall.planner``."""
        self.source, self.execution = source, execution
        self._recall = recall or RECALL.get()(source)
        self._new_planner = partial(self._recall.planner, source, rows)
        self.planner = self._new_planner()
        self.n_scans = self._n_reads = 0

    def fit(self, steps: Sequence[Step]) -> list[Learned]:
        self.source.check_not_empty()
        try:
            return self._run(self._watched(self.planner.fit(steps)), needs_rows=True)
        except HoldsOutcome as found:
            schema = self.source.schema
            self.source.schema = replace(schema, hidden=(*schema.hidden, *found.labels))
        self.planner = self._new_planner()
        return self.fit(steps)

    def _watched(self, work: Scans[T]) -> Scans[T]:
        def read(source: Source, statistic: Statistic[Any]) -> Any:
            self.n_scans += 1
            return Scanner(source, self.execution).scan(Scan([Tap(0, statistic)]))[0]

        return OutcomeWatch(self.source, read).over(work)

    def gather(
        self, *statistics: Statistic[Any], early: Sequence[Statistic[Any]] = ()
    ) -> list[Any]:
        """The results of statistics of the data as it is; see ``Planner.gather``."""
        return self._run(self.planner.gather(statistics, early))

    def _run(self, work: Scans[T], needs_rows: bool = False) -> T:
        states: Any = None
        while True:
            try:
                with np.errstate(all="ignore"), on_local_threads(self.execution.allow_parallel):
                    scan = work.send(states)
            except StopIteration as done:
                return done.value
            states = self.scan(scan)
            if needs_rows:
                self.source.check_not_empty()
                states = [signed(state, self.source) for state in states]

    def scan(self, scan: Scan) -> list[Any]:
        """Each tap's state. A statistic that shuffles takes a scan of its own."""
        taps, transforms = scan
        shuffled = [i for i, tap in enumerate(taps) if isinstance(tap.statistic, Shuffled)]
        merged = [i for i in range(len(taps)) if i not in shuffled]
        states: dict[int, Any] = {}
        for group in ([merged] if merged or not shuffled else []) + [[i] for i in shuffled]:
            self.n_scans, n_reads = self.n_scans + 1, self._n_reads
            found = self._in_column_groups([taps[i] for i in group], transforms)
            self.n_scans -= self._n_reads == n_reads  # all of it was remembered
            states.update(zip(group, found, strict=True))
        return [states[i] for i in range(len(taps))]

    def _in_column_groups(self, taps: list[Tap], transforms: Sequence[Transform]) -> list[Any]:
        # If one statistic needs all the columns at once, splitting the rest saves nothing.
        if not (self.execution.foreach and taps and all(tap.statistic.separable for tap in taps)):
            return self._pass(taps, transforms)
        columns = list(dict.fromkeys(c for tap in taps for c in tap.statistic.columns))
        queues = [list(tap.statistic.columns) for tap in taps]
        states: list[list[Any]] = [[] for _ in taps]
        for stop in range(FOREACH_COLUMNS, len(columns) + FOREACH_COLUMNS, FOREACH_COLUMNS):
            reached, parts = set(columns[:stop]), {}
            for i, (tap, queue) in enumerate(zip(taps, queues, strict=True)):
                # Take each statistic's columns in its own order, which is how it joins them.
                ready = next((n for n, c in enumerate(queue) if c not in reached), len(queue))
                if ready:
                    parts[i] = Tap(tap.depth, tap.statistic.on(tuple(queue[:ready])))
                    del queue[:ready]
            for i, state in zip(parts, self._pass(list(parts.values()), transforms), strict=True):
                states[i].append(state)
        return [tap.statistic.join(parts) for tap, parts in zip(taps, states, strict=True)]

    def _pass(self, taps: list[Tap], transforms: Sequence[Transform]) -> list[Any]:
        job = Job.plan(taps, transforms, self.source.lengths)
        is_unplaced = job.positional and not settle_positions(self.source)
        if is_unplaced or self.source.must_count_first(job.chain.inputs):
            self.scan(Scan([]))
        if job.positional:
            job = Job.plan(taps, transforms, self.source.lengths or [0])
        with repeatable_order() if job.positional else nullcontext():
            partitions = self._partitions(job)
        executor = Executor(
            f"Scan {self.n_scans}", self.execution.allow_parallel, partitions.in_memory
        )
        if taps and isinstance(taps[0].statistic, Shuffled):
            self._n_reads += 1
            return [shuffle_partitions(job, partitions, executor)]
        whole, has_read = self._recall.reduce(job, partitions, executor)
        self._n_reads += has_read
        if job.positional:
            check_lengths(self.source, whole.lengths)
        self.source.lengths = whole.lengths
        return whole.states

    def _partitions(self, job: Job) -> Partitions:
        return self.source.partitions(job.chain.inputs, job.chain.codable())
