"""A cluster from a Dask Gateway server."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from daskprep.clusters.base import Launcher
from daskprep.clusters.settings import Section, count, matching, word
from daskprep.support.options import check_choice
from daskprep.support.wording import counted, quoted

_COMMANDS = (
    "If the server's log says that dask-scheduler or dask-worker was not found, its administrator "
    'must set scheduler_cmd to ["dask", "scheduler"] and worker_cmd to ["dask", "worker"].'
)


def _server_options(key: str, value: Any) -> None:
    if not isinstance(value, Mapping) or not all(
        isinstance(name, str) and isinstance(item, str | int | float)
        for name, item in value.items()
    ):
        raise ValueError(f"{key} must map the server's option names to text or numbers.")


class Gateway(Launcher):
    name = "gateway"
    keys = Section(
        {
            "address": matching(r"https?://\S+", "a URL"),
            "proxy_address": word,
            # dask-gateway imports any other name.
            "auth": partial(check_choice, choices=("basic", "jupyterhub", "kerberos")),
            "n_workers": count,
            "options": _server_options,
        },
        required=("n_workers",),
    )

    def rehearse(self) -> str:
        # The server's options travel as keywords, beside the class's own, such as auth.
        reserved = inspect.signature(self.library("dask_gateway").GatewayCluster).parameters
        if clashes := [name for name in self.settings.get("options", {}) if name in reserved]:
            raise ValueError(f"options cannot hold {quoted(clashes)}: it is not the server's.")
        server = self.settings.get("address", "the gateway in Dask's configuration")
        return (
            f"It would ask {server} for {counted(self.settings['n_workers'], 'worker')}. "
            "Only the server can check the names under options."
        )

    def start(self, stack: ExitStack) -> Any:
        options = dict(self.settings)
        n_workers, server_options = options.pop("n_workers"), options.pop("options", {})
        gateway = self.library("dask_gateway")
        try:
            cluster = gateway.GatewayCluster(**options, **server_options)
        except gateway.GatewayClusterError as error:
            raise ConnectionError(f"{str(error).rstrip('.')}. {_COMMANDS}") from None
        # A Gateway closes itself again when it is collected, and prints a traceback in doing so.
        stack.callback(setattr, cluster.gateway, "close", lambda: None)
        try:
            return self.connect(stack, cluster, n=n_workers)
        except (OSError, gateway.GatewayClusterError) as error:
            raise ConnectionError(
                f"Lost the Gateway's cluster before a worker had joined ({error}). A server stops "
                f"a cluster whose workers fail to start. {_COMMANDS}"
            ) from None
