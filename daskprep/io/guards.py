"""What ``write`` refuses to replace."""

from __future__ import annotations

import os
import pickle
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cloudpickle
import dask.dataframe as dd
import numpy as np
import pandas as pd

from daskprep.engine.source import frame_graph
from daskprep.io.atomic import Target, real_path
from daskprep.io.files import PARQUET_SUFFIXES, suffix
from daskprep.io.outputs import INCOMPLETE
from daskprep.io.parquet.reader import ParquetReader
from daskprep.io.stores import is_local
from daskprep.support.wording import quoted

# The files that daskprep, Dask, Arrow and Spark leave in a Parquet folder.
_OUTPUT = re.compile(
    rf"part[.-].*\.parquet|_metadata|_common_metadata|_SUCCESS|\..*\.crc|\.DS_Store|{INCOMPLETE}"
)


def check_folder(target: Target) -> None:
    """Refuse unless a Parquet folder may be put here."""
    filesystem, path = target.filesystem, target.path
    filesystem.invalidate_cache()
    if not filesystem.exists(path):
        return
    if not filesystem.isdir(path):
        target.check_overwrite()
        if suffix(path) not in PARQUET_SUFFIXES:
            raise ValueError(
                f"{target} is a file, and not Parquet. Remove it or name another path."
            )
        return
    entries = filesystem.ls(path, detail=True)
    if entries:
        target.check_overwrite()
    kinds = {posixpath.basename(entry["name"].rstrip("/")): entry["type"] for entry in entries}
    if others := [n for n, kind in kinds.items() if kind != "file" or not _OUTPUT.fullmatch(n)]:
        raise ValueError(
            f"{target} holds {quoted(sorted(others))}, which replacing it would delete. "
            "Name a new folder, or one that holds only an earlier output."
        )
    if is_local(filesystem) and (os.path.ismount(path) or os.path.samefile(path, ".")):
        raise ValueError(
            f"{target} is the working directory or a mount point, which cannot be replaced. "
            "Name a folder inside it."
        )


def check_not_input(frame: dd.DataFrame, target: Target) -> None:
    """Refuse to replace a file that the frame reads, or to add to a folder that it reads whole."""
    filesystem, path = target.filesystem, target.path
    finder = _PathFinder()
    for task in frame_graph(frame)[0].values():
        # What cannot be pickled, such as a lock, runs only on threads, and is no path.
        with suppress(pickle.PicklingError, TypeError):
            finder.dump(task)
    replaced = set(filesystem.find(path)) if filesystem.exists(path) else set()
    # A bare word that happens to be the folder's name is more likely a column than a path.
    mentioned = (text for text in finder.texts if "/" in text or "." in text) if replaced else ()
    if any(found == path or found in replaced for found in _resolved(target, mentioned)):
        raise ValueError(
            f"Cannot write over {target}: the data is read from it. Name another path."
        )
    for folder in _resolved(target, finder.sources):
        if path.startswith(folder + "/"):
            raise ValueError(
                f"Cannot write {target} inside the folder that the data is read from: "
                "the next read would take it for input. Name a path outside it."
            )


def _resolved(target: Target, texts: Any) -> Iterator[str]:
    for text in texts:
        if is_local(target.filesystem):
            if "\0" not in text:
                yield real_path(text.removeprefix("file://"))
        else:
            yield text
            yield from (prefix + text.partition("://")[2] for prefix in ("", "/") if "://" in text)


class _PathFinder(cloudpickle.Pickler):
    """Collects the text in tasks. Pickling visits it however a reader has wrapped its paths."""

    def __init__(self) -> None:
        super().__init__(self)
        self.texts: set[str] = set()
        self.sources: set[str] = set()

    def write(self, content: bytes) -> None:
        """The pickle itself is of no use."""

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, str):
            self.texts.add(value)
        elif isinstance(value, os.PathLike):
            self.texts.add(os.path.abspath(os.fsdecode(value)))
        elif isinstance(value, ParquetReader):
            self.sources.update(value.sources)
            self.texts.update(value.sources)
        elif not isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index):
            return None
        return 0
