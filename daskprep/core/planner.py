"""Fitting steps in order, in as few scans as algebra allows.

Whenever a step needs a scan, that scan also gathers what later steps will ask for, provided the
steps in between can only drop its columns or change them in ways the statistic survives. When
their turn comes, the results are carried through what was learned in the meantime.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from daskprep.core.step import Step, Transform, as_transforms
from daskprep.engine.execute import on_local_threads
from daskprep.engine.job import Tap
from daskprep.engine.scan import Scanner
from daskprep.stats.base import Change, Statistic
from daskprep.table import Label, Labels, Schema


class Learned(NamedTuple):
    """What one of the steps given to the planner came to."""

    before: Schema
    transforms: Sequence[Transform]
    after: Schema
    examined: frozenset[Label]
    """The columns whose statistics it asked for."""


@dataclass
class Request:
    statistic: Statistic[Any]
    depth: int
    """How many transforms had been learned when it was made."""
    result: Any
    """Until it is done, the statistic for the next scan to gather."""

    @property
    def is_done(self) -> bool:
        return not isinstance(self.result, Statistic)


def _hardest_change(effects: Iterable[Any], labels: Labels) -> Change:
    return max((e.change_of(label) for e in effects for label in labels), default=Change.NONE)


class Planner:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.schema = scanner.source.schema
        self.history: list[Any] = []
        """The transforms learned so far."""
        self.requests: list[Request] = []

    @np.errstate(all="ignore")
    def fit(self, steps: Sequence[Step]) -> list[Learned]:
        learned = []
        for i, step in enumerate(steps):
            before, start = self.schema, len(self.history)
            examined = self._fit_step(step, steps[i + 1 :])
            learned.append(Learned(before, self.history[start:], self.schema, examined))
        return learned

    def _fit_step(self, step: Step, later: Sequence[Step]) -> frozenset[Label]:
        parts = step.expand(self.schema)
        if parts is not None:
            examined = [self._fit_step(p, [*parts[i + 1 :], *later]) for i, p in enumerate(parts)]
            return frozenset().union(*examined)
        wants = step.needs(self.schema)
        results = [self._answer(want) for want in wants]
        while missing := [i for i, result in enumerate(results) if result is None]:
            for want in [*(wants[i] for i in missing), *self._foresee(step, later)]:
                if not self._is_requested(want):
                    self.requests.append(Request(want, len(self.history), want))
            self.scan([request for request in self.requests if not request.is_done])
            for i in missing:
                results[i] = self._answer(wants[i])
        offers = step.offers(self.schema)
        learned = self.learn(step, results)
        for statistic, work_out in offers.items():
            result = learned is None or work_out(learned, *results)
            self.requests.append(Request(statistic, len(self.history), result))
        return frozenset(label for want in wants for label in want.columns)

    def scan(self, requests: list[Request]) -> None:
        taps = [Tap(request.depth, request.result) for request in requests]
        for request, result in zip(requests, self.scanner.scan(taps, self.history), strict=True):
            request.result = result
        self.scanner.source.check_not_empty()

    def learn(self, step: Step, results: list[Any]) -> Sequence[Transform] | None:
        with on_local_threads(self.scanner.allow_parallel):
            learned = as_transforms(step.learn(self.schema, *results))
        for transform in learned:
            self.schema = Schema(transform.apply(self.schema.empty), self.schema.outcome)
            self.history.append(transform)
        return learned

    def derive(self, want: Statistic[Any], request: Request) -> Any:
        since = self.history[request.depth :]
        maps = [t for t in since if any(map(t.change_of, t.written.intersection(want.columns)))]
        return want.derive(request.statistic, request.result, maps)

    def _covering(self, want: Statistic[Any]) -> Iterator[Request]:
        for request in reversed(self.requests):
            since = self.history[request.depth :]
            if (
                request.statistic.covers(want)
                and _hardest_change(since, want.reads) <= want.survives
            ):
                yield request

    def _answer(self, want: Statistic[Any]) -> Any:
        results = (
            self.derive(want, request) for request in self._covering(want) if request.is_done
        )
        return next((result for result in results if result is not None), None)

    def _is_requested(self, want: Statistic[Any]) -> bool:
        is_under_way = any(not request.is_done for request in self._covering(want))
        return is_under_way or self._answer(want) is not None

    def _foresee(self, step: Step, later: Sequence[Step]) -> Iterator[Statistic[Any]]:
        """What later steps will want that can be gathered from the columns as they are now."""
        queue, outlines = list(later), [step.outline(self.schema)]
        schema = outlines[0].sketch(self.schema)
        while queue:
            step = queue.pop(0)
            if (parts := step.expand(schema)) is not None:
                queue[:0] = parts
                continue
            for want in step.needs(schema):
                exists = all(label in self.schema for label in want.reads)
                if exists and _hardest_change(outlines, want.reads) <= want.survives:
                    yield want
            outlines.append(step.outline(schema))
            schema = outlines[-1].sketch(schema)
