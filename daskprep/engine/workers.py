"""Making sure that a cluster runs the same daskprep as this process."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from daskprep.wording import counted, listed, plain

_checked: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


def check_workers(client: Any) -> None:
    """Raise ImportError if the scheduler or a worker lacks this version of daskprep.

    The scheduler counts because it unpickles graphs. Until a new worker joins, a further call
    costs one small message.
    """
    addresses = set(client.nthreads())
    if client in _checked and addresses <= _checked[client]:
        return
    found = client.get_versions(packages=["daskprep"])
    ours = found["client"]["packages"]["daskprep"]
    faults = []
    if (theirs := found["scheduler"]["packages"]["daskprep"]) != ours:
        faults.append(f"{_state(theirs)} on the scheduler")
    by_version: dict[str | None, list[str]] = {}
    for address, worker in sorted(found["workers"].items()):
        by_version.setdefault(worker["packages"]["daskprep"], []).append(address)
    faults += [
        f"{_state(theirs)} on {counted(len(workers), 'worker')} ({listed(workers, 3)})"
        for theirs, workers in by_version.items()
        if theirs != ours
    ]
    if faults:
        raise ImportError(
            f"daskprep is version {ours} here, but {', and '.join(faults)}. "
            f"Install daskprep {ours} on the scheduler and every worker, and restart them."
        )
    _checked[client] = set(found["workers"])


def _state(version: str | None) -> str:
    return "missing or not importable" if version is None else f"version {plain(version)}"
