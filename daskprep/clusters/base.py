"""The shape of a kind of cluster."""

from __future__ import annotations

import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from daskprep.clusters.settings import Section
from daskprep.support.wording import plain

LOOPBACK = "127.0.0.1"
LOG_LINES = 500
"""How much of the end of a log is searched for why its process died."""
_ROUTINE = r"^\s| - INFO - |^Traceback |^During handling of |^The above exception "


class Launcher(ABC):
    """Checked settings for one kind of cluster. Making one starts nothing.

    ``keys`` is an allow-list, because the libraries also take options that name code to run,
    such as ``preload``, ``worker_class`` and ``plugins``.
    """

    name: ClassVar[str]
    keys: ClassVar[Section]

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        self.keys("", settings)
        self.settings, self._folder = dict(settings), folder

    @abstractmethod
    def rehearse(self) -> str:
        """Check all that can be checked offline, and say what would be started."""

    @abstractmethod
    def start(self, stack: ExitStack) -> Any:
        """A connected ``Client``, with all that must be closed entered on the stack."""

    def path(self, given: str) -> str:
        """A path on this machine, which a config gives relative to its own folder."""
        return str(self._folder / Path(given).expanduser())

    def library(self, module: str) -> Any:
        try:
            return importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise ImportError(
                f"A cluster of kind {self.name} needs {error.name}, which comes with daskprep's "
                f'"{self.name}" extra. In a clone of daskprep: pip install ".[{self.name}]"'
            ) from None

    def connect(self, stack: ExitStack, cluster: Any, **size: int) -> Any:
        """A client of a cluster that has just been made, once its first worker is up."""
        stack.enter_context(cluster)
        if size:
            cluster.scale(**size)
        client = stack.enter_context(cluster.get_client())
        client.wait_for_workers(1)
        return client


def last_words(log: Iterable[str]) -> str:
    """The end of a log, without routine lines and the frames of tracebacks, to end a message."""
    lines = [line.rstrip() for line in log if line.strip() and not re.search(_ROUTINE, line)]
    last = list(dict.fromkeys(lines))[-5:]
    return "".join(f"\n  {plain(line[:300])}" for line in last)
