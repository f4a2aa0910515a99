"""Statistics within each level of some columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from daskprep.stats.base import State, Statistic, by_key
from daskprep.support.wording import quoted
from daskprep.table import Block, Floats, Labels
from daskprep.table.text import count_codes, level_codes

MAX_LEVELS = 10_000
"""That each have a state of their own."""
MAX_ARRAY_LEVELS = 50_000
MAX_ARRAY_CELLS = 500_000
"""Levels times columns."""

Level: TypeAlias = tuple[str, ...]
"""A label from each of the columns that rows are grouped by."""


def group_rows(block: Block, by: Labels) -> tuple[np.ndarray, list[Level]]:
    """Each row's position among the levels that occur here, or -1 for a gap; and those levels."""
    return block.memo(("levels", by), _group_rows, block, by)


def _group_rows(block: Block, by: Labels) -> tuple[np.ndarray, list[Level]]:
    codes, names = level_codes(block[by[-1]])
    codes, occurs = codes.astype(np.int64), count_codes(codes, len(names)) > 0
    if not occurs.all():
        codes, names = np.r_[occurs.cumsum() - 1, -1][codes], names.filter(occurs)
    labels = names.to_pylist()
    if len(by) == 1:
        return codes, [(label,) for label in labels]
    outer, levels = group_rows(block, by[:-1])
    # Led by a gap, so that the gaps take the first code whether or not there are any.
    joint = np.r_[-1, np.where((outer < 0) | (codes < 0), -1, outer * len(labels) + codes)]
    codes, found = pd.factorize(joint)
    pairs = (divmod(code, len(labels)) for code in found[1:].tolist())
    return codes[1:].astype(np.int64) - 1, [(*levels[i], labels[j]) for i, j in pairs]


def check_levels(n_levels: int, by: Labels, most: int = MAX_LEVELS) -> None:
    if n_levels > most:
        raise ValueError(
            f"Grouping by {quoted(by)} gives more than {most:,} levels, which is the limit. "
            "Merge the rare ones first, with PoolRare, or cut a number with Bin."
        )


class ByLevel(NamedTuple):
    levels: tuple[Level, ...]
    """In sorted order."""
    values: Floats
    """A row for each column, and a column for each level."""

    @classmethod
    def of(cls, levels: Sequence[Level], values: Floats) -> ByLevel:
        order = sorted(range(len(levels)), key=levels.__getitem__)
        return cls(tuple(levels[i] for i in order), values[:, order])


@dataclass(frozen=True)
class LevelStatistic(Statistic[State]):
    """Gives a ``ByLevel``. All levels share the arrays of one state, so they may be many."""

    by: Labels

    any_order = True

    @property
    def reads(self) -> Labels:
        return (*self.columns, *self.by)

    def check(self, n_levels: int) -> None:
        check_levels(n_levels, self.by, MAX_ARRAY_LEVELS)
        if n_levels * len(self.columns) > MAX_ARRAY_CELLS:
            raise ValueError(
                f"{len(self.columns):,} columns by {n_levels:,} or more levels of "
                f"{quoted(self.by)} is past the limit of {MAX_ARRAY_CELLS:,}. "
                "Select fewer columns, or merge the rare levels first, with PoolRare."
            )

    def align(self, parts: Sequence[list[Level]]) -> tuple[list[Level], list[np.ndarray]]:
        """All the levels, and where each part's own are among them."""
        known: dict[Level, int] = {}
        places = [[known.setdefault(level, len(known)) for level in part] for part in parts]
        self.check(len(known))
        return list(known), [np.array(at, np.intp) for at in places]


@dataclass(frozen=True, init=False)
class Grouped(Statistic[dict[Level, Any]]):
    """By level, in sorted order, the statistic of its rows. A row with a gap in ``by`` has none.

    Each level has a state of its own and costs a few Python calls a block, so levels must be few.
    """

    statistic: Statistic[Any]
    by: Labels

    def __init__(self, statistic: Statistic[Any], by: Labels, columns: Labels | None = None):
        statistic = statistic if columns is None else statistic.on(columns)
        vars(self).update(columns=statistic.columns, statistic=statistic, by=by)

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.statistic.name} by level"

    @property
    def scans(self) -> int:  # type: ignore[override]
        return self.statistic.scans

    @property
    def any_order(self) -> bool:  # type: ignore[override]
        return self.statistic.any_order

    @property
    def reads(self) -> Labels:
        return (*self.statistic.reads, *self.by)

    def chunk(self, block: Block) -> dict[Level, Any]:
        parts = _split(block, self.by, self.statistic.reads)
        return {level: self.statistic.chunk(rows) for level, rows in parts.items()}

    def merge(self, states: Sequence[dict[Level, Any]]) -> dict[Level, Any]:
        parts = by_key(states)
        check_levels(len(parts), self.by)
        return {level: _merged(self.statistic, its) for level, its in parts.items()}

    def finish(self, state: dict[Level, Any]) -> Any:
        return _settle(self.by, {level: self.statistic.finish(its) for level, its in state.items()})


@dataclass(frozen=True)
class _Unfinished(Statistic[dict[Level, Any]]):
    """A further scan, for the levels whose statistic asked for one."""

    by: Labels
    pending: Mapping[Level, Statistic[Any]]
    settled: Mapping[Level, Any]

    name = "statistics by level"

    @property
    def reads(self) -> Labels:
        return (*self.columns, *self.by)

    def chunk(self, block: Block) -> dict[Level, Any]:
        parts = _split(block, self.by, self.columns)
        return {k: self.pending[k].chunk(rows) for k, rows in parts.items() if k in self.pending}

    def merge(self, states: Sequence[dict[Level, Any]]) -> dict[Level, Any]:
        return {k: _merged(self.pending[k], its) for k, its in by_key(states).items()}

    def finish(self, state: dict[Level, Any]) -> Any:
        found = {level: self.pending[level].finish(its) for level, its in state.items()}
        return _settle(self.by, {**self.settled, **found})


def _settle(by: Labels, found: dict[Level, Any]) -> Any:
    pending = {level: its for level, its in found.items() if isinstance(its, Statistic)}
    if not pending:
        return {level: found[level] for level in sorted(found)}
    columns = tuple(dict.fromkeys(label for its in pending.values() for label in its.reads))
    return _Unfinished(columns, by, pending, {k: v for k, v in found.items() if k not in pending})


def _split(block: Block, by: Labels, columns: Labels) -> dict[Level, Block]:
    codes, levels = group_rows(block, by)
    check_levels(len(levels), by)
    # NumPy sorts integers this small by radix.
    order = np.argsort(codes.astype(np.int16), kind="stable")
    edges = np.bincount(codes + 1, minlength=len(levels) + 1).cumsum()
    ordered = block.select(columns).take(order)
    return dict(zip(levels, map(ordered.take, map(slice, edges, edges[1:])), strict=True))


def _merged(statistic: Statistic[Any], parts: list[Any]) -> Any:
    return statistic.merge(parts) if len(parts) > 1 else parts[0]
