"""Gathering something of each block that is transformed, in the read that a write makes.

A block's note rides in an extra column, on its first row. So it reaches the task that writes the
row however Dask has cut or joined the partitions, and a task that runs twice counts once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.core.recognition import Function
from daskprep.core.replay import BlockMap
from daskprep.engine.frames.maps import for_writing
from daskprep.engine.frames.wide_results import Pieces, frames_of
from daskprep.engine.runtime.execute import Executor, partition_calls
from daskprep.engine.scans.reduction import merge_tree, share
from daskprep.engine.sources.base import Source
from daskprep.engine.sources.fitted_table import map_recognising
from daskprep.table import Block

T = TypeVar("T")
Note = TypeVar("Note")

NOTES = "\0notes"


@dataclass(frozen=True)
class Noted(Generic[Note]):
    """A lazy frame whose blocks have notes."""

    with_notes: dd.DataFrame
    merge: Callable[[Sequence[Note]], Note]

    @classmethod
    def of(
        cls,
        source: Source,
        work: BlockMap,
        run: Callable[[Function, Block], tuple[Block, Note]],
        merge: Callable[[Sequence[Note]], Note],
    ) -> Noted[Note]:
        """``run`` calls the work's function on a block, and returns a note beside its result."""
        noting = work.wrapped(lambda function: partial(_attach, run, function))
        return cls(for_writing(map_recognising(source, noting)), merge)

    def each(
        self, function: Callable[[pd.DataFrame, int], T], executor: Executor
    ) -> tuple[list[T], Note | None]:
        """As ``for_each_partition``; and the merged notes, or None if there are no rows."""
        graph, calls = partition_calls(self.with_notes, partial(_detach, function))
        root = merge_tree(graph, calls, _merge, share(graph, self.merge), 8)
        results, notes = executor.run(graph, root, calls)
        return results, self.merge(notes) if notes else None


def _attach(run: Callable[[Function, Block], Any], function: Function, block: Block) -> Block:
    output, note = run(function, block)
    notes = np.full(output.n_rows, None)
    if output.n_rows:
        notes[0] = [note]
    return output.append([(NOTES, notes)])


def _detach(
    function: Callable[[Any, int], T], partition: pd.DataFrame | Pieces, number: int
) -> tuple[list[T], list[Any]]:
    notes: list[Any] = []

    def without_notes(noted: pd.DataFrame) -> pd.DataFrame:
        cells = noted[NOTES].to_numpy()
        notes.extend(note for [note] in cells[cells.astype(bool)])
        frame = noted.drop(columns=NOTES)
        frame.columns = frame.columns.tolist()
        return frame

    return [function(map(without_notes, frames_of(partition)), number)], notes


def _merge(
    merge: Callable[[Sequence[Note]], Note], *parts: tuple[list[T], list[Note]]
) -> tuple[list[T], list[Note]]:
    notes = [note for _, some in parts for note in some]
    return [result for results, _ in parts for result in results], [merge(notes)] if notes else []
