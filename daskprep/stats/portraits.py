"""What each column looks like, from one scan: bounded, and the same on any partitioning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep import kernels
from daskprep.stats.base import ColumnStatistic, GroupStatistic
from daskprep.stats.counts.values import present_values
from daskprep.stats.moments.profile import on_a_line
from daskprep.support.saveable import Saveable
from daskprep.table import Block, Column, Floats, Label, Labels
from daskprep.table.columns import is_missing
from daskprep.table.text import as_text, count_codes, level_codes, positions_in

MAX_LEVELS = 1000
MAX_LEVEL_BYTES = 200
PROBE_ROWS = 4 * MAX_LEVELS


@dataclass(frozen=True, eq=False)
class Portrait(Saveable):
    """Of any column."""

    n_rows: int
    n_gaps: int

    @property
    def n_present(self) -> int:
        return self.n_rows - self.n_gaps


def _values_of(keys: np.ndarray) -> Floats:
    return (keys ^ (keys >> 63 & 2**63 - 1)).view(np.float64)


@dataclass(frozen=True, eq=False)
class NumberPortrait(Portrait):
    """The ends and bins are those of the finite values. Dates count microseconds."""

    n_infinite: int
    is_whole: bool
    low: float
    high: float
    cut: int
    """Bits that a bin leaves out; with none, each bin is one value."""
    bins: np.ndarray
    """Keys, rising, above their counts. Padded with counts of 0."""

    @property
    def n_finite(self) -> int:
        return self.n_present - self.n_infinite

    @cached_property
    def keys(self) -> np.ndarray:
        return self.bins[0, : len(self.counts)]

    @cached_property
    def counts(self) -> np.ndarray:
        return self.bins[1, : np.count_nonzero(self.bins[1])]

    @cached_property
    def edges(self) -> tuple[Floats, Floats]:
        """The least and the greatest value that each bin may hold."""
        first = self.keys << self.cut
        starts, stops = _values_of(first), _values_of(first + (2**self.cut - 1))
        return np.fmax(starts, self.low), np.fmin(stops, self.high)

    def quantiles(self, probs: Any) -> Floats:
        """As if each bin were evenly filled."""
        passed, (starts, stops) = np.cumsum(self.counts), self.edges
        ranks = np.asarray(probs) * passed[-1]
        at = passed.searchsorted(ranks)
        rest = (passed[at] - ranks) / self.counts[at]
        values = np.where(
            starts[at] == stops[at], stops[at], stops[at] * (1 - rest) + starts[at] * rest
        )
        return values.round() if self.is_whole else values


@dataclass(frozen=True, eq=False)
class TextPortrait(Portrait):
    levels: dict[str, int]
    """Rows by level, commonest first. Of too many levels, only those that were asked for."""
    cases: tuple[int, ...]
    """Rows with no ASCII letter, in lower case, in capitals and in both."""
    most_alike: int
    """No level has more rows."""

    @property
    def is_complete(self) -> bool:
        return sum(self.levels.values()) == self.n_present


@dataclass(frozen=True)
class Portraits(ColumnStatistic[Portrait]):
    """For columns whose values cannot be compared."""

    name = "share of gaps"
    any_order = True

    def chunk_column(self, block: Block, label: Label) -> Portrait:
        return Portrait(block.n_rows, int(is_missing(block[label]).sum()))

    def merge_column(self, parts: Sequence[Portrait]) -> Portrait:
        return Portrait(sum(p.n_rows for p in parts), sum(p.n_gaps for p in parts))


@dataclass(frozen=True)
class NumberPortraits(GroupStatistic[np.ndarray]):
    """A ``NumberPortrait`` by column, of numbers, booleans and dates."""

    name = "distributions"
    any_order = True
    extends = True

    @property
    def nbytes(self) -> int:
        return 4200 * len(self.columns)

    def chunk(self, block: Block) -> dict[Labels, np.ndarray]:
        return {self.columns: self.chunk_group(block, self.columns)}

    def chunk_group(self, block: Block, labels: Labels) -> np.ndarray:
        return self.extend({labels: kernels.portraits.blank(len(labels))}, block)[labels]

    def extend(self, state: dict[Labels, np.ndarray], block: Block) -> dict[Labels, np.ndarray]:
        for labels, rows in state.items():
            if dates := {c: _dates(block[c]) for c in labels if block.dtype(c).kind == "M"}:
                block = block.assign(dates)
            block.view(labels).run(kernels.portraits.count, rows)
        return state

    def merge_group(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        merged = parts[0].copy()
        for part in parts[1:]:
            kernels.portraits.merge(part, merged)
        return merged

    def finish(self, state: dict[Labels, np.ndarray]) -> dict[Label, NumberPortrait]:
        pairs = (pair for labels, rows in state.items() for pair in zip(labels, rows, strict=True))
        return {label: _portrait(row) for label, row in pairs}


def _dates(column: Column) -> Floats:
    values = present_values(column)
    assert values is not None
    return np.r_[on_a_line(values), np.full(len(column) - len(values), np.nan)]


def _portrait(state: np.ndarray) -> NumberPortrait:
    layout = kernels.portraits
    cut, used, n_gaps, n_infinite, n_fractions = state[: layout.LOW].tolist()
    low, high = _values_of(state[layout.LOW : layout.KEYS]).tolist()
    found = state[layout.KEYS :].reshape(2, -1)[:, 1 : used + 1]
    bins = np.zeros((2, layout.N_BINS if cut else used), np.int64)
    bins[:, :used] = found[:, found[0].argsort()]
    n_rows = int(found[1].sum()) + n_gaps + n_infinite
    return NumberPortrait(n_rows, n_gaps, n_infinite, not n_fractions, low, high, cut, bins)


class _Texts(NamedTuple):
    n_rows: int
    n_gaps: int
    levels: dict[str, int]
    is_complete: bool
    glances: np.ndarray
    """Rows by case and hash."""


@dataclass(frozen=True)
class TextPortraits(ColumnStatistic[_Texts]):
    """A ``TextPortrait`` by column."""

    known: Mapping[Label, Sequence[str]] = field(default_factory=dict)
    """Levels to count however many others there are."""

    name = "shares of levels"
    any_order = True

    def chunk_column(self, block: Block, label: Label) -> _Texts:
        column = block[label]
        glances = np.zeros((kernels.portraits.N_CASES, kernels.portraits.N_BUCKETS), np.int64)
        try:
            texts, counts, are_few = _counted(column)
        except (TypeError, ValueError, NotImplementedError):  # lists, or bytes that are not text
            return _Texts(len(column), int(is_missing(column).sum()), {}, False, glances)
        if len(texts):
            _, offsets, content = texts.buffers()
            starts = np.frombuffer(offsets, np.int64)[texts.offset :]
            kernels.portraits.glance(
                starts, np.frombuffer(content or b"", np.uint8), counts, glances
            )
        if not are_few:
            known = pa.array(self.known.get(label, ()), pa.large_string())
            places = positions_in(texts, known) + 1 if len(known) else np.zeros(len(texts), int)
            texts, counts = known, np.bincount(places, counts, len(known) + 1)[1:].astype(int)
        occur = np.flatnonzero(counts)
        levels = dict(zip(texts.take(occur).to_pylist(), counts[occur].tolist(), strict=True))
        return _Texts(len(column), len(column) - int(glances.sum()), levels, are_few, glances)

    def merge_column(self, parts: Sequence[_Texts]) -> _Texts:
        n_rows, n_gaps, tallies, are_complete, glances = zip(*parts, strict=True)
        levels: Counter[str] = Counter()
        for tally in tallies:
            levels.update(tally)
        is_complete = all(are_complete) and len(levels) <= MAX_LEVELS
        return _Texts(sum(n_rows), sum(n_gaps), levels, is_complete, np.sum(glances, axis=0))

    def merge(self, states: Sequence[dict[Label, _Texts]]) -> dict[Label, _Texts]:
        return {c: self._bounded(c, texts) for c, texts in super().merge(states).items()}

    def _bounded(self, label: Label, texts: _Texts) -> _Texts:
        if texts.is_complete:
            return texts
        known = self.known.get(label, ())
        return texts._replace(levels={k: texts.levels[k] for k in known if k in texts.levels})

    def finish(self, state: dict[Label, _Texts]) -> dict[Label, TextPortrait]:
        return {
            label: TextPortrait(
                n_rows,
                n_gaps,
                dict(sorted(levels.items(), key=lambda pair: (-pair[1], pair[0]))),
                tuple(glances.sum(axis=1).tolist()),
                int(glances.sum(axis=0).max()),
            )
            for label, (n_rows, n_gaps, levels, _, glances) in state.items()
        }


def _counted(column: Column) -> tuple[pa.LargeStringArray, np.ndarray, bool]:
    """Texts and their rows, and whether they are few and short. If not, a text may recur."""
    if not isinstance(column, pd.Categorical):
        column = as_text(column)
        # Encoding a column of ids would take longer than reading it.
        if len(column[:PROBE_ROWS].unique()) > MAX_LEVELS + 1:
            return column, column.is_valid().to_numpy(False).astype(np.int64), False
        column = pd.arrays.ArrowExtensionArray(column)
    codes, texts = level_codes(column)
    counts = count_codes(codes, len(texts))
    are_few = np.count_nonzero(counts) <= MAX_LEVELS and not np.any(
        pc.binary_length(texts).to_numpy()[counts > 0] > MAX_LEVEL_BYTES
    )
    return texts, counts, bool(are_few)
