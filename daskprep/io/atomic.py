"""Output that appears whole or not at all: built out of sight, then renamed or sent."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from daskprep.io.files import Path, StorageOptions
from daskprep.io.staging import NEW, OLD, Stage, Target, staged
from daskprep.io.stores import is_local, put, remove

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
# Flushes that overlap share the file system's commits.
_FLUSH_THREADS = 16


def write_bytes(
    path: Path, content: bytes, overwrite: bool, storage_options: StorageOptions = None
) -> None:
    """Write one file, creating the folders above it."""
    target = Target.at(path, overwrite, storage_options)
    target.check_file()
    with staged(target) as stage:
        with stage.create(NEW) as file:
            file.write(content)
        target.check_file()
        publish(stage, target)


def publish(stage: Stage, target: Target, swap: bool = False) -> None:
    """Put ``stage / NEW``, a file or a folder, in the target's place.

    With ``swap``, a local file that it replaces becomes ``stage / NEW``, as a folder always does.
    """
    new, path = stage / NEW, target.path
    if not is_local(target.filesystem):
        put(target.filesystem, new, path)
        return
    exists = os.path.exists(path)
    # A rename can reach the disk before the data does, and a power cut then leaves neither
    # output. A new folder has no old one to lose, so it is spared the wait.
    if os.path.isfile(new):
        _flush_file(new)
    elif exists:
        with ThreadPoolExecutor(_FLUSH_THREADS) as pool:
            list(pool.map(_flush_file, [entry.path for entry in os.scandir(new)]))
        _flush_folder(new)
    if exists and os.path.isdir(path) == os.path.isdir(new):
        shutil.copymode(path, new)
    if not exists or (os.path.isfile(path) and os.path.isfile(new) and not swap):
        os.replace(new, path)
    elif not _exchange(new, path):
        try:
            os.rename(path, stage / OLD)
            os.rename(new, path)
        finally:
            if os.path.exists(stage / OLD):
                os.rename(stage / OLD, new if os.path.exists(path) else path)
    if exists:
        _flush_folder(os.path.dirname(path))  # before the old output is deleted with the stage


@contextmanager
def provisionally_published(stage: Stage, target: Target) -> Iterator[None]:
    """``publish``, undone if the block fails. A store cannot bring back a file that it replaced."""
    new, path = stage / NEW, target.path
    made, is_sent = os.stat(new), False
    try:
        publish(stage, target, swap=True)
        is_sent = not is_local(target.filesystem)
        yield
    except BaseException:
        if is_sent:
            remove(target.filesystem, [path])
        elif os.path.exists(path) and os.path.samestat(made, os.stat(path)):
            if os.path.exists(new):
                publish(stage, target, swap=True)
            else:
                os.rename(path, new)
        raise


def _flush_file(path: str) -> None:
    with open(path, "rb+") as file:
        os.fsync(file.fileno())


def _flush_folder(path: str) -> None:
    # Windows and some network file systems cannot flush a folder.
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _exchange(first: str, second: str) -> bool:
    """Swap two paths in one step, where the system can. Python has no call for it."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    paths = (_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second))
    return swap is not None and swap(*paths, _RENAME_EXCHANGE) == 0
