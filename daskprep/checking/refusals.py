"""Running part of a recipe during a check, so that what it refuses is a finding, not an error."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from daskprep.checking.limits import Problem
from daskprep.core.planner import Tap
from daskprep.core.replay import Replay
from daskprep.core.step import Transform, Trial
from daskprep.engine.scans.job import Job, Partial
from daskprep.stats.base import Statistic
from daskprep.table import Block, Label, Schema
from daskprep.table.fingerprint import is_ours


@dataclass(frozen=True, eq=False)
class Attempt(Statistic[Partial | str]):
    """Taps that lie behind transforms. It gives their states, or the words of a refusal."""

    job: Job
    texts: dict[Label, Any]
    """The dtypes of text that may come as codes, but which a transform must see as it is."""

    name = "what the steps refuse"

    @classmethod
    def of(cls, taps: Sequence[Tap], transforms: Sequence[Transform], schema: Schema) -> Attempt:
        job = Job.plan(taps, transforms, None)
        dtypes = {c: schema.empty.dtype(c) for c in schema.own_labels if c in job.chain.inputs}
        # A trial runs a transform's own code, though no chain holds it.
        codable = job.chain.codable(c for _, s in taps if isinstance(s, _Trial) for c in s.columns)
        texts = {
            label: dtype
            for label, dtype in dtypes.items()
            if isinstance(dtype, pd.StringDtype) and label not in codable
        }
        return cls(tuple(dtypes), job, texts)

    def chunk(self, block: Block) -> Partial | str:
        coded = (c for c in self.texts if isinstance(block[c], pd.Categorical))
        block = block.select(self.columns).assign(
            {c: block[c].astype(self.texts[c]) for c in coded}
        )
        try:
            return Partial(self.job.fold(0, partial(iter, [block])).states, [])
        except ValueError as error:
            return str(error)

    def merge(self, states: Sequence[Partial | str]) -> Partial | str:
        refusals = (state for state in states if isinstance(state, str))
        parts = (state for state in states if isinstance(state, Partial))
        return next(refusals, None) or self.job.merge(*parts)


@dataclass(frozen=True, eq=False)
class _Trial(Statistic[None]):
    function: Callable[[Block], object]

    name = "trial"

    def chunk(self, block: Block) -> None:
        self.function(block.select(self.columns))

    def merge(self, states: Sequence[None]) -> None:
        return None


def trials(replay: Replay, schema: Schema) -> Iterator[Attempt]:
    """One for each part of ``transform`` that may refuse a value, if the table has its columns."""
    for depth, (transform, given) in enumerate(replay.chain.links):
        for reads, function in _trials_of(transform) if transform else ():
            tap = Tap(depth, _Trial(reads, function))
            attempt = Attempt.of([tap], replay.transforms, schema)
            if given.issuperset(reads) and attempt.job.chain.required <= set(attempt.columns):
                yield attempt


def _trials_of(transform: Transform) -> Sequence[Trial]:
    """A user's own transform that names none is tried whole."""
    whole = [] if is_ours(type(transform)) else [(transform.reads, transform.apply)]
    return transform.trials() or whole


def as_problem(refusal: str, suspects: Collection[Label]) -> Problem:
    """Blamed on the only column that it can come from, or the only one that it names."""
    named = [label for label in suspects if len(suspects) == 1 or repr(label) in refusal]
    column = named[0] if len(named) == 1 else None
    return Problem(column, "refused", "values that every step takes", " ".join(refusal.split()))
