"""Making sure that a cluster runs the same daskprep as this process."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any
from weakref import WeakKeyDictionary

from daskprep.support.wording import counted, listed, plain

# Asked for through the standard library, which needs nothing of ours at the other end. Unlike
# Client.get_versions, it sees the code that is loaded rather than the package's metadata.
_VERSION = "daskprep:__version__"

_checked: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


def check_workers(client: Any) -> None:
    """Raise ImportError if the scheduler or a worker lacks this version of daskprep.

    The scheduler counts because it unpickles graphs. Until a new worker joins, a further call
    costs one small message.
    """
    addresses = set(client.nthreads())
    if client in _checked and addresses <= _checked[client]:
        return
    ours = _state(resolve_name(_VERSION))
    try:
        on_scheduler = _state(client.run_on_scheduler(resolve_name, _VERSION))
    except ImportError as error:
        on_scheduler = _state(error)
    faults = [] if on_scheduler == ours else [f"{on_scheduler} on the scheduler"]
    by_state: dict[str, list[str]] = {}
    for address, found in sorted(client.run(resolve_name, _VERSION, on_error="return").items()):
        # A worker that has just died says nothing about the installation.
        if not isinstance(found, OSError):
            by_state.setdefault(_state(found), []).append(address)
    checked = by_state.pop(ours, [])
    faults += [
        f"{state} on {counted(len(workers), 'worker')} ({listed(workers, 3)})"
        for state, workers in by_state.items()
    ]
    if faults:
        raise ImportError(
            f"daskprep is {ours} here, but {', and '.join(faults)}. "
            f"Install daskprep {ours} on the scheduler and every worker, and restart them."
        )
    _checked[client] = set(checked)


def _state(found: str | Exception) -> str:
    if isinstance(found, ModuleNotFoundError) and found.name == "daskprep":
        return "not installed"
    return plain(
        f"not importable ({found})" if isinstance(found, Exception) else f"version {found}"
    )
