"""Parquet files as one Dask frame."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.tokenize import tokenize

from daskprep.engine.runtime.settings import dtypes_as_given
from daskprep.io.files import Listing
from daskprep.io.parquet import parts, unify
from daskprep.io.parquet.extras import Extras
from daskprep.io.parquet.footers import Footer, read_footers
from daskprep.io.parquet.reader import FLOATS, ParquetReader
from daskprep.io.parquet.sizes import with_text_counted
from daskprep.io.parquet.tables import hint_of
from daskprep.io.stores import is_local
from daskprep.support.wording import quoted, suggestion
from daskprep.table import Label, Labels
from daskprep.table.frames import by_dtype

# The names under which pandas and Dask store an index that has none.
_UNNAMED = re.compile(r"__index_level_\d+__|__null_dask_index__")


def read_parquet(
    listing: Listing,
    columns: Labels | None,
    dtype: Mapping[Label, Any],
    sources: tuple[str, ...],
    unused: Collection[str] = (),
    spelling: Mapping[str, Any] | None = None,
) -> dd.DataFrame:
    footers = read_footers(listing)
    # A file with no rows has no say, since its types are often made up.
    footers = [footer for footer in footers if footer.n_rows] or footers[:1]
    layouts = unify.layouts_of(footers)
    stored = unify.column_names(layouts)
    index = _index_columns(footers)
    in_folders = [name for name, _ in footers[0].file.keys if name not in stored]
    hidden = {*index, *(unused if columns is None else ())}
    names, label_names = _by_label(
        footers[0], [n for n in (*stored, *in_folders) if n not in hidden]
    )
    check_columns([*(columns or ()), *dtype], names)
    dtypes = {names[label]: kind for label, kind in dtype.items()}
    names = names if columns is None else {label: names[label] for label in columns}

    wanted = [name for name in names.values() if name not in in_folders]
    unify.check_present(layouts, wanted)
    fields = unify.folder_fields(footers, dtypes)
    fields |= unify.stored_fields(listing.filesystem, footers, [*wanted, *index], dtypes)
    spelled_out = {
        name for name, x in fields.items() if not isinstance(x.dtype, pd.CategoricalDtype)
    }
    footers = with_text_counted(listing.filesystem, footers, set(stored) - spelled_out)
    fields = {name: field for name, field in fields.items() if field != FLOATS}
    versions = hashlib.sha256(repr(list(map(tuple, listing.files))).encode()).hexdigest()
    reader = ParquetReader(
        listing.filesystem,
        fields,
        {label: name for label, name in names.items() if label != name},
        index,
        _range_name(footers),
        tokenize(listing.filesystem, versions, dtypes, list(names), sources),
        sources,
        spelling,
        label_names,
        json.loads(footers[0].attrs or "{}"),
    )
    labels = parts.row_labels(footers, bool(index))
    partitions = parts.cut(footers, labels, is_local(listing.filesystem))
    divisions = None
    if not index and parts.are_ascending(labels):
        divisions = (*(part.pieces[0].rows[0] for part in partitions), labels[-1][-1])
    meta = _meta(reader, names)
    with dtypes_as_given():
        return dd.from_map(reader, partitions, meta=meta, divisions=divisions, label="read")


def check_columns(labels: Iterable[Label], known: Collection[Label]) -> None:
    if absent := [label for label in labels if label not in known]:
        raise ValueError(
            f"The data has no column {quoted(absent)}. {suggestion(absent[0], known, 'Columns')}"
        )


def _index_columns(footers: Sequence[Footer]) -> dict[str, Label]:
    """pandas stores a run of row numbers as a range, so some files may have no such column."""
    stored = {tuple(n for n in footer.index if isinstance(n, str)): footer for footer in footers}
    names = max(stored, key=len)
    if not set(names) <= set(stored[names].layout.schema.names):
        return {}
    for footer in footers if names else ():
        is_range = len(names) == 1 and parts.stored_range(footer) is not None
        if not (is_range or all(footer.layout.schema.get_field_index(n) >= 0 for n in names)):
            if all(map(_UNNAMED.fullmatch, names)):
                continue
            raise ValueError(
                f"{footer.file} lacks the index {quoted(names)}, which {stored[names].file} has. "
                "Read the files separately."
            )
    hints = stored[names].layout.hints
    labels = {name: hints.get(name, {}).get("name", name) for name in names}
    return {name: None if _UNNAMED.fullmatch(str(x)) else x for name, x in labels.items()}


def _range_name(footers: Sequence[Footer]) -> Label:
    return None if parts.stored_range(footers[0]) is None else footers[0].index[0].get("name")


def _by_label(footer: Footer, names: list[str]) -> tuple[dict[Label, str], tuple[Label, ...]]:
    """Also the name of each level of the labels."""
    labels, levels = Extras.decode(footer.extras).labels, footer.label_levels
    kinds = [str(level.get("numpy_type")) for level in levels]
    if len(kinds) == 1 and kinds[0].startswith("int"):
        labels = {name: int(name) for name in names if re.fullmatch(r"-?\d+", name)}
    elif len(kinds) > 1 or (kinds and kinds[0].startswith(("uint", "float", "datetime"))):
        labels = _parsed_labels(names, levels) or labels
    by_label = {labels.get(name, name): name for name in names}
    is_flat = not all(isinstance(label, tuple) for label in by_label)
    level_names = tuple(level.get("name") for level in levels)
    return by_label, () if is_flat and len(levels) > 1 else level_names


def _parsed_labels(names: list[str], levels: list[dict[str, Any]]) -> dict[str, Label]:
    """As pandas does it. Empty if that fails, as when a folder adds a column."""
    hints = [hint_of(name, name, "object") for name in names]
    pandas = {"index_columns": [], "column_indexes": levels, "columns": hints}
    table = pa.table(dict.fromkeys(names, pa.nulls(0)), metadata={"pandas": json.dumps(pandas)})
    try:
        return dict(zip(names, table.to_pandas().columns.tolist(), strict=True))
    except (ValueError, SyntaxError, TypeError):
        return {}


def _meta(reader: ParquetReader, names: dict[Label, str]) -> pd.DataFrame:
    """Built by dtype: Dask copies and hashes the meta one block of columns at a time."""
    alike = by_dtype(
        (label, reader.fields.get(name, FLOATS).dtype) for label, name in names.items()
    )
    others = reader(parts.Part(()), alike.pop(None, []))
    frames = [
        pd.DataFrame(np.empty((0, len(labels)), dtype), others.index, labels)
        for dtype, labels in alike.items()
    ]
    meta = pd.concat([others, *frames], axis=1).reindex(columns=pd.Index(list(names)))
    meta.index = others.index
    return reader.described(meta)
