"""Generated tables on disk, and each library's way to read them."""

from __future__ import annotations

import hashlib
import inspect
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

import daskprep as dp
from benchmarks import generators

DATA = Path(__file__).parent / "data"
FEWEST_ROWS = 2000
GAP_SHARE = 0.03


@dataclass(frozen=True)
class Table:
    """The recipe for a table. Equal recipes give equal files."""

    generator: Callable[[np.random.Generator, int, int], generators.Columns]
    rows: int
    width: int
    n_files: int = 16
    gappy_columns: int = 0
    """How many of the first columns have gaps."""
    form: Literal["plain", "nullable", "arrow", "float32", "sorted", "csv", "raw"] = "plain"
    """``raw`` is Parquet with no compression and no dictionaries."""
    seed: int = 0
    only: list[str] | None = field(default=None, hash=False)
    """The columns to write, if not all."""

    def scaled(self, scale: float) -> Table:
        return replace(self, rows=max(round(self.rows * scale), min(self.rows, FEWEST_ROWS)))

    def second_shape(self) -> Table:
        """About as many cells, in fewer rows and files, from another seed."""
        return replace(
            self,
            rows=self.rows * 3 // 5,
            width=self.width * 8 // 5,
            n_files=max(1, self.n_files * 2 // 3),
            gappy_columns=self.gappy_columns * 8 // 5,
            seed=self.seed + 1,
        )

    def cached(self) -> Files:
        """Written to ``benchmarks/data`` once for each version of its generator's file."""
        source = Path(inspect.getfile(self.generator)).read_text()
        recipe = repr(replace(self, generator=source)).encode()
        name = f"{self.generator.__name__}-{self.rows}-{hashlib.sha256(recipe).hexdigest()[:10]}"
        folder = DATA / name
        if not folder.exists():
            unfinished = folder.with_suffix(".partial")
            shutil.rmtree(unfinished, ignore_errors=True)
            self.write(unfinished).path.rename(folder)
        return Files(folder, self)

    def write(self, folder: Path) -> Files:
        folder.mkdir(parents=True)
        with threadpool_limits(1), ThreadPoolExecutor(min(CPU_COUNT, 8)) as pool:
            list(pool.map(lambda number: self._write_file(folder, number), range(self.n_files)))
        return Files(folder, self)

    def _write_file(self, folder: Path, number: int) -> None:
        part, path = self.part(number), folder / f"{number:05}"
        if self.form == "csv":
            pyarrow.csv.write_csv(part, path.with_suffix(".csv"))
        elif self.form == "raw":
            plain = {"compression": None, "use_dictionary": False}
            pq.write_table(part, path.with_suffix(".parquet"), **plain)
        else:
            pq.write_table(part, path.with_suffix(".parquet"))

    def part(self, number: int) -> pa.Table:
        rng = np.random.default_rng([self.seed, number])
        rows = len(range(number, self.rows, self.n_files))
        columns = self.generator(rng, rows, self.width)
        if self.form == "sorted":
            # Each file's values lie above those of the file before it.
            columns = {c: np.sort(x) + number * np.ptp(x) * 2 for c, x in columns.items()}
        part = pa.table(columns)
        for i, label in enumerate(part.column_names[: self.gappy_columns]):
            gaps = rng.random(rows) < GAP_SHARE
            part = part.set_column(i, label, part[label].take(pa.array(np.arange(rows), mask=gaps)))
        part = part.select(self.only or part.column_names)
        # pandas records its dtypes in the file, and readers restore them.
        if self.form == "nullable":
            nullable = {pa.float64(): pd.Float64Dtype(), pa.int64(): pd.Int64Dtype()}
            return pa.table(part.to_pandas(types_mapper=nullable.get))
        if self.form == "arrow":
            return pa.table(part.to_pandas(types_mapper=pd.ArrowDtype))
        if self.form == "float32":
            return part.cast(pa.schema(dict.fromkeys(part.column_names, pa.float32())))
        return part


@dataclass(frozen=True)
class Files:
    path: Path
    table: Table
    columns: list[str] | None = None
    """Those that a job uses, if not all."""

    @property
    def paths(self) -> list[Path]:
        return sorted(self.path.iterdir())

    @property
    def _is_csv(self) -> bool:
        return self.table.form == "csv"

    def _select(self, frame: Any) -> Any:
        return frame if self.columns is None else frame[self.columns]

    def daskprep(self) -> dd.DataFrame:
        return self._select(dp.read(self.path))

    def dask(self) -> dd.DataFrame:
        return self._select(dd.read_csv(self.paths) if self._is_csv else dd.read_parquet(self.path))

    def pandas(self) -> pd.DataFrame:
        if self._is_csv:
            parts = [pd.read_csv(path, engine="pyarrow") for path in self.paths]
            return self._select(pd.concat(parts, ignore_index=True))
        return pd.read_parquet(self.path, columns=self.columns)

    @cached_property
    def in_memory(self) -> pd.DataFrame:
        return self.pandas()

    def polars(self) -> Any:
        import polars as pl  # only the peers need it; the checks of scale run without

        lazy = (pl.scan_csv if self._is_csv else pl.scan_parquet)(self.paths)
        return lazy.select(self.columns or pl.all()).collect()

    def numpy(self) -> np.ndarray:
        """By way of Polars, which is the quickest."""
        return self.polars().to_numpy(writable=True)

    def bare_read(self) -> None:
        """Decode every file with Arrow, a file a core, and keep nothing."""

        def decode(path: Path) -> None:
            if self._is_csv:
                pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False))
            else:
                pq.ParquetFile(path).read(self.columns, use_threads=False)

        with ThreadPoolExecutor(CPU_COUNT) as pool:
            list(pool.map(decode, self.paths))


TALL = Table(generators.tall, 2_000_000, 50)
GAPS = replace(TALL, gappy_columns=8)
WIDE = Table(generators.tall, 80_000, 1000)
ORDERS = Table(generators.orders, 4_000_000, 14, gappy_columns=6)
FACTORS = Table(generators.factors, 4_000_000, 6)
SMALL = Table(generators.dense, 2000, 20, n_files=1)
