"""Any statistic, within each level of some columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from daskprep.stats.base import Statistic
from daskprep.support.wording import quoted
from daskprep.table import Block, Labels
from daskprep.table.text import level_codes

MAX_LEVELS = 10_000

Level: TypeAlias = tuple[str, ...]
"""A label from each of the columns that rows are grouped by."""


def group_rows(block: Block, by: Labels) -> tuple[np.ndarray, list[Level]]:
    """Each row's position among the levels that occur here, or -1 for a gap; and those levels."""
    codes, labels = np.zeros(block.n_rows, np.int64), []
    places = np.zeros((0, 1), np.int64)
    for label in by:
        own, names = level_codes(block[label])
        width = max(len(names), 1)
        joint = np.where((codes < 0) | (own < 0), -1, codes * width + own)
        # Led by a gap, so that the gaps take the first code whether or not there are any.
        codes, found = pd.factorize(np.r_[-1, joint])
        codes, (earlier, last) = codes[1:] - 1, np.divmod(found[1:], width)
        places = np.vstack([places[:, earlier], last])
        labels.append(names)
    parts = (names.take(at).to_pylist() for names, at in zip(labels, places, strict=True))
    return codes, list(zip(*parts, strict=True))


def check_levels(n_levels: int, by: Labels, most: int = MAX_LEVELS) -> None:
    if n_levels > most:
        raise ValueError(
            f"Grouping by {quoted(by)} gives more than {most:,} levels, which is the limit. "
            "Merge the rare ones first, with PoolRare, or cut a number with Bin."
        )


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
    def reads(self) -> Labels:
        return (*self.statistic.reads, *self.by)

    def chunk(self, block: Block) -> dict[Level, Any]:
        parts = _split(block, self.by, self.statistic.reads)
        return {level: self.statistic.chunk(rows) for level, rows in parts.items()}

    def merge(self, states: Sequence[dict[Level, Any]]) -> dict[Level, Any]:
        parts = _by_level(states)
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
        return {k: _merged(self.pending[k], its) for k, its in _by_level(states).items()}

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


def _by_level(states: Sequence[dict[Level, Any]]) -> dict[Level, list[Any]]:
    parts = defaultdict(list)
    for state in states:
        for level, part in state.items():
            parts[level].append(part)
    return parts


def _merged(statistic: Statistic[Any], parts: list[Any]) -> Any:
    return statistic.merge(parts) if len(parts) > 1 else parts[0]
