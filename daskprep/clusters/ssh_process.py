"""A scheduler or workers on another machine.

``distributed.SSHCluster`` does the same, but drops what a process said before it died, and leaves
its processes running when the client is killed.
"""

from __future__ import annotations

import json
import shlex
from collections import deque
from typing import Any

import asyncssh
import dask
from distributed.deploy.spec import ProcessInterface

from daskprep.clusters.base import LOG_LINES, last_words

# Runs ``dask spec`` until its input closes, as it does however the connection ends.
_PROGRAM = (
    "import os, signal, threading; from distributed.cli.dask_spec import main; "
    "stop = lambda: (os.read(0, 1), os.kill(os.getpid(), signal.SIGTERM)); "
    "threading.Thread(target=stop, daemon=True).start(); main()"
)
_READY = {"Scheduler": "Scheduler at:", "Nanny": "Start worker at:"}


def _remote_config() -> dict[str, Any]:
    """Dask's configuration here, but logging the lines that we wait for."""
    config = dask.config.merge(dask.config.config)
    config["distributed"].pop("logging-file-config", None)
    config["distributed"]["logging"] = {"distributed": "info"}
    return config


class SSHProcess(ProcessInterface):
    """``copies`` of one of distributed's servers, each made with ``options``."""

    def __init__(
        self,
        *scheduler: str,
        host: str,
        login: dict[str, Any],
        python: str,
        server: str,
        options: dict[str, Any],
        copies: int = 1,
        name: Any = None,
    ) -> None:
        super().__init__()
        self._host, self._login, self._server, self._copies = host, login, server, copies
        self._connection: asyncssh.SSHClientConnection | None = None
        spec = {i: {"cls": f"distributed.{server}", "opts": options} for i in range(copies)}
        arguments = shlex.join(["-c", _PROGRAM, *scheduler, "--spec", json.dumps(spec)])
        inherited = dask.config.serialize(_remote_config())
        self._command = f"env DASK_INTERNAL_INHERIT_CONFIG={inherited} {python} {arguments}"

    async def start(self) -> None:
        try:
            self._connection = await asyncssh.connect(self._host, **self._login)
            self._process = await self._connection.create_process(
                self._command, stderr=asyncssh.STDOUT, errors="replace"
            )
        except (OSError, ValueError, asyncssh.Error) as error:
            raise ConnectionError(
                f"Cannot log in to {self._host}: {str(error) or 'it does not answer'}. "
                "Check hosts and connect_options."
            ) from None
        self.address = await self._announced_address()
        # A process blocks once its log has filled the channel.
        await self._process.redirect_stdout(asyncssh.DEVNULL)
        await super().start()

    async def _announced_address(self) -> str:
        said: deque[str] = deque(maxlen=LOG_LINES)
        waiting = self._copies
        async for line in self._process.stdout:
            said.append(line)
            if address := line.partition(_READY[self._server])[2].strip():
                waiting -= 1
                if not waiting:
                    return address
        what = "scheduler" if self._server == "Scheduler" else "workers"
        raise ConnectionError(
            f"The {what} on {self._host} failed to start. Check that remote_python has daskprep "
            f"there, and the {what.removesuffix('s')}_options.{last_words(said)}"
        )

    async def close(self) -> None:
        if self._connection:
            self._connection.close()
        await super().close()
