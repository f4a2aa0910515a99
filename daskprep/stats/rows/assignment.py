"""Putting each row in a cell, in each of several rounds. A split is a choice of cells."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from daskprep.stats.rows.checksum import Checksum
from daskprep.table import Block, Labels


class Split(NamedTuple):
    """How many times each row of each cell is taken, on either side."""

    round: int
    train: np.ndarray
    test: np.ndarray


def check_unchanged(is_unchanged: bool | np.bool_) -> None:
    if not is_unchanged:
        raise ValueError(
            "The data's rows have changed, in number, order or value, since they were counted "
            "for this split, so train and test could overlap. Split again; if the rows differ "
            "each time they are computed, write or persist them first."
        )


@dataclass(frozen=True, eq=False)
class Assignment(ABC):
    """Of the rows of one partition, which needs to hear from no other."""

    columns: Labels
    """Those that it looks at."""
    checksum: Checksum
    rounds: np.ndarray
    """Along its first axis, whatever sets one round apart from another."""

    def only(self, *rounds: int) -> Self:
        return replace(self, rounds=self.rounds[list(rounds)])

    def cells(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, np.ndarray]]:
        """Each of the partition's blocks, and its rows' cells by round. Use it to the end."""
        seen, assign = Checksum(), self.begin()
        for block in blocks:
            seen = seen.followed_by(Checksum.of(block, self.columns))
            check_unchanged(seen.n_rows < self.checksum.n_rows or seen == self.checksum)
            yield block, assign(block)
            del block  # or it would stay in memory while the next is read
        check_unchanged(seen == self.checksum)

    def unread_cells(self) -> np.ndarray | None:
        """The rows' cells by round, in any order, if that takes no reading."""
        return None

    @abstractmethod
    def begin(self) -> Callable[[Block], np.ndarray]:
        """A function to call on each block in turn."""
