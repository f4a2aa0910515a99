"""A scheduler that is already running."""

from __future__ import annotations

import ssl
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from daskprep.clusters.base import Launcher
from daskprep.clusters.settings import Section, matching, seconds, text
from daskprep.support.wording import warn

DEFAULT_TIMEOUT = 10


class Scheduler(Launcher):
    name = "scheduler"
    keys = Section(
        {
            "address": matching(
                r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}",
                "a host and port, such as tcp://10.0.0.5:8786",
            ),
            "timeout": seconds,
            "tls": Section({"ca_file": text, "cert": text, "key": text}, ("ca_file", "cert")),
        },
        required=("address",),
    )

    def rehearse(self) -> str:
        address = self.settings["address"]
        is_encrypted = address.startswith("tls://")
        if "tls" in self.settings and not is_encrypted:
            raise ValueError(f"with tls given, the address must start with tls://, not {address}.")
        for key, given in self.settings.get("tls", {}).items():
            if not Path(self.path(given)).is_file():
                raise ValueError(f"tls.{key}: there is no file {self.path(given)}.")
        try:
            context = self._security().get_connection_args("client")["ssl_context"]
        except ssl.SSLError as error:
            raise ValueError(
                f"the tls files must be PEM certificates and the key that matches: {error}"
            ) from None
        if is_encrypted and context is None:
            raise ValueError(
                f"{address} needs certificates. Give tls.ca_file, tls.cert and tls.key in a "
                "cluster config, or set them in Dask's own configuration."
            )
        return f"It would connect to {address}, {'with' if is_encrypted else 'without'} TLS."

    def _security(self) -> Any:
        from distributed import Security

        if "tls" not in self.settings:
            return Security()
        files = {key: self.path(given) for key, given in self.settings["tls"].items()}
        return Security(
            require_encryption=True,
            tls_ca_file=files["ca_file"],
            tls_client_cert=files["cert"],
            tls_client_key=files.get("key"),
        )

    def start(self, stack: ExitStack) -> Any:
        from distributed import Client

        address, timeout = self.settings["address"], self.settings.get("timeout", DEFAULT_TIMEOUT)
        try:
            client = Client(address, security=self._security(), timeout=timeout)
        except OSError as error:
            raise ConnectionError(
                f"Cannot connect to a Dask scheduler at {address}. Check that it is running, and "
                f"that both sides agree on TLS and its certificates. ({error})"
            ) from error
        stack.enter_context(client)
        if not client.nthreads():
            warn(f"The scheduler at {address} has no workers yet. Work will wait for one to join.")
        return client
