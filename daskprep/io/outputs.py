"""The names of an output's parts, by which a whole output is told from an unfinished one.

An object store cannot rename, so parts are put in their final place at once, beside those that
they replace. Each is named for its write and says how many there are.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from daskprep.io.stores import shown

INCOMPLETE = "_incomplete"
"""Marks a folder that is still being filled."""
PART = re.compile(r"part[.-].*\.parquet")
_COUNTED_PART = re.compile(r"part\.\d+-of-(\d+)\.([0-9a-f]{12})\.parquet")


def part_name(number: int, total: int, write: str | None = None) -> str:
    # Padded, since most other tools read files in alphabetical order.
    counted = f"-of-{total}.{write}" if write else ""
    return f"part.{number:0{len(str(total - 1))}}{counted}.parquet"


def is_counted(path: str) -> bool:
    return _COUNTED_PART.fullmatch(posixpath.basename(path)) is not None


def outputs_in(paths: Iterable[str]) -> tuple[list[set[str]], set[str]]:
    """Of one folder's files: the parts of each whole output, and those of unfinished ones."""
    by_write: dict[tuple[int, str], set[str]] = defaultdict(set)
    for path in paths:
        if found := _COUNTED_PART.fullmatch(name := posixpath.basename(path)):
            by_write[int(found[1]), found[2]].add(path)
        elif PART.fullmatch(name):
            by_write[0, ""].add(path)
    whole = [parts for (total, _), parts in by_write.items() if len(parts) >= total]
    return whole, set().union(*(parts for parts in by_write.values() if parts not in whole))


def unfinished(paths: Iterable[str]) -> set[str]:
    """Parts that lie beside a whole output and are no part of it. Refuses any other mixture."""
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[posixpath.dirname(path)].append(path)
    left_out: set[str] = set()
    for folder, files in by_folder.items():
        whole, others = outputs_in(files)
        if len(whole) > 1:
            raise ValueError(
                f"The folder {shown(folder)} holds the parts of two outputs, as when a write is "
                "stopped before it removes the older. Write it again, or choose one with a list."
            )
        if (others and not whole) or posixpath.join(folder, INCOMPLETE) in files:
            raise ValueError(
                f"The folder {shown(folder)} was not written to the end, or has lost a part. "
                "Write it again."
            )
        left_out |= others
    return left_out
