"""Writing partitions as pieces of text, and joining them into one CSV file."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.engine.frames.wide_results import Pieces, frames_of
from daskprep.io.csv import formulas
from daskprep.io.csv.forms import float_text
from daskprep.io.encoding import as_text, check_labels, names_of, to_arrow
from daskprep.io.files import compression, suffix
from daskprep.io.staging import NEW, Stage
from daskprep.support.wording import plain
from daskprep.table import Column, Label
from daskprep.table.columns import column_of, is_text

_BATCH_CELLS = 2**19


@dataclass(frozen=True)
class CsvWriter:
    stage: Stage
    path: str
    labels: list[Label]
    index_names: list[str]
    """Empty if the index only numbers the rows."""

    @classmethod
    def of(cls, empty: pd.DataFrame, stage: Stage, path: str) -> CsvWriter:
        index, labels = empty.index, empty.columns.tolist()
        names = []
        if index.names != [None] or index.dtype.kind != "i":
            for level, name in enumerate(index.names):
                is_free = name is not None and name not in labels
                names.append(str(name) if is_free else f"index_{level}" if level else "index")
        if not names_of([*names, *labels]):
            raise ValueError("A table with no columns cannot be written as CSV.")
        return cls(stage, path, labels, names)

    def __call__(self, partition: pd.DataFrame | Pieces, number: int) -> None:
        with self.stage.create(str(number)) as file:
            for frame in frames_of(partition):
                self._append(frame, number, file)
                del frame  # or it would stay in memory while the next is made

    def _append(self, partition: pd.DataFrame, number: int, file: Any) -> None:
        check_labels(partition, number, self.labels)
        levels = [partition.index.get_level_values(n) for n in range(len(self.index_names))]
        columns = [*map(column_of, levels), *(column_of(s) for _, s in partition.items())]
        labels = [*self.index_names, *self.labels]
        length = 1 + _BATCH_CELLS // len(columns)
        for start in range(0, len(partition), length):
            pieces = [column[start : start + length] for column in columns]
            file.write(self._lines(list(map(_cells, pieces, labels))))

    def _lines(self, columns: list[Any]) -> Any:
        sep = "," if suffix(self.path) == ".csv" else "\t"
        last = pc.binary_join_element_wise(columns[-1].fill_null("NA"), "\n", "")
        lines = pc.binary_join_element_wise(
            *columns[:-1], last, sep, null_handling="replace", null_replacement="NA"
        )
        return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()

    def join(self, n_partitions: int) -> None:
        filesystem = self.stage.filesystem
        names = names_of([*self.index_names, *self.labels])
        with filesystem.open(self.stage / NEW, "wb", compression=compression(self.path)) as file:
            file.write(memoryview(self._lines([_quoted(pa.array([name])) for name in names])))
            for number in range(n_partitions):
                with filesystem.open(self.stage / str(number)) as piece:
                    shutil.copyfileobj(piece, file, 2**20)
                filesystem.rm_file(self.stage / str(number))


def _cells(column: Column, label: Label) -> pa.Array:
    """Numbers, booleans and dates bare; all else in quotes, which tells ``read`` it is text."""
    if isinstance(column, pd.Categorical):
        codes = pa.array(column.codes, mask=column.codes < 0)
        return _cells(column_of(column.categories), label).take(codes)
    try:
        values = to_arrow(column, label)
    except (ValueError, TypeError):
        # Arrow needs one type for a column, but a line of text does not.
        return _as_words(column, label)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind, types = values.type, pa.types
    if is_text(kind) or types.is_null(kind):
        return _quoted(values.cast(pa.string()))
    if types.is_floating(kind):
        return float_text(values.cast(pa.float32()) if types.is_float16(kind) else values)
    if types.is_timestamp(kind):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
    if any(
        is_a(kind) for is_a in (types.is_integer, types.is_boolean, types.is_decimal, types.is_date)
    ):
        return values.cast(pa.string())
    return _as_words(column, label)


def _as_words(column: Column, label: Label) -> pa.Array:
    # NumPy would give a duration in microseconds.
    boxed = pd.array(column) if column.dtype.kind == "m" else column
    try:
        return _quoted(as_text(boxed).cast(pa.string()))
    except UnicodeError as error:
        raise ValueError(
            f"Cannot write column {label!r}: {plain(error)}. Correct or remove that text."
        ) from None


def _quoted(text: pa.Array) -> pa.Array:
    doubled = pc.replace_substring(formulas.disarm(text), '"', '""')
    return pc.binary_join_element_wise('"', doubled, '"', "")
