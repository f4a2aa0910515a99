"""One set of columns and dtypes that is true of every file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from daskprep.io.fields import Field, default_field, plain_type, requested_field
from daskprep.io.parquet.categories import categorical_fields
from daskprep.io.parquet.footers import Footer, Layout
from daskprep.support.wording import quoted
from daskprep.table.columns import is_text

_MASKED = re.compile(r"U?Int\d+|Float\d+|boolean")
# Written any other way, such as 007, a folder's value is a name and not a number.
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


def layouts_of(footers: Sequence[Footer]) -> list[Layout]:
    """Distinct ones."""
    return list({id(footer.layout): footer.layout for footer in footers}.values())


def column_names(layouts: Sequence[Layout]) -> list[str]:
    names: dict[str, None] = {}
    for layout in layouts:
        own = layout.schema.names
        if len(set(own)) < len(own):
            repeated = quoted({name for name in own if own.count(name) > 1})
            raise ValueError(f"{layout.first_file} has more than one column called {repeated}.")
        names |= dict.fromkeys(own)
    return list(names)


def check_present(layouts: Sequence[Layout], names: Sequence[str]) -> None:
    for layout in layouts:
        own = set(layout.schema.names)
        if absent := [name for name in names if name not in own]:
            other = next(other for other in layouts if absent[0] in other.schema.names)
            raise ValueError(
                f"{layout.first_file} has no column {quoted(absent)}, which {other.first_file} "
                "has. Choose the columns that all files share with columns=[...], "
                "or read the files separately."
            )


def stored_fields(
    filesystem: Any, footers: Sequence[Footer], names: Sequence[str], dtypes: Mapping[str, Any]
) -> dict[str, Field]:
    layouts = layouts_of(footers)
    gappy = frozenset().union(*(footer.gappy for footer in footers))
    types = [dict(zip(x.schema.names, x.schema.types, strict=True)) for x in layouts]
    plain, default = cache(plain_type), cache(default_field)
    fields, categorical = {}, {}
    for name in names:
        kinds = [own[name] for own in types if name in own]
        nullable = name in gappy or pa.null() in kinds
        if name in dtypes:
            fields[name] = requested_field(dtypes[name], nullable)
            if getattr(fields[name].dtype, "categories", ()) is None:
                categorical[name] = (_common_type(name, layouts), bool(fields[name].dtype.ordered))
                fields[name] = default(categorical[name][0], nullable)
            continue
        kind = plain(kinds[0]) if len(kinds) == 1 else _common_type(name, layouts)
        hints = [layout.hints[name] for layout in layouts if name in layout.hints]
        was_masked = any(map(is_masked, hints))
        fields[name] = default(kind, was_masked or (nullable and not pa.types.is_floating(kind)))
        # Dask gives all text that dtype, whatever it had.
        is_dasks = "__null_dask_index__" in types[0] and is_text(kind)
        if not is_dasks and (restored := _as_pandas_had_it(kinds, hints)) is not None:
            fields[name] = restored
            continue
        orders = [kind.ordered for kind in kinds if pa.types.is_dictionary(kind)] or [
            hint["metadata"]["ordered"] for hint in hints if hint["pandas_type"] == "categorical"
        ]
        if orders and not pa.types.is_null(kind):
            categorical[name] = (kind, all(orders))
    return fields | (categorical_fields(filesystem, footers, categorical) if categorical else {})


def _as_pandas_had_it(kinds: list[pa.DataType], hints: list[dict[str, Any]]) -> Field | None:
    """For the dtypes that the stored type does not imply, if every file has the same."""
    names = {str(hint.get("numpy_type")) for hint in hints}
    if len(names) != 1 or len(hints) != len(kinds) or len(set(kinds)) != 1:
        return None
    name, kind = names.pop(), kinds[0]
    if name == "float16" and pa.types.is_float16(kind):
        return Field(kind, np.dtype(name))
    if name in ("string", "string[pyarrow]") and is_text(kind):
        return Field(pa.large_string(), pd.StringDtype("pyarrow"))
    # Steps take decimals and dictionaries only as numbers and categoricals.
    is_converted = pa.types.is_decimal(kind) or pa.types.is_dictionary(kind)
    if name.endswith("[pyarrow]") and not is_converted:
        return Field(kind, pd.ArrowDtype(kind))
    return None


def is_masked(hint: Mapping[str, Any]) -> bool:
    """Whether pandas held the column in one of its nullable dtypes."""
    return bool(_MASKED.fullmatch(str(hint.get("numpy_type"))))


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    """A type that holds the values of both, if there is one."""
    if first == second:
        return first
    if any(map(pa.types.is_floating, (first, second))) and any(
        map(pa.types.is_integer, (first, second))
    ):
        return pa.float64()
    try:
        schemas = [pa.schema({"column": kind}) for kind in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _common_type(name: str, layouts: Sequence[Layout]) -> pa.DataType:
    common, witness = pa.null(), layouts[0]
    for layout in layouts:
        if layout.schema.get_field_index(name) < 0:
            continue
        kind = layout.schema.field(name).type
        merged = common_type(common, plain_type(kind))
        if merged is None:
            raise ValueError(
                f"Column {name!r} is {witness.schema.field(name).type} in {witness.first_file}, "
                f"but {kind} in {layout.first_file}. Say which it is, as in "
                f"dtype={{{name!r}: 'str'}}, or leave it out with columns=[...]."
            )
        common, witness = merged, witness if merged == common else layout
    return common


def folder_fields(footers: Sequence[Footer], dtypes: Mapping[str, Any]) -> dict[str, Field]:
    """The columns that ``name=value`` folders stand for: integers if all are, else text."""
    first = footers[0].file
    values: dict[str, set[str | None]] = {name: set() for name, _ in first.keys}
    for footer in footers:
        if dict(footer.file.keys).keys() != values.keys():
            raise ValueError(
                f"{first} and {footer.file} do not lie in the same kinds of name=value folders. "
                "Read them separately."
            )
        for name, value in footer.file.keys:
            values[name].add(value)
    fields = {}
    for name, seen in values.items():
        levels = sorted(value for value in seen if value is not None)
        kind = pa.int64() if all(map(_INTEGER.fullmatch, levels)) else pa.large_string()
        fields[name] = default_field(kind, None in seen)
        if name in dtypes:
            fields[name] = requested_field(dtypes[name], None in seen)
            if getattr(fields[name].dtype, "categories", ()) is None:
                known = pa.array(levels, pa.string()).cast(kind).sort().to_pandas()
                fields[name] = Field(kind, type(fields[name].dtype)(known))
    return fields
