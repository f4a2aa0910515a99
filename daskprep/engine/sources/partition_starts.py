"""What can be told of where a table's partitions start, without reading them."""

from __future__ import annotations

from typing import Any

from daskprep.engine.frames.expressions import name_of
from daskprep.engine.runtime.graphs import frame_graph
from daskprep.engine.sources.base import Source
from daskprep.engine.sources.dask_source import DaskSource, plain_reads
from daskprep.engine.sources.stable_rows import has_stable_partitions, pinned


def settle_positions(source: Source) -> bool:
    """Fix where the partitions start. False if their rows must be counted for that."""
    if not isinstance(source, DaskSource):
        return True
    if not has_stable_partitions(source.frame):
        source.frame, source.lengths = pinned(source.frame, source.schema), None
    source.lengths = known_lengths(source)
    return are_positions_known(source)


def are_positions_known(source: Source) -> bool:
    if not isinstance(source, DaskSource):
        return True
    return known_lengths(source) is not None or source.frame.npartitions == 1


def check_lengths(source: Source, found: list[int]) -> None:
    if source.lengths not in (None, found):
        raise ValueError(
            "The table's partitions changed their lengths between two reads, so its rows cannot "
            "be dealt to folds. Persist or write it first."
        )


def known_lengths(source: Source) -> list[int] | None:
    if source.lengths is not None or not isinstance(source, DaskSource):
        return source.lengths
    if parts := _parts(source):
        lengths = [reader.length(part) for reader, part in parts]
        return None if None in lengths else lengths
    steps = {name_of(step) for step in source.frame.expr.walk()}
    if steps <= {"FromPandas", "Projection", "Drop"}:
        graph, keys = frame_graph(source.frame)
        frames: list[Any] = [getattr(graph[key], "value", None) for key in keys]
        return None if any(frame is None for frame in frames) else list(map(len, frames))
    return None


def file_versions(source: Source) -> list[str | None]:
    """Of each partition, if the table is read straight from files; see ``BlockReader.version``."""
    return [reader.version(part) for reader, part in _parts(source)]


def _parts(source: Source) -> list[tuple[Any, Any]]:
    tasks = plain_reads(source.frame) if isinstance(source, DaskSource) else []
    return [(task.func, task.args[0]) for task in tasks]
