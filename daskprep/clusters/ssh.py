"""Machines reached by SSH, through ``distributed.SSHCluster``."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from daskprep.clusters.base import LOOPBACK, Launcher
from daskprep.clusters.settings import Section, count, list_of, memory, port, text, word
from daskprep.support.wording import listed


class SSH(Launcher):
    name = "ssh"
    keys = Section(
        {
            "hosts": list_of(word, least=2),
            "remote_python": word,
            "connect_options": Section(
                {"username": word, "port": port, "client_keys": list_of(text), "known_hosts": text}
            ),
            "worker_options": Section(
                {
                    "n_workers": count,
                    "nthreads": count,
                    "memory_limit": memory,
                    "local_directory": word,
                }
            ),
            "scheduler_options": Section({"port": port}),
        },
        required=("hosts",),
    )

    def rehearse(self) -> str:
        self.library("asyncssh")
        scheduler, *workers = self.settings["hosts"]
        return f"It would start a scheduler on {scheduler}, and workers on {listed(workers)}."

    def start(self, stack: ExitStack) -> Any:
        from distributed import SSHCluster

        login = dict(self.settings.get("connect_options", {}))
        if "client_keys" in login:
            login["client_keys"] = [self.path(key) for key in login["client_keys"]]
        if "known_hosts" in login:
            login["known_hosts"] = self.path(login["known_hosts"])
        scheduler = self.settings.get("scheduler_options", {})
        options: dict[str, Any] = self.settings | {
            "connect_options": login,
            "scheduler_options": {**scheduler, "dashboard_address": f"{LOOPBACK}:0"},
        }
        return self.connect(stack, SSHCluster(**options))
