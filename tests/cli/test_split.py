import os
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import daskprep as dp
from daskprep.io import atomic
from tests.cli.test_cli import run, succeed
from tests.io.test_write import leaves_everything_as_it_was

SALES = pd.DataFrame(
    {
        "n": np.arange(100),
        "day": pd.date_range("2024-01-01", periods=100)[::-1],
        "shop": np.arange(100) % 10,
        "sold": ["yes"] * 10 + ["no"] * 90,
    }
)


@pytest.fixture(autouse=True)
def _sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SALES.to_parquet("sales.parquet")


def sides(flags, source="sales.parquet", paths=("train", "test")):
    succeed(f"split {source} {' '.join(paths)} --overwrite {flags}")
    train, test = (dp.read(path).compute() for path in paths)
    assert sorted([*train.n, *test.n]) == SALES.n.tolist()
    return train, test


def test_each_class_is_split_as_in_python(client):
    train, test = sides(f"--y sold --scheduler {client.scheduler.address}")
    assert test.sold.value_counts().to_dict() == {"no": 18, "yes": 2}
    assert_frame_equal(train, dp.create_data_partition(SALES, "sold", p=0.8)[0])


def test_the_share_and_the_seed_are_those_given_from_csv_to_csv():
    SALES.to_csv("sales.csv", index=False)
    train, _ = sides("--y sold --p 0.5 --random-state 3", "sales.csv", ("a.csv", "b.csv"))
    expected, _ = dp.create_data_partition(SALES, "sold", p=0.5, random_state=3)
    assert train.n.tolist() == expected.n.tolist()


def test_no_group_is_on_both_sides():
    train, test = sides("--y sold --group-by shop")
    assert len(test) == 20
    assert set(train.shop).isdisjoint(test.shop)


@pytest.mark.parametrize(("column", "at"), [("day", "2024-03-01"), ("n", 70)])
def test_a_split_by_time_starts_the_test_side_at_that_moment(column, at):
    train, _ = sides(f"--y sold --time {column} --at {at}")
    assert train.n.tolist() == SALES.n[SALES[column] < at].tolist()


def test_an_id_is_kept_as_written():
    Path("ids.csv").write_text("id,n\n1.10,1\n+441234,2\n")
    succeed("split ids.csv a.csv b.csv --time n --at 2 --id id")
    assert [pd.read_csv(f"{side}.csv", dtype=str).id[0] for side in "ab"] == ["1.10", "+441234"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a b", "Give --y"),
        ("a b --y sald", "Did you mean 'sold'"),
        ("a b --y sold --p 1", "--p"),
        ("a b --time day", "go together"),
        ("a b --time day --at 2024-02-01 --p 0.5", "leave out --p"),
        ("a b --time day --at 2030-01-01", "one side with no rows"),
        ("a ./a --y sold", "its own path"),
        ("a/b a --y sold", "its own path"),
        ("a b.xlsx --y sold", "not Parquet, CSV or TSV"),
        ("a sales.parquet --y sold", "--overwrite"),
        ("a sales.parquet --y sold --overwrite", "the data is read from it"),
    ],
)
def test_a_mistake_writes_neither_side(line, message):
    with leaves_everything_as_it_was():
        result = run(f"split sales.parquet {line}")
    assert result.exit_code in (1, 2)
    assert message in result.stderr


@pytest.mark.parametrize("paths", [("train", "test"), ("train.csv", "test.csv")], ids=str)
@pytest.mark.parametrize("has_old", [False, True])
@pytest.mark.parametrize("is_in_place", [False, True])
def test_ctrl_c_as_the_second_side_is_put_in_place_takes_both_back(
    paths, has_old, is_in_place, monkeypatch
):
    if has_old:
        sides("--y sold --p 0.5", paths=paths)
    publish, waiting = atomic.publish, [paths[1]]

    def interrupted(stage, target, swap):
        if os.path.basename(target.path) not in waiting:
            return publish(stage, target, swap)
        waiting.clear()
        if is_in_place:
            publish(stage, target, swap)
        raise KeyboardInterrupt

    monkeypatch.setattr(atomic, "publish", interrupted)
    with leaves_everything_as_it_was():
        assert run("split sales.parquet --y sold --overwrite", *paths).exit_code == 130


@pytest.mark.parametrize("ending", ["", ".csv"])
def test_on_a_store_a_side_that_fails_takes_the_other_with_it(ending, tmp_path, monkeypatch):
    store, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    send = type(store).put_file

    def refusing(self, source, destination):
        if f"/b{ending}" in destination:
            raise ConnectionError
        send(self, source, destination)

    monkeypatch.setattr(type(store), "put_file", refusing)
    result = run(f"split sales.parquet {folder}/a{ending} {folder}/b{ending} --y sold")
    assert "ConnectionError" in result.stderr
    assert store.find(folder) == []
