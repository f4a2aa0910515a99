"""What is kept of two columns together: numbers and a number, numbers and levels, or two levels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array

from daskprep import kernels
from daskprep.stats.association.strength import CountSums, Strength, VarianceSums, of_correlation
from daskprep.stats.moments.spread import Spread, merged_by_level, spread_by_level
from daskprep.table import Floats
from daskprep.table.view import View

Coded = tuple[np.ndarray, pa.Array]
"""What ``level_codes`` gives."""


def _union(parts: Sequence[pa.Array]) -> tuple[pa.Array, list[np.ndarray]]:
    """All the levels, and where each part's are among them."""
    encoded = pa.concat_arrays(parts).dictionary_encode()
    stops = np.cumsum([len(part) for part in parts[:-1]], dtype=np.intp)
    return encoded.dictionary, np.split(encoded.indices.to_numpy(), stops)


def _constant(n: Floats, value: str) -> Spread:
    return Spread(n, np.full(n.shape, float(value)), np.zeros(n.shape), np.zeros(n.shape))


class Pairs(NamedTuple):
    """Of each of some columns and one other, on the rows that have both."""

    x: Spread
    y: Spread
    products: Floats

    @classmethod
    def of(cls, view: View, other: Floats) -> Pairs:
        sums = np.zeros((view.n_columns, 8))
        view.run(kernels.pairs.sum_pairs, np.ascontiguousarray(other), sums)
        x, y = Spread.from_sums(*sums.T[:4]), Spread.from_sums(sums[:, 0], *sums.T[4:7])
        return cls(x, y, sums[:, 7] - x.n * x.offset * y.offset)

    @classmethod
    def merged(cls, parts: Sequence[Pairs]) -> Pairs:
        return reduce(cls._plus, parts)

    def _plus(self, other: Pairs) -> Pairs:
        weight = self.x.n * other.x.n / np.maximum(self.x.n + other.x.n, 1)
        apart = weight * self.x.distance(other.x) * self.y.distance(other.y)
        products = self.products + other.products + apart
        return Pairs(self.x.merged(other.x), self.y.merged(other.y), products)

    def strengths(self) -> list[Strength]:
        scale = np.sqrt(self.x.squares) * np.sqrt(self.y.squares)
        r = np.where((scale > 0) & (scale < np.inf), self.products / scale, np.nan).clip(-1, 1)
        return list(map(of_correlation, r.tolist(), self.x.n.tolist()))


class LevelSpreads(NamedTuple):
    """Of each of some columns within the levels of one factor."""

    levels: pa.Array
    spread: Spread
    """By column and level."""

    @classmethod
    def of(cls, view: View, factor: Coded) -> LevelSpreads:
        codes, levels = factor
        return cls(levels, spread_by_level(view, codes, len(levels)))

    @classmethod
    def merged(cls, parts: Sequence[LevelSpreads]) -> LevelSpreads:
        levels, places = _union([part.levels for part in parts])
        return cls(levels, merged_by_level([part.spread for part in parts], places, len(levels)))

    @property
    def size(self) -> int:
        return len(self.levels)

    def only(self, wanted: np.ndarray) -> LevelSpreads:
        return LevelSpreads(self.levels.filter(wanted), self.spread.each(lambda f: f[:, wanted]))

    def as_pairs(self) -> Pairs:
        """With levels that spell numbers, as those numbers."""
        zeros = np.zeros(len(self.spread.n))
        parts = [Pairs(_constant(zeros, "0"), _constant(zeros, "0"), zeros)]
        for i, level in enumerate(self.levels.to_pylist()):
            x = Spread(*(field[:, i] for field in self.spread))
            parts.append(Pairs(x, _constant(x.n, level), zeros))
        return Pairs.merged(parts)

    def sums(self, column: int = 0) -> VarianceSums:
        n, anchors, offsets, squares = (f[column, self.spread.n[column] > 0] for f in self.spread)
        anchor = anchors[:1].sum()
        means = (anchors - anchor) + offsets
        mean = n @ means / max(n.sum(), 1)
        between = Spread(n.sum(), anchor, mean, n @ (means - mean) ** 2)
        return VarianceSums(len(n), float(squares.sum()), between)

    def strengths(self) -> list[Strength]:
        return [self.sums(column).strength() for column in range(len(self.spread.n))]


class CrossTable(NamedTuple):
    """The rows of each level and class. Only the cells that occur are kept."""

    levels: pa.Array
    classes: pa.Array
    counts: coo_array

    @classmethod
    def of(cls, factor: Coded, outcome: Coded) -> CrossTable:
        return cls._counted(factor, outcome, None)

    @classmethod
    def _counted(cls, factor: Coded, outcome: Coded, weights: Floats | None) -> CrossTable:
        (rows, levels), (columns, classes) = factor, outcome
        # Gaps get the first row and column, which are then left out.
        height, width = len(levels) + 1, len(classes) + 1
        cells = np.multiply(rows, width, dtype=np.int64)
        cells += columns
        cells += width + 1
        if height * width <= 4 * len(cells):
            counts = np.bincount(cells, weights)
            cells = np.flatnonzero(counts)
            counts = counts[cells]
        else:
            cells, places = np.unique(cells, return_inverse=True)
            counts = np.bincount(places, weights)
        rows, columns = np.divmod(cells, width)
        kept = (rows > 0) & (columns > 0)
        entries = counts[kept].astype(np.float64), (rows[kept] - 1, columns[kept] - 1)
        return cls(levels, classes, coo_array(entries, shape=(height - 1, width - 1)))

    @classmethod
    def merged(cls, parts: Sequence[CrossTable]) -> CrossTable:
        levels, rows = _union([part.levels for part in parts])
        classes, columns = _union([part.classes for part in parts])
        tables = [part.counts for part in parts]
        return cls._counted(
            (np.concatenate([at[t.row] for at, t in zip(rows, tables, strict=True)]), levels),
            (np.concatenate([at[t.col] for at, t in zip(columns, tables, strict=True)]), classes),
            np.concatenate([table.data for table in tables]),
        )

    @property
    def size(self) -> int:
        return max(len(self.levels), self.counts.nnz // 2)

    def only(self, wanted: np.ndarray) -> CrossTable:
        counts = self.counts.tocsr()[np.flatnonzero(wanted)].tocoo()
        return CrossTable(self.levels.filter(wanted), self.classes, counts)

    def as_numbers(self) -> LevelSpreads:
        """With classes that spell numbers, as those numbers."""
        parts = map(_constant, self.counts.toarray().T[:, None], self.classes.to_pylist())
        nothing = _constant(np.zeros((1, len(self.levels))), "0")
        return LevelSpreads(self.levels, reduce(Spread.merged, parts, nothing))

    def sums(self) -> CountSums:
        rows, columns, counts = self.counts.row, self.counts.col, self.counts.data
        by_level = np.bincount(rows, counts)
        parts = counts, counts**2 / by_level[rows]
        sums = np.transpose([np.bincount(columns, part, len(self.classes)) for part in parts])
        classes = zip(self.classes.to_pylist(), sums, strict=True)
        return CountSums(int((by_level > 0).sum()), {c: its for c, its in classes if its[0]})
