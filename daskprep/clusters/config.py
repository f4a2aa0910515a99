"""From a config to a running cluster."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from daskprep.clusters.base import Launcher
from daskprep.clusters.gateway import Gateway
from daskprep.clusters.kubernetes import Kubernetes
from daskprep.clusters.local import Local
from daskprep.clusters.scheduler import Scheduler
from daskprep.clusters.slurm import Slurm
from daskprep.clusters.ssh import SSH
from daskprep.engine.runtime.worker_versions import check_workers
from daskprep.io import strict_yaml
from daskprep.support.options import check_choice
from daskprep.support.wording import listed

if TYPE_CHECKING:
    from distributed import Client

Config: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


KINDS: dict[str, type[Launcher]] = {
    kind.name: kind for kind in (Local, Scheduler, SSH, Slurm, Kubernetes, Gateway)
}


def check_config(config: Config) -> tuple[Launcher, str]:
    """The cluster that a config describes, unstarted, and what starting it would do."""
    if isinstance(config, Mapping):
        return _check(config, Path.cwd())
    path = Path(config).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no cluster config at {config}.")
    with path.open("rb") as file:
        try:
            return strict_yaml.read(file, partial(_check, folder=path.absolute().parent))
        except ValueError as error:
            raise ValueError(f"{config}: {error}") from None


def _check(document: Any, folder: Path) -> tuple[Launcher, str]:
    if not (isinstance(document, Mapping) and "kind" in document):
        raise ValueError(f"a cluster config needs the key 'kind', set to one of {listed(KINDS)}.")
    settings = dict(document)
    name = settings.pop("kind")
    check_choice("kind", name, KINDS)
    kind = KINDS[name](settings, folder)
    return kind, kind.rehearse()


@contextmanager
def cluster(config: Config) -> Iterator[Client]:
    """Run the body of a ``with`` block on the cluster that a config describes.

    Yields the active ``distributed.Client``. On leaving the block, its work is cancelled, and a
    cluster that was started for it is shut down.

    Parameters
    ----------
    config : path or dict
        A YAML file, or the same as a dict. Its ``kind`` is local, scheduler, ssh, slurm,
        kubernetes or gateway; docs/clusters.md lists the keys of each.

    Examples
    --------
    >>> with dp.cluster({"kind": "local", "n_workers": 1, "threads_per_worker": 2}) as client:
    ...     list(client.nthreads().values())
    [2]
    """
    kind, _ = check_config(config)
    with ExitStack() as stack:
        client = kind.start(stack)
        check_workers(client)
        yield client
