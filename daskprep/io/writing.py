"""``write``: a table to files, all or nothing."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.engine.frames.maps import for_writing
from daskprep.engine.runtime.execute import Executor, active_client, for_each_partition
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.inputs import frame_of_array
from daskprep.io.atomic import provisionally_published, publish
from daskprep.io.csv.writer import CsvWriter
from daskprep.io.encoding import names_of
from daskprep.io.files import CSV_SUFFIXES, Path, StorageOptions, suffix
from daskprep.io.guards import check_folder, check_not_input, check_output
from daskprep.io.parquet.writer import PartWriter
from daskprep.io.staging import NEW, Stage, Target, new_stage, staged
from daskprep.io.stores import is_local, reaching
from daskprep.io.uploads import uploading
from daskprep.table.containers import as_pandas

T = TypeVar("T")
Each: TypeAlias = Callable[[Callable[[pd.DataFrame, int], Any]], list[Any]]
Built: TypeAlias = tuple[Stage, Target] | None
"""What is left to publish. A folder on a store is built in its place."""


def write(
    data: Data,
    path: Path,
    overwrite: bool = False,
    *,
    allow_parallel: bool = True,
    storage_options: StorageOptions = None,
) -> None:
    """Write a table as a folder of Parquet files, or as one CSV file.

    One pass, all or nothing: after a kill, a full disk or an error, the path holds what it held
    before. Writing over the table's own input is refused, as is replacing a folder that holds
    anything but an earlier output.

    Parameters
    ----------
    data : DataFrame, Series or array
    path : str or path
        A name that ends in ``.csv`` or ``.tsv``, perhaps with ``.gz``, gives one text file.
        Any other gives a Parquet folder with a file or more for each partition, unless it names
        another format, such as ``.xlsx``. URLs work too.
    overwrite : bool
        Replace an earlier output.
    allow_parallel : bool
        False writes one partition at a time.
    storage_options : dict, optional
        For the fsspec file system of a URL.

    Examples
    --------
    >>> dp.write(pd.DataFrame({"age": [3, 5]}), "memory://cars", overwrite=True)
    >>> dp.read("memory://cars").age.sum().compute().item()
    8
    """
    _publish(_checked(data, path, overwrite, allow_parallel, storage_options))


def write_together(tables: Sequence[tuple[Data, Path]], overwrite: bool) -> None:
    """``write`` each table to its path. If one fails, none of them appears."""
    builds = [_checked(data, path, overwrite, True, None) for data, path in tables]
    with ExitStack() as stack:
        for built in filter(None, [stack.enter_context(build) for build in builds]):
            stack.enter_context(provisionally_published(*built))


def write_through(data: Data, n_parts: int, each: Each, path: Path, overwrite: bool) -> None:
    """``write``, with ``each`` to hand the writer the partitions. If it raises, nothing appears."""
    _publish(_checked(data, path, overwrite, True, None, (n_parts, each)))


def _publish(build: AbstractContextManager[Built]) -> None:
    with build as built:
        if built:
            publish(*built)


def _checked(
    data: Data,
    path: Path,
    overwrite: bool,
    allow_parallel: bool,
    storage_options: StorageOptions,
    parts: tuple[int, Each] | None = None,
) -> AbstractContextManager[Built]:
    """Refuses now what it can. Entering the result builds the output."""
    frame = _as_frame(data)
    names_of(frame.columns.tolist())
    target = Target.at(path, overwrite, storage_options)
    replaced = check_output(target, os.fspath(path))
    if isinstance(frame, dd.DataFrame):
        check_not_input(frame, target, replaced)
    if parts is None:
        frame = for_writing(frame, allow_parallel) if isinstance(frame, dd.DataFrame) else frame
        n_parts = frame.npartitions if isinstance(frame, dd.DataFrame) else 1
        parts = n_parts, partial(_each, frame, allow_parallel=allow_parallel)
    n_parts, each = parts
    if suffix(os.fspath(path)) in CSV_SUFFIXES:
        return _built_csv(frame, each, target, os.fspath(path))
    return _built_folder(frame, n_parts, each, target, replaced)


@contextmanager
def _built_folder(
    frame: Any, n_parts: int, each: Each, target: Target, replaced: Set[str]
) -> Iterator[Built]:
    labels = frame.columns.tolist()
    if not is_local(target.filesystem):
        with uploading(target, n_parts, replaced) as upload:
            writer = PartWriter(upload, labels, n_parts)
            writer.conform(each(writer))
            upload.check()
            yield None
        return
    with staged(target) as stage:
        os.mkdir(stage / NEW)
        writer = PartWriter(stage, labels, n_parts)
        writer.conform(each(writer))
        # Writing takes time, in which something else may have been put there.
        check_folder(target)
        yield stage, target


@contextmanager
def _built_csv(
    frame: Any, each: Callable[[CsvWriter], list[None]], target: Target, name: str
) -> Iterator[Built]:
    with staged(target) as stage:
        writer = CsvWriter.of(dd.utils.make_meta(frame), stage, name)
        if is_local(target.filesystem) or not (isinstance(frame, dd.DataFrame) and active_client()):
            n_pieces = len(each(writer))
        else:
            # Workers cannot reach this machine's disk, so their text comes by way of the store.
            shared = new_stage(target.filesystem, *posixpath.split(target.path), private=True)
            try:
                n_pieces = len(each(replace(writer, stage=shared)))
                for piece in map(str, range(n_pieces)):
                    with reaching(shared / piece):
                        target.filesystem.get_file(shared / piece, stage / piece)
            finally:
                shared.remove()
        writer.join(n_pieces)
        target.check_file()
        yield stage, target


def _as_frame(data: Data) -> Any:
    if isinstance(data, pd.Series | dd.Series):
        return data.to_frame()
    if isinstance(data, np.ndarray | da.Array) and data.ndim in (1, 2):
        data = data[:, None] if data.ndim == 1 else data
        if isinstance(data, np.ndarray):
            return pd.DataFrame(data, copy=False)
        return frame_of_array(data)
    if isinstance(data, pd.DataFrame | dd.DataFrame):
        return data
    if (frame := as_pandas(data)) is None:
        raise ValueError(
            f"Expected a DataFrame or a 2-D array, then a path, but got {type(data).__name__}."
        )
    return frame


def _each(frame: Any, function: Callable[[pd.DataFrame, int], T], allow_parallel: bool) -> list[T]:
    if isinstance(frame, pd.DataFrame):
        return [function(frame, 0)]
    return for_each_partition(frame, function, Executor("Writing", allow_parallel, writes=True))
