"""Pods, through the Dask Kubernetes operator."""

from __future__ import annotations

from contextlib import ExitStack
from copy import deepcopy
from typing import Any

import dask
import yaml

from daskprep.clusters.base import Launcher
from daskprep.clusters.settings import Section, count, matching, word

_label = matching(
    r"[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?", "at most 53 lower-case letters, digits and hyphens"
)


def _quantity(key: str, value: Any) -> None:
    pattern = r"\d+(\.\d+)?([mkMGT]|[KMGT]i)?"
    matching(pattern, "a Kubernetes quantity, such as 2, 500m or 8Gi")(key, str(value))


_amounts = Section(dict.fromkeys(("cpu", "memory", "ephemeral-storage"), _quantity))

# What KubeCluster would take from Dask's configuration, were it not handed a whole resource.
_CONFIGURED = {
    "env": "env",
    "resources": "resources",
    "worker_command": "worker-command",
    "scheduler_service_type": "scheduler-service-type",
    "idle_timeout": "idle-timeout",
    "jupyter": "scheduler-jupyter",
}


class Kubernetes(Launcher):
    name = "kubernetes"
    keys = Section(
        {
            "name": _label,
            "namespace": _label,
            "image": word,
            "n_workers": count,
            "resources": Section({"requests": _amounts, "limits": _amounts}),
        },
        required=("name", "image", "n_workers"),
    )

    def _resource(self) -> dict[str, Any]:
        operator = self.library("dask_kubernetes.operator")
        options = {
            option: dask.config.get(f"kubernetes.{key}") for option, key in _CONFIGURED.items()
        }
        options |= {key: value for key, value in self.settings.items() if key != "namespace"}
        resource = operator.make_cluster_spec(**deepcopy(options))
        for role in ("scheduler", "worker"):
            command = resource["spec"][role]["spec"]["containers"][0]["args"]
            # dask-kubernetes still names the scripts that distributed 2026.6 removed.
            if command[0] == f"dask-{role}":
                command[:1] = ["dask", role]
        return resource

    def rehearse(self) -> str:
        resource = self._resource()
        for role in ("scheduler", "worker"):
            # Dask's configuration may put credentials there.
            for variable in resource["spec"][role]["spec"]["containers"][0]["env"] or ():
                if "value" in variable:
                    variable["value"] = "(not shown)"
        return f"It would create this resource:\n\n{yaml.safe_dump(resource, sort_keys=False)}"

    def start(self, stack: ExitStack) -> Any:
        # The operator deletes a cluster that it created, and leaves one that it found by name.
        cluster = self.library("dask_kubernetes.operator").KubeCluster(
            custom_cluster_spec=self._resource(), **self.settings
        )
        return self.connect(stack, cluster)
