"""Fitting steps in order, in as few scans as algebra allows.

Whenever a step needs a scan, that scan also gathers what later steps will ask for, provided the
steps in between can only drop its columns or change them in ways the statistic survives. When
their turn comes, the results are carried through what was learned in the meantime.

The planner reads nothing. It yields each scan that it needs, and is sent the states. So whoever
drives it may serve several planners from one read, or answer from states that it has kept.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import compress
from typing import Any, NamedTuple, TypeAlias, TypeVar

from daskprep.core.step import Lesson, Step, Transform, as_list
from daskprep.stats.base import UNKNOWN, Change, Statistic
from daskprep.support.wording import quoted
from daskprep.table import Label, Schema

T = TypeVar("T")


class Tap(NamedTuple):
    """A statistic of the data as it stands after ``depth`` transforms."""

    depth: int
    statistic: Statistic[Any]


class Scan(NamedTuple):
    """What one read is to gather."""

    taps: Sequence[Tap]
    transforms: Sequence[Transform] = ()


Scans: TypeAlias = Generator[Scan, Sequence[Any], T]
"""Work that yields scans, and is sent a state for each of their taps."""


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
    next: Statistic[Any]
    """What the next scan is to gather for it, until there is a result."""
    result: Any = UNKNOWN

    @property
    def is_done(self) -> bool:
        return self.result is not UNKNOWN

    def advance(self, state: Any) -> None:
        found = self.next.finish(state)
        if isinstance(found, Statistic):
            self.next = found
        else:
            self.result = found


@dataclass
class Offer:
    """Stands among the requests for a result that a step works out, should it be wanted."""

    statistic: Statistic[Any]
    depth: int
    work_out: Callable[[], Any]

    is_done = True

    @cached_property
    def result(self) -> Any:
        return self.work_out()


def _split(want: Statistic[Any], offered: Iterable[Statistic[Any]]) -> list[Statistic[Any]]:
    """The statistic for those of its columns that are on offer, and for the rest; if both exist."""
    for offer in offered if want.separable else ():
        given = set(offer.columns)
        inside = want.on(tuple(c for c in want.columns if c in given))
        if 0 < len(inside.columns) < len(want.columns) and offer.covers(inside):
            return [inside, want.on(tuple(c for c in want.columns if c not in given))]
    return []


def _before(effects: Sequence[Any], want: Statistic[Any]) -> Statistic[Any] | None:
    """The statistic from which the wanted one follows after these transforms or outlines."""
    reads, filled = want.reads, set[Label]()
    for effect in effects:
        changes = list(map(effect.change_of, reads))
        if any(change not in want.survives for change in set(changes)):
            return None
        if any(Change.FILL in change for change in set(changes)):
            filled.update(compress(reads, (Change.FILL in change for change in changes)))
    return want.before_filling(tuple(c for c in reads if c in filled)) if filled else want


class Planner:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.history: list[Any] = []
        """The transforms learned so far."""
        self.requests: list[Request] = []
        self._offers: list[Offer] = []
        self._examined: set[Label] = set()

    def fit(self, steps: Sequence[Step]) -> Scans[list[Learned]]:
        learned, waiting = [], {}
        for i, step in enumerate(steps):
            before, start, self._examined = self.schema, len(self.history), set()
            if step.only_watches:
                waiting[i] = [Request(w, start, w, self.answer(w)) for w in step.needs(before)]
                self.requests += waiting[i]
            else:
                yield from self._follow([step], steps[i + 1 :])
            transforms = self.history[start:]
            learned.append(Learned(before, transforms, self.schema, frozenset(self._examined)))
        while unmet := [r for requests in waiting.values() for r in requests if not r.is_done]:
            yield from self.scan(unmet)
        for i, requests in waiting.items():
            self.schema = learned[i].before
            lessons: Any = as_list(self.learn(steps[i], [request.result for request in requests]))
            learned[i] = learned[i]._replace(transforms=lessons)
        self.schema = learned[-1].after if learned else self.schema
        return learned

    def gather(
        self, wants: Sequence[Statistic[Any]], early: Iterable[Statistic[Any]] = ()
    ) -> Scans[list[Any]]:
        """The results of statistics. If they take a scan, it also starts on those ``early``."""
        results = [self.answer(want) for want in wants]
        while missing := [i for i, result in enumerate(results) if result is UNKNOWN]:
            for want in [*(wants[i] for i in missing), *early]:
                self._request(want)
            yield from self.scan([request for request in self.requests if not request.is_done])
            for i in missing:
                results[i] = self.answer(wants[i])
        return results

    def _request(self, want: Statistic[Any]) -> None:
        if self._is_requested(want):
            return
        for part in (parts := self._parts(want)):
            self._request(part)
        if not parts:
            self.requests.append(Request(want, len(self.history), want))

    def _follow(self, lessons: Sequence[Transform | Step], later: Sequence[Step]) -> Scans[None]:
        """Apply each transform and fit each step, in order."""
        for i, lesson in enumerate(lessons):
            if isinstance(lesson, Transform):
                if ids := [label for label in self.schema.ids if label in lesson.written]:
                    raise ValueError(
                        f"A step would overwrite column {quoted(ids)}, which is an id. "
                        "Rename one of the two."
                    )
                self.schema = self.schema.after(lesson.apply(self.schema.empty))
                self.history.append(lesson)
            else:
                rest = [step for step in lessons[i + 1 :] if isinstance(step, Step)]
                yield from self._fit_step(lesson, [*rest, *later])

    def _fit_step(self, step: Step, later: Sequence[Step]) -> Scans[None]:
        if (parts := step.expand(self.schema)) is not None:
            yield from self._follow(parts, later)
            return
        wants = step.needs(self.schema)
        self._examined.update(label for want in wants for label in want.columns)
        results = yield from self.gather(wants, self._foresee(step, later))
        offers, lessons = step.offers(self.schema), as_list(self.learn(step, results))
        yield from self._follow(lessons, later)
        for statistic, work_out in offers.items():
            later_on = partial(self.work_out, work_out, lessons, results)
            self._offers.append(Offer(statistic, len(self.history), later_on))

    # A rehearsal replaces these five.

    def scan(self, requests: list[Request]) -> Scans[None]:
        transforms = tuple(transform.for_fitted_table() for transform in self.history)
        states = yield Scan([Tap(r.depth, r.next) for r in requests], transforms)
        for request, state in zip(requests, states, strict=True):
            request.advance(state)

    def learn(self, step: Step, results: list[Any]) -> Lesson:
        return step.learn(self.schema, *results)

    def work_out(self, offer: Any, lessons: Sequence[Transform | Step], results: list[Any]) -> Any:
        return offer(lessons, *results)

    def derive(self, want: Statistic[Any], request: Request | Offer) -> Any:
        since = self.history[request.depth :]
        maps = [t for t in since if any(map(t.change_of, t.written.intersection(want.reads)))]
        return want.derive(request.statistic, request.result, maps)

    def assemble(
        self, want: Statistic[Any], parts: list[Statistic[Any]], results: list[Any]
    ) -> Any:
        return want.derive(want.on(parts[0].columns + parts[1].columns), want.join(results), [])

    def _parts(self, want: Statistic[Any]) -> list[Statistic[Any]]:
        return _split(want, (offer.statistic for offer in self._offers))

    def _covering(self, want: Statistic[Any]) -> Iterator[tuple[Statistic[Any], Request | Offer]]:
        """Each request that may answer it, after the form that it takes at that depth."""
        at_depth = cache(lambda depth: _before(self.history[depth:], want))
        known: list[Request | Offer] = [*self._offers, *self.requests]
        for request in reversed(known):
            if (earlier := at_depth(request.depth)) and request.statistic.covers(earlier):
                yield earlier, request

    def answer(self, want: Statistic[Any]) -> Any:
        """The result if it takes no further scan, else ``UNKNOWN``."""
        for form, request in self._covering(want):
            if (
                request.result is not UNKNOWN
                and (found := self.derive(form, request)) is not UNKNOWN
            ):
                return found
        results = [self.answer(part) for part in self._parts(want)]
        if not results or any(result is UNKNOWN for result in results):
            return UNKNOWN
        return self.assemble(want, self._parts(want), results)

    def _is_requested(self, want: Statistic[Any]) -> bool:
        is_under_way = any(not request.is_done for _, request in self._covering(want))
        return is_under_way or self.answer(want) is not UNKNOWN

    def _foresee(self, step: Step, later: Sequence[Step]) -> Iterator[Statistic[Any]]:
        """What later steps will want that can be gathered from the columns as they are now."""
        queue, outlines = list(later), [step.outline(self.schema)]
        schema, offered = outlines[0].sketch(self.schema), list(step.offers(self.schema))
        while queue:
            step = queue.pop(0)
            if (parts := step.expand(schema)) is not None:
                queue[:0] = parts
                continue
            for whole in step.needs(schema):
                split = _split(whole, offered)
                want = whole.on(self.schema.surviving(split[1].columns)) if split else whole
                exists = (want.columns or not split) and all(
                    label in self.schema for label in want.reads
                )
                if exists and (earlier := _before(outlines, want)):
                    yield earlier
            offered += step.offers(schema)
            outlines.append(step.outline(schema))
            schema = outlines[-1].sketch(schema)
