"""The classes and fields of Dask's expressions that daskprep reads. Dask documents none of them.

To find what relies on a name, search the package for it.
"""

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
from dask.task_spec import Alias, DataNode, Task

from daskprep.engine.frames.expressions import name_of, tasks_of
from daskprep.engine.runtime.graphs import frame_graph

TABLE = pd.DataFrame({"a": [1.0, 2, 3, 4], "b": [5.0, None, 7, 8]})
STEPS = {
    "Abs": lambda f: f.abs(),
    "AddPrefix": lambda f: f.add_prefix("x"),
    "AddSuffix": lambda f: f.add_suffix("x"),
    "Assign": lambda f: f.assign(c=1),
    "AsType": lambda f: f.astype("float32"),
    "Clip": lambda f: f.clip(0, 1),
    "ColumnsSetter": lambda f: setattr(f, "columns", ["c", "d"]) or f,
    "Drop": lambda f: f.drop(columns="a"),
    "DropnaFrame": lambda f: f.dropna(),
    "Fillna": lambda f: f.fillna(0),
    "Filter": lambda f: f[f.a > 1],
    "Invert": lambda f: ~f.isna(),
    "IsNa": lambda f: f.isna(),
    "MapPartitions": lambda f: f.map_partitions(abs),
    "Neg": lambda f: -f,
    "NotNull": lambda f: f.notnull(),
    "Projection": lambda f: f[["a"]],
    "RenameFrame": lambda f: f.rename(columns={"a": "c"}),
    "Round": lambda f: f.round(),
}
SERIES_STEPS = {
    "Between": lambda s: s.between(1, 2),
    "RenameSeries": lambda s: s.rename("c"),
    "ToFrame": lambda s: s.to_frame(),
}


@pytest.fixture
def frame():
    return dd.from_pandas(TABLE, npartitions=2)


@pytest.mark.parametrize("name", [*STEPS, *SERIES_STEPS])
def test_a_step_is_known_by_name_and_holds_its_input_as_frame(frame, name):
    step = (STEPS[name](frame) if name in STEPS else SERIES_STEPS[name](frame.a)).expr
    assert name_of(step) == name
    assert any(step.frame is earlier for earlier in step.dependencies())
    assert any(step.frame is operand for operand in step.operands)
    assert "FromPandas" in map(name_of, step.walk())


def test_arithmetic_and_comparisons_share_a_base_class(frame):
    for result in (frame.a + 1, frame.a > frame.b):
        assert "Binop" in [kind.__name__ for kind in type(result.expr).__mro__]


def test_a_frame_can_be_made_from_a_step(frame):
    step = frame[["b"]].expr
    assert (step.ndim, step.columns, frame.b.expr.ndim, frame.b.expr.columns) == (
        2,
        ["b"],
        1,
        ["b"],
    )
    assert dd.DataFrame(step.frame).compute().equals(TABLE)


def test_steps_show_their_options(frame):
    assigned = frame.assign(c=frame.b).expr
    assert (assigned.keys, [value.columns for value in assigned.vals]) == (["c"], [["b"]])
    assert frame.astype({"a": "int8"}).expr.operand("dtypes") == {"a": "int8"}
    assert frame.fillna({"b": 0}).expr.value == {"b": 0}
    join = frame.merge(frame[["a"]], on="a", suffixes=("", "_r")).expr
    assert (name_of(join), tuple(join.suffixes)) == ("Merge", ("", "_r"))
    assert (join.left.columns, join.right.columns) == (["a", "b"], ["a"])
    cut = frame.repartition(partition_size="1kB").expr
    assert name_of(cut).startswith("Repartition") and cut.partition_size


def test_from_pandas_keeps_the_table_as_it_was_given():
    table = TABLE.assign(c=pd.Series([1, None, 3, 4], dtype=object))
    step = dd.from_pandas(table, npartitions=2).expr
    assert name_of(step) == "FromPandas"
    assert step.frame.get("c").dtype == object and step.frame.index.equals(table.index)
    assert [len(node.value) for node in tasks_of(step) if isinstance(node, DataNode)] == [2, 2]


def test_text_is_converted_by_a_step_of_its_own():
    step = dd.from_map(lambda _: pd.DataFrame({"c": ["x"]}, dtype=object), [0]).expr
    assert name_of(step) == "ArrowStringConversion"
    assert any(operand is step.frame.func for operand in step.frame.operands)


def test_a_map_shows_its_arguments_and_can_be_given_another_function(frame):
    def times(rows, factor):
        return rows * factor

    step = frame.map_partitions(times, 3, meta=TABLE[:0]).expr
    assert step.func is times and step.operands[-1] == 3
    other = step.substitute_parameters({"frame": (-frame).expr, "func": pd.DataFrame.add})
    assert dd.DataFrame(other).compute().equals(3 - TABLE)


def test_a_frame_from_a_graph_keeps_that_very_graph():
    class Layer(dict):
        pass

    layer = Layer({("rows", 0): Task(("rows", 0), TABLE.head, 3)})
    made = dd.from_graph(layer, TABLE[:0], (None, None), list(layer), "rows")
    assert any(operand is layer for operand in made.expr.operands)
    assert [node.target for node in tasks_of(made.expr) if isinstance(node, Alias)] == list(layer)


def test_a_parquet_read_shows_its_files_and_options(tmp_path):
    TABLE.to_parquet(path := str(tmp_path / "file.parquet"))
    step = dd.read_parquet(path).expr
    assert step.path == path
    assert isinstance(step.operand("filesystem"), str | None)
    assert not step.operand("storage_options")
    [task] = tasks_of(step)
    read, [part] = task.func, task.args
    assert name_of(read) == "ParquetFunctionWrapper" and read.engine.__module__.startswith("dask.")
    assert read.fs.isfile((part[0] if isinstance(part, list) else part)["piece"][0])
    assert "dataset" in read.common_kwargs and read.index in (None, [None])
    assert read.meta.dtypes.equals(TABLE.dtypes)


def test_a_frame_that_is_assigned_to_takes_a_new_name(frame):
    before = frame.__dask_tokenize__()
    frame["a"] = 0
    assert frame.__dask_tokenize__() != before


def test_a_peer_to_peer_shuffle_shows_in_its_tasks(frame):
    with dask.config.set({"dataframe.shuffle.method": "p2p"}):
        graph, _ = frame_graph(frame.shuffle("a"))
    assert "P2PBarrierTask" in map(name_of, graph.values())
