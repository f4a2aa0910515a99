"""A Dask frame of tasks that we have already planned."""

from __future__ import annotations

from collections import UserDict
from typing import Any

import dask.dataframe as dd
import pandas as pd

from daskprep.engine.frames.column_types import Remembers
from daskprep.engine.runtime.graphs import Graph, new_name
from daskprep.table import Schema


class Unhashed:
    """Saves Dask from hashing the tasks inside, and whatever data they hold, to name a frame."""

    def __dask_tokenize__(self) -> str:
        return vars(self).setdefault("_token", new_name("rows"))


class _Layer(Unhashed, Remembers, UserDict[Any, Any]):
    pass


def from_graph(
    graph: Graph, keys: list[Any], meta: pd.DataFrame, divisions: tuple[Any, ...], like: Schema
) -> dd.DataFrame:
    """A frame that Dask cannot plan again, of rows from a table with this schema."""
    return dd.from_graph(_Layer(graph).remember(like), meta, divisions, keys, "subset")
