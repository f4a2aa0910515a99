"""Opening a table so that every read of it gives the same rows in the same partitions.

Dask plans a frame afresh for each selection of its columns, and may then cut it differently.
"""

from __future__ import annotations

from typing import Any

import dask.dataframe as dd

from daskprep.engine.frames.expressions import beneath, name_of
from daskprep.engine.frames.from_graph import from_graph
from daskprep.engine.runtime.graphs import frame_graph
from daskprep.engine.runtime.settings import repeatable_order, stable_partitions
from daskprep.engine.sources.base import Data, Source
from daskprep.engine.sources.dask_source import DaskSource
from daskprep.engine.sources.inputs import open_source
from daskprep.table import Label, Schema
from daskprep.table.schema import Placeholder


def open_pinned(data: Data, y: Any = None) -> tuple[Source, Data, Label | None]:
    """The source, the table that it reads, and the label of ``y``.

    The source has an outcome only if ``y`` is not one of the table's columns.
    """
    source = open_source(data, y)
    outcome = source.schema.outcome
    is_separate = outcome is Placeholder.OUTCOME
    if isinstance(data, dd.DataFrame) and isinstance(source, DaskSource):
        if is_separate and isinstance(y, dd.Series) and not (_is_read(data) and _is_read(y)):
            # Planned apart, a sort behind both would give two orders of rows.
            joined = pinned(source.select(set(source.schema.labels)), source.schema)
            table = joined.drop(columns=[outcome])
            return DaskSource(joined, outcome), table, outcome
        data = data if _is_read(data) else pinned(data, source.schema)
    return open_source(data, y if is_separate else None), data, outcome


def _is_read(collection: dd.DataFrame | dd.Series) -> bool:
    return not beneath(collection.expr, "Projection").dependencies()


def has_stable_partitions(frame: dd.DataFrame) -> bool:
    """Whether they are the same whichever columns are selected."""
    steps = (step for step in frame.expr.walk() if name_of(step).startswith("Repartition"))
    return not any(getattr(step, "partition_size", None) for step in steps)


def pinned(frame: dd.DataFrame, schema: Schema) -> dd.DataFrame:
    with repeatable_order(), stable_partitions():
        planned = frame.optimize(fuse=False)
    if has_stable_partitions(planned):
        return planned
    # Even once planned, this step measures whichever columns are selected.
    graph, keys = frame_graph(planned)
    return from_graph(graph, keys, dd.utils.make_meta(planned), planned.divisions, schema)
