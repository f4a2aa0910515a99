"""Keeping the state of each file, so that only those that change are read again.

States come back from the workers, and only this process touches the store.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from dask.task_spec import Task

from daskprep.engine.runtime.execute import Executor
from daskprep.engine.runtime.graphs import Graph, new_name, pickled_size
from daskprep.engine.scans.job import Job, Partial
from daskprep.engine.scans.reduction import STATES_A_TASK, fan_in_of, reduce_partitions, share
from daskprep.engine.sources.base import Partitions
from daskprep.engine.sources.dask_source import task_blocks
from daskprep.io.parquet.parts import Part
from daskprep.io.parquet.reader import ParquetReader
from daskprep.remembering.entries import Entries
from daskprep.stats.base import UNKNOWN

BATCH_BYTES = 2**27
"""Of the states held at once."""
SHORTEST_BATCH = 8


class Unit(NamedTuple):
    """Rows with states of their own: a partition, or one of the short files joined into it."""

    item: Any
    version: str | None


class ByPart:
    def __init__(self, entries: Entries, job: Job, context: object) -> None:
        """``context`` is whatever else the states depend on."""
        self._entries, self._job = entries, job
        self._is_numbered = any(tap.statistic.by_partition for tap in job.taps)
        self._taps = []
        for tap in job.taps:
            used = [t for t, _ in job.chain.links[: tap.depth] if t is not None]
            alone = Job.plan([tap._replace(depth=len(used))], used, None)
            name = entries.name(tap.statistic, alone.chain.used, context)
            self._taps.append((name, alone.any_order, tap.statistic.by_partition))
        self.has_read = False

    @property
    def is_possible(self) -> bool:
        return bool(self._taps) and all(name for name, *_ in self._taps)

    def reduce(
        self, partitions: Partitions, versions: Sequence[str | None], executor: Executor
    ) -> Partial:
        groups = [[Unit(*pair)] for pair in zip(partitions.items, versions, strict=True)]
        if not self._is_numbered and (self._job.starts is None or self._job.any_order):
            groups = [_by_file(unit) for [unit] in groups]
            self._job = replace(self._job, starts=None)
        tree = _Tree(self._job)
        for part in self._partials([unit for group in groups for unit in group], executor):
            tree.add(part)
        whole, edges = tree.root(), accumulate(map(len, groups), initial=0)
        return replace(whole, lengths=[sum(whole.lengths[a:b]) for a, b in pairwise(edges)])

    def _partials(self, units: list[Unit], executor: Executor) -> Iterator[Partial]:
        done, length = 0, SHORTEST_BATCH
        while done < len(units):
            numbers = range(done, min(done + length, len(units)))
            parts = {number: self._recalled(units[number], number) for number in numbers}
            missing = {number: units[number] for number, part in parts.items() if part is None}
            fresh = self._read(missing, executor)
            found = [part or fresh[number] for number, part in parts.items()]
            n_bytes = max(pickled_size(part.states) for part in found)
            # Otherwise the last states would push the first out, before they could be used.
            can_keep = n_bytes * len(units) <= self._entries.store.max_bytes * 3 // 4
            for number, unit in missing.items() if can_keep else ():
                self._keep(unit, number, fresh[number])
            yield from found
            done, length = numbers.stop, max(BATCH_BYTES // n_bytes, SHORTEST_BATCH)
            if not (can_keep or self._is_numbered) and done < len(units):
                job, self.has_read = self._job, True
                job = replace(job, starts=job.starts and job.starts[done:])
                yield reduce_partitions(job, Partitions([u.item for u in units[done:]]), executor)
                return

    def _names(self, unit: Unit, number: int) -> list[str | None]:
        start = self._job.starts and self._job.starts[number]
        return [
            unit.version
            and self._entries.name(tap, unit.version, any_order or [start], numbered and [number])
            for tap, any_order, numbered in self._taps
        ]

    def _recalled(self, unit: Unit, number: int) -> Partial | None:
        states = []
        for name in self._names(unit, number):
            if not name or (entry := self._entries.get(name)) is UNKNOWN:
                return None
            state, lengths = entry
            states.append(state)
        return Partial(states, lengths)

    def _keep(self, unit: Unit, number: int, part: Partial) -> None:
        for name, state in zip(self._names(unit, number), part.states, strict=True):
            if name:
                self._entries.put(name, (state, part.lengths))

    def _read(self, units: dict[int, Unit], executor: Executor) -> dict[int, Partial]:
        if not units:
            return {}
        self.has_read = True
        graph: Graph = {}
        name, shared = new_name("scan"), share(graph, self._job)
        keys = [(name, number) for number in units]
        for key in keys:
            graph[key] = Task(key, Job.fold, shared, key[1], units[key[1]].item)
        found = executor.run_all(graph, keys, STATES_A_TASK * self._job.state_bytes)
        return dict(zip(units, found, strict=True))


def _by_file(unit: Unit) -> list[Unit]:
    """Which short files share a partition changes as files come and go."""
    task = unit.item.args[0]
    if not isinstance(reader := task.func, ParquetReader) or len(task.args[0].pieces) < 2:
        return [unit]
    # As the reader of the whole table names them, whichever columns this one codes.
    plain = replace(reader, coded_names=frozenset())
    return [
        Unit(partial(task_blocks, Task(task.key, reader, part, **task.kwargs)), plain.version(part))
        for part in (Part((piece,)) for piece in task.args[0].pieces)
    ]


class _Tree:
    """Merges as they come, in the order of ``merge_tree``, and so to the same bits."""

    def __init__(self, job: Job) -> None:
        self._job, self._levels = job, list[list[Partial]]()

    def add(self, part: Partial, height: int = 0) -> None:
        if height == len(self._levels):
            self._levels.append([])
        (level := self._levels[height]).append(part)
        if len(level) == fan_in_of(self._job):
            self._levels[height] = []
            self.add(self._job.merge(*level), height + 1)

    def root(self) -> Partial:
        last: list[Partial] = []
        for level in self._levels:
            parts = level + last
            last = [self._job.merge(*parts)] if len(parts) > 1 else parts
        return last[0]
