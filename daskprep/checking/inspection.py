"""The one scan of a check: what to gather of new data, and what to conclude from it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from daskprep.checking.expectations import Expectations, statistics_for
from daskprep.checking.findings import Check, Pair
from daskprep.checking.limits import Limits, Problem
from daskprep.core.chain import Chain
from daskprep.core.planner import Scan, Tap
from daskprep.core.replay import Replay
from daskprep.core.step import Overwrite
from daskprep.stats.base import ColumnStatistic
from daskprep.stats.portraits import TextPortrait
from daskprep.support.saveable import Saveable
from daskprep.support.wording import quoted, suggestion
from daskprep.table import Block, Column, Kind, Label, Labels, Schema
from daskprep.table.casts import Mismatch
from daskprep.table.contract import Contract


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
        return Chain.trace(self.replay.transforms, watched).inputs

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

    @cached_property
    def scan(self) -> Scan:
        watched, taps = self._watched(self._absent), []
        levels = {label: set(known) for label, known in self.replay.levels.items()}
        for depth, expectations in self._expectations.items():
            portraits = {label: expectations.portraits[label] for label in watched[depth]}
            known = {c: list(p.levels) for c, p in portraits.items() if isinstance(p, TextPortrait)}
            for label in filter(known.get, known):
                levels.setdefault(label, set()).update(known[label])
            kinds = {label: Kind[expectations.kinds[label]] for label in portraits}
            taps += [Tap(depth + 1, statistic) for statistic in statistics_for(kinds, known)]
        inputs = tuple(filter(self._inputs(watched).__contains__, self.replay.inputs))
        as_in_fit = _AsInFit(inputs, self.replay.contract, levels)
        before = self.replay.transforms[: max(self._expectations)]
        first = [Tap(0, _Mismatches(inputs, as_in_fit))] if inputs else []
        return Scan([*first, *taps], [as_in_fit, *before])

    def conclude(self, states: Sequence[Any], n_rows: int) -> Check:
        found: dict[int, dict[Label, Any]] = {0: {}}
        for (depth, statistic), state in zip(self.scan.taps, states, strict=True):
            found.setdefault(depth, {}).update(statistic.finish(state))
        mismatches = {label: holds for label, holds in found[0].items() if holds}
        kinds = self.replay.contract.kinds
        words = {label: (kind or Kind.OTHER).value for label, kind in kinds.items()}
        problems = [] if n_rows else [Problem(None, "no rows", "at least one row", "no rows")]
        problems += [
            Problem(label, "missing", words[label], self._instead(label))
            for label in self._absent
            if label not in self.ignore and label not in self.unwanted
        ]
        problems += [Problem(c, "kind", words[c], holds) for c, holds in mismatches.items()]
        pairs = [
            Pair(c, Kind[expected.kinds[c]], expected.portraits[c], found[depth + 1][c])
            for depth, labels in self._watched([*self._absent, *mismatches]).items()
            for expected in [self._expectations[depth]]
            for c in (labels if n_rows else ())
        ]
        limits = replace(self.limits, n_columns=len(pairs))
        problems += [problem for pair in pairs for problem in pair.compare(limits)]
        n_columns = len(set().union(*self._watched().values()))
        return Check(list(dict.fromkeys(problems)), pairs, n_rows, n_columns)

    def _instead(self, label: Label) -> str:
        others = [c for c in self.schema.own_labels if c not in self.replay.contract.kinds]
        alike = [c for c in others if _bare(c) == _bare(label)]
        return f"no such column, but {quoted(alike)}" if alike else "no such column"


def _bare(label: Label) -> str:
    return "".join(filter(str.isalnum, str(label))).casefold()
