"""Giving a lazy frame a column of its rows' positions in the table that a fit learned from.

Whether it is that table may only show once it has been read. Then the graph holds it twice: one
copy takes its fingerprint, and stops at the first rows if they differ; the other waits for that
verdict before it reads anything. With one copy, every partition would wait in memory.
"""

from __future__ import annotations

import uuid
from collections.abc import Sequence, Set
from copy import copy
from dataclasses import dataclass
from typing import Any

import dask.core
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.task_spec import DataNode, Task, TaskRef
from dask.utils import key_split

from daskprep.core.recognition import POSITION, Probe
from daskprep.engine.frames.expressions import reader_of
from daskprep.engine.frames.from_graph import from_graph
from daskprep.engine.runtime.graphs import Graph, new_name
from daskprep.engine.runtime.settings import repeatable_order, stable_partitions
from daskprep.engine.sources.dask_source import DaskSource, plain_reads
from daskprep.engine.sources.stable_rows import has_stable_partitions
from daskprep.table import Label, from_frame


class Placing:
    def __init__(self, source: DaskSource, columns: Set[Label], codable: Set[Label]) -> None:
        self._source = source
        frame = source.select(columns)
        self._meta = _placed(dd.utils.make_meta(frame), None)
        self._graph, self._keys, self._divisions = _planned(frame)
        if reader := source.coded_reader(reader_of(source.frame.expr), codable):
            tasks = zip(self._keys, plain_reads(frame), strict=True)
            self._graph = {key: Task(key, reader, *t.args, **t.kwargs) for key, t in tasks}
        self.n_partitions = len(self._keys)
        self.is_stable = has_stable_partitions(frame)

    def at(self, starts: Sequence[int | None], probe: Probe | None = None) -> DaskSource:
        """With partitions that start at these positions, as ``probe`` is to check."""
        graph, name = dict(self._graph), new_name("place")
        shared = _shared(graph, probe) if probe else None
        for number, key in enumerate(self._keys):
            arguments = (_inline(graph, key), starts[number], shared, number)
            graph[name, number] = Task((name, number), _checked, *arguments)
        return self._finished(graph, name)

    def alone(self, probe: Probe) -> DaskSource:
        """A lone partition needs no verdict but its own."""
        graph, key = dict(self._graph), (new_name("place"), 0)
        graph[key] = Task(key, _self_judged, _inline(graph, self._keys[0]), _shared(graph, probe))
        return self._finished(graph, key[0])

    def if_recognised(self, probe: Probe, otherwise: Sequence[int | None]) -> DaskSource:
        graph: Graph = {}
        name, head, verdict = new_name("place"), new_name("first-rows"), new_name("verdict")
        shared, marks = _shared(graph, probe), new_name("fingerprint")
        narrow, keys = self._graph, self._keys
        if self.is_stable and probe.chain.inputs.intersection(self._source.labels):
            narrow, keys, _ = _planned(self._source.select(probe.chain.inputs))
        first = _copy(narrow, keys[:1], graph, None, {})
        copied = _copy(narrow, keys, graph, head, first)
        graph[head] = Task(head, _may_start, shared, TaskRef(first[keys[0]]))
        for number, key in enumerate(keys):
            rows = _inline(graph, copied[key]) if number else TaskRef(copied[key])
            graph[marks, number] = Task((marks, number), _take, TaskRef(head), shared, rows)
        parts = (TaskRef((marks, number)) for number in range(len(keys)))
        graph[verdict] = Task(verdict, _verdict, shared, *parts)
        copied = _copy(self._graph, self._keys, graph, verdict, {})
        for number, key in enumerate(self._keys):
            own = otherwise[number] if otherwise else None
            arguments = (_inline(graph, copied[key]), TaskRef(verdict), number, own)
            graph[name, number] = Task((name, number), _as_judged, *arguments)
        return self._finished(graph, name)

    def _finished(self, graph: Graph, name: str) -> DaskSource:
        keys = [(name, number) for number in range(self.n_partitions)]
        placed = copy(self._source)
        placed.frame = from_graph(graph, keys, self._meta, self._divisions, placed.schema)
        placed.meta = self._meta
        return placed


def _planned(frame: dd.DataFrame) -> tuple[Graph, list[Any], tuple[Any, ...]]:
    """With the rows in the order that a fit sees."""
    with repeatable_order(), stable_partitions():
        frame = frame.optimize()
        return dict(frame.__dask_graph__()), list(frame.__dask_keys__()), frame.divisions


def _shared(graph: Graph, probe: Probe) -> TaskRef:
    key = new_name("probe")
    graph[key] = DataNode(key, probe)
    return TaskRef(key)


def _inline(graph: Graph, key: Any) -> Any:
    """A partition that is made inside the task that uses it is never stored."""
    return graph[key] if type(graph[key]) is Task else TaskRef(key)


def _copy(graph: Graph, keys: list[Any], into: Graph, gate: Any, done: Graph) -> dict[Any, Any]:
    """Copy the tasks behind these keys, to wait for the gate and be skipped if it is False.

    Returns the key of each copy. Data that is already there, and what is ``done``, is shared.
    """
    # The scheduler has to see the tasks of a peer-to-peer shuffle as they are.
    if any(type(node).__name__ == "P2PBarrierTask" for node in graph.values()):
        into.update(graph)
        return {key: key for key in keys}
    token, copies, waiting = uuid.uuid4().hex, dict(done), list(keys)
    inputs: dict[Any, list[Any]] = {}
    while waiting:
        if (key := waiting.pop()) in copies:
            continue
        node = graph.get(key)
        needs = [] if node is None else list(dask.core.get_dependencies(graph, key) - {key})
        if needs or isinstance(node, Task | tuple):
            copies[key], inputs[key] = (f"{key_split(key)}-{token}", len(inputs)), needs
            waiting += needs
        else:
            copies[key] = key
            into.update({} if node is None else {key: node})
    opened = True if gate is None else TaskRef(gate)
    for key, needs in inputs.items():
        values = (TaskRef(copies[need]) for need in needs)
        into[copies[key]] = Task(copies[key], _Gated(key, graph[key], needs), opened, *values)
    return copies


@dataclass(frozen=True, eq=False)
class _Gated:
    key: Any
    node: Any
    needs: list[Any]

    def __call__(self, gate: object, *values: Any) -> Any:
        if gate is False:
            return None
        given = {key: DataNode(key, value) for key, value in zip(self.needs, values, strict=True)}
        return dask.core.get({**given, self.key: self.node}, [self.key])[0]


@np.errstate(all="ignore")
def _may_start(probe: Probe, frame: pd.DataFrame) -> bool:
    return probe.may_start_with(from_frame(frame))


@np.errstate(all="ignore")
def _take(may_be_fitted: bool, probe: Probe, frame: pd.DataFrame) -> Any:
    return probe.take(from_frame(frame)) if may_be_fitted else None


def _verdict(probe: Probe, *parts: Any) -> list[int] | None:
    return parts[0] and probe.starts(*parts)


@np.errstate(all="ignore")
def _self_judged(frame: pd.DataFrame, probe: Probe) -> pd.DataFrame:
    return _placed(frame, probe.start_of(from_frame(frame)))


def _as_judged(
    frame: pd.DataFrame, starts: list[int] | None, number: int, otherwise: int | None
) -> pd.DataFrame:
    return _placed(frame, starts[number] if starts else otherwise)


@np.errstate(all="ignore")
def _checked(
    frame: pd.DataFrame, start: int | None, probe: Probe | None, number: int
) -> pd.DataFrame:
    if probe:
        probe.check(number, from_frame(frame))
    return _placed(frame, start)


def _placed(frame: pd.DataFrame, start: int | None) -> pd.DataFrame:
    positions = np.full(len(frame), -1) if start is None else np.arange(start, start + len(frame))
    return pd.concat([frame, pd.DataFrame({POSITION: positions}, frame.index)], axis=1).rename_axis(
        columns=frame.columns.name
    )
