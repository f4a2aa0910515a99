"""``write``: a table to files, all or nothing."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.engine.execute import Executor, for_each_partition
from daskprep.engine.inputs import frame_of_array
from daskprep.engine.source import Data
from daskprep.io.atomic import NEW, Target, publish, staged
from daskprep.io.csv.writer import CsvWriter
from daskprep.io.encoding import names_of
from daskprep.io.formats import check_writable
from daskprep.io.guards import check_folder, check_not_input
from daskprep.io.parquet.writer import PartWriter
from daskprep.io.paths import CSV_SUFFIXES, Path, StorageOptions, suffix

T = TypeVar("T")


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
        Any other gives a Parquet folder with a file for each partition. URLs work too.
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
    frame = _as_frame(data)
    names_of(frame.columns.tolist())
    check_writable(os.fspath(path))
    target = Target.at(path, overwrite, storage_options)
    if isinstance(frame, dd.DataFrame):
        check_not_input(frame, target)
    is_csv = suffix(os.fspath(path)) in CSV_SUFFIXES
    check = Target.check_file if is_csv else check_folder
    check(target)
    with staged(target) as stage:
        if is_csv:
            csv_writer = CsvWriter.of(dd.utils.make_meta(frame), stage, os.fspath(path))
            csv_writer.join(len(_each(frame, csv_writer, allow_parallel)))
        else:
            stage.filesystem.makedirs(stage / NEW)
            writer = PartWriter(stage, frame.columns.tolist(), getattr(frame, "npartitions", 1))
            writer.conform(_each(frame, writer, allow_parallel))
        # Writing takes time, in which something else may have been put there.
        check(target)
        publish(stage, target)


def _as_frame(data: Data) -> Any:
    if isinstance(data, pd.Series | dd.Series):
        return data.to_frame()
    if isinstance(data, np.ndarray | da.Array) and data.ndim in (1, 2):
        data = data[:, None] if data.ndim == 1 else data
        if isinstance(data, np.ndarray):
            return pd.DataFrame(data, copy=False)
        return frame_of_array(data)
    if not isinstance(data, pd.DataFrame | dd.DataFrame):
        raise ValueError(
            f"Expected a DataFrame or a 2-D array, then a path, but got {type(data).__name__}."
        )
    return data


def _each(frame: Any, function: Callable[[pd.DataFrame, int], T], allow_parallel: bool) -> list[T]:
    if isinstance(frame, pd.DataFrame):
        return [function(frame, 0)]
    return for_each_partition(frame, function, Executor("Writing", allow_parallel))
