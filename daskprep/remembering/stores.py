"""Bytes by name, within a bound. Whatever was used least recently goes first."""

from __future__ import annotations

import os
import re
import stat
import threading
import uuid
from abc import ABC, abstractmethod
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

from daskprep.support.wording import plain, warn

SUFFIX = ".daskprep"
_OURS = re.compile(r"[0-9a-f]{32}(-[0-9a-f]{32})?(\.part)?" + re.escape(SUFFIX))
# A file system gives even the shortest file a block.
LEAST_BYTES = 4096


class Store(ABC):
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def get(self, name: str) -> bytes | None: ...

    @abstractmethod
    def put(self, name: str, content: bytes) -> None: ...

    @abstractmethod
    def trim(self) -> None: ...


class InMemory(Store):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(max_bytes)
        self._contents: OrderedDict[str, bytes] = OrderedDict()
        self._n_bytes, self._lock = 0, threading.RLock()

    def names(self) -> list[str]:
        with self._lock:
            return list(self._contents)

    def get(self, name: str) -> bytes | None:
        with self._lock:
            if name in self._contents:
                self._contents.move_to_end(name)
            return self._contents.get(name)

    def put(self, name: str, content: bytes) -> None:
        with self._lock:
            self._n_bytes += len(content) - len(self._contents.pop(name, b""))
            self._contents[name] = content
            self.trim()

    def trim(self) -> None:
        with self._lock:
            while self._n_bytes > self.max_bytes:
                self._n_bytes -= len(self._contents.popitem(last=False)[1])


class Folder(Store):
    """A file for each name, which appears whole or not at all, so no process waits for another.

    The folder may hold other files, and those of other users. They are neither read nor removed.
    """

    def __init__(self, path: Path, max_bytes: int) -> None:
        super().__init__(max_bytes)
        self._path, self._n_bytes, self._has_warned = path, 0, False
        path.mkdir(0o700, parents=True, exist_ok=True)
        self.trim()

    def names(self) -> list[str]:
        return [name.removesuffix(SUFFIX) for name in self._files() if ".part" not in name]

    def _files(self) -> list[str]:
        with suppress(OSError):
            return list(filter(_OURS.fullmatch, os.listdir(self._path)))
        return []

    def get(self, name: str) -> bytes | None:
        path = self._path / (name + SUFFIX)
        with suppress(OSError):
            if _is_private(path.lstat()):
                with path.open("rb") as file:
                    details = os.fstat(file.fileno())
                    if _is_private(details) and details.st_size <= self.max_bytes:
                        with suppress(OSError):
                            os.utime(path)
                        return file.read()
        return None

    def put(self, name: str, content: bytes) -> None:
        part = self._path / f"{uuid.uuid4().hex}.part{SUFFIX}"
        try:
            self._path.mkdir(0o700, parents=True, exist_ok=True)
            with open(part, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(content)
            part.replace(self._path / (name + SUFFIX))
        except OSError as error:
            with suppress(OSError):
                part.unlink()
            # Deleting the folder is allowed at any time.
            if not (self._has_warned or isinstance(error, FileNotFoundError)):
                self._has_warned = True
                warn(f"remember cannot keep statistics in {plain(self._path)}: {error.strerror}.")
        self._n_bytes += max(len(content), LEAST_BYTES)
        if self._n_bytes > self.max_bytes:
            self.trim()

    def trim(self) -> None:
        files = []
        for name in self._files():
            with suppress(OSError):
                if _is_own(details := (self._path / name).lstat()):
                    files.append((details.st_mtime_ns, max(details.st_size, LEAST_BYTES), name))
        self._n_bytes = sum(size for _, size, _ in files)
        # Some room is made, or each further file would have the folder listed.
        wanted = 0.9 * self.max_bytes if self._n_bytes > self.max_bytes else self.max_bytes
        for _, size, name in sorted(files):
            if self._n_bytes > wanted:
                self._n_bytes -= size
                with suppress(OSError):
                    (self._path / name).unlink()


def _is_own(details: os.stat_result) -> bool:
    return stat.S_ISREG(details.st_mode) and (os.name == "nt" or details.st_uid == os.getuid())


def _is_private(details: os.stat_result) -> bool:
    return _is_own(details) and (os.name == "nt" or not details.st_mode & 0o022)
