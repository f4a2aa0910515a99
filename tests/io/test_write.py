import datetime
import errno
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import daskprep as dp
from daskprep.io import atomic
from tests.helpers import Watched, cut, every_layout
from tests.io.test_read import mixed

OLD = pd.DataFrame({"old": [1.5, 2.5]})
NEW = pd.DataFrame({"x": np.random.default_rng(0).normal(size=4000)})
PART = "out/part.0.parquet"
both_formats = pytest.mark.parametrize("path", ["out", "out.csv"])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder="."):
    paths = Path(folder).rglob("*")
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in paths}


@contextmanager
def leaves_everything_as_it_was():
    before = contents()
    yield
    assert contents() == before


def read_file(path, _):
    return pd.read_parquet(path)


def failing(error):
    def check(part):
        if 3000 in part.index:
            raise error
        return part

    return dd.from_pandas(NEW, 4).map_partitions(check, meta=NEW[:0])


@every_layout
@pytest.mark.parametrize("index", [None, "day", "text", ["int", "size"]])
def test_a_table_reads_back_the_same_here_and_in_pandas(layout, index):
    table = mixed() if index is None else mixed().set_index(index)
    dp.write(layout(table), "out")
    assert_frame_equal(dp.read("out").compute(), table)
    assert_frame_equal(pd.read_parquet("out"), table)


def test_row_numbers_take_no_column_and_gaps_are_nulls():
    dp.write(cut(pd.DataFrame({"x": [1.0, np.nan, 3.0]}), [1]), "out")
    assert pq.read_table("out").to_pydict() == {"x": [1.0, None, 3.0]}


@pytest.mark.parametrize("labels", [[0, 1, 2, 5, 6, 9], [7, 3, 9, 1, 1, 4], [0, 5, 0, 1, 0, 1]])
def test_row_labels_survive_and_all_files_have_one_schema(labels):
    table = pd.DataFrame({"x": 1.0}, labels)
    dp.write(cut(table, [2, 3]), "out")
    assert_frame_equal(dp.read("out").compute(), table)
    assert len({pq.read_schema(path).remove_metadata() for path in Path("out").iterdir()}) == 1


def test_partitions_whose_dtypes_differ_from_the_meta_are_widened():
    parts = [pd.DataFrame({"x": [1], "t": [None]}), pd.DataFrame({"x": [0.5], "t": ["a"]})]
    dp.write(dd.from_map(lambda n: parts[n], [0, 1], meta=parts[0][:0]), "out")
    assert pq.read_table("out").to_pydict() == {"x": [1.0, 0.5], "t": [None, "a"]}


@every_layout
def test_categories_of_any_type_keep_their_order_and_unused_levels(layout):
    table = pd.DataFrame({"gear": pd.Categorical([3, 5, None, 3], [5, 4, 3], ordered=True)})
    dp.write(layout(table.assign(band=pd.cut([1, 2, 3, 30], [0, 2, 10, 50]))), "out")
    result = dp.read("out").compute()
    assert_frame_equal(result[["gear"]], table)
    assert result.band.cat.categories.tolist() == ["(0, 2]", "(2, 10]", "(10, 50]"]


def test_unknown_categories_are_written_by_value():
    table = pd.DataFrame({"g": ["b", "a", None, "c"], "n": [2, 1, 3, 3]})
    dp.write(cut(table, [2, 3, 3]).astype("category"), "out")
    assert_frame_equal(dp.read("out").compute(), table)


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, chunks=2)])
def test_an_array_is_written_with_numbered_columns(wrap):
    array = np.arange(12.0).reshape(4, 3)
    dp.write(wrap(array), "out")
    assert_frame_equal(dp.read("out").compute(), pd.DataFrame(array))


def test_labels_that_are_not_text_come_back_unless_they_clash():
    table = pd.DataFrame([[1.0, 2.0, 3.0]], columns=[0, "PC1", 2.5])
    dp.write(table, "out")
    assert_frame_equal(dp.read("out").compute(), table)
    with pytest.raises(ValueError, match="More than one column would be called '0'"):
        dp.write(table.rename(columns={"PC1": "0"}), "other")


@both_formats
def test_each_partition_is_computed_once_and_rows_keep_their_order(path):
    watched = Watched(NEW, 12)
    dp.write(watched.frame, f"new/folder/{path}", allow_parallel=False)
    assert watched.scans == 1
    assert_frame_equal(dp.read(f"new/folder/{path}").compute(), NEW, check_exact=True)


@both_formats
@pytest.mark.parametrize("can_exchange", [True, False])
def test_output_is_replaced_only_with_overwrite(path, can_exchange, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(atomic, "_exchange", lambda *_: False)
    dp.write(cut(NEW, [1, 2]), path)
    os.chmod(path, 0o700)
    with leaves_everything_as_it_was(), pytest.raises(FileExistsError, match="overwrite=True"):
        dp.write(OLD, path)
    dp.write(OLD, path, overwrite=True)
    assert_frame_equal(dp.read(path).compute(), OLD)
    assert os.listdir() == [path]
    assert os.stat(path).st_mode & 0o777 == 0o700


@both_formats
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failing_partition_or_ctrl_c_leaves_the_old_output(path, error):
    dp.write(OLD, path)
    with leaves_everything_as_it_was(), pytest.raises(error):
        dp.write(failing(error), path, overwrite=True)


def test_ctrl_c_between_two_renames_puts_the_old_folder_back(monkeypatch):
    dp.write(OLD, "out")
    rename = os.rename

    def interrupted(source, destination):
        if source.endswith("/new"):
            raise KeyboardInterrupt
        rename(source, destination)

    monkeypatch.setattr(atomic, "_exchange", lambda *_: False)
    monkeypatch.setattr(os, "rename", interrupted)
    with leaves_everything_as_it_was(), pytest.raises(KeyboardInterrupt):
        dp.write(NEW, "out", overwrite=True)


@pytest.mark.parametrize("path", ["out", "out.csv", "model"])
def test_running_out_of_room_leaves_the_old_output(path):
    def put(table):
        if path == "model":
            dp.PreProcess(["center"]).fit(table.T.reset_index(drop=True)).save(path, True)
        else:
            dp.write(table, path, overwrite=True)

    put(OLD)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with leaves_everything_as_it_was():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
        try:
            with pytest.raises(OSError, match=f"Cannot write .*{path}") as caught:
                put(NEW)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG


KILLED_WRITE = """
import os, dask.dataframe as dd, pandas as pd, daskprep as dp
table = pd.DataFrame({"x": [1.0]})
def part(number):
    if any(name.startswith("part.") for folder, _, names in os.walk(".") for name in names
           if folder.endswith("new")):
        os.kill(os.getpid(), 9)
    return table
dp.write(dd.from_map(part, range(4), meta=table[:0]), "out", True, allow_parallel=False)
"""


def test_a_kill_leaves_the_old_output_and_the_next_write_clears_the_remains():
    dp.write(OLD, "out")
    assert subprocess.run([sys.executable, "-c", KILLED_WRITE]).returncode == -signal.SIGKILL
    assert len(os.listdir()) == 2
    assert_frame_equal(dp.read(".").compute(), OLD)
    dp.write(NEW, "out", overwrite=True)
    assert os.listdir() == ["out"]


def test_a_killed_worker_changes_no_byte_of_the_output(client, tmp_path):
    alive = tmp_path / "alive"

    def die_once(part):
        if 3000 in part.index and alive.exists():
            alive.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = dd.from_pandas(NEW, 8).map_partitions(die_once, meta=NEW[:0])
    dp.write(frame, "calm")
    alive.touch()
    dp.write(frame, "killed")
    client.wait_for_workers(2)
    assert not alive.exists()
    assert contents("killed") == contents("calm")
    assert_frame_equal(dp.read("killed").compute(), NEW)


@both_formats
def test_workers_in_another_directory_write_here_and_clean_up_after_a_failure(client, path):
    os.mkdir("here")
    os.chdir("here")
    assert os.getcwd() not in client.run(os.getcwd).values()
    dp.write(dd.from_pandas(NEW, 3), path)
    assert_frame_equal(dp.read(path).compute(), NEW)
    with leaves_everything_as_it_was(), pytest.raises(ZeroDivisionError):
        dp.write(failing(ZeroDivisionError), path, overwrite=True)


def test_a_place_that_workers_cannot_see_is_an_error(client):
    with pytest.raises(FileNotFoundError, match="A worker cannot see"):
        dp.write(dd.from_pandas(NEW, 2), "memory://unshared/out")


@pytest.mark.parametrize(
    ("path", "reader"),
    [
        ("out", dp.read),
        ("out", lambda path: dp.read(f"{path}/*.parquet")),
        ("out", lambda path: dp.read("link")),
        ("out", dd.read_parquet),
        ("out", lambda path: dd.read_parquet(os.path.abspath(path), filesystem="arrow")),
        ("out", lambda path: dd.from_delayed(dd.read_parquet(path).to_delayed())),
        ("out", lambda path: dd.from_map(pd.read_parquet, list(Path(path).iterdir()))),
        ("out", lambda path: dd.from_map(lambda _: pd.read_parquet(PART), [0])),
        ("out", lambda path: dd.from_map(partial(read_file, PART), [0])),
        ("out.csv", dp.read),
        ("out.csv", dd.read_csv),
    ],
)
def test_writing_over_the_input_is_refused(path, reader):
    dp.write(OLD, path)
    os.symlink(path, "link")
    with leaves_everything_as_it_was(), pytest.raises(ValueError, match="the data is read from"):
        dp.write(reader(path) + 1, path, overwrite=True)


def test_writing_into_the_input_folder_is_refused_but_beside_an_input_file_is_not():
    dp.write(OLD, "data")
    with pytest.raises(ValueError, match="inside the folder that the data is read from"):
        dp.write(dp.read("data"), "data/more")
    dp.write(dp.read("data/part.0.parquet"), "data/more")
    assert len(dp.read("data/more")) == 2


@pytest.mark.parametrize("other", ["notes.txt", "customers.parquet", "more/part.0.parquet"])
def test_a_folder_that_holds_other_things_is_never_replaced(other):
    dp.write(OLD, "out")
    Path("out", other).parent.mkdir(exist_ok=True)
    Path("out", other).touch()
    with leaves_everything_as_it_was(), pytest.raises(ValueError, match=other.split("/")[0]):
        dp.write(NEW, "out", overwrite=True)


def test_a_file_of_another_kind_is_never_replaced():
    Path("notes.txt").write_text("keep")
    with leaves_everything_as_it_was(), pytest.raises(ValueError, match="not Parquet"):
        dp.write(NEW, "notes.txt", overwrite=True)


def test_an_empty_folder_needs_no_overwrite_and_a_link_stays_a_link():
    os.mkdir("real")
    os.symlink("real", "out")
    dp.write(OLD, "out")
    assert os.path.islink("out")
    assert_frame_equal(dp.read("real").compute(), OLD)


@both_formats
def test_a_url_is_written_all_or_nothing(path, tmp_path):
    url, store = f"memory://{tmp_path.name}/{path}", fsspec.filesystem("memory")
    dp.write(cut(NEW, [1, 2]), url)
    dp.write(OLD, url, overwrite=True)
    with pytest.raises(ZeroDivisionError):
        dp.write(failing(ZeroDivisionError), url, overwrite=True)
    with pytest.raises(ValueError, match="the data is read from"):
        dp.write(dp.read(url), url, overwrite=True)
    assert_frame_equal(dp.read(url).compute(), OLD)
    assert len(store.find(f"/{tmp_path.name}")) == 1


@pytest.mark.parametrize("pattern", ["", "/*.parquet"])
def test_a_remote_folder_whose_write_was_cut_short_is_refused(tmp_path, monkeypatch, pattern):
    url, store = f"memory://{tmp_path.name}/out", fsspec.filesystem("memory")
    send = type(store).put_file

    def disconnected(*_):
        raise ConnectionError

    def interrupted(self, source, destination):
        (disconnected if store.exists(url) else send)(self, source, destination)

    monkeypatch.setattr(type(store), "put_file", interrupted)
    monkeypatch.setattr(type(store), "rm", disconnected)
    with pytest.raises(OSError, match="ConnectionError"):
        dp.write(cut(NEW, [1]), url, allow_parallel=False)
    with pytest.raises(ValueError, match="was not written to the end"):
        dp.read(url + pattern)


def test_times_among_dates_are_refused_rather_than_cut(tmp_path):
    moments = [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 2, 9, 30)]
    with pytest.raises(ValueError, match="'when': it mixes dates with times"):
        dp.write(pd.DataFrame({"when": moments}, dtype=object), tmp_path / "out.parquet")


@both_formats
def test_a_url_with_brackets_is_a_name_and_spares_what_it_would_match(path, tmp_path):
    root, store = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    dp.write(OLD, f"{root}/run1/{path}")
    dp.write(OLD, f"{root}/run[12]/{path}")
    dp.write(NEW, f"{root}/run[12]/{path}", overwrite=True)
    assert_frame_equal(dp.read(f"{root}/run1/{path}").compute(), OLD)
    assert_frame_equal(dp.read(f"{root}/run[12]/{path}").compute(), NEW)
    assert len(store.find(root)) == 2


@both_formats
def test_new_files_are_on_the_disk_before_they_replace_the_old(path, monkeypatch):
    dp.write(OLD, path)
    old, flushed, flush = os.stat(path).st_ino, set(), os.fsync

    def watched(descriptor):
        flush(descriptor)
        if os.stat(path).st_ino == old:
            flushed.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", watched)
    dp.write(cut(NEW, [1, 2]), path, overwrite=True)
    assert flushed == {file.stat().st_ino for file in [Path(path), *Path(path).glob("*")]}


@pytest.mark.parametrize("dtype", ["Int8", "int8[pyarrow]"])
@pytest.mark.parametrize("wider", [0.5, 1000])
def test_pandas_reads_a_nullable_column_that_was_widened(dtype, wider):
    parts = [pd.DataFrame({"x": [1]}, dtype=dtype), pd.DataFrame({"x": [wider]})]
    dp.write(dd.from_map(lambda n: parts[n], [0, 1], meta=parts[0][:0]), "out")
    assert pd.read_parquet("out").x.tolist() == [1, wider]


def test_integers_that_widening_would_round_are_refused_by_name():
    parts = [pd.DataFrame({"id": [2**60 + 1]}), pd.DataFrame({"id": [0.5]})]
    with leaves_everything_as_it_was(), pytest.raises(ValueError, match="Column 'id' is int64"):
        dp.write(dd.from_map(lambda n: parts[n], [0, 1], meta=parts[0][:0]), "out")
