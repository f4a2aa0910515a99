"""Looking into the steps of a Dask frame's expression.

Dask documents neither their classes nor their fields. Those that we rely on are pinned in
``tests/contracts/test_dask_expressions.py``.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from daskprep.table import BlockReader


def name_of(step: Any) -> str:
    return type(step).__name__


def beneath(step: Any, *names: str) -> Any:
    """The last step up to this one that has none of these names."""
    while name_of(step) in names:
        step = step.frame
    return step


def is_parquet_read(step: Any) -> bool:
    """Dask's own, not ours."""
    return name_of(step).startswith("ReadParquet")


def reader_of(step: Any) -> BlockReader | None:
    return reader if isinstance(reader := getattr(step, "func", None), BlockReader) else None


def operands_of(step: Any, *kinds: type) -> Iterator[Any]:
    return (operand for operand in step.operands if isinstance(operand, kinds))


def tasks_of(read: Any) -> list[Any]:
    """One for each partition, as the step was written: nothing is fused or narrowed."""
    graph = read.__dask_graph__()
    return [graph[key] for key in read.__dask_keys__()]
