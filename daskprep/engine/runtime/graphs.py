"""What task graphs are made from: keys, a frame's tasks, and the size of what they carry."""

from __future__ import annotations

import uuid
from pickle import PickleBuffer
from typing import Any, TypeAlias

import cloudpickle
import dask.dataframe as dd

from daskprep.engine.runtime.settings import stable_partitions

Graph: TypeAlias = dict[Any, Any]

# State larger than this travels under a key of its own, so each worker fetches it once.
INLINE_BYTES = 2**16


def new_name(prefix: str) -> str:
    return f"daskprep-{prefix}-{uuid.uuid4().hex}"


def frame_graph(frame: dd.DataFrame) -> tuple[Graph, list[Any]]:
    """The optimised graph, with partitions that do not depend on the columns selected."""
    with stable_partitions():
        optimised = frame.optimize()
        return dict(optimised.__dask_graph__()), list(optimised.__dask_keys__())


def pickled_size(value: object) -> int:
    """What it costs to send or spill. Copies no array."""
    arrays: list[PickleBuffer] = []
    rest = cloudpickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)
