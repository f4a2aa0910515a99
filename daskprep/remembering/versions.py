"""Naming a table's values, so that any change to them gives another name.

Dask's own token will not do: it stays the same when a file that a function reads is replaced.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask.dataframe as dd
import pandas as pd
from dask.task_spec import Alias, DataNode, Task

from daskprep.engine.folds.subset import Side
from daskprep.engine.frames.expressions import beneath
from daskprep.engine.sources.base import Source
from daskprep.engine.sources.dask_source import DaskSource
from daskprep.engine.sources.memory_source import MemorySource
from daskprep.engine.sources.outcome import DaskWithOutcome, outcome_series
from daskprep.io.parquet.opening import check_unchanged
from daskprep.io.parquet.reader import ParquetReader
from daskprep.io.stores import details_of, version_of
from daskprep.table import BlockReader, from_frame
from daskprep.table.fingerprint import fingerprint
from daskprep.table.schema import Placeholder

Versions = Sequence[str | None]
"""By partition."""

# Dask's steps whose result follows from their operands, partition by partition, and not from the
# labels of the rows.
_PURE = {
    *("Projection", "Drop", "Assign", "Filter", "AsType", "RenameFrame", "ColumnsSetter", "Binop"),
    *("DropnaFrame", "Fillna", "IsNa", "NotNull", "Invert", "Neg", "Abs", "Clip", "Round"),
    *("Between", "ArrowStringConversion"),
}
# Hashing lets go of the GIL, and a store takes its time to describe a file.
N_THREADS = 16


def table_versions(source: Source) -> Versions:
    """The same whichever columns of a Dask table are selected. Leaves out values given as y."""
    if isinstance(source, MemorySource):
        block = source.container.block
        names = _each(lambda label: fingerprint([label, block[label]]), block.labels)
        return [_joint(names, source.lengths)]
    assert isinstance(source, DaskSource)
    return expression_versions(unselected(source))


def unselected(source: DaskSource) -> Any:
    return beneath(source.frame.expr, "Projection", "Drop")


def expression_versions(expression: Any) -> Versions:
    return _of_expression(expression, {})


def outcome_version(source: Source) -> str | None:
    """Of the values given as y."""
    if isinstance(source, MemorySource):
        source.partitions({Placeholder.OUTCOME})  # refuses an index that does not match
        return fingerprint(source.block[Placeholder.OUTCOME])
    if not isinstance(source, DaskWithOutcome):
        return ""  # they have been joined to the table
    if isinstance(y := source.y, dd.Series):
        return _joint(_of_expression(y.expr, {}), y.name)
    return frame_version(outcome_series(y)) if isinstance(y, pd.Series) else None


def _joint(versions: Versions, *more: Any) -> str | None:
    return None if None in versions else fingerprint([list(versions), more])


def _each(function: Any, items: Sequence[Any]) -> Versions:
    with ThreadPoolExecutor(N_THREADS) as pool:
        return list(pool.map(function, items))


def _of_expression(expression: Any, known: dict[int, Versions]) -> Versions:
    if id(expression) not in known:
        known[id(expression)] = _of_step(expression, known)
    return known[id(expression)]


def _of_step(expression: Any, known: dict[int, Versions]) -> Versions:
    kinds = [kind.__name__ for kind in type(expression).__mro__]
    if not (earlier := expression.dependencies()):
        graph = expression.__dask_graph__()
        nodes = [graph[key] for key in expression.__dask_keys__()]
        return _each(_of_task, [graph.get(n.target) if isinstance(n, Alias) else n for n in nodes])
    if _PURE.isdisjoint(kinds):
        return [None]
    inputs = [_of_expression(step, known) for step in earlier]
    if len(set(map(len, inputs))) > 1:
        return [None]
    operands = [
        {"columns": list(operand.columns)} if any(operand is step for step in earlier) else operand
        for operand in expression.operands
    ]
    step = fingerprint([kinds[0], operands])
    return [_joint([step, *versions]) for versions in zip(*inputs, strict=True)]


def _of_task(node: Any) -> str | None:
    """Of the partition that this gives, whichever of its columns are asked for."""
    value = node.value if isinstance(node, DataNode) else node
    if isinstance(value, pd.DataFrame | pd.Series):
        return frame_version(value)
    if not isinstance(node, Task) or node.dependencies or len(node.args) != 1:
        return None
    read, part = node.func, node.args[0]
    if isinstance(read, Side):
        return _joint([_of_task(part.task)], part.choice)
    if isinstance(read, ParquetReader):
        for piece in part.pieces:
            check_unchanged(read.filesystem, piece.file)
    if isinstance(read, BlockReader):
        return read.version(part)
    return _of_dask_parquet(read, part) if type(read).__name__ == "ParquetFunctionWrapper" else None


def frame_version(table: pd.DataFrame | pd.Series) -> str | None:
    frame = pd.DataFrame(table)
    return fingerprint([from_frame(frame), frame.index])


def _of_dask_parquet(read: Any, part: Any) -> str | None:
    """Dask reads whatever is at a path by then, so the files are asked each time."""
    parts = part if isinstance(part, list) else [part]
    if not read.engine.__module__.startswith("dask."):
        return None
    found = [details_of(read.fs, its["piece"][0]) for its in parts]
    files = [(details and version_of(details)) or None for details in found]
    # What is left out here shows in the dtypes.
    options = {k: v for k, v in read.common_kwargs.items() if k not in ("schema", "partitions")}
    options["dataset"] = {k: v for k, v in options.get("dataset", {}).items() if k != "format"}
    return _joint(files, read.fs.protocol, parts, options, read.index, dict(read.meta.dtypes))
