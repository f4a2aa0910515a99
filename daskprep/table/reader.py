"""Functions that read a partition, for Dask as a frame and for us as blocks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, Self

import pandas as pd

from daskprep.table.block import Block
from daskprep.table.columns import Label


class BlockReader(ABC):
    """A function for ``dd.from_map`` that can also hand a scan its rows without pandas."""

    spelling: Mapping[str, Any] | None = None
    """For rows that came from CSV, how it was written, as plain data. A fit keeps this."""

    @abstractmethod
    def __call__(self, part: Any, columns: Sequence[Label]) -> pd.DataFrame: ...

    @abstractmethod
    def blocks(self, part: Any, columns: Sequence[Label]) -> Iterator[Block]:
        """The rows that ``self(part, columns=columns)`` returns, as one block or more."""

    def most_rows(self, part: Any) -> int | None:
        """If that can be told without reading."""
        return None

    def length(self, part: Any) -> int | None:
        """Exactly, if that can be told without reading."""
        return None

    def version(self, part: Any) -> str | None:
        """Names the part's values, in any process and among any other parts; None if unknown.

        It leaves out the labels of the rows.
        """
        return None

    def split(self, part: Any, most_rows: int) -> list[Any]:
        """The same rows, in order, as parts of at most this many, if the reader can cut them."""
        return [part]

    def coded(self, labels: Set[Label]) -> Self:
        """A reader that may hand over these text columns as categoricals, where that is quicker."""
        return self
