"""``remember``."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from daskprep.core.planner import Planner
from daskprep.engine.runtime.execute import Executor
from daskprep.engine.scans.job import Job, Partial
from daskprep.engine.scans.reuse import RECALL, Recall
from daskprep.engine.sources.base import Partitions, Source
from daskprep.engine.sources.dask_source import DaskSource
from daskprep.io.csv.convert import EACH_FILE
from daskprep.io.stores import shown
from daskprep.remembering.conversions import convert_once
from daskprep.remembering.derived import DerivedFrames
from daskprep.remembering.entries import Entries
from daskprep.remembering.parts import ByPart
from daskprep.remembering.results import Recalling
from daskprep.remembering.stores import Folder, InMemory, Store
from daskprep.remembering.versions import Versions, outcome_version, table_versions, unselected
from daskprep.support.options import check_number
from daskprep.support.wording import warn
from daskprep.table.fingerprint import fingerprint
from daskprep.table.schema import Placeholder

MEMORY_BYTES = 2**29
FOLDER_BYTES = 2**31


@contextmanager
def remember(
    folder: str | os.PathLike[str] | None = None, *, max_bytes: int | None = None
) -> Iterator[None]:
    """Inside the block, keep what each scan finds, and read nothing twice for it.

    A second fit, another cutoff or a diagnostic then takes no scan. After a file is added,
    replaced or removed, only what changed is read, where the statistics allow. The answer is
    always that of a fresh fit: a table whose changes could go unnoticed is read every time.

    Parameters
    ----------
    folder : path, optional
        Keep the statistics here, for later blocks and other processes, rather than in memory
        until the block ends. It is a cache, and may be deleted at any time.
    max_bytes : int, optional
        Past this, what was used least recently is dropped. By default 512 MiB in memory, and
        2 GiB in a folder.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3, 4], "price": [9, 7, 4, 3]})
    >>> with dp.remember():
    ...     [dp.PreProcess("corr", cutoff=c).fit(cars).n_scans_ for c in (0.8, 0.9, 0.99)]
    [1, 0, 0]
    """
    if max_bytes is not None:
        check_number("max_bytes", max_bytes, 1)
    store = _open(folder, max_bytes and int(max_bytes))
    entries = Entries(store)
    token = RECALL.set(partial(_Remembered, entries, DerivedFrames()))
    csv_token = EACH_FILE.set(partial(convert_once, entries))
    try:
        yield
    finally:
        RECALL.reset(token)
        EACH_FILE.reset(csv_token)
        store.trim()  # another process may have added to the folder


def _open(folder: str | os.PathLike[str] | None, max_bytes: int | None) -> Store:
    if folder is None:
        return InMemory(max_bytes or MEMORY_BYTES)
    if (
        not isinstance(folder, str | os.PathLike)
        or "://" in (text := os.fspath(folder))
        or not text
    ):
        raise ValueError(f"remember takes a folder on this machine, not {shown(repr(folder))}.")
    try:
        return Folder(Path(text).expanduser().absolute(), max_bytes or FOLDER_BYTES)
    except OSError as error:
        raise ValueError(
            f"remember cannot use {shown(text)} as a folder: {error.strerror}. Choose another."
        ) from None


class _Remembered(Recall):
    def __init__(self, entries: Entries, derived: DerivedFrames, source: Source) -> None:
        super().__init__(source)
        self._entries, self._derived = entries, derived
        self._expression: Any = None
        """Of a table that is known only by Dask's name for it."""

    @cached_property
    def _versions(self) -> Versions:
        return table_versions(self.source)

    @cached_property
    def _table(self) -> str | None:
        if None not in self._versions:
            return fingerprint(list(self._versions))
        if isinstance(self.source, DaskSource):
            expression = unselected(self.source)
            if version := self._derived.version(expression):
                self._expression = expression
                return version
        warn(
            "remember could not tell if this table changed, so it is read every time. "
            "Write it to Parquet, and read that."
        )
        return None

    @cached_property
    def _outcome(self) -> str | None:
        return outcome_version(self.source)

    def _note_read(self) -> None:
        if self._expression is not None:
            self._derived.note_read(self._expression)

    def _casts(self, job: Job) -> object:
        return {c: kind for c, kind in self.source.schema.casts.items() if c in job.chain.inputs}

    def planner(self, source: Source, rows: Callable[[], object]) -> Planner:
        which_rows = cache(lambda: fingerprint(rows()))

        def shelf(job: Job) -> str | None:
            outcome = self._outcome if Placeholder.OUTCOME in job.chain.inputs else ""
            if None in (keys := (self._table, outcome, which_rows())):
                return None
            return self._entries.name(keys, job.chain.used, self._casts(job))

        return Recalling(source, self._entries, shelf, self._note_read)

    def reduce(self, job: Job, partitions: Partitions, executor: Executor) -> tuple[Partial, bool]:
        is_read = not (partitions.in_memory or partitions.graph)
        if is_read and Placeholder.OUTCOME not in job.chain.inputs:
            by_part = ByPart(self._entries, job, self._casts(job))
            # Dask may have skipped some files, by a filter.
            are_paired = len(self._versions) == len(partitions.items)
            if by_part.is_possible and are_paired and any(self._versions):
                return by_part.reduce(partitions, self._versions, executor), by_part.has_read
        return super().reduce(job, partitions, executor)
