"""Pods, through the Dask Kubernetes operator."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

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

    def rehearse(self) -> str:
        options = {key: value for key, value in self.settings.items() if key != "namespace"}
        resource = self.library("dask_kubernetes.operator").make_cluster_spec(**options)
        return f"It would create this resource:\n\n{yaml.safe_dump(resource, sort_keys=False)}"

    def start(self, stack: ExitStack) -> Any:
        # The operator deletes a cluster that it created, and leaves one that it found by name.
        cluster = self.library("dask_kubernetes.operator").KubeCluster(**self.settings)
        return self.connect(stack, cluster)
