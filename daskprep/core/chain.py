"""Running just as much of a list of transforms as some columns need."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property

from daskprep.core.step import Transform
from daskprep.support.budget import BLOCK_BYTES, rows_within
from daskprep.table import Block, Label, Labels
from daskprep.table.stacking import stacked

OBSERVER: ContextVar[Callable[[Transform, Block, Block], None] | None]
OBSERVER = ContextVar("observer", default=None)
"""Is shown each transform that a chain applies, with its input and its output."""


@dataclass(frozen=True)
class Chain:
    required: frozenset[Label]
    links: tuple[tuple[Transform | None, frozenset[Label]], ...]
    """Each transform (None if nothing wanted comes from it) and the columns it is given."""
    keyed_by: Labels
    """The columns of ``Block.origin``, if the table has them all."""

    @classmethod
    def trace(
        cls,
        transforms: Sequence[Transform],
        wanted: Mapping[int, Iterable[Label]],
        keyed_by: Labels = (),
    ) -> Chain:
        """``wanted`` lists columns by depth: the number of transforms applied."""
        deepest = max(wanted)
        needed, links = set(wanted[deepest]), []
        for depth in reversed(range(deepest)):
            transform = transforms[depth]
            is_used = not needed.isdisjoint(transform.written)
            if is_used:
                needed, keyed_by = transform.inputs_for(needed), keyed_by or transform.keyed_by
            links.append((transform if is_used else None, frozenset(needed)))
            needed = needed.union(wanted.get(depth, ()))
        return cls(frozenset(needed), tuple(reversed(links)), keyed_by)

    @cached_property
    def inputs(self) -> frozenset[Label]:
        return self.required.union(self.keyed_by)

    def codable(self, kept: Iterable[Label] = ()) -> set[Label]:
        """The inputs that could be read as categoricals without changing any result.

        Statistics take either. ``kept`` are the columns that will be handed to the user.
        """
        used = self.used
        passing = set(kept).difference(*(t.writes for t in used if t.takes_codes))
        return set(self.inputs).difference(passing, *(t.reads for t in used if not t.takes_codes))

    @property
    def used(self) -> list[Transform]:
        return [transform for transform, _ in self.links if transform is not None]

    @cached_property
    def width(self) -> int:
        """The most columns held at once: those that a transform is given and those it makes."""
        held = (len(given) + len(t.written) for t, given in self.links if t is not None)
        return max(len(self.inputs), max(held, default=0))

    def apply(self, block: Block, outputs: Sequence[Label]) -> Block:
        """These columns at the end. A table that is wide only on the way is made in pieces."""
        if self.width <= 2 * (len(self.inputs) + len(outputs)):
            return self.last(block).select(outputs)
        most_rows = rows_within(BLOCK_BYTES, self.width)
        return stacked(block, most_rows, lambda piece: self.last(piece).select(outputs))

    def last(self, block: Block) -> Block:
        return deque(self.blocks(block), maxlen=1).pop()

    def blocks(self, block: Block) -> Iterator[Block]:
        """The block at each depth, starting with 0."""
        if self.keyed_by:
            block.origin = None
            if all(label in block for label in self.keyed_by):
                block.origin = block.select(self.keyed_by)
        yield block
        for transform, given in self.links:
            if transform is not None:
                before = block.select(filter(given.__contains__, block.labels))
                block = transform.apply(before)
                if observe := OBSERVER.get():
                    observe(transform, before, block)
                del before
            yield block
