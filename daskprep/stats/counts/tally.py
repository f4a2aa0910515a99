"""Counting each column's values in bounded memory.

A kernel counts the numbers of all columns at once. What float64 cannot hold exactly, such as text,
dates and large ids, is tallied a column at a time. The two meet when the scan is over.
"""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from daskprep import kernels
from daskprep.stats.base import GroupStatistic
from daskprep.stats.counts.counter import Tally
from daskprep.stats.counts.sketch import Sketch
from daskprep.stats.counts.values import Counts
from daskprep.stats.hashing import Hashes
from daskprep.table import Block, Column, Floats, Label, Labels, Mask

NO_ROWS = np.empty(0, np.int64)


class Limits(NamedTuple):
    """How much counting is worth doing."""

    cap: int
    """Past this many distinct values, the rare ones are dropped."""
    sketch_size: int = 1
    enough: int = 2**62
    """At this many, counting stops."""
    probe: np.ndarray = NO_ROWS
    """If the values in these rows are nearly all distinct, a column is sketched but not counted."""
    n_sketched: int = 0
    """How many of its rows then are."""


class Tallies(NamedTuple):
    """The fields of a ``Tally`` for the numbers in each column, and whole ones for all else."""

    values: Floats
    counts: np.ndarray
    figures: np.ndarray
    """By column: the rows, the most distinct, the slack and how many of ``values`` are its own."""
    minima: Hashes
    dtypes: str
    """NumPy's character for each column's numbers."""
    others: dict[Label, Any]


def _number_types(block: Block, labels: Labels) -> tuple[Mask, str]:
    """Which columns are of numbers or booleans, and NumPy's character for the dtype of each."""
    dtypes = block.dtypes(labels)
    char_of = {
        key: native.char
        for key, dtype in dict(zip(map(id, dtypes), dtypes, strict=True)).items()
        if dtype.kind in "iufb" and (native := getattr(dtype, "numpy_dtype", dtype)).itemsize <= 8
    }
    chars = list(map(char_of.get, map(id, dtypes)))
    return np.fromiter(map(bool, chars), bool), "".join([char or "?" for char in chars])


@dataclass(frozen=True)
class Tallying(GroupStatistic[Tallies]):
    """A statistic whose result follows from a ``Tally`` by column."""

    @abstractmethod
    def limits(self, n_rows: int) -> Limits:
        """For a block of this length."""

    @abstractmethod
    def tally_other(self, column: Column, label: Label) -> Any: ...

    def merge_others(self, parts: Sequence[Any]) -> Any:
        return Tally.merged(parts).sketched_past(self.limits(0).cap)

    def chunk(self, block: Block) -> dict[Labels, Tallies]:
        return {self.columns: self.chunk_group(block, self.columns)}

    def chunk_group(self, block: Block, labels: Labels) -> Tallies:
        limits = self.limits(block.n_rows)
        is_counted, dtypes = block.memo(("number types", labels), _number_types, block, labels)
        view = block.view(tuple(compress(labels, is_counted.tolist())))
        room = view.n_columns * min(limits.cap, limits.enough, block.n_rows)
        values, counts = np.empty(room), np.empty(room, np.int64)
        figures = np.zeros((len(labels), 4), np.int64)
        minima = np.empty((len(labels), limits.sketch_size), np.uint64)
        view.run(
            kernels.counting.count,
            view.take(limits.probe)[1:],
            np.flatnonzero(is_counted),
            *(limits.n_sketched, limits.cap, limits.enough),
            *(values, counts, figures, minima),
        )
        is_other = ~is_counted | (figures[:, 0] == kernels.counting.TOO_LARGE)
        figures[is_other] = 0
        others = {c: self.tally_other(block[c], c) for c in compress(labels, is_other.tolist())}
        n_kept = figures[:, 3].sum()
        return Tallies(
            values[:n_kept].copy(), counts[:n_kept].copy(), figures, minima, dtypes, others
        )

    def merge_group(self, parts: Sequence[Tallies]) -> Tallies:
        all_values, all_counts, all_figures, all_minima, all_dtypes, all_others = zip(
            *parts, strict=True
        )
        by_part, limits = np.array(all_figures), self.limits(0)
        stops = by_part[:, :, 3].cumsum().reshape(by_part.shape[:2])
        edges = np.concatenate([stops[:, :1] - by_part[:, :1, 3], stops], axis=1)
        values, counts, figures = (
            np.concatenate(all_values),
            np.concatenate(all_counts),
            by_part.sum(axis=0),
        )
        merged = np.empty_like(values), np.empty_like(counts)
        kernels.counting.merge(values, counts, edges, limits.cap, limits.enough, *merged, figures)
        figures[:, 1] = np.where(figures[:, 2], figures[:, 1], figures[:, 3])
        values, counts = (array[: figures[:, 3].sum()].copy() for array in merged)

        dtypes, others = all_dtypes[0], defaultdict(list)
        if len(set(all_dtypes)) > 1:
            dtypes = "".join(np.result_type(*chars).char for chars in zip(*all_dtypes, strict=True))
        for part in all_others:
            for label, tally in part.items():
                others[label].append(tally)
        minima = reduce(np.minimum, all_minima)
        return Tallies(
            values,
            counts,
            figures,
            minima,
            dtypes,
            {c: self.merge_others(its) for c, its in others.items()},
        )

    def tallies(self, state: dict[Labels, Tallies]) -> dict[Label, Any]:
        found = {}
        for labels, (values, counts, figures, minima, dtypes, others) in state.items():
            stop = 0
            for i, (n_rows, most_distinct, slack, n_kept) in enumerate(figures.tolist()):
                label, start, stop = labels[i], stop, stop + n_kept
                kept = Counts(values[start:stop].astype(dtypes[i]), counts[start:stop])
                tally = Tally(
                    kept, n_rows, most_distinct, slack, Sketch(minima[i]) if slack else None
                )
                if label in others:
                    tally = self.merge_others([tally, others[label]]) if n_rows else others[label]
                found[label] = tally
        return found
