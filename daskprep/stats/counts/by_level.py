"""Rows by the levels of a factor however many they are."""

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
from daskprep.support.limits import check_level_cells
from daskprep.table import Block, Floats, Label

MOMENTS = 3
WORTH_SHARDS = 2**15
"""In levels."""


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
        return np.ascontiguousarray(self.array).reshape(len(self.array), -1)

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

    def as_quantity(self) -> Cells:
        """The moments that the counts come to, of classes that are numbers."""
        if self.classes is None:
            return self
        counts, values = self.array, np.array(self.classes, np.float64)
        anchor = values[counts.sum(axis=(0, 1)).argmax()] if self.classes else np.nan
        moments = np.zeros((*counts.shape[:2], MOMENTS))
        n, mean, squares = np.moveaxis(moments, 2, 0)
        n[:] = counts.sum(axis=2)
        mean[:] = counts @ (values - anchor) / np.maximum(n, 1)
        for i, value in enumerate(values - anchor):
            squares += counts[:, :, i] * (value - mean) ** 2
        return replace(self, classes=None, anchor=float(anchor), room=moments)

    def split(self, n_folds: int) -> list[Cells]:
        """The first so many folds, then the rest."""
        parts = slice(n_folds), slice(n_folds, None)
        return [replace(self, folds=self.folds[part], room=self.array[:, part]) for part in parts]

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
