"""Millions of levels as two arrays, and the place of each row among them.

A *place* is a row of any table by level: first what is unseen, then the gap, then the levels.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep import kernels
from daskprep.stats.hashing import Hashes
from daskprep.support.saveable import Saveable
from daskprep.table import Block, Column, Label
from daskprep.table.text import as_text, level_codes

UNSEEN, GAP, FIRST_LEVEL = range(3)
# Texts are looked up this many at a time, with room made for all of them to be new.
RUN = 2**15


@dataclass(frozen=True, eq=False, repr=False)
class Levels(Saveable, Sequence[str]):
    """Texts, laid out as by Arrow. To look anything up in them, they must be distinct."""

    offsets: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, text: pa.LargeStringArray) -> Levels:
        if not len(text):
            return cls(np.zeros(1, np.int64), np.zeros(0, np.uint8))
        _, offsets, data = text.buffers()
        starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
        return cls(starts, np.frombuffer(data or b"", np.uint8))

    def __post_init__(self) -> None:
        # Kernels trust these, and they may come from a file.
        offsets = self.offsets
        is_sound = offsets.dtype == np.int64 and (offsets[:-1] <= offsets[1:]).all()
        if not (is_sound and offsets[0] >= 0 and offsets[-1] <= len(self.data)):
            raise ValueError("The levels do not lie within their text.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the index, which each process builds for itself."""
        return Levels, (self.offsets, self.data)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, position: Any) -> Any:
        found = self.text[position]
        return found.to_pylist() if isinstance(position, slice) else found.as_py()

    def __iter__(self) -> Iterator[str]:
        return (level for start in range(0, len(self), RUN) for level in self[start : start + RUN])

    @property
    def text(self) -> pa.LargeStringArray:
        buffers = map(pa.py_buffer, (self.offsets, self.data))
        return pa.LargeStringArray.from_buffers(len(self), *buffers)

    def hashes(self) -> Hashes:
        kernels.lookup.hash_texts(self.offsets, self.data, out := np.empty(len(self), np.uint64))
        return out

    def in_order(self) -> pa.LargeStringArray:
        """By code point. Numbers sort far faster, so text is compared only where they tie."""
        ends = [
            end.as_py() or b"" for end in pc.min_max(self.text.view(pa.large_binary())).values()
        ]
        keys, n_shared = np.empty(len(self), np.uint64), len(commonprefix(ends))  # noqa: RUF071
        kernels.lookup.sort_keys(self.offsets, self.data, n_shared, keys)
        order = keys.argsort()
        repeats = np.diff(keys.take(order)) == 0
        tied = np.flatnonzero(np.r_[repeats, False] | np.r_[False, repeats])
        order[tied] = order[tied].take(pc.sort_indices(self.text.take(order[tied])))
        return self.text.take(order)

    def places(self, rows: Coded) -> np.ndarray:
        return self._index.places(rows)

    @cached_property
    def _index(self) -> LevelIndex:
        return LevelIndex(self)


class Coded(NamedTuple):
    """A column as texts, which may repeat or go unused, and each row's position among them."""

    codes: np.ndarray
    """-1 for a gap."""
    texts: Levels
    hashes: Hashes

    @classmethod
    def of(cls, column: Column) -> Coded:
        # Plain text is looked up as it stands, since to code it would be to look it up twice.
        if isinstance(column.dtype, pd.StringDtype):
            text = as_text(column)
            codes = np.arange(len(text))
            if text.null_count:
                codes[text.is_null().to_numpy(zero_copy_only=False)] = -1
        else:
            codes, text = level_codes(column)
            if text.null_count:
                codes = np.where(np.r_[np.asarray(text.is_null()), True][codes], -1, codes)
        texts = Levels.of(text)
        return cls(codes.astype(np.int64, copy=False), texts, texts.hashes())

    @classmethod
    def each(cls, levels: Levels) -> Coded:
        return cls(np.arange(len(levels)), levels, levels.hashes())

    def used(self) -> np.ndarray:
        """The texts that some row has, in order of appearance."""
        order = np.empty(len(self.texts) + 1, np.int64)
        return order[: kernels.lookup.first_seen(self.codes, np.zeros(len(order), np.uint8), order)]


def coded(block: Block, label: Label) -> Coded:
    return block.memo(("coded", label), Coded.of, block[label])


class LevelIndex:
    """A hash table of levels, which can take more."""

    def __init__(self, levels: Levels | None = None) -> None:
        levels = Levels.of(pa.array([], pa.large_string())) if levels is None else levels
        self._offsets, self._data, self._n_levels = levels.offsets, levels.data, len(levels)
        self._making = threading.Lock()
        self._slots = np.zeros(0, np.uint64)
        """Made on first use."""

    def __reduce__(self) -> tuple[Any, ...]:
        return LevelIndex, (self.levels,)

    @property
    def n_places(self) -> int:
        return FIRST_LEVEL + self._n_levels

    @property
    def levels(self) -> Levels:
        offsets = self._offsets[: self._n_levels + 1]
        return Levels(offsets, self._data[: offsets[-1]])

    def places(self, rows: Coded, add: bool = False) -> np.ndarray:
        used = rows.used()
        if len(used) and not len(self._slots):
            with self._making:
                if not len(self._slots):
                    self._make_slots(self._n_levels)
        texts = (rows.hashes, rows.texts.offsets, rows.texts.data)
        found = np.empty(len(used), np.int64)
        for start in range(0, len(used), RUN):
            wanted, out = used[start : start + RUN], found[start : start + RUN]
            kernels.lookup.find(wanted, *texts, self._slots, self._offsets, self._data, out)
            if add and len(new := wanted[out < 0]):
                self._make_room(len(new), int((texts[1][new + 1] - texts[1][new]).sum()))
                own = (self._slots, self._offsets, self._data)
                self._n_levels = kernels.lookup.add(wanted, *texts, *own, self._n_levels, out)
        found += FIRST_LEVEL
        if not add:
            found[found < FIRST_LEVEL] = UNSEEN
        if len(used) == len(rows.codes):
            return found  # each row has a text of its own
        # The last entry is where a gap's code of -1 lands.
        places = np.full(len(rows.texts) + 1, GAP)
        places[used] = found
        return places.take(rows.codes)

    def _make_room(self, n_levels: int, n_bytes: int) -> None:
        """The first growth copies the arrays that it was given, since those have no room."""
        self._data = with_room(self._data, self._offsets[self._n_levels] + n_bytes + 1)
        self._offsets = with_room(self._offsets, self._n_levels + n_levels + 1)
        if 2 * (self._n_levels + n_levels) >= len(self._slots):
            self._make_slots(self._n_levels + n_levels)

    def _make_slots(self, n_levels: int) -> None:
        slots = np.zeros(2 ** (2 * n_levels).bit_length(), np.uint64)
        kernels.lookup.enter(self.levels.hashes(), slots)
        self._slots = slots


def with_room(array: np.ndarray, length: int) -> np.ndarray:
    """At least this long. Zeros that are never touched take no memory."""
    if length <= len(array):
        return array
    longer = np.zeros((2 * length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
