"""A progress bar for work that lasts, where someone is there to see it."""

from __future__ import annotations

import sys
from typing import Any

import dask

dask.config.update_defaults({"daskprep": {"progress": True, "progress-delay": 1.0}})


def progress_bar(title: str, total: int) -> Any:
    """A tqdm bar, or None in a pipe or if ``daskprep.progress`` is off."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if not (is_watched and dask.config.get("daskprep.progress", True)):
        return None
    from tqdm import tqdm

    delay = dask.config.get("daskprep.progress-delay", 1.0)
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(desc=title, total=total, delay=delay, leave=False, bar_format=layout)
