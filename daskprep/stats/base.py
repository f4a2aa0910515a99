"""The shape of a statistic."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntFlag
from typing import Any, ClassVar, Final, Generic, Protocol, Self, TypeVar

from daskprep.table import Block, Floats, Label, Labels
from daskprep.table.text import NoLevels

State = TypeVar("State")
Part = TypeVar("Part")
Key = TypeVar("Key")

# A copy of one group is then small beside the block that it comes from.
N_GROUPS = 4


class Unknown(Enum):
    """In place of a result that takes a scan. Any other value may be a result, None included."""

    UNKNOWN = "unknown"


UNKNOWN: Final = Unknown.UNKNOWN


class Change(IntFlag):
    """What a step does to a column. ``|`` joins two, and ``in`` finds one in another."""

    NONE = 0
    AFFINE = 1
    """``a*x + b`` with a > 0."""
    MONOTONE = 3
    """Increasing, and gaps stay gaps."""
    FILL = 4
    """Gaps become one constant, and values stay as they are."""
    OTHER = 15


class ColumnMap(Protocol):
    """A fitted step that maps columns one by one. Columns it leaves map to themselves."""

    def map(self, label: Label, values: Floats) -> Floats: ...

    def apply(self, block: Block) -> Block: ...

    def change_of(self, label: Label) -> Change: ...

    def affine(self, labels: Labels) -> tuple[Floats, Floats, Floats]:
        """Shift, divisor and offset of ``(x - shift) / divisor + offset``, if that is the map."""
        ...

    def fills(self, labels: Labels) -> Floats:
        """What each column's gaps become: NaN if they stay gaps."""
        ...


@dataclass(frozen=True)
class Statistic(ABC, Generic[State]):
    """A request for something that can be computed by partition and merged.

    The planner may gather a statistic early and for more columns than end up being needed. So
    ``chunk`` records bad values rather than raising; the step that uses the result refuses them.
    Text may reach it as a categorical, with other categories in each block.
    """

    columns: Labels

    name: ClassVar[str]
    """What ``explain`` calls it."""
    survives: ClassVar[Change] = Change.NONE
    """The changes to its columns that ``derive`` can follow by algebra."""
    separable: ClassVar[bool] = False
    """Whether it can be gathered a few columns at a time; see ``join``."""
    by_partition: ClassVar[bool] = False
    """Whether it tells partitions apart, so that short ones must not be joined into one block."""
    any_order: ClassVar[bool] = False
    """Whether rows may come in any order and with no ``start``, so that folds can share states."""
    extends: ClassVar[bool] = False
    """Whether ``extend`` is cheaper than ``chunk`` and ``merge``."""
    shardable: ClassVar[bool] = False
    """Whether a state may be too large for a worker to merge whole; see ``shards``."""
    scans: ClassVar[int] = 1
    """The scans it usually takes on a large table."""

    @abstractmethod
    def chunk(self, block: Block) -> State:
        """The state of one block, which may have no rows."""

    @abstractmethod
    def merge(self, states: Sequence[State]) -> State:
        """The state of consecutive blocks, given in row order. Must not alter its inputs."""

    def extend(self, state: State, block: Block) -> State:
        """Add the next block to a state that nothing else holds, in place."""
        raise NotImplementedError

    def shards(self, state: State, n: int) -> list[State]:
        """A small state and ``n`` more that merge to this one. Equal keys go to the same shard."""
        raise NotImplementedError

    def finish(self, state: State) -> Any:
        """The result, or another statistic whose result it is if one more scan is needed."""
        return state

    @property
    def reads(self) -> Labels:
        """The columns, and any others that it looks at."""
        return self.columns

    @property
    def keyed_by(self) -> Labels:
        """The columns of the untransformed table that it needs in ``Block.origin``."""
        return ()

    @property
    def positional(self) -> bool:
        """Whether it needs ``Block.start``, and the rows in the same order at every read."""
        return False

    @property
    def nbytes(self) -> int:
        """Roughly the size of a state, where that is megabytes."""
        return 0

    @property
    def least_bytes(self) -> int:
        """What a state takes whatever the rows, so that a scan with no room for it is refused."""
        return 0

    def on(self, columns: Labels) -> Self:
        return replace(self, columns=columns)

    def join(self, states: Sequence[Any]) -> Any:
        """The state of all columns, from those of consecutive groups. Here, for dicts by column."""
        return {label: part for state in states for label, part in state.items()}

    def before_filling(self, filled: Labels) -> Statistic[Any] | None:
        """What to gather while these columns still have their gaps; None if not worth it."""
        return self

    def covers(self, wanted: Statistic[Any]) -> bool:
        """Whether ``wanted.derive`` is worth trying on this one's result."""
        return self == wanted

    def derive(self, source: Statistic[Any], result: Any, maps: Sequence[ColumnMap]) -> Any:
        """This result, from that of a covering statistic gathered before ``maps`` applied.

        ``UNKNOWN`` if the data turned out not to allow it, which costs a scan.
        """
        return result


@dataclass(frozen=True)
class _ByColumn(Statistic[State]):
    """A statistic of each column on its own. Its result is a dict by column."""

    separable = True

    def carry(self, label: Label, result: Any, column_map: ColumnMap) -> Any:
        """One column's result after a map, or ``UNKNOWN``; needed if ``survives`` allows any."""
        raise NotImplementedError

    def covers(self, wanted: Statistic[Any]) -> bool:
        return self.on(wanted.columns) == wanted and set(wanted.columns) <= set(self.columns)

    def derive(
        self, source: Statistic[Any], result: dict[Label, Any], maps: Sequence[ColumnMap]
    ) -> dict[Label, Any] | Unknown:
        derived = {label: result[label] for label in self.columns}
        for column_map in maps:
            derived = {c: self.carry(c, value, column_map) for c, value in derived.items()}
            if any(value is UNKNOWN for value in derived.values()):
                return UNKNOWN
        return derived


@dataclass(frozen=True)
class ColumnStatistic(_ByColumn[dict[Label, Part]]):
    """Gathered one column at a time."""

    @abstractmethod
    def chunk_column(self, block: Block, label: Label) -> Part: ...

    @abstractmethod
    def merge_column(self, parts: Sequence[Part]) -> Part: ...

    def chunk(self, block: Block) -> dict[Label, Part]:
        parts = {}
        for label in self.columns:
            try:
                parts[label] = self.chunk_column(block, label)
            except NoLevels:
                raise NoLevels(f"Column {label!r}") from None
        return parts

    def merge(self, states: Sequence[dict[Label, Part]]) -> dict[Label, Part]:
        return {c: self.merge_column([state[c] for state in states]) for c in self.columns}


@dataclass(frozen=True)
class GroupStatistic(_ByColumn[dict[Labels, Part]]):
    """Gathered for a few groups of columns, so that a wide table costs no more Python calls."""

    @abstractmethod
    def chunk_group(self, block: Block, labels: Labels) -> Part: ...

    @abstractmethod
    def merge_group(self, parts: Sequence[Part]) -> Part: ...

    def chunk(self, block: Block) -> dict[Labels, Part]:
        width = max(1, -(-len(self.columns) // N_GROUPS))
        groups = (self.columns[i : i + width] for i in range(0, len(self.columns), width))
        return {labels: self.chunk_group(block, labels) for labels in groups}

    def merge(self, states: Sequence[dict[Labels, Part]]) -> dict[Labels, Part]:
        return {g: self.merge_group([state[g] for state in states]) for g in states[0]}


@dataclass(frozen=True)
class Shuffled(Statistic[State]):
    """A statistic too large to merge in one place: equal keys must first meet in a bucket."""

    @property
    @abstractmethod
    def n_buckets(self) -> int: ...

    @abstractmethod
    def scatter(self, block: Block) -> Iterable[Any]:
        """One piece for each bucket, in order."""

    @abstractmethod
    def gather(self, pieces: Sequence[Any]) -> State:
        """The small state of one bucket, from every block's piece in any order."""

    def chunk(self, block: Block) -> State:
        """Only for a block that is the whole table."""
        return self.merge([self.gather([piece]) for piece in self.scatter(block)])


def by_key(states: Iterable[Mapping[Key, Part]]) -> dict[Key, list[Part]]:
    """Each key's parts, in order, from states that need not all have it."""
    parts = defaultdict(list)
    for state in states:
        for key, part in state.items():
            parts[key].append(part)
    return parts


def positions(labels: Labels, among: Labels) -> list[int]:
    position = {label: i for i, label in enumerate(among)}
    return [position[label] for label in labels]
