"""Writing each partition as a Parquet file, all with one schema."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from daskprep.io.encoding import check_labels, names_of
from daskprep.io.parquet.extras import Extras
from daskprep.io.parquet.footers import EXTRAS_KEY
from daskprep.io.parquet.parts import PARTITION_BYTES
from daskprep.io.parquet.tables import to_table
from daskprep.io.parquet.widening import Stored, Types, common_types, fits, types_of, widened
from daskprep.io.staging import Stage
from daskprep.io.stores import reaching
from daskprep.io.uploads import Upload
from daskprep.table import Label

_UNNAMED_INDEX = "__index_level_0__"


@dataclass(frozen=True)
class PartWriter:
    stage: Stage | Upload
    labels: list[Label]
    n_partitions: int

    def name(self, number: int) -> str:
        return self.stage.part(number, self.n_partitions)

    def __call__(self, partition: pd.DataFrame | Iterable[pd.DataFrame], number: int) -> Types:
        """Write one frame, or one or more as they come, and say what types the file has."""
        frames = [partition] if isinstance(partition, pd.DataFrame) else partition
        with self.stage.pending(self.name(number)) as path:
            # A file has one schema, so frames that differ are written apart, then joined.
            runs = groupby(self._tables(frames, number), _Continuity())
            written = {f"{path}.{n}": _write(run, f"{path}.{n}") for n, (_, run) in enumerate(runs)}
            if len(written) == 1:
                os.replace(f"{path}.0", path)
                return written[f"{path}.0"]
            common = common_types(list(written.values()), self._names(), "piece")
            schemas = list(map(pq.read_schema, written))
            if not _run_on([schema.pandas_metadata["index_columns"] for schema in schemas]):
                common.setdefault(_UNNAMED_INDEX, Stored(pa.int64()))
            extras = Extras.shared([Extras.decode(x.metadata[EXTRAS_KEY]) for x in schemas])
            tables = (x for run in written for x in _consumed(run, {EXTRAS_KEY: extras.encode()}))
            return _write((widened(table, common) for table in tables), path)

    def _names(self) -> set[str]:
        return set(names_of(self.labels))

    def _tables(self, frames: Iterable[pd.DataFrame], number: int) -> Iterator[pa.Table]:
        """Those with rows or, if there are none, one without."""
        empty, has_rows = None, False
        for frame in frames:
            check_labels(frame, number, self.labels)
            if len(frame):
                has_rows = True
                yield to_table(frame)
            else:
                empty = frame
            del frame  # or it would stay in memory while the next is made
        if not has_rows:
            yield to_table(pd.DataFrame(columns=self.labels) if empty is None else empty)

    def conform(self, written: list[Types]) -> None:
        """Write again those files whose types turned out narrower than the others'."""
        common = common_types(written, self._names(), "partition")
        for number, types in enumerate(written):
            if not fits(types, common):
                name = self.name(number)
                with self.stage.pending(name) as path:
                    with reaching(self.stage / name):
                        self.stage.filesystem.get_file(self.stage / name, f"{path}.0")
                    _write((widened(table, common) for table in _consumed(f"{path}.0", {})), path)


class _Continuity:
    """A key that stays the same while each table can follow the last in one file."""

    def __init__(self) -> None:
        self._n_rows = 0

    def __call__(self, table: pa.Table) -> Any:
        pandas = table.schema.pandas_metadata
        if isinstance(rows := pandas["index_columns"][0], dict):
            pandas["index_columns"] = rows["start"] - self._n_rows * rows["step"], rows["step"]
        self._n_rows += table.num_rows
        return table.schema, table.schema.metadata | {b"pandas": pandas}


def _run_on(indexes: list[list[Any]]) -> bool:
    """False for ranges that do not make one range. An index in columns needs nothing more."""
    ranges = [index[0] for index in indexes]
    if not all(isinstance(rows, dict) for rows in ranges):
        return True
    return all(a["step"] == b["step"] == 1 and a["stop"] == b["start"] for a, b in pairwise(ranges))


def _consumed(path: str, changes: dict[bytes, bytes]) -> Iterator[pa.Table]:
    """A scratch file's row groups, each with the metadata that it would have alone."""
    with pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file:
        metadata, pandas = file.schema_arrow.metadata | changes, file.schema_arrow.pandas_metadata
        for number in range(file.num_row_groups):
            table = file.read_row_group(number, use_threads=False)
            if isinstance(rows := pandas["index_columns"][0], dict):
                rows["stop"] = rows["start"] + table.num_rows * rows["step"]
            yield table.replace_schema_metadata(metadata | {b"pandas": json.dumps(pandas)})
            if isinstance(rows, dict):
                rows["start"] = rows["stop"]
    os.remove(path)


def _write(tables: Iterable[pa.Table], path: str) -> Types:
    """One or more tables with the same columns. What describes the first describes the file."""
    tables = iter(tables)
    table = next(tables)
    schema, types, n_rows = table.schema, types_of(table), table.num_rows
    with pa.OSFile(path, "wb") as file, _parquet_writer(file, schema, checksums=True) as writer:
        _add(writer, table)
        first_rows = n_rows
        del table  # or it would stay in memory while the next is made
        for table in tables:
            _add(writer, table)
            n_rows += table.num_rows
            blank = {name for name, stored in types_of(table).items() if stored.is_blank}
            types = {n: x if n in blank else x._replace(is_blank=False) for n, x in types.items()}
            del table
        pandas = schema.pandas_metadata
        if n_rows > first_rows and isinstance(rows := pandas["index_columns"][0], dict):
            rows["stop"] = rows["start"] + n_rows * rows["step"]
            schema = schema.with_metadata(schema.metadata | {b"pandas": json.dumps(pandas)})
            # Arrow reads the metadata from its own copy of the schema.
            own_copy = {b"ARROW:schema": base64.b64encode(schema.serialize())}
            writer.add_key_value_metadata(schema.metadata | own_copy)
    return types


def write_table(table: pa.Table, stage: Stage, name: str) -> None:
    """A temporary file, which is spared the cost of checksums."""
    with stage.create(name) as file, _parquet_writer(file, table.schema, checksums=False) as writer:
        _add(writer, table)


def _parquet_writer(file: Any, schema: pa.Schema, checksums: bool) -> pq.ParquetWriter:
    # Floats seldom repeat, so a dictionary of them costs most of the time and saves nothing.
    others = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=others,
        write_statistics=others,
        write_batch_size=2**14,
        write_page_checksum=checksums,
    )


def _add(writer: pq.ParquetWriter, table: pa.Table) -> None:
    size = max(table.get_total_buffer_size(), 8 * table.num_rows * table.num_columns, 1)
    writer.write_table(table, max(1, table.num_rows * PARTITION_BYTES // size))
