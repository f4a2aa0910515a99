"""Each predictor against the outcome, in one scan. A factor too large for memory is shuffled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from daskprep.stats.association.joint import Coded, CrossTable, LevelSpreads, Pairs
from daskprep.stats.association.strength import Strength
from daskprep.stats.base import Change, ColumnMap, Shuffled, Statistic
from daskprep.stats.counts.classes import few_values, whole_classes
from daskprep.stats.counts.values import present_values
from daskprep.stats.moments.profile import on_a_line
from daskprep.support.limits import MAX_CLASSES
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import is_missing
from daskprep.table.text import hash_text, level_codes
from daskprep.table.view import View

HELD_LEVELS = 500_000
"""Of all the factors together. Merging takes a few hundred bytes for each."""
BUCKET_ROWS = 2**20


class Unmeasured(Enum):
    NOT_LEVELS = "holds lists or other values that are not levels"
    TOO_MANY = "has too many levels"


class Associated(NamedTuple):
    strengths: dict[Label, Strength]
    """Of every column."""
    has_classes: bool
    unmeasured: dict[Label, Unmeasured]
    """May name the outcome, which leaves every column without figures."""


class _Joint(NamedTuple):
    n_rows: int
    numbers: Any
    """``LevelSpreads`` while the outcome is classes, else ``Pairs``; or ``Unmeasured``."""
    factors: dict[Label, Any]
    """A ``CrossTable`` while it is classes, else ``LevelSpreads``; or ``Unmeasured``."""

    def with_numeric_outcome(self) -> _Joint:
        if isinstance(self.numbers, Pairs):
            return self
        factors = {
            label: part.as_numbers() if isinstance(part, CrossTable) else part
            for label, part in self.factors.items()
        }
        return _Joint(self.n_rows, self.numbers.as_pairs(), factors)


def is_quantity(schema: Schema, label: Label) -> bool:
    """Whether it holds numbers, dates or durations."""
    return schema.kind(label) in (Kind.NUMBER, Kind.DATE) or schema.empty.dtype(label).kind == "m"


def quantities(block: Block, label: Label) -> Floats:
    """As ``Block.numbers``, with dates and durations in microseconds."""
    if block.dtype(label).kind not in "Mm":
        return block.numbers(label)
    values, present = np.full(block.n_rows, np.nan), present_values(block[label])
    assert present is not None
    values[~is_missing(block[label])] = on_a_line(present)
    return values


def coded(block: Block, label: Label) -> Coded | None:
    """As ``level_codes``; None for lists and the like, and for bytes that are not text."""
    try:
        column = block[label]
        if isinstance(column, np.ndarray) and column.dtype == bool:
            return column.view(np.int8), level_codes(np.array([False, True]))[1]
        return level_codes(column)
    except (TypeError, ValueError, NotImplementedError):
        return None


def _against(block: Block, label: Label, outcome: Coded | Floats) -> Any:
    if (factor := coded(block, label)) is None:
        return Unmeasured.NOT_LEVELS
    if isinstance(outcome, tuple):
        return CrossTable.of(factor, outcome)
    return LevelSpreads.of(View.of([outcome], block.n_rows), factor)


@dataclass(frozen=True)
class Associations(Statistic[_Joint]):
    """An ``Associated``. Each column is compared on the rows where it and the outcome are present.

    Whether a numeric outcome is classes shows only at the end. So it is taken for classes until
    a merge finds otherwise, and the sums by class then become sums of numbers.
    """

    outcome: Label
    factors: frozenset[Label]
    """Which of the columns and the outcome are not quantities."""
    groups: int = 5
    """A number with up to this many values, all whole, is classes."""
    shuffles: bool = True
    """If not, a factor with too many levels is left unmeasured."""

    name = "associations"
    survives = Change.AFFINE

    @classmethod
    def of(cls, schema: Schema, **options: Any) -> Associations:
        """Of every predictor."""
        labels = (*schema.predictors, schema.outcome)
        factors = frozenset(label for label in labels if not is_quantity(schema, label))
        is_time = schema.empty.dtype(schema.outcome).kind in "Mm"
        options |= {"groups": 0} if is_time else {}
        return cls(schema.predictors, schema.outcome, factors, **options)

    @property
    def reads(self) -> Labels:
        return (*self.columns, self.outcome)

    @property
    def _numbers(self) -> Labels:
        return tuple(label for label in self.columns if label not in self.factors)

    def chunk(self, block: Block) -> _Joint:
        times = [label for label in self._numbers if block.dtype(label).kind in "Mm"]
        view = block.assign({c: quantities(block, c) for c in times}).view(self._numbers)
        outcome: Any
        if self.outcome in self.factors or self._may_be_classes(block):
            if (outcome := coded(block, self.outcome)) is None:
                return _Joint(block.n_rows, Unmeasured.NOT_LEVELS, {})
            if len(outcome[1]) > MAX_CLASSES:
                # A categorical may declare more than it uses.
                outcome = level_codes(np.asarray(block[self.outcome], dtype=object))
            if len(outcome[1]) > MAX_CLASSES:
                return _Joint(block.n_rows, Unmeasured.TOO_MANY, {})
            numbers: Any = LevelSpreads.of(view, outcome)
        else:
            numbers = Pairs.of(view, outcome := quantities(block, self.outcome))
        factors = [label for label in self.columns if label in self.factors]
        parts = _capped((label, _against(block, label, outcome)) for label in factors)
        return _Joint(block.n_rows, numbers, parts)

    def _may_be_classes(self, block: Block) -> bool:
        if not self.groups:
            return False
        few = few_values(block, self.outcome, self.groups)
        return not few.values or whole_classes(few, self.groups)

    def merge(self, states: Sequence[_Joint]) -> _Joint:
        if self.outcome not in self.factors and not self._stay_classes(states):
            states = [state.with_numeric_outcome() for state in states]
        n_rows, numbers = sum(s.n_rows for s in states), _merged([s.numbers for s in states])
        if isinstance(numbers, LevelSpreads) and numbers.size > MAX_CLASSES:
            numbers = Unmeasured.TOO_MANY
        labels = () if isinstance(numbers, Unmeasured) else states[0].factors
        factors = _capped((c, _merged_if_room([s.factors[c] for s in states])) for c in labels)
        return _Joint(n_rows, numbers, factors)

    def _stay_classes(self, states: Sequence[_Joint]) -> bool:
        if any(isinstance(state.numbers, Pairs) for state in states):
            return False
        return len({c for s in states for c in s.numbers.levels.to_pylist()}) <= self.groups

    def finish(self, state: _Joint) -> Associated | _ByBucket:
        strengths = dict.fromkeys(self.columns, Strength())
        if isinstance(state.numbers, Unmeasured):
            return Associated(strengths, True, {self.outcome: state.numbers})
        unmeasured = {c: part for c, part in state.factors.items() if isinstance(part, Unmeasured)}
        strengths.update(zip(self._numbers, state.numbers.strengths(), strict=True))
        strengths |= {
            c: p.sums().strength() for c, p in state.factors.items() if c not in unmeasured
        }
        found = Associated(strengths, isinstance(state.numbers, LevelSpreads), unmeasured)
        large = tuple(c for c, why in unmeasured.items() if why is Unmeasured.TOO_MANY)
        if large and self.shuffles:
            return _ByBucket(large, self.outcome, state.n_rows, found)
        return found

    def covers(self, wanted: Statistic[Any]) -> bool:
        if not isinstance(wanted, Associations) or not set(wanted.columns) <= set(self.columns):
            return False
        factors = self.factors.intersection(wanted.reads)
        return replace(self, columns=wanted.columns, factors=factors) == wanted

    def derive(self, source: Statistic[Any], result: Any, maps: Sequence[ColumnMap]) -> Associated:
        strengths, has_classes, unmeasured = result
        unmeasured = {label: unmeasured[label] for label in self.reads if label in unmeasured}
        return Associated({c: strengths[c] for c in self.columns}, has_classes, unmeasured)


def _capped(parts: Iterable[tuple[Label, Any]]) -> dict[Label, Any]:
    """Give up on the largest factor whenever they outgrow their room."""
    kept, sizes, total = {}, {}, 0
    for label, part in parts:
        kept[label], sizes[label] = part, _size(part)
        total += sizes[label]
        if total > HELD_LEVELS:
            largest = max(sizes, key=sizes.__getitem__)
            kept[largest] = Unmeasured.TOO_MANY
            total -= sizes.pop(largest)
    return kept


def _merged(parts: Sequence[Any]) -> Any:
    problems = [part for part in parts if isinstance(part, Unmeasured)]
    return min(problems, key=lambda why: why.name) if problems else type(parts[0]).merged(parts)


def _merged_if_room(parts: Sequence[Any]) -> Any:
    """Large parts go by halves, so that finding no room takes little of it."""
    if len(parts) > 2 and sum(map(_size, parts)) > 2 * HELD_LEVELS:
        half = len(parts) // 2
        parts = [_merged_if_room(parts[:half]), _merged_if_room(parts[half:])]
    merged = _merged(parts)
    return Unmeasured.TOO_MANY if _size(merged) > HELD_LEVELS else merged


def _size(part: Any) -> int:
    return 0 if isinstance(part, Unmeasured) else int(part.size)


@dataclass(frozen=True)
class _ByBucket(Shuffled[dict[Label, Any]]):
    """The large factors. Each level's rows meet in one bucket, which boils down to a few sums."""

    outcome: Label
    n_rows: int
    found: Associated = field(compare=False)

    name = "associations of large factors"

    @property
    def reads(self) -> Labels:
        return (*self.columns, self.outcome)

    @property
    def n_buckets(self) -> int:
        return 1 + self.n_rows * len(self.columns) // BUCKET_ROWS

    def scatter(self, block: Block) -> Iterator[dict[Label, Any]]:
        outcome: Any = (coded if self.found.has_classes else quantities)(block, self.outcome)
        parts = {label: _against(block, label, outcome) for label in self.columns}
        buckets = {
            label: hash_text(part.levels.to_numpy(zero_copy_only=False)) % self.n_buckets
            for label, part in parts.items()
        }
        for bucket in range(self.n_buckets):
            yield {label: part.only(buckets[label] == bucket) for label, part in parts.items()}

    def gather(self, pieces: Sequence[dict[Label, Any]]) -> dict[Label, Any]:
        return {c: _merged([piece[c] for piece in pieces]).sums() for c in self.columns}

    def merge(self, states: Sequence[dict[Label, Any]]) -> dict[Label, Any]:
        return {c: reduce(lambda a, b: a.plus(b), (s[c] for s in states)) for c in self.columns}

    def finish(self, state: dict[Label, Any]) -> Associated:
        strengths, has_classes, unmeasured = self.found
        strengths = strengths | {label: sums.strength() for label, sums in state.items()}
        return Associated(
            strengths, has_classes, {c: unmeasured[c] for c in unmeasured.keys() - state}
        )
