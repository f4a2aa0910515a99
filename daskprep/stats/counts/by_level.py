"""Rows, or an outcome, by the levels of a factor however many they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from daskprep import kernels
from daskprep.stats.base import ColumnStatistic
from daskprep.stats.counts.levels import (
    FIRST_LEVEL,
    GAP,
    UNSEEN,
    Coded,
    LevelIndex,
    Levels,
    coded,
    with_room,
)
from daskprep.support.limits import MAX_FOLDS, check_classes, check_level_cells
from daskprep.table import Block, Floats, Label

MOMENTS = 3
WORTH_SHARDS = 2**15
"""In levels."""


@dataclass(frozen=True)
class RowFolds:
    """Deals rows to so many folds by their position, or takes each one's fold from a column."""

    n_folds: int = 0
    seed: int = 0
    column: Label | None = None

    def of(self, block: Block) -> tuple[np.ndarray, list[str]]:
        """Each row's position among some folds, and their names."""
        return block.memo(self, self._dealt if self.column is None else self._named, block)

    def _dealt(self, block: Block) -> tuple[np.ndarray, list[str]]:
        if block.start is None and block.n_rows:
            raise RuntimeError("Rows cannot be dealt to folds without their place in the table.")
        folds = np.empty(block.n_rows, np.int64)
        kernels.cells.deal(block.start or 0, self.n_folds, self.seed, folds)
        return folds, [str(fold) for fold in range(self.n_folds)]

    def _named(self, block: Block) -> tuple[np.ndarray, list[str]]:
        folds, names = _few(block, self.column)
        if (folds < 0).any():
            raise ValueError(f"Column {self.column!r} has gaps. Give every row a fold.")
        return folds, names


def _few(block: Block, label: Label) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the levels that occur, -1 for a gap; and those levels."""
    index = LevelIndex()
    return index.places(coded(block, label), add=True) - FIRST_LEVEL, list(index.levels)


@dataclass(eq=False)
class Cells:
    """For each place and fold, a count of each class, or the moments of a quantity."""

    label: Label
    classes: list[str] | None
    folds: list[str] = field(default_factory=list)
    index: LevelIndex = field(default_factory=LevelIndex)
    anchor: float = np.nan
    """A value of the quantity, from which means are counted so that they keep their digits."""
    room: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Cells, (self.label, self.classes, self.folds, self.index, self.anchor, self.array)

    @property
    def array(self) -> Floats:
        """By place, fold, and class or moment."""
        return self.room[: self.index.n_places]

    @property
    def matrix(self) -> Floats:
        return self.array.reshape(len(self.array), -1)

    def admit(self, folds: Sequence[str], classes: Sequence[str] | None) -> tuple[np.ndarray, ...]:
        """Make cells for every place, and these folds and classes. Returns their positions."""
        known_folds = {name: i for i, name in enumerate(dict.fromkeys([*self.folds, *folds]))}
        known = dict.fromkeys([*(self.classes or ()), *(classes or ())])
        known_classes = {name: i for i, name in enumerate(known)}
        self.folds, self.classes = list(known_folds), None if classes is None else list(known)
        shape = (self.index.n_places, len(self.folds), MOMENTS if classes is None else len(known))
        check_level_cells(self.label, *shape)
        if shape[1:] != self.room.shape[1:]:
            old, self.room = self.room[: shape[0]], np.zeros(shape)
            self.room[: len(old), : old.shape[1], : old.shape[2]] = old
        self.room = with_room(self.room, shape[0])
        return (
            np.array([known_folds[name] for name in folds], np.int64),
            np.array([known_classes[name] for name in classes or ()], np.int64),
        )

    def shards(self, n: int) -> list[Cells]:
        """The gap, then the levels by their hash; or, if they are few, everything and nothing."""
        levels = self.index.levels

        def some(chosen: np.ndarray, with_gap: bool = False) -> Cells:
            cells = self.array[np.r_[UNSEEN, GAP if with_gap else UNSEEN, chosen + FIRST_LEVEL]]
            return replace(self, index=LevelIndex(Levels.of(levels.text.take(chosen))), room=cells)

        none = np.zeros(0, np.int64)
        if len(levels) < WORTH_SHARDS:
            return [self, *[some(none)] * n]
        # Not the hash's low bits, which choose a level's slot.
        shard = (levels.hashes() >> np.uint64(40)) % np.uint64(n)
        return [some(none, with_gap=True), *(some(np.flatnonzero(shard == i)) for i in range(n))]

    @staticmethod
    def merged(parts: Sequence[Cells]) -> Cells:
        first, index = parts[0], LevelIndex(parts[0].index.levels)
        later = [index.places(Coded.each(part.index.levels), add=True) for part in parts[1:]]
        index = LevelIndex(index.levels)  # its slots are done with
        anchor = next((part.anchor for part in parts if not np.isnan(part.anchor)), np.nan)
        whole = replace(first, index=index, anchor=anchor, room=np.zeros((0, 0, 0)))
        positions = [whole.admit(part.folds, part.classes) for part in parts]
        whole.room[tuple(map(slice, first.array.shape))] = first.array
        for part, own, (folds, classes) in zip(parts[1:], later, positions[1:], strict=True):
            places = np.r_[np.arange(FIRST_LEVEL), own]
            if whole.classes is not None:
                columns = np.add.outer(folds * len(whole.classes), classes).ravel()
                kernels.cells.merge_counts(places, columns, part.matrix, whole.matrix)
            elif not np.isnan(part.anchor):
                shift = part.anchor - anchor
                kernels.cells.merge_values(places, folds, part.matrix, shift, whole.matrix)
        return whole


@dataclass(frozen=True)
class LevelCounts(ColumnStatistic[Cells]):
    """The rows at each level, as one class in one fold."""

    name = "rows by level"
    any_order = True
    extends = True
    shardable = True

    @property
    def nbytes(self) -> int:
        """A guess, since the levels are not known yet, that has states merged two at a time."""
        return 2**24 + 2**23 * len(self.columns)

    def chunk_column(self, block: Block, label: Label) -> Cells:
        return self.add(Cells(label, None), block)

    def extend(self, state: dict[Label, Cells], block: Block) -> dict[Label, Cells]:
        return {label: self.add(cells, block) for label, cells in state.items()}

    def shards(self, state: dict[Label, Cells], n: int) -> list[dict[Label, Cells]]:
        by_shard = zip(*(cells.shards(n) for cells in state.values()), strict=True)
        return [dict(zip(state, parts, strict=True)) for parts in by_shard]

    def merge_column(self, parts: Sequence[Cells]) -> Cells:
        return Cells.merged(parts)

    def add(self, cells: Cells, block: Block) -> Cells:
        places = cells.index.places(coded(block, cells.label), add=True)
        cells.admit([""], [""])
        kernels.cells.add_ones(places, np.zeros(len(places), np.int64), cells.matrix)
        return cells


@dataclass(frozen=True)
class OutcomeByLevel(LevelCounts):
    """Rows with no outcome give their level, and nothing else."""

    outcome: Label
    is_quantity: bool
    folds: RowFolds

    name = "the outcome by level"

    @property
    def reads(self) -> tuple[Label, ...]:
        named = () if self.folds.column is None else (self.folds.column,)
        return (*self.columns, self.outcome, *named)

    @property
    def positional(self) -> bool:
        return self.folds.column is None

    def add(self, cells: Cells, block: Block) -> Cells:
        folds, names = self.folds.of(block)
        self._check_folds(names)
        classes, labels = (folds, None) if self.is_quantity else self._classes(block)
        places = cells.index.places(coded(block, cells.label), add=True)
        own_folds, own_classes = cells.admit(names, labels)
        folds = folds if names == cells.folds else own_folds.take(folds)
        if cells.classes is not None:
            columns = folds * len(cells.classes) + np.r_[own_classes, 0].take(classes)
            kernels.cells.add_ones(places, np.where(classes < 0, -1, columns), cells.matrix)
            return cells
        values = block.memo(("outcome", self.outcome), block.matrix, (self.outcome,))[0]
        if np.isnan(cells.anchor) and len(present := values[~np.isnan(values)][:15]):
            # Not simply the first, which may be an outlier.
            middle = np.sort(present)[len(present) // 2]
            cells.anchor = float(middle) if np.isfinite(middle) else 0.0
        kernels.cells.add_values(places, folds, values, cells.anchor, cells.matrix)
        return cells

    def merge_column(self, parts: Sequence[Cells]) -> Cells:
        self._check_folds(list({name for part in parts for name in part.folds}))
        check_classes(len({name for part in parts for name in part.classes or ()}), self.outcome)
        return Cells.merged(parts)

    def _classes(self, block: Block) -> tuple[np.ndarray, list[str]]:
        classes, labels = block.memo(("few", self.outcome), _few, block, self.outcome)
        check_classes(len(labels), self.outcome)
        return classes, labels

    def _check_folds(self, names: list[str]) -> None:
        if len(names) > MAX_FOLDS:
            raise ValueError(
                f"Column {self.folds.column!r} names more than {MAX_FOLDS} folds, which is the "
                "limit. Give each group of rows one of a few fold numbers."
            )
