"""A progress bar for work that lasts, where someone is there to see it."""

from __future__ import annotations

import sys
from typing import Any

import dask
from tqdm import tqdm

dask.config.update_defaults({"daskprep": {"progress": True, "progress-delay": 1.0}})


def progress_bar(title: str, total: int) -> Any:
    """A tqdm bar; its ``disable`` is true in a pipe, or if ``daskprep.progress`` is off."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        desc=title,
        total=total,
        disable=not (is_watched and dask.config.get("daskprep.progress", True)),
        delay=dask.config.get("daskprep.progress-delay", 1.0),
        leave=False,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
    )
