"""The one scan of a check: what to gather of new data, and what to conclude from it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from daskprep.checking.expectations import Expectations, statistics_for
from daskprep.checking.findings import Check, Pair
from daskprep.checking.limits import Limits, Problem
from daskprep.checking.refusals import Attempt, as_problem, trials
from daskprep.core.chain import Chain
from daskprep.core.planner import Scan, Tap
from daskprep.core.replay import Replay
from daskprep.core.step import Overwrite
from daskprep.stats.base import ColumnStatistic, Statistic
from daskprep.support.saveable import Saveable
from daskprep.support.wording import quoted, suggestion
from daskprep.table import Block, Column, Kind, Label, Labels, Schema
from daskprep.table.casts import Mismatch
from daskprep.table.contract import Contract

_REFUSABLE = ("kind", "case", "new levels")


@dataclass(frozen=True, eq=False)
class _AsInFit(Overwrite):
    """Brings columns to their kinds. One that the contract refuses becomes gaps."""

    contract: Contract
    levels: Mapping[Label, Collection[str]]

    takes_codes = True
    columnwise = True

    def attempt(self, label: Label, column: Column) -> tuple[Column, str | None]:
        """The column, and what it holds if that is of another kind."""
        try:
            return self.contract.convert(label, column, lambda: self.levels), None
        except Mismatch as found:
            return self.attempt(label, np.full(len(column), None))[0], str(found)

    def apply(self, block: Block) -> Block:
        return block.assign({c: self.attempt(c, block[c])[0] for c in self.columns if c in block})

    def describe(self) -> list[tuple[str, str]]:
        return []


# It lasts for one check, so no model file may name it.
del Saveable.known[_AsInFit.saved_name()]


@dataclass(frozen=True)
class _Mismatches(ColumnStatistic[str | None]):
    as_in_fit: _AsInFit

    name = "columns of another kind"

    def chunk_column(self, block: Block, label: Label) -> str | None:
        return self.as_in_fit.attempt(label, block[label])[1]

    def merge_column(self, parts: Sequence[str | None]) -> str | None:
        return next(filter(None, parts), None)


@dataclass(frozen=True)
class Inspection:
    replay: Replay
    schema: Schema
    """Of the new data."""
    limits: Limits
    ignore: Labels = ()
    unwanted: Labels = ()
    """Columns that the recipe drops by name, which new data need not have."""

    def __post_init__(self) -> None:
        if not self._expectations:
            raise ValueError(
                "This fit has nothing to check new data against. "
                "Fit again, with dp.Expect() as a Recipe's first step, or with daskprep fit."
            )
        known = [*self.replay.inputs, *(c for e in self._expectations.values() for c in e.kinds)]
        if unknown := [label for label in self.ignore if label not in known]:
            hint = suggestion(unknown[0], dict.fromkeys(known), "Columns")
            raise ValueError(f"ignore: the fit has no column {quoted(unknown)}. {hint}")

    @cached_property
    def _expectations(self) -> dict[int, Expectations]:
        """By the number of transforms before each."""
        return {i: t for i, t in enumerate(self.replay.transforms) if isinstance(t, Expectations)}

    def _inputs(self, watched: Mapping[int, Collection[Label]]) -> frozenset[Label]:
        return Chain.trace(self.replay.transforms, watched).required

    def _watched(self, without: Collection[Label] = ()) -> dict[int, list[Label]]:
        """By depth, the columns to check, less those that are made from any of these."""
        return {
            depth: [
                label
                for label in expectations.kinds
                if label not in self.ignore
                and (not without or self._inputs({depth: [label]}).isdisjoint(without))
            ]
            for depth, expectations in self._expectations.items()
        }

    @cached_property
    def _absent(self) -> list[Label]:
        wanted = self._inputs(self._watched()).union(self.replay.needed)
        return [c for c in self.replay.inputs if c in wanted and c not in self.schema]

    def _statistics(self, depth: int, labels: Sequence[Label]) -> list[Statistic[Any]]:
        expected = self._expectations[depth]
        kinds = {label: Kind[expected.kinds[label]] for label in labels}
        return statistics_for(kinds, _levels(expected, labels))

    @cached_property
    def _gathered(self) -> list[tuple[int | None, Statistic[Any]]]:
        """Of the columns as they were in fit; each with the depth of the ``Expect`` it serves."""
        gathered: list[tuple[int | None, Statistic[Any]]] = []
        for depth, labels in self._watched(self._absent).items():
            statistics = self._statistics(depth, labels)
            if Chain.trace(self.replay.transforms, {depth: labels}).used:
                taps = [Tap(depth, statistic) for statistic in statistics]
                statistics = [Attempt.of(taps, self.replay.transforms, self.schema)]
            gathered += [(depth, statistic) for statistic in statistics]
        tried = trials(self.replay, self.schema)
        return gathered + [(None, t) for t in tried if not set(t.columns) & set(self.ignore)]

    @cached_property
    def scan(self) -> Scan:
        levels = {label: set(known) for label, known in self.replay.levels.items()}
        for depth, labels in self._watched(self._absent).items():
            for label, known in _levels(self._expectations[depth], labels).items():
                levels.setdefault(label, set()).update(known)
        read = {c for c in self.replay.needed if c in self.schema and c not in self.ignore}
        read.update(*(statistic.reads for _, statistic in self._gathered))
        inputs = tuple(filter(read.__contains__, self.replay.inputs))
        as_in_fit = _AsInFit(inputs, self.replay.contract, levels)
        taps = [Tap(1, statistic) for _, statistic in self._gathered]
        return Scan([Tap(0, _Mismatches(inputs, as_in_fit)), *taps], [as_in_fit])

    def conclude(self, states: Sequence[Any], n_rows: int) -> Check:
        mismatches = {label: holds for label, holds in states[0].items() if holds}
        kinds = self.replay.contract.kinds
        words = {label: (kind or Kind.OTHER).value for label, kind in kinds.items()}
        problems = [] if n_rows else [Problem(None, "no rows", "at least one row", "no rows")]
        problems += [
            Problem(label, "missing", words[label], self._instead(label))
            for label in self._absent
            if label not in self.ignore and label not in self.unwanted
        ]
        problems += [Problem(c, "kind", words[c], holds) for c, holds in mismatches.items()]
        found, refusals = self._finished(states[1:])
        pairs = [
            Pair(c, Kind[expected.kinds[c]], expected.portraits[c], found[depth][c])
            for depth, labels in self._watched([*self._absent, *mismatches]).items()
            for expected in [self._expectations[depth]]
            for c in (labels if n_rows and depth in found else ())
        ]
        limits = replace(self.limits, n_columns=len(pairs))
        problems += [problem for pair in pairs for problem in pair.compare(limits)]
        # A refusal is listed only where nothing else has explained it.
        explained = {*self.ignore, *(p.column for p in problems if p.kind in _REFUSABLE)}
        for suspects, refusal in refusals:
            if (problem := as_problem(refusal, suspects)).column not in explained:
                problems.append(problem)
                explained.add(problem.column)
        n_columns = len(set().union(*self._watched().values()))
        return Check(list(dict.fromkeys(problems)), pairs, n_rows, n_columns)

    def _finished(
        self, states: Sequence[Any]
    ) -> tuple[dict[int | None, dict[Label, Any]], list[tuple[Labels, str]]]:
        """The portraits by depth; and each refusal, with the columns that may have caused it."""
        found: dict[int | None, dict[Label, Any]] = defaultdict(dict)
        refusals: list[tuple[Labels, str]] = []
        for (depth, statistic), state in zip(self._gathered, states, strict=True):
            if not isinstance(statistic, Attempt):
                found[depth].update(statistic.finish(state))
            elif isinstance(state, str):
                refusals.append((statistic.columns, state))
            elif depth is not None:
                for tap, its in zip(statistic.job.taps, state.states, strict=True):
                    found[depth].update(tap.statistic.finish(its))
        return found, refusals

    def _instead(self, label: Label) -> str:
        others = [c for c in self.schema.own_labels if c not in self.replay.contract.kinds]
        alike = [c for c in others if _bare(c) == _bare(label)]
        return f"no such column, but {quoted(alike)}" if alike else "no such column"


def _levels(expected: Expectations, labels: Sequence[Label]) -> dict[Label, list[str]]:
    known = expected.levels
    return {label: known[label] for label in labels if label in known}


def _bare(label: Label) -> str:
    return "".join(filter(str.isalnum, str(label))).casefold()
