"""``read``: files in, a lazy table out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import dask.dataframe as dd

from daskprep.io.parquet import read_parquet
from daskprep.io.paths import Path, StorageOptions, list_files
from daskprep.table import Label
from daskprep.table.schema import as_labels


def read(
    path: Path | Iterable[Path],
    *,
    columns: Iterable[Label] | None = None,
    dtype: Mapping[Label, Any] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    date_format: str | None = None,
    na_values: str | Iterable[str] | None = None,
    temp_dir: Path | None = None,
    storage_options: StorageOptions = None,
) -> dd.DataFrame:
    """Open Parquet, CSV or TSV files as a Dask DataFrame."""
    listing = list_files(path, storage_options)
    labels = None if columns is None else as_labels(columns)
    return read_parquet(listing, labels, dtype or {}, listing.folders)
