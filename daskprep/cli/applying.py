"""``apply``: one read that transforms, writes, counts and, if asked, checks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

import click
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.compute as pc

from daskprep.checking.findings import Check
from daskprep.cli.new_data import PROBLEMS, Checker
from daskprep.core.chain import OBSERVER
from daskprep.core.execution import Execution
from daskprep.core.replay import BlockMap
from daskprep.core.step import Transform
from daskprep.engine.outputs.side_results import Function, Noted
from daskprep.engine.runtime.execute import Executor
from daskprep.engine.scans.job import Job, Partial
from daskprep.engine.sources.inputs import open_source
from daskprep.estimators.base import Estimator
from daskprep.estimators.levels import PooledLevels
from daskprep.io.writing import write_through
from daskprep.stats.base import Change
from daskprep.support.wording import counted, plain
from daskprep.table import Block
from daskprep.table.columns import is_missing
from daskprep.table.text import as_text, count_codes, level_codes

T = TypeVar("T")


class Note(NamedTuple):
    counts: Counter[str]
    checked: Partial | None


def apply_model(
    model: Estimator, data: dd.DataFrame, path: str, overwrite: bool, checker: Checker | None
) -> str:
    """What was done, in words. With a checker, nothing appears unless it finds no problem."""
    source, replay, counts = open_source(data, needed=()), model.replay_, Counter[str]()
    by_position = replay.is_by_position(source.schema)
    if by_position and checker:
        # A check must first rename the columns, so it takes a read of its own.
        _stop_on_problems(checker.run(data, Execution()), path)
    inspection = checker.inspection(source.schema) if checker and not by_position else None
    job = Job.plan(*inspection.scan, None) if inspection else None

    def each(write: Callable[[pd.DataFrame, int], T]) -> list[T]:
        results, note = noted.each(write, Executor("Writing", writes=True))
        note = note or Note(Counter(), _checked(job, source.schema.empty))
        counts.update(note.counts)
        if inspection and note.checked:
            _stop_on_problems(inspection.conclude(note.checked.states, counts["read"]), path)
        return results

    try:
        result = model.transform(data)
        work = _reading_for(job, replay.forward(source.schema, tuple(result.columns)))
        noted = Noted.of(source, work, partial(_run, job), partial(_merge, job))
        write_through(result, noted.with_notes.npartitions, each, path, overwrite)
    except ValueError:
        # What a step refuses, such as a missing column or a new level, a check can explain.
        if checker:
            _stop_on_problems(checker.run(data, Execution()), path)
        raise
    read, written = counted(counts["read"], "row"), counted(counts["written"], "row")
    mended = f"Filled {counted(counts['filled'], 'gap')}"
    if model.learned(PooledLevels):
        mended += f", and pooled {counted(counts['pooled'], 'rare or new value')}"
    return (
        f"Read {read} and wrote {written}. {mended}.\n"
        f"Wrote {counted(len(result.columns), 'column')} to {plain(path)}."
    )


def _stop_on_problems(found: Check, path: str) -> None:
    if not found.ok:
        click.echo(f"{found}\nNothing was written to {plain(path)}.", err=True)
        raise click.exceptions.Exit(PROBLEMS)


def _reading_for(job: Job | None, work: BlockMap) -> BlockMap:
    """With the columns that only the check needs."""
    if job is None:
        return work
    as_stored = job.chain.inputs - job.chain.codable()
    return BlockMap(work.function, work.columns | job.chain.inputs, work.codable - as_stored)


def _run(job: Job | None, function: Function, block: Block) -> tuple[Block, Note]:
    counts, context = Counter(read=block.n_rows), copy_context()
    context.run(OBSERVER.set, partial(_count, counts))
    output = context.run(function, block)
    counts["written"] = output.n_rows
    return output, Note(counts, _checked(job, block))


def _checked(job: Job | None, block: Block) -> Partial | None:
    return job.fold(0, partial(iter, [block.select(job.chain.inputs)])) if job else None


def _merge(job: Job | None, notes: Sequence[Note]) -> Note:
    checked = job.merge(*(note.checked for note in notes if note.checked)) if job else None
    return Note(sum((note.counts for note in notes), Counter()), checked)


def _count(counts: Counter[str], transform: Transform, before: Block, after: Block) -> None:
    """The damage that a transform has hidden."""
    changed = [label for label in transform.writes if label in before and label in after]
    for label in before.gappy(c for c in changed if Change.FILL in transform.change_of(c)):
        filled = is_missing(before[label]) & ~is_missing(after[label])
        counts["filled"] += int(np.count_nonzero(filled))
    if isinstance(transform, PooledLevels):
        for label in changed:
            now, already = (_rows_of(transform.other, block[label]) for block in (after, before))
            counts["pooled"] += now - already


def _rows_of(level: str, column: Any) -> int:
    if not isinstance(column, pd.Categorical):
        return int(pc.equal(as_text(column), level).true_count)
    codes, levels = level_codes(column)
    return int(count_codes(codes, len(levels))[pc.equal(levels, level).to_numpy(False)].sum())
