"""Results as Markdown, printed as they come."""

from __future__ import annotations

import platform
import re
import statistics
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import psutil
from dask.system import CPU_COUNT


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|", flush=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def seconds(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def spread(values: Sequence[float]) -> str:
    """The median, and the range if there are several."""
    middle = seconds(statistics.median(values))
    return f"{middle} ({seconds(min(values))} to {seconds(max(values))})" if values[1:] else middle


def ratio(value: float) -> str:
    return f"{value:.0f}x" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}x"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def machine(*peers: str) -> None:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    packages = ("daskprep", "dask", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn", *peers)
    print(
        f"\n{CPU_COUNT} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}; "
        + ", ".join(f"{package} {version(package)}" for package in packages)
        + ".",
        flush=True,
    )
