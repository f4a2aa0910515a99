"""An outcome by level and fold.

Whether numbers are classes only shows once all are read. So they are counted as classes for as
long as they may be, and those counts become moments as soon as they may not.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from daskprep import kernels
from daskprep.stats.counts.by_level import Cells, LevelCounts
from daskprep.stats.counts.classes import few_values, whole_classes
from daskprep.stats.counts.levels import FIRST_LEVEL, LevelIndex, coded
from daskprep.stats.rows.keys import halves
from daskprep.support.limits import MAX_FOLDS, check_classes
from daskprep.table import Block, Floats, Label, Labels

HALVES = ("one half", "the other half")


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
        folds, names = few_levels(block, self.column)
        if (folds < 0).any():
            raise ValueError(f"Column {self.column!r} has gaps. Give every row a fold.")
        return folds, names


def few_levels(block: Block, label: Label) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the levels that occur, -1 for a gap; and those levels."""
    index = LevelIndex()
    return index.places(coded(block, label), add=True) - FIRST_LEVEL, list(index.levels)


def _columns(
    dealings: list[np.ndarray], n_classes: int, positions: np.ndarray, classes: np.ndarray
) -> list[np.ndarray]:
    """Of the cells, for each way of dealing the rows; negative for a row with no outcome."""
    own = np.r_[positions, -(2**62)].take(classes)
    return [folds * n_classes + own for folds in dealings]


@dataclass(frozen=True)
class OutcomeByLevel(LevelCounts):
    """Rows with no outcome give their level, and nothing else."""

    outcome: Label
    groups: int | None
    """As for ``whole_classes``, so 0 for a sure quantity. None for sure classes."""
    folds: RowFolds
    key: Labels = ()
    """If given, each row is counted again in one of two ``HALVES``, by its values in these."""

    name = "the outcome by level"

    @property
    def reads(self) -> tuple[Label, ...]:
        named = () if self.folds.column is None else (self.folds.column,)
        return (*self.columns, self.outcome, *named)

    @property
    def keyed_by(self) -> Labels:
        return self.key

    @property
    def positional(self) -> bool:
        return self.folds.column is None

    def chunk_column(self, block: Block, label: Label) -> Cells:
        return self.add(Cells(label, []), block)

    def add(self, cells: Cells, block: Block) -> Cells:
        folds, names = self.folds.of(block)
        self._check_folds(names)
        classes, labels = block.memo(("classes", self.outcome, self.groups), self._classes, block)
        if self._is_quantity([cells.classes, labels]):
            cells, labels = cells.as_quantity(), None
        places = cells.index.places(coded(block, cells.label), add=True)
        own_folds, own_classes = cells.admit([*HALVES, *names] if self.key else names, labels)
        own_folds = own_folds[len(own_folds) - len(names) :]
        dealings = [block.memo((self.folds, *own_folds), own_folds.take, folds)]
        dealings += [halves(block)] if self.key else []
        if cells.classes is not None:
            # The columns are the same for every factor whose cells are laid out alike.
            layout = (
                self.outcome,
                self.groups,
                self.folds,
                self.key,
                *cells.folds,
                None,
                *cells.classes,
            )
            n_classes = len(cells.classes)
            for columns in block.memo(layout, _columns, dealings, n_classes, own_classes, classes):
                kernels.cells.add_ones(places, columns, cells.matrix)
            return cells
        values = self._values(block)
        if np.isnan(cells.anchor) and len(present := values[~np.isnan(values)][:15]):
            # Not simply the first, which may be an outlier.
            middle = np.sort(present)[len(present) // 2]
            cells.anchor = float(middle) if np.isfinite(middle) else 0.0
        for folds in dealings:
            kernels.cells.add_values(places, folds, values, cells.anchor, cells.matrix)
        return cells

    def merge_column(self, parts: Sequence[Cells]) -> Cells:
        self._check_folds(list({name for part in parts for name in part.folds}))
        is_quantity = self._is_quantity([part.classes for part in parts])
        return Cells.merged([part.as_quantity() if is_quantity else part for part in parts])

    def finish(self, state: dict[Label, Cells]) -> dict[Label, Cells]:
        if self.groups is None:
            return state
        # The share of a lone class is 1, also for an outcome that is always 0.
        return {
            label: cells if len(cells.classes or ()) > 1 else cells.as_quantity()
            for label, cells in state.items()
        }

    def _is_quantity(self, classes: Sequence[list[str] | None]) -> bool:
        n_classes = len({name for names in classes for name in names or ()})
        if self.groups is None:
            check_classes(n_classes, self.outcome)
            return False
        return None in classes or n_classes > self.groups

    def _values(self, block: Block) -> Floats:
        return block.memo(("outcome", self.outcome), block.matrix, (self.outcome,))[0]

    def _classes(self, block: Block) -> tuple[np.ndarray, list[str] | None]:
        """Each row's position among the block's classes, and their names; None if it has none."""
        if self.groups is None:
            return few_levels(block, self.outcome)
        few = few_values(block, self.outcome, self.groups) if self.groups else None
        if few is None or (few.values and not whole_classes(few, self.groups)):
            return np.empty(0), None
        values, known = self._values(block), sorted({float(value) for value in few.values})
        classes = np.full(block.n_rows, -1, np.int8)
        for value in known:
            classes += values >= value
        return classes, [str(int(value)) for value in known]

    def _check_folds(self, names: list[str]) -> None:
        if len(set(names).difference(HALVES)) > MAX_FOLDS:
            raise ValueError(
                f"Column {self.folds.column!r} names more than {MAX_FOLDS} folds, which is the "
                "limit. Give each group of rows one of a few fold numbers."
            )
