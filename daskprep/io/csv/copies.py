"""Where the Parquet copy of some CSV files is made, and kept until this process ends."""

from __future__ import annotations

import atexit
import os
import posixpath
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import dask
from dask.tokenize import tokenize

from daskprep.engine.runtime.execute import active_client
from daskprep.io.csv.convert import Conversion, Converted
from daskprep.io.csv.options import CsvOptions
from daskprep.io.csv.rows import WrongEncodingError
from daskprep.io.csv.spelling import Expected
from daskprep.io.csv.totals import Totals
from daskprep.io.files import Listing, Path, locate
from daskprep.io.outputs import INCOMPLETE
from daskprep.io.staging import new_stage
from daskprep.io.stores import details_of
from daskprep.support.wording import warn
from daskprep.table import Label, Labels

_done: dict[str, Converted] = {}


def parquet_copy(
    listing: Listing,
    columns: Labels | None,
    dtype: Mapping[Label, Any],
    options: CsvOptions,
    temp_dir: Path | None,
    expected: Expected,
) -> Converted:
    usual = expected.spelling.options
    if options.na_values is None:
        options = replace(options, na_values=usual.na_values)
    folder = _scratch_folder(listing, temp_dir)
    try:
        return _converted(listing, columns, dtype, options, expected, folder)
    except WrongEncodingError:
        # UTF-8 goes first, since an encoding such as cp1252 would garble it without an error.
        if options.encoding or not usual.encoding:
            raise
    options = replace(options, encoding=usual.encoding)
    return _converted(listing, columns, dtype, options, expected, folder)


def _converted(
    listing: Listing,
    columns: Labels | None,
    dtype: Mapping[Label, Any],
    options: CsvOptions,
    expected: Expected,
    folder: tuple[Any, str],
) -> Converted:
    key = tokenize(listing.filesystem, listing.files, columns, dtype, options, expected, folder)
    known = _done.get(key)
    if known is None or not details_of(known.listing.filesystem, known.listing.files[0].path):
        stage = new_stage(*folder, "csv", private=True)
        atexit.register(stage.remove)
        try:
            totals = Totals(options.totals, expected.spelling)
            conversion = Conversion(listing, columns, dtype, options, expected, totals, stage)
            known = _done[key] = conversion.run()
        except BaseException:
            stage.remove()
            raise
    for remark in known.remarks:
        warn(remark)
    return known


def _scratch_folder(listing: Listing, temp_dir: Path | None) -> tuple[Any, str]:
    """The temporary folder or, for workers on other machines, the one that holds the input."""
    if temp_dir is not None:
        filesystem, folder = locate(temp_dir)
        is_same_store = filesystem.protocol == listing.filesystem.protocol
        return listing.filesystem if is_same_store else filesystem, folder
    local = locate(dask.config.get("temporary-directory", None) or tempfile.gettempdir())
    if (client := active_client()) is None:
        return local
    probe = new_stage(*local, "csv", private=True)
    try:
        seen = client.run(os.path.exists, probe / INCOMPLETE)
    finally:
        probe.remove()
    # A cluster with no workers yet is waiting for other machines.
    if seen and all(seen.values()):
        return local
    return listing.filesystem, posixpath.dirname(listing.files[0].path)
