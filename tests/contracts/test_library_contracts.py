"""What daskprep relies on that its dependencies do not document, or document only by name.

When one of these fails after an upgrade, its comment names the code to look at.
"""

import dask
import dask.dataframe as dd
import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dask.base import get_scheduler
from dask.dataframe.io.utils import DataFrameIOFunction
from dask.order import order
from dask.task_spec import Task, TaskRef

from daskprep.engine.runtime.graphs import frame_graph
from daskprep.engine.runtime.settings import dtypes_as_given
from daskprep.engine.runtime.worker_memory import worker_limit

TABLE = pd.DataFrame(np.arange(640.0).reshape(80, 8), columns=list("abcdefgh"))


@pytest.fixture
def parquet(tmp_path):
    dd.from_pandas(TABLE, npartitions=8).to_parquet(tmp_path)
    return dd.read_parquet(tmp_path)


def tasks_of(frame):
    graph, keys = frame_graph(frame)
    return [graph[key] for key in keys]


def test_from_map_shows_its_function_and_arguments():
    # engine/sources/dask_source.py and engine/folds/subset.py call the reader themselves.
    def read(part, columns):
        return TABLE[columns]

    with dtypes_as_given():
        frame = dd.from_map(read, ["first", "second"], meta=TABLE[:0])
    assert frame.expr.func is read
    assert getattr((frame + 1).expr, "func", None) is not read
    assert type(frame[["b"]].expr).__name__ == "Projection"
    assert frame[["b"]].expr.frame.func is read
    task = tasks_of(frame[["b"]])[1]
    assert (task.func, task.args, task.kwargs) == (read, ("second",), {"columns": ["b"]})
    assert not task.dependencies


def test_a_parquet_read_is_known_by_name_and_can_be_narrowed(parquet):
    # DaskSource.map, and _projected in engine/folds/subset.py.
    assert type(parquet.expr).__name__.startswith("ReadParquet")
    task = tasks_of(parquet)[0]
    assert isinstance(task.func, DataFrameIOFunction)
    assert task.func.project_columns(["b"])(*task.args).equals(TABLE[["b"]][:10])


def test_a_setting_stops_dask_from_merging_the_files_of_a_narrow_read(parquet):
    # stable_partitions in engine/runtime/settings.py.
    narrow = parquet[["a"]] + 1
    assert narrow.optimize().npartitions < len(tasks_of(narrow)) == 8


def test_a_frame_can_be_made_from_a_graph():
    # engine/frames/from_graph.py.
    graph = {("rows", 0): Task(("rows", 0), TABLE.head, 3)}
    frame = dd.from_graph(graph, TABLE[:0], (None, None), list(graph), "subset")
    assert frame.compute().equals(TABLE[:3])


def test_the_scheduler_of_a_cluster_is_a_method_of_its_client(client):
    # active_client in engine/runtime/execute.py.
    assert get_scheduler().__self__ is client
    with dask.config.set(scheduler="threads"):
        assert not hasattr(get_scheduler(), "__self__")


def test_a_worker_knows_its_memory_limit(client):
    assert client.submit(worker_limit).result() == 2 * 10**9


def test_numba_names_its_cache_after_the_qualified_name(tmp_path, monkeypatch):
    # kernel in kernels/compiler.py puts a checksum of all the kernels' source there.
    def double(x):
        return 2 * x

    double.__qualname__ = "double_checksum"
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled = numba.njit(double, no_cfunc_wrapper=True)
    compiled.enable_caching()
    compiled.compile((numba.int64,))
    compiled.disable_compile()
    assert any(tmp_path.rglob("*double_checksum*.nbi"))
    with pytest.raises(TypeError):
        compiled(np.ones(2))


def test_order_ranks_a_task_after_those_it_needs():
    # _one_at_a_time in engine/runtime/execute.py would otherwise make a cycle.
    rank = order({"a": Task("a", abs, TaskRef("b")), "b": Task("b", abs, TaskRef("c")), "c": None})
    assert rank.get("c", -1) < rank["b"] < rank["a"]


def test_arrow_decodes_a_file_into_memory_that_can_be_written(tmp_path):
    # Field.decode in io/fields.py hands that memory to pandas.
    TABLE.to_parquet(tmp_path / "file", compression=None, use_dictionary=False)
    with pa.OSFile(str(tmp_path / "file")) as source:
        assert pq.ParquetFile(source).read(["a"])["a"].chunk(0).buffers()[1].is_mutable


def test_arrow_passes_over_absent_columns_and_counts_rows_without_any(tmp_path):
    # ParquetReader asks for columns that only a folder's name holds.
    TABLE.to_parquet(tmp_path / "file", row_group_size=30)
    with pq.ParquetFile(tmp_path / "file") as file:
        assert file.read_row_groups([0], ["a", "absent"]).column_names == ["a"]
        assert sum(batch.num_rows for batch in file.iter_batches(7, [1, 2], ["absent"])) == 50


def test_the_first_row_of_a_categorical_comes_with_every_category(tmp_path):
    # _levels in io/parquet/categories.py reads no further.
    pd.DataFrame({"c": pd.Categorical([None, "a"], ["z", "a"])}).to_parquet(tmp_path / "file")
    with pq.ParquetFile(tmp_path / "file") as file:
        assert next(file.iter_batches(1))["c"].dictionary.to_pylist() == ["z", "a"]
