"""A partition as named arrays, free of pandas' cost per operation."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from daskprep.support.wording import quoted
from daskprep.table.columns import (
    Column,
    Floats,
    Label,
    Labels,
    Mask,
    as_numbers,
    has_gaps,
    is_missing,
)
from daskprep.table.threads import map_runs
from daskprep.table.view import FILL, Deferred, Operation, View

T = TypeVar("T")

# A tile this size stays in cache, yet outlasts the Python calls that fill it.
TILE_CELLS = 800_000
MIN_TILE_ROWS = 4096
# What fits the second-level cache.
CACHED_CELLS = 2**17
FLOAT64 = np.dtype(np.float64)


class Block:
    """Consecutive rows of a table. Methods return new blocks; arrays are never written to.

    Attributes
    ----------
    number : int
        Which partition of the scan the rows come from.
    start : int or None
        Position of the first row in the whole table; known once the table has been scanned.
    origin : Block or None
        A few columns of the same rows as they entered a chain, if it is to tell rows apart.
    """

    __slots__ = ("_columns", "_memo", "index", "n_rows", "number", "origin", "start")

    def __init__(
        self,
        columns: Mapping[Label, Column],
        n_rows: int,
        index: pd.Index | None = None,
        number: int = 0,
        start: int | None = None,
        origin: Block | None = None,
    ) -> None:
        self._columns = columns
        self._memo: dict[Hashable, Any] = {}
        self.n_rows = n_rows
        self.index = index
        self.number = number
        self.start = start
        self.origin = origin

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the memo, whose views hold addresses."""
        return Block, (self._columns, self.n_rows, self.index, self.number, self.start, self.origin)

    # Reading

    @property
    def labels(self) -> Labels:
        return tuple(self._columns)

    def __contains__(self, label: Label) -> bool:
        return label in self._columns

    def __getitem__(self, label: Label) -> Column:
        column = self._columns[label]
        return self.matrix((label,))[0] if isinstance(column, Deferred) else column

    def dtype(self, label: Label) -> Any:
        return self._columns[label].dtype

    def dtypes(self, labels: Iterable[Label]) -> list[Any]:
        return [column.dtype for column in map(self._columns.__getitem__, labels)]

    def views(self) -> Iterator[tuple[int, np.ndarray]]:
        """The position and array of each column that is a NumPy array as it stands."""
        return ((i, c) for i, c in enumerate(self._columns.values()) if isinstance(c, np.ndarray))

    def deferred(self) -> Iterator[tuple[Label, Deferred]]:
        return ((c, column) for c, column in self._columns.items() if isinstance(column, Deferred))

    def same_as(self, other: Block) -> Labels:
        """The columns that are the very arrays of the same name in the other block."""
        return tuple(c for c, column in self._columns.items() if other._columns.get(c) is column)

    def numbers(self, label: Label) -> Floats:
        """The column as float64, NaN for gaps. Read it; do not write to it."""
        return as_numbers(self[label], label)

    def gappy(self, labels: Iterable[Label]) -> Labels:
        """Those of the columns that have a gap."""
        labels, known = tuple(labels), self._gaps()
        if numbers := [c for c in labels if c not in known and _is_float(self._columns[c])]:
            self.note_gaps(numbers, self._view(numbers).has_gaps().tolist())
        known.update((c, has_gaps(self._columns[c])) for c in labels if c not in known)
        return tuple(label for label in labels if known[label])

    def _gaps(self) -> dict[Label, bool]:
        return self.memo("gaps", dict)

    def note_gaps(self, labels: Iterable[Label], found: Iterable[bool]) -> None:
        """Pass on what a statistic came across, to spare ``gappy`` a pass of its own."""
        self._gaps().update(zip(labels, found, strict=True))

    def complete(self, labels: Iterable[Label]) -> Mask:
        """Which rows have no gap in these columns."""
        missing = np.zeros(self.n_rows, dtype=bool)
        for label in self.gappy(labels):
            missing |= is_missing(self[label])
        return ~missing

    def view(self, labels: Sequence[Label]) -> View:
        """The columns as numbers, for a kernel."""
        return self.memo(("view", tuple(labels)), self._view, labels)

    def _view(self, labels: Sequence[Label]) -> View:
        columns = map(self._columns.__getitem__, labels)
        return View.of(list(map(self._numpy, labels, columns)), self.n_rows)

    def matrix(
        self, labels: Sequence[Label], rows: slice = slice(None), out: Floats | None = None
    ) -> Floats:
        """A float64 copy with **one row per column**, which the caller may overwrite."""
        view, run = self.view(labels), range(self.n_rows)[rows]
        if run.step != 1:
            view, run = view.take(np.array(run, np.intp)), range(len(run))
        return view.matrix(run, out)

    def tiles(
        self, labels: Sequence[Label], cells: int = TILE_CELLS
    ) -> Iterator[tuple[slice, Floats]]:
        """``matrix`` in cache-sized runs of rows; at least one. Each overwrites the last."""
        return self._tiles(labels, self._tile_rows(len(labels), cells))

    def for_tiles(
        self,
        labels: Sequence[Label],
        function: Callable[[slice, Floats], Any],
        cells: int = TILE_CELLS,
    ) -> None:
        """Call the function on each of ``tiles``, in any order or at once."""

        def run(slices: Sequence[slice]) -> None:
            for rows, tile in self._tiles(labels, slices):
                function(rows, tile)

        map_runs(run, self._tile_rows(len(labels), cells))

    def _tile_rows(self, n_columns: int, cells: int) -> list[slice]:
        target = max(cells // max(n_columns, 1), MIN_TILE_ROWS * cells // TILE_CELLS)
        length = max(1, -(-self.n_rows // max(1, round(self.n_rows / target))))
        return [slice(start, start + length) for start in range(0, max(self.n_rows, 1), length)]

    def _tiles(
        self, labels: Sequence[Label], slices: Sequence[slice]
    ) -> Iterator[tuple[slice, Floats]]:
        buffer = np.empty(len(labels) * (slices[0].stop - slices[0].start))
        return ((rows, self.matrix(labels, rows, buffer)) for rows in slices)

    def _numpy(self, label: Label, column: Column) -> np.ndarray | Deferred:
        """Numbers of any NumPy dtype."""
        is_numpy = isinstance(column, np.ndarray) and column.dtype.kind in "iufb"
        if is_numpy or isinstance(column, Deferred):
            return column
        return self.memo(("numbers", label), as_numbers, column, label)

    def memo(self, key: Hashable, compute: Callable[..., T], *arguments: Any) -> T:
        """Work that several statistics would each do on this block."""
        if key not in self._memo:
            self._memo[key] = compute(*arguments)
        return self._memo[key]

    # Making other blocks

    def with_columns(self, columns: dict[Label, Column]) -> Block:
        """The same rows, with these columns and no others."""
        return Block(columns, self.n_rows, self.index, self.number, self.start, self.origin)

    def select(self, labels: Iterable[Label]) -> Block:
        """Those of the columns that are here, in the order given."""
        return self.with_columns({c: self._columns[c] for c in labels if c in self._columns})

    def drop(self, labels: Iterable[Label]) -> Block:
        unwanted = set(labels)
        return self.select(label for label in self._columns if label not in unwanted)

    def rename(self, names: Mapping[Label, Label]) -> Block:
        """Only these columns, under their new names."""
        return self._from_pairs([(new, self._columns[old]) for old, new in names.items()])

    def assign(self, columns: Mapping[Label, Column]) -> Block:
        """Overwrite columns in place, and append those that are new."""
        return self.with_columns({**self._columns, **columns})

    def append(self, columns: Iterable[tuple[Label, Column]]) -> Block:
        """Add columns at the end, refusing a name that is taken."""
        return self._from_pairs([*self._columns.items(), *columns])

    def expand(self, replacements: Mapping[Label, Iterable[tuple[Label, Column]]]) -> Block:
        """Put new columns where old ones stood, refusing a name that is taken."""
        return self._from_pairs(
            [
                pair
                for label, column in self._columns.items()
                for pair in replacements.get(label, [(label, column)])
            ]
        )

    def _from_pairs(self, pairs: list[tuple[Label, Column]]) -> Block:
        columns = dict(pairs)
        if len(columns) < len(pairs):
            labels = pd.Index([label for label, _ in pairs])
            raise ValueError(
                f"Two output columns would be called {quoted(labels[labels.duplicated()])}. "
                "Rename or drop the input column."
            )
        return self.with_columns(columns)

    def defer(self, labels: Iterable[Label], operation: Operation, operands: Floats) -> Block:
        """Map those of the columns that are here to ``operation(x, operand)``, in float64."""
        columns, none = dict(self._columns), np.empty(0)
        for label, operand in zip(labels, operands.tolist(), strict=True):
            if label in columns:
                column = self._numpy(label, columns[label])
                values, earlier = column if isinstance(column, Deferred) else (column, ())
                # A schema has no rows to map, and may have thousands of columns.
                is_due = self.n_rows or earlier
                columns[label] = (
                    Deferred(values, (*earlier, (operation, operand))) if is_due else none
                )
        return self.with_columns(columns)

    def computed(self, labels: Iterable[Label]) -> Block:
        """With what was deferred of these columns now done, in one call for all of them."""
        due = [label for label in labels if isinstance(self._columns.get(label), Deferred)]
        return self.assign(dict(zip(due, self.matrix(due), strict=True))) if due else self

    def fill(self, labels: Labels, values: Floats) -> Block:
        """Fill the gaps in those of the columns that are here, making them float64.

        NumPy's integers are left alone: they hold no gap, and as floats large ids would merge.
        """
        stored = {c: x for c in labels if isinstance(x := self._columns.get(c), np.ndarray)}
        floats = [label for label, column in stored.items() if column.dtype == FLOAT64]
        same = {c for c, column in stored.items() if column.dtype.kind in "iu"}
        # A column with no gap is spared a copy, but one row is quicker copied than searched.
        same |= set(floats).difference(self.gappy(floats) if self.n_rows > 1 else floats)
        changed = [label not in same for label in labels]
        return self.defer(compress(labels, changed), FILL, values[changed])

    def take(self, rows: slice | np.ndarray) -> Block:
        """Some of the rows, by slice, mask or positions. Only a run of them has a ``start``."""
        index = (pd.RangeIndex(self.n_rows) if self.index is None else self.index)[rows]
        columns = {
            label: c._replace(values=c.values[rows]) if isinstance(c, Deferred) else c[rows]
            for label, c in self._columns.items()
        }
        start = None
        if self.start is not None and isinstance(rows, slice) and rows.step in (None, 1):
            start = self.start + range(self.n_rows)[rows].start
        origin = None if self.origin is None else self.origin.take(rows)
        return Block(columns, len(index), index, self.number, start, origin)

    def pieces(self, most_rows: int) -> Iterator[Block]:
        """The rows in order, as one block or more of nearly equal length. Nothing is copied."""
        if self.n_rows <= most_rows:
            return iter([self])
        n_pieces = -(-self.n_rows // most_rows)
        edges = [self.n_rows * i // n_pieces for i in range(n_pieces + 1)]
        return map(self.take, map(slice, edges, edges[1:]))


def _is_float(column: Column) -> bool:
    return isinstance(column, Deferred) or (
        isinstance(column, np.ndarray) and column.dtype.kind == "f"
    )
