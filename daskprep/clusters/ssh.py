"""Machines reached by SSH."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from typing import Any

from daskprep.clusters.base import LOOPBACK, Launcher
from daskprep.clusters.settings import Section, count, list_of, listening, memory, port, text, word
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
            "worker_options": listening(
                n_workers=count, nthreads=count, memory_limit=memory, local_directory=word
            ),
            "scheduler_options": listening(port=port),
        },
        required=("hosts",),
    )

    def rehearse(self) -> str:
        self.library("asyncssh")
        scheduler, *workers = self.settings["hosts"]
        return f"It would start a scheduler on {scheduler}, and workers on {listed(workers)}."

    def start(self, stack: ExitStack) -> Any:
        from distributed import SpecCluster

        from daskprep.clusters.ssh_process import SSHProcess

        login = dict(self.settings.get("connect_options", {}))
        if "client_keys" in login:
            login["client_keys"] = [self.path(key) for key in login["client_keys"]]
        if "known_hosts" in login:
            login["known_hosts"] = self.path(login["known_hosts"])
        python = self.settings.get("remote_python", sys.executable)

        def process(
            host: str, server: str, /, n_workers: int = 1, **options: Any
        ) -> dict[str, Any]:
            where = {"host": host, "login": login, "python": python}
            what = {"server": server, "options": options, "copies": n_workers}
            return {"cls": SSHProcess, "options": where | what}

        head, *nodes = self.settings["hosts"]
        options = self.settings.get("scheduler_options", {})
        scheduler = process(head, "Scheduler", dashboard_address=f"{LOOPBACK}:0", **options)
        options = self.settings.get("worker_options", {})
        workers = {i: process(node, "Nanny", **options) for i, node in enumerate(nodes)}
        try:
            cluster = SpecCluster(workers, scheduler, name="SSHCluster")
        except RuntimeError as error:
            # Dask wraps the scheduler's failure, though not a worker's.
            raise error.__cause__ or error from None
        return self.connect(stack, cluster)
