"""A partition as named arrays, free of pandas' cost per operation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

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
from daskprep.wording import quoted

T = TypeVar("T")

# A tile this size stays in cache, yet outlasts the Python calls that fill it.
TILE_CELLS = 800_000
MIN_TILE_ROWS = 4096
FLOAT64 = np.dtype(np.float64)


class _Rescaled(NamedTuple):
    """``(values - shift) / divisor``, put off so that it costs no pass over memory of its own."""

    values: np.ndarray
    shift: float
    divisor: float


class Block:
    """Consecutive rows of a table. Methods return new blocks; arrays are never written to.

    Attributes
    ----------
    number : int
        Which partition of the scan the rows come from.
    start : int or None
        Position of the first row in the whole table; known once the table has been scanned.
    """

    __slots__ = ("_columns", "_memo", "index", "n_rows", "number", "start")

    def __init__(
        self,
        columns: Mapping[Label, Column],
        n_rows: int,
        index: pd.Index | None = None,
        number: int = 0,
        start: int | None = None,
    ) -> None:
        self._columns = columns
        self._memo: dict[Hashable, Any] = {}
        self.n_rows = n_rows
        self.index = index
        self.number = number
        self.start = start

    # Reading

    @property
    def labels(self) -> Labels:
        return tuple(self._columns)

    def __contains__(self, label: Label) -> bool:
        return label in self._columns

    def __getitem__(self, label: Label) -> Column:
        column = self._columns[label]
        return self.matrix((label,))[0] if isinstance(column, _Rescaled) else column

    def dtype(self, label: Label) -> Any:
        column = self._columns[label]
        return FLOAT64 if isinstance(column, _Rescaled) else column.dtype

    def views(self) -> Iterator[tuple[int, np.ndarray]]:
        """The position and array of each column that is a NumPy array as it stands."""
        return ((i, c) for i, c in enumerate(self._columns.values()) if isinstance(c, np.ndarray))

    def same_as(self, other: Block) -> Labels:
        """The columns that are the very arrays of the same name in the other block."""
        return tuple(c for c, column in self._columns.items() if other._columns.get(c) is column)

    def numbers(self, label: Label) -> Floats:
        """The column as float64, NaN for gaps. Read it; do not write to it."""
        return as_numbers(self[label], label)

    def gappy(self, labels: Iterable[Label]) -> Labels:
        """Those of the columns that have a gap."""
        return tuple(c for c in labels if self.memo(("gaps", c), self._has_gaps, c))

    def _has_gaps(self, label: Label) -> bool:
        return has_gaps(self[label])

    def note_gaps(self, labels: Iterable[Label], found: Iterable[bool]) -> None:
        """Pass on what a statistic came across, to spare ``gappy`` a pass of its own."""
        self._memo.update(zip((("gaps", label) for label in labels), found, strict=True))

    def complete(self, labels: Iterable[Label]) -> Mask:
        """Which rows have no gap in these columns."""
        missing = np.zeros(self.n_rows, dtype=bool)
        for label in self.gappy(labels):
            missing |= is_missing(self[label])
        return ~missing

    def matrix(
        self, labels: Sequence[Label], rows: slice = slice(None), out: Floats | None = None
    ) -> Floats:
        """A float64 copy with **one row per column**, which the caller may overwrite."""
        n_rows = len(range(*rows.indices(self.n_rows)))
        cells = len(labels) * n_rows
        flat = np.empty(cells) if out is None else out[:cells]
        matrix = flat.reshape(len(labels), n_rows)
        if not labels:
            return matrix
        columns = [self._columns[label] for label in labels]
        arrays = map(self._numpy, labels, columns)
        np.concatenate([a[rows] for a in arrays] if n_rows < self.n_rows else [*arrays], out=flat)
        if any(isinstance(column, _Rescaled) for column in columns):
            pending = np.array([c[1:] if isinstance(c, _Rescaled) else (0, 1) for c in columns])
            matrix -= pending[:, :1]
            matrix /= pending[:, 1:]
        return matrix

    def tiles(
        self, labels: Sequence[Label], cells: int = TILE_CELLS
    ) -> Iterator[tuple[slice, Floats]]:
        """``matrix`` in cache-sized runs of rows; at least one. Each overwrites the last."""
        target = max(cells // max(len(labels), 1), MIN_TILE_ROWS * cells // TILE_CELLS)
        length = max(1, -(-self.n_rows // max(1, round(self.n_rows / target))))
        buffer = np.empty(len(labels) * length)
        for start in range(0, max(self.n_rows, 1), length):
            rows = slice(start, start + length)
            yield rows, self.matrix(labels, rows, buffer)

    def _numpy(self, label: Label, column: Column) -> np.ndarray:
        """Numbers of any NumPy dtype, before any pending rescaling."""
        if isinstance(column, _Rescaled):
            return column.values
        if isinstance(column, np.ndarray) and column.dtype.kind in "iufb":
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
        return Block(columns, self.n_rows, self.index, self.number, self.start)

    def select(self, labels: Iterable[Label]) -> Block:
        """Those of the columns that are here, in the order given."""
        return self.with_columns({c: self._columns[c] for c in labels if c in self._columns})

    def drop(self, labels: Iterable[Label]) -> Block:
        unwanted = set(labels)
        return self.select(label for label in self._columns if label not in unwanted)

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

    def rescale(
        self, labels: Iterable[Label], shifts: Iterable[float], divisors: Iterable[float]
    ) -> Block:
        """Map those of the columns that are here to ``(x - shift) / divisor``."""
        columns = dict(self._columns)
        for label, shift, divisor in zip(labels, shifts, divisors, strict=True):
            column = columns.get(label)
            if isinstance(column, _Rescaled):
                if shift == 0:
                    columns[label] = _Rescaled(
                        column.values, column.shift, column.divisor * divisor
                    )
                else:
                    columns[label] = _Rescaled(self[label], shift, divisor)
            elif column is not None:
                columns[label] = _Rescaled(self._numpy(label, column), shift, divisor)
        return self.with_columns(columns)

    def take(self, rows: slice | np.ndarray) -> Block:
        """Some of the rows, by slice, mask or positions."""
        index = (pd.RangeIndex(self.n_rows) if self.index is None else self.index)[rows]
        columns = {
            label: c._replace(values=c.values[rows]) if isinstance(c, _Rescaled) else c[rows]
            for label, c in self._columns.items()
        }
        return Block(columns, len(index), index, self.number)


class BlockReader(ABC):
    """A function for ``dd.from_map`` that can also hand a scan its rows without pandas."""

    @abstractmethod
    def __call__(self, part: Any, columns: Sequence[Label]) -> pd.DataFrame: ...

    @abstractmethod
    def blocks(self, part: Any, columns: Sequence[Label]) -> Iterator[Block]:
        """The rows that ``self(part, columns=columns)`` returns, as one block or more."""

    def blocks_in_turn(self, part: Any, columns: Sequence[Label]) -> Iterator[Block]:
        """For a caller that takes one column at a time, and is done with a block before the next.

        Each column can then be decoded on demand, and used while it is still in cache.
        """
        return self.blocks(part, columns)

    def most_rows(self, part: Any) -> int | None:
        """If that can be told without reading."""
        return None

    def coded(self, labels: Set[Label]) -> BlockReader:
        """A reader that may hand over these text columns as categoricals, where that is quicker."""
        return self
