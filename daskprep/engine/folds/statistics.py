"""Statistics of the training rows of splits, gathered from blocks of the whole table.

Each block comes with more columns, its marks, which say where its rows belong. So the rest of the
engine may join and cut these blocks as it does any others.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep import kernels
from daskprep.engine.folds.subset import positions
from daskprep.engine.scans.job import Job, Partial
from daskprep.stats.base import Shuffled, Statistic, by_key
from daskprep.stats.rows.assignment import Assignment, Split
from daskprep.table import Block, Labels
from daskprep.table.text import count_codes
from daskprep.table.view import View


@dataclass(frozen=True)
class Mark:
    """The label of a column that no user can name."""

    of: Literal["cell", "start", "partition"]
    """A row's cell in a round, the training rows of a split before it, or its partition."""
    number: int = 0


PARTITION = Mark("partition")


@dataclass(frozen=True, eq=False)
class _Nested(Statistic[Any]):
    """Runs a job of its own on some of each block's rows."""

    job: Job
    cell: Mark
    undeclared: Labels
    """Columns that may come as categoricals, although they have no declared levels."""

    name = "statistics of folds"

    @property
    def nbytes(self) -> int:
        """States that are too small to state their size add up, over many folds."""
        return max(self.job.state_bytes, 2**20)

    @property
    def by_partition(self) -> bool:  # type: ignore[override]
        return any(tap.statistic.by_partition for tap in self.job.taps)

    def _take(self, block: Block, rows: slice | np.ndarray) -> Block:
        taken = block.select(c for c in block.labels if not isinstance(c, Mark)).take(rows)
        coded = [c for c in self.undeclared if isinstance(taken[c], pd.Categorical)]
        return taken.assign({label: _own_levels(taken[label]) for label in coded})

    def _gathered(self, rows: Block) -> Partial:
        starts = None if rows.start is None else cast(Sequence[int], {rows.number: rows.start})
        found = replace(self.job, starts=starts).fold(rows.number, partial(iter, [rows]))
        return replace(found, lengths=[])

    def _merged(self, parts: Sequence[Partial]) -> Partial:
        return self.job.merge(*parts) if len(parts) > 1 else parts[0]


def _own_levels(column: pd.Categorical) -> pd.Categorical:
    """A reader lists the levels of the whole block, and so those of test rows."""
    occurs = count_codes(column.codes, len(column.categories)) > 0
    if occurs.all():
        return column
    codes = np.append(occurs.cumsum() - 1, -1).take(column.codes)
    return pd.Categorical.from_codes(codes, column.categories[occurs], column.ordered)


@dataclass(frozen=True, eq=False)
class OfSplit(_Nested):
    """Any job, on the blocks that a fit on one split's training rows would see."""

    times: np.ndarray
    start: Mark
    """Among the columns only once the rows have been counted."""

    def rows(self, block: Block) -> Block:
        rows = self._take(block, positions(block[self.cell], self.times))
        if self.start in self.columns:
            rows.start = int(block[self.start][0]) if block.n_rows else 0
        return rows

    def chunk(self, block: Block) -> Partial:
        return self._gathered(self.rows(block))

    def merge(self, states: Sequence[Partial]) -> Partial:
        return self._merged(states)


@dataclass(frozen=True, eq=False)
class OfGroups(_Nested):
    """A job that minds neither order nor position, on each group of cells."""

    groups: np.ndarray
    """By cell. A cell that no split trains on is in the last group, which is left alone."""
    n_groups: int

    @property
    def nbytes(self) -> int:
        return self.n_groups * super().nbytes

    def chunk(self, block: Block) -> dict[int, Partial]:
        groups = self.groups.take(block[self.cell])
        edges = np.r_[0, np.bincount(groups, minlength=self.n_groups).cumsum()]
        # One copy. Picking each group out would fetch the block from memory once for each.
        ordered = _reordered(block.select(self.job.chain.inputs), groups.argsort(kind="stable"))
        return {
            group: self._gathered(self._take(ordered, slice(*edges[group : group + 2])))
            for group in np.flatnonzero(np.diff(edges[: self.n_groups + 1])).tolist()
        }

    def merge(self, states: Sequence[dict[int, Partial]]) -> dict[int, Partial]:
        return {group: self._merged(parts) for group, parts in by_key(states).items()}

    def unions(self, state: Mapping[int, Partial], members: np.ndarray) -> Iterator[Partial]:
        """For each row of flags by group, the merge of those groups.

        Taking the others from a total would lose digits. Runs of groups are merged just once.
        """
        parts = [state[group] for group in sorted(state)]

        @cache
        def whole(start: int, stop: int) -> Partial:
            middle = (start + stop) // 2
            if middle == start:
                return parts[start]
            return self._merged([whole(start, middle), whole(middle, stop)])

        def cover(flags: np.ndarray, start: int, stop: int) -> list[Partial]:
            if not flags[start:stop].any():
                return []
            if flags[start:stop].all():
                return [whole(start, stop)]
            middle = (start + stop) // 2
            return cover(flags, start, middle) + cover(flags, middle, stop)

        for flags in members[:, sorted(state)]:
            yield self._merged(cover(flags, 0, len(parts)))


def _reordered(block: Block, order: np.ndarray) -> Block:
    """``block.take`` of a permutation. A kernel moves all that has eight bytes, as bits."""
    labels = block.labels
    arrays = {labels[i]: a for i, a in block.views() if a.itemsize == 8 and a.dtype.kind in "iuf"}
    # Arrow reuses memory, where NumPy would have the system clear new pages for each block.
    room = np.frombuffer(pa.allocate_buffer(8 * len(arrays) * block.n_rows))
    places, moved = np.empty_like(order), room.reshape(len(arrays), block.n_rows)
    places[order] = np.arange(block.n_rows)
    view = View.of([array.view(np.float64) for array in arrays.values()], block.n_rows)
    view.run(kernels.columns.scatter, places, np.empty(4 * kernels.columns.RUN), moved)
    columns = {c: row.view(arrays[c].dtype) for c, row in zip(arrays, moved, strict=True)}
    return block.drop(arrays).take(order).assign(columns)


@dataclass(frozen=True, eq=False)
class ShuffledSplits(Shuffled[dict[int, Any]]):
    """Several shuffles in one, each with its own buckets. Its state is by position among them."""

    splits: Sequence[OfSplit]
    """Each with one tap."""

    name = "statistics of folds"

    def _inner(self, i: int) -> Shuffled[Any]:
        return cast(Shuffled[Any], self.splits[i].job.taps[0].statistic)

    @property
    def n_buckets(self) -> int:
        return sum(self._inner(i).n_buckets for i in range(len(self.splits)))

    def scatter(self, block: Block) -> Iterator[tuple[int, Any]]:
        for i, split in enumerate(self.splits):
            blocks = map(split.job.chain.last, split.job.cut([split.rows(block)]))
            by_block = map(list, map(self._inner(i).scatter, blocks))
            yield from ((i, pieces) for pieces in zip(*by_block, strict=True))

    def gather(self, pieces: Sequence[tuple[int, Any]]) -> dict[int, Any]:
        i = pieces[0][0]
        return {i: self._inner(i).gather([piece for _, some in pieces for piece in some])}

    def merge(self, states: Sequence[dict[int, Any]]) -> dict[int, Any]:
        return {i: self._inner(i).merge(parts) for i, parts in by_key(states).items()}


@dataclass(frozen=True, eq=False)
class TrainingRows(Statistic[dict[int, np.ndarray]]):
    """By partition, how many each split has."""

    splits: Sequence[Split]

    name = "training rows"

    @classmethod
    def of(cls, splits: Sequence[Split]) -> TrainingRows:
        return cls((PARTITION, *{Mark("cell", split.round) for split in splits}), splits)

    def chunk(self, block: Block) -> dict[int, np.ndarray]:
        if not block.n_rows:
            return {}
        numbers = block[PARTITION]
        edges = numbers.searchsorted(np.arange(numbers[0], numbers[-1] + 2))
        runs = enumerate(map(slice, edges, edges[1:]), int(numbers[0]))
        return {number: self._count(block, rows) for number, rows in runs}

    def unread(self, assignments: Sequence[Assignment]) -> dict[int, np.ndarray] | None:
        """The state, if the assignments can tell it without a read."""
        counts, rounds = {}, sorted({split.round for split in self.splits})
        for number, assignment in enumerate(assignments):
            if (cells := assignment.only(*rounds).unread_cells()) is None:
                return None
            marks = [Mark("cell", round) for round in rounds]
            block = Block(dict(zip(marks, cells, strict=True)), cells.shape[1])
            counts[number] = self._count(block, slice(None))
        return counts

    def _count(self, block: Block, rows: slice) -> np.ndarray:
        sizes = cache(lambda round, n: count_codes(block[Mark("cell", round)][rows], n))
        return np.array([sizes(round, len(train)) @ train for round, train, _ in self.splits])

    def merge(self, states: Sequence[dict[int, np.ndarray]]) -> dict[int, np.ndarray]:
        return {number: np.sum(parts, axis=0) for number, parts in by_key(states).items()}
