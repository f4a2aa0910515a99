"""``read``: files in, a lazy table out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import dask.dataframe as dd
from pandas.api.types import pandas_dtype

from daskprep.io.csv.copies import parquet_copy
from daskprep.io.csv.options import SERIAL, CsvOptions
from daskprep.io.csv.spelling import Expected
from daskprep.io.fields import requested_field
from daskprep.io.files import Path, StorageOptions
from daskprep.io.formats import is_parquet
from daskprep.io.parquet.dataset import read_parquet
from daskprep.io.paths import list_files
from daskprep.table import Kind, Label
from daskprep.table.columns import as_labels

_DTYPES = {Kind.FACTOR: "str", Kind.BOOLEAN: "boolean", Kind.DATE: "datetime64[us]"}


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
    units: bool | None = None,
    totals: bool | None = None,
    date_format: str | None = None,
    na_values: str | Iterable[str] | None = None,
    temp_dir: Path | None = None,
    storage_options: StorageOptions = None,
) -> dd.DataFrame:
    r"""Open Parquet, CSV or TSV files as a Dask DataFrame whose dtypes hold for every row.

    Parquet is opened from its footers. CSV is read through at once, in bounded memory, into
    temporary Parquet files that last until Python exits. Where a file could be read in two ways,
    the error names the option that settles it.

    Parameters
    ----------
    path : str, path or list of them
        A file, a folder (``name=value`` subfolders become columns), a glob or an fsspec URL.
    columns : list, optional
        Read only these.
    dtype : dict, optional
        The dtype of some columns, as in ``{"zip": "str", "grade": "category"}``.
    sep, decimal, thousands : str, optional
        CSV: the marks between fields, before decimals and between groups of digits.
    encoding : str, optional
        CSV: for files that are not UTF-8.
    skip_rows : int, optional
        CSV: how many lines stand above the header.
    header : bool, optional
        CSV: whether the first row holds the column names.
    units, totals : bool, optional
        CSV: whether to leave out a row of units under the header, and a last row of totals.
    date_format : str, optional
        CSV: a ``strptime`` format, such as ``"%d/%m/%Y"``. With ``"excel"``, the columns that
        ``dtype`` makes dates may hold a spreadsheet's serial numbers.
    na_values : list of str, optional
        CSV: the cells that are gaps, besides empty ones. Replaces ``NA`` and the like.
    temp_dir : str or path, optional
        CSV: where to keep the Parquet copy. Every worker must be able to read it.
    storage_options : dict, optional
        For the fsspec file system of a URL.

    Examples
    --------
    >>> import fsspec
    >>> _ = fsspec.filesystem("memory").pipe("cars.csv", b"plate;price\n007;9,5\n012;7\n")
    >>> dp.read("memory://cars.csv").compute()
      plate  price
    0   007    9.5
    1   012    7.0
    """
    return read_like(
        path,
        Expected(),
        columns=columns,
        dtype=dtype,
        temp_dir=temp_dir,
        storage_options=storage_options,
        sep=sep,
        decimal=decimal,
        thousands=thousands,
        encoding=encoding,
        skip_rows=skip_rows,
        header=header,
        units=units,
        totals=totals,
        date_format=date_format,
        na_values=na_values,
    )


def read_like(
    path: Path | Iterable[Path],
    expected: Expected,
    *,
    columns: Iterable[Label] | None = None,
    dtype: Mapping[Label, Any] | None = None,
    na_values: str | Iterable[str] | None = None,
    temp_dir: Path | None = None,
    storage_options: StorageOptions = None,
    **csv: Any,
) -> dd.DataFrame:
    """``read``, with what is known of a CSV file. The keywords are ``read``'s, and they win."""
    gaps = None if na_values is None else tuple(map(str, as_labels(na_values)))
    options = CsvOptions(**csv, na_values=gaps)
    labels = None if columns is None else as_labels(columns)
    dtype = _checked({} if dtype is None else dtype)
    listing = list_files(path, storage_options)
    if is_parquet(listing):
        if given := [name for name, value in vars(options).items() if value is not None]:
            raise ValueError(f"{listing.files[0]} is Parquet, and {given[0]} is only for CSV.")
        return read_parquet(listing, labels, dtype, listing.folders)
    has_dates = any(pandas_dtype(kind).kind == "M" for kind in dtype.values())
    if options.date_format == SERIAL and not (has_dates or Kind.DATE in expected.kinds.values()):
        raise ValueError(
            f"With date_format={SERIAL!r}, dates look like any other numbers. "
            "Name their columns, as in dtype={'day': 'datetime64[us]'}."
        )
    converted = parquet_copy(listing, labels, dtype, options, temp_dir, expected)
    # Neither a folder's name nor a column of gaps shows its kind.
    unsettled = [
        name for name, seen in converted.spelling.columns.items() if seen.type == "unknown"
    ]
    for name in [*dict(listing.files[0].keys), *unsettled]:
        if name not in dtype and (kind := expected.kinds.get(name)) in _DTYPES:
            dtype = {**dtype, name: _DTYPES[kind]}
    sources = (*listing.folders, *(file.path for file in listing.files))
    return read_parquet(
        converted.listing, labels, dtype, sources, converted.unused, converted.spelling.as_data()
    )


def _checked(dtype: Mapping[Label, Any]) -> Mapping[Label, Any]:
    if not isinstance(dtype, Mapping):
        raise ValueError(
            f"dtype must map columns to dtypes, as in {{'zip': 'str'}}, not {dtype!r}."
        )
    for label, kind in dtype.items():
        try:
            requested_field(kind, nullable=False)
        except (TypeError, ValueError, NotImplementedError):
            raise ValueError(
                f"Column {label!r} cannot have the dtype {kind!r}. Usual ones are 'str', "
                "'category', 'float64', 'int64', 'bool' and 'datetime64[us]'."
            ) from None
    return dtype
