"""A job: a table, what daskprep does with it, and the peers that do the same."""

from __future__ import annotations

import argparse
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import answers
from benchmarks.features import Apply, Feature
from benchmarks.tables import DATA, Files, Table
from benchmarks.timing import ROUNDS, Contender

FEWER_ROWS = ", fewer rows"


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[..., Any]
    """Takes the files, and for an ``Apply`` also our fit."""
    check: answers.Check = answers.close
    goal: float | None = 2
    """Its time over ours. None for a peer shown only as a yardstick."""
    slow: bool = False
    """Takes about a minute or more at full size."""
    available: bool = True

    def contender(self, files: Files, feature: Feature) -> Contender:
        fit = [feature.fitted] if isinstance(feature, Apply) else []
        return Contender(partial(self.run, files, *fit))

    def disagreement(self, ours: Contender, theirs: Contender) -> str | None:
        if ours.error or theirs.error:
            return ours.error or f"peer: {theirs.error}"
        try:
            self.check(ours.answer, theirs.answer)
        except Exception as error:
            print(f"{self.name} disagrees: {error!r:.1000}", file=sys.stderr)
            return "answers differ"
        return None


@dataclass(frozen=True)
class Job:
    name: str
    table: Table
    feature: Feature
    peers: Sequence[Peer]
    columns: list[str] | None = None
    in_memory: bool = False
    """Timed from a pandas frame rather than from the files."""
    most_reads: float | None = None
    """A goal: our time over that of the bare read."""
    headline: bool = False
    """Whether ``python -m benchmarks.goals`` runs it, leaving out its slow peers."""

    def sized(self, options: argparse.Namespace) -> Job:
        table = self.table.scaled(options.scale)
        return replace(self, table=table.second_shape() if options.shape == "second" else table)

    def with_fewer_rows(self, rows: int) -> Job:
        return replace(self, name=self.name + FEWER_ROWS, table=replace(self.table, rows=rows))

    def with_peers(self, slow: bool) -> Job:
        return replace(self, peers=[p for p in self.peers if p.available and (slow or not p.slow)])

    def miniature(self) -> Job:
        """To run first, so that no timing includes an import or a library's first call."""
        table = replace(self.table.scaled(0), n_files=1, width=min(self.table.width, 20))
        return replace(self, table=table).with_peers(slow=False)

    @contextmanager
    def opened(self) -> Iterator[tuple[Files, Feature]]:
        """Inside, the working directory is a temporary one, for whatever the job writes."""
        files = replace(self.table.cached(), columns=self.columns)
        with TemporaryDirectory(dir=DATA) as scratch, chdir(scratch), warnings.catch_warnings():
            # The tables have constant columns on purpose, and every library says so.
            warnings.simplefilter("ignore")
            yield files, self.feature.prepared(files)


def job_options(description: str | None, scale: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("patterns", nargs="*", help="run the jobs whose names match any of these expressions")
    add("--scale", type=float, default=scale, help="multiply the rows (default: %(default)s)")
    add("--shape", choices=["first", "second"], default="first", help="of the tables")
    add("--rounds", type=int, default=ROUNDS, help="turns that count (default: %(default)s)")
    return parser


def matches(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(re.search(pattern, name, re.IGNORECASE) for pattern in patterns)
