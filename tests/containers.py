"""One pandas frame as every kind of table, and back."""

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa

from tests.helpers import uneven


def _arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def _records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


CONTAINERS = {
    "pandas": lambda frame: frame,
    "dask": lambda frame: dd.from_pandas(frame, npartitions=2),
    "uneven": uneven,
    "polars": lambda frame: pl.from_arrow(_arrow(frame)),
    "arrow": _arrow,
    "records": _records,
}


def as_pandas(table):
    if dask.is_dask_collection(table):
        return table.compute(scheduler="sync")
    return table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)


def cells(table):
    """By column, plain values to compare across containers: None for a gap, numbers rounded."""

    def plain(value):
        if pd.isna(value):
            return None
        return round(float(f"{value:.6g}"), 9) if isinstance(value, float) else value

    return {label: [*map(plain, column.tolist())] for label, column in as_pandas(table).items()}
