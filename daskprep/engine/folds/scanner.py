"""Fitting on many splits of one table: a planner for each, all served by the same reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, nullcontext
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from daskprep.core.execution import Execution
from daskprep.core.planner import Learned, Scan, Scans, Tap
from daskprep.core.step import Step
from daskprep.engine.folds.marks import Marker, Start, marked
from daskprep.engine.folds.pairs import Folds
from daskprep.engine.folds.statistics import Mark, OfGroups, OfSplit, ShuffledSplits, TrainingRows
from daskprep.engine.runtime.execute import one_blas_thread
from daskprep.engine.scans.job import Job
from daskprep.engine.scans.reuse import RECALL, Recall
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Partitions, Source
from daskprep.engine.sources.dask_source import DaskSource
from daskprep.stats.base import Shuffled, Statistic
from daskprep.stats.rows.assignment import Split, check_unchanged
from daskprep.table import Label
from daskprep.table.fingerprint import fingerprint

MOST_SPLITS = 128
"""In one read. Each has states of its own, in every task."""
NARROW = 200
"""With fewer columns, waking BLAS's threads for each split costs more than they save."""

TapNumbers = dict[int, list[int]]
"""By split, the positions of some taps in its scan."""


class FoldScanner(Scanner):
    """Reads the whole table. ``fits`` has, for each split, the scanner that it stands in for."""

    def __init__(
        self, folds: Folds, seen: Source, y: Any, execution: Execution, first: int
    ) -> None:
        """``seen`` is the table with ``y``. ``first`` numbers the first split, for errors."""
        reading = folds.reading(seen, y)
        super().__init__(reading, execution, Recall(reading))
        self.folds, self._first = folds, first
        self._rounds = sorted({split.round for split in folds.splits})
        self._cells = None if isinstance(reading, DaskSource) else self._cells_in_memory()
        self._round_names: dict[int, object] = {}
        recall, rows = RECALL.get()(seen), (partial(self._rows, split) for split in folds.splits)
        self.fits = [Scanner(copy(seen), execution, recall, its) for its in rows]
        for i, fit in enumerate(self.fits):
            fit.source.lengths = self._lengths_in_memory(i)

    def _rows(self, split: Split) -> object:
        """What says which rows it trains on."""
        if split.round not in self._round_names:
            dealt = [assignment.only(split.round) for assignment in self.folds.assignments]
            self._round_names[split.round] = fingerprint(dealt) or dealt
        return self._round_names[split.round], split.train

    def fit_each(self, steps: Sequence[Sequence[Step]]) -> list[list[Learned]]:
        return self._run(self._watched(self._in_lockstep(steps)))

    def _in_lockstep(self, steps: Sequence[Sequence[Step]]) -> Scans[list[list[Learned]]]:
        works = [fit.planner.fit(its) for fit, its in zip(self.fits, steps, strict=True)]
        learned: dict[int, list[Learned]] = {}
        states: Mapping[int, Any] = dict.fromkeys(range(len(works)))
        while states:
            scans = {}
            for i, its in states.items():
                is_narrow = len(self.fits[i].planner.schema.labels) < NARROW
                with self._naming(i), one_blas_thread() if is_narrow else nullcontext():
                    try:
                        self.fits[i].source.check_not_empty()
                        scans[i] = works[i].send(its)
                    except StopIteration as done:
                        learned[i] = done.value
            states = (yield from self._serve(scans)) if scans else {}
        return [learned[i] for i in range(len(works))]

    @contextmanager
    def _naming(self, i: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"While fitting on the training rows of folds[{self._first + i}].")
            raise

    def _serve(self, scans: Mapping[int, Scan]) -> Scans[dict[int, list[Any]]]:
        """Each split's states, from one read; and one more if some statistics shuffle."""
        states: dict[int, list[Any]] = {i: [None] * len(scan.taps) for i, scan in scans.items()}
        if any(self._must_count(i, scan) for i, scan in scans.items()):
            yield from self._count()
        shuffles = [
            (i, tap)
            for i, scan in scans.items()
            for tap, (_, statistic) in enumerate(scan.taps)
            if isinstance(statistic, Shuffled)
        ]
        left = {i: [t for t in range(len(states[i])) if (i, t) not in shuffles] for i in scans}
        if left := {i: taps for i, taps in left.items() if taps}:
            for i, taps, found in (yield from self._merged(scans, left)):
                for tap, state in zip(taps, found, strict=True):
                    states[i][tap] = state
        if shuffles:
            splits = [self._of_split(i, scans[i], [tap]) for i, tap in shuffles]
            columns = tuple({label for split in splits for label in split.columns})
            [by_position] = yield Scan([Tap(0, ShuffledSplits(columns, splits))])
            for position, (i, tap) in enumerate(shuffles):
                states[i][tap] = by_position[position]
        for i in [*left, *dict(shuffles)]:
            self.fits[i].n_scans += 1
        return states

    def _must_count(self, i: int, scan: Scan) -> bool:
        return self.fits[i].source.lengths is None and Job.plan(*scan, None).positional

    def _count(self) -> Scans[None]:
        counting = TrainingRows.of(self.folds.splits)
        if (counts := counting.unread(self.folds.assignments)) is None:
            [counts] = yield Scan([Tap(0, counting)])
            for fit in self.fits:
                fit.n_scans += 1
        self._note(counts)

    def _note(self, counts: Mapping[int, np.ndarray]) -> None:
        by_partition = np.zeros((len(self.source.lengths or ()), len(self.fits)), int)
        by_partition[list(counts)] = list(counts.values())
        for i, fit in enumerate(self.fits):
            fit.source.lengths = by_partition[:, i].tolist()
            with self._naming(i):
                fit.source.check_not_empty()

    def _merged(
        self, scans: Mapping[int, Scan], wanted: TapNumbers
    ) -> Scans[list[tuple[int, list[int], list[Any]]]]:
        shared, own = self._sharing(scans, wanted)
        groups = [self._of_groups(scans, taps) for taps in shared]
        splits = [self._of_split(i, scans[i], taps) for i, taps in own.items()]
        statistics: list[Statistic[Any]] = [TrainingRows.of(self.folds.splits), *splits]
        statistics += [statistic for statistic, _ in groups]
        counts, *states = yield Scan([Tap(0, statistic) for statistic in statistics])
        self._note(counts)
        parts = list(zip(own.items(), states, strict=False))
        for taps, (statistic, members), state in zip(
            shared, groups, states[len(own) :], strict=True
        ):
            parts += zip(taps.items(), statistic.unions(state, members), strict=True)
        return [(i, taps, part.states) for (i, taps), part in parts]

    def _sharing(
        self, scans: Mapping[int, Scan], wanted: TapNumbers
    ) -> tuple[list[TapNumbers], TapNumbers]:
        """The taps that several splits can gather together, and the rest."""
        askers: dict[Any, dict[int, int]] = defaultdict(dict)
        for i, taps in wanted.items():
            round, times, _ = self.folds.splits[i]
            for tap in taps:
                name = _name(scans[i], tap) if times.max() <= 1 else None
                is_own = name is None or i in askers[round, name]
                askers[(i, tap) if is_own else (round, name)][i] = tap
        together: dict[tuple[int, ...], TapNumbers] = defaultdict(lambda: defaultdict(list))
        for asked in askers.values():
            for i, tap in asked.items():
                together[tuple(asked)][i].append(tap)
        own = {i: taps[i] for (i, *others), taps in together.items() if not others}
        return [taps for taps in together.values() if len(taps) > 1], own

    def _nested(self, i: int, scan: Scan, taps: list[int]) -> tuple[Any, ...]:
        job = Job.plan([scan.taps[tap] for tap in taps], scan.transforms, None)
        schema, cell = self.source.schema, Mark("cell", self.folds.splits[i].round)
        undeclared = tuple(c for c in job.chain.inputs if schema.categories(c) is None)
        return (*job.chain.inputs, cell), job, cell, undeclared

    def _of_split(self, i: int, scan: Scan, taps: list[int]) -> OfSplit:
        (columns, job, cell, undeclared), start = self._nested(i, scan, taps), Mark("start", i)
        columns += () if self.fits[i].source.lengths is None else (start,)
        return OfSplit(columns, job, cell, undeclared, self.folds.splits[i].train, start)

    def _of_groups(
        self, scans: Mapping[int, Scan], taps: TapNumbers
    ) -> tuple[OfGroups, np.ndarray]:
        """Cells form a group if the same splits train on them. Also gives each split's groups."""
        is_left_out = np.array([self.folds.splits[i].train == 0 for i in taps])
        patterns, groups = np.unique(is_left_out, axis=1, return_inverse=True)
        n_groups, first = int((~patterns).any(axis=0).sum()), next(iter(taps))
        columns, job, cell, undeclared = self._nested(first, scans[first], taps[first])
        groups = groups.ravel().astype(np.min_scalar_type(n_groups))
        return OfGroups(columns, job, cell, undeclared, groups, n_groups), ~patterns

    def _partitions(self, job: Job) -> Partitions:
        inner = [
            nested.job.chain
            for _, statistic in job.taps
            for nested in getattr(statistic, "splits", [statistic])
            if isinstance(nested, OfSplit | OfGroups)
        ]
        columns: set[Label] = set().union(*(chain.inputs for chain in inner))
        codable = columns.difference(*(chain.inputs - chain.codable() for chain in inner))
        if self._cells is None:
            columns.update(looked_at := self.folds.assignments[0].columns)
            codable.difference_update(looked_at)
        partitions = self.source.partitions(columns, codable)
        check_unchanged(len(partitions.items) == len(self.source.lengths or ()))
        return marked(partitions, list(self._markers(job.chain.inputs)))

    def _markers(self, columns: Set[Label]) -> Iterator[Marker]:
        splits, edges = self.folds.splits, _edges(self.source)
        asked = [c for c in columns if isinstance(c, Mark) and c.of == "start"]
        firsts = {mark: _edges(self.fits[mark.number].source) for mark in asked}
        for number in range(len(edges) - 1):
            starts = {m: Start(*splits[m.number][:2], its[number]) for m, its in firsts.items()}
            if self._cells is None:
                cells: Any = self.folds.assignments[number].only(*self._rounds)
            else:
                cells = self._cells[:, edges[number] : edges[number + 1]]
            yield Marker(number, self._rounds, cells, starts)

    def _cells_in_memory(self) -> np.ndarray:
        dtype = np.min_scalar_type(max(len(split.train) for split in self.folds.splits))
        return np.array([self.folds.cells(round).astype(dtype) for round in self._rounds])

    def _lengths_in_memory(self, i: int) -> list[int] | None:
        """As for any table in memory, a fit knows where its rows stand before its first scan."""
        if self._cells is None:
            return None
        (round, times, _), edges = self.folds.splits[i], _edges(self.source)
        taken = times.take(self._cells[self._rounds.index(round)])
        return [int(taken[rows].sum()) for rows in map(slice, edges, edges[1:])]


def _edges(source: Source) -> list[int]:
    return np.cumsum([0, *(source.lengths or ())]).tolist()


def _name(scan: Scan, tap: int) -> str | None:
    """Equal for taps that give the same state of the same rows, in whatever order they come."""
    statistic = scan.taps[tap].statistic
    job = Job.plan([scan.taps[tap]], scan.transforms, None)
    return fingerprint([statistic, job.chain.used], fleeting=True) if job.any_order else None
