"""Delta, Iceberg and Hudi tables, whose folders keep dead rows beside live ones."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from daskprep.io.stores import is_local, reaching, shown

_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_IN_A_LOG = re.compile(r"(.*?)/(?:(_delta_log|\.hoodie)(?:/|$)|metadata/[^/]*\.metadata\.json)")
_LIVE_FILES = {
    "Delta": "deltalake.DeltaTable(path).file_uris()",
    "Iceberg": "[task.file.file_path for task in table.scan().plan_files()]",
    "Hudi": "spark.read.format('hudi').load(path).inputFiles()",
}
_KEPT_APART = {"Delta": "deletion vectors", "Iceberg": "delete files", "Hudi": "log files"}


class Lake(NamedTuple):
    kind: str
    root: str

    def __str__(self) -> str:
        return f"the {self.kind} table {shown(self.root)}"

    def refusal(self) -> ValueError:
        return ValueError(
            f"The files of {self} include rows that were deleted or replaced. Pass a list of the "
            f"live files, as in dp.read({_LIVE_FILES[self.kind]}). If the table uses "
            f"{_KEPT_APART[self.kind]}, export it as plain Parquet instead."
        )


def lake_among(paths: Iterable[str]) -> Lake | None:
    """The first table whose log holds one of these."""
    for found in filter(None, map(_IN_A_LOG.match, paths)):
        return Lake(_LOGS.get(found[2], "Iceberg"), found[1])
    return None


def lake_above(filesystem: Any, paths: Iterable[str]) -> Lake | None:
    """The first table that holds one of these at any depth."""
    asked: set[str] = set()
    for path in paths:
        if is_local(filesystem):
            path = posixpath.join(
                posixpath.realpath(posixpath.dirname(path)), posixpath.basename(path)
            )
        while (folder := posixpath.dirname(path)).strip("/") and folder not in asked:
            # Over HTTP there are no folders to ask about.
            if "://" in folder:
                return None
            asked.add(folder)
            if lake := lake_among(_logs(filesystem, folder, posixpath.basename(path))):
                return lake
            path = folder
    return None


def _logs(filesystem: Any, folder: str, child: str) -> Iterator[str]:
    # Thousands of name=value folders would each cost a store two requests.
    if "=" in posixpath.basename(folder) and not is_local(filesystem):
        return
    # A role may be allowed to see nothing above its own prefix.
    with suppress(PermissionError, FileNotFoundError), reaching(folder):
        yield from (log for name in _LOGS if filesystem.isdir(log := f"{folder}/{name}"))
        if (child == "data" or is_local(filesystem)) and filesystem.isdir(f"{folder}/metadata"):
            yield from filesystem.ls(f"{folder}/metadata", detail=False)
