"""Keeping the results of statistics, for as long as the table stays the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from daskprep.core.planner import Planner, Request, Scans, Tap
from daskprep.engine.scans.job import Job
from daskprep.engine.sources.base import Source
from daskprep.remembering.entries import Entries
from daskprep.stats.base import UNKNOWN, Statistic


class Recalling(Planner):
    """Before a scan, looks for each result, or for one from which it follows.

    Results of the same rows after the same transforms share a *shelf*: the start of their names.
    """

    def __init__(
        self,
        source: Source,
        entries: Entries,
        shelf: Callable[[Job], str | None],
        after_scan: Callable[[], None],
    ) -> None:
        super().__init__(source.schema)
        self._after_scan = after_scan
        self._source, self._entries, self._shelf = source, entries, shelf

    def scan(self, requests: list[Request]) -> Scans[None]:
        transforms = [transform.for_fitted_table() for transform in self.history]
        jobs = (Job.plan([Tap(r.depth, r.statistic)], transforms, None) for r in requests)
        shelved = [(r, s) for r, s in zip(requests, map(self._shelf, jobs), strict=True) if s]
        for request, shelf in shelved:
            found = (r for r in self._results(shelf, request.statistic) if r is not UNKNOWN)
            request.result = next(found, UNKNOWN)
        # What is still missing may be wanted only later, or never. If not, this is called again.
        if any(request.is_done for request in requests):
            return
        yield from super().scan(requests)
        self._after_scan()
        for request, shelf in shelved:
            if request.is_done and (name := self._entries.name(shelf, request.statistic)):
                self._entries.put(name, (request.result, self._source.lengths))
                self._entries.put(f"{shelf}-{name}", request.statistic)

    def _results(self, shelf: str, wanted: Statistic[Any]) -> Iterator[Any]:
        if (name := self._entries.name(shelf, wanted)) is None:
            return
        yield self._result(name)
        for label in sorted(n for n in self._entries.store.names() if n.startswith(f"{shelf}-")):
            kept = self._entries.get(label)
            if isinstance(kept, Statistic) and kept.covers(wanted):
                result = self._result(label.partition("-")[2])
                yield result if result is UNKNOWN else wanted.derive(kept, result, [])

    def _result(self, name: str) -> Any:
        if (entry := self._entries.get(name)) is UNKNOWN:
            return UNKNOWN
        result, lengths = entry
        self._source.lengths = self._source.lengths or lengths
        return result
