"""Lazy results that are far wider than their input. The budget is shrunk to fit small tables."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from daskprep.cli import main
from daskprep.engine.frames import maps, wide_results
from daskprep.support.budget import IDLE_BYTES
from tests.helpers import Watched, assert_close, cut

N_LEVELS, N_ROWS, MOST_ROWS = 20, 600, 50
rng = np.random.default_rng(0)
TOWNS = pd.DataFrame(
    {
        "town": pd.array([f"t{i:02}" for i in rng.integers(N_LEVELS, size=N_ROWS)], dtype="str"),
        "row": np.arange(N_ROWS, dtype=float),
    }
)
EXPECTED = pd.get_dummies(TOWNS, prefix_sep=".", dtype="float32").iloc[:, np.r_[1:21, 0]]


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(wide_results, "PIECE_BYTES", (4 * N_LEVELS + 8) * MOST_ROWS)
    monkeypatch.setattr(wide_results, "LARGEST_BYTES", 8 * (N_LEVELS + 1) * MOST_ROWS)


@pytest.fixture
def no_room(monkeypatch):
    """In this process, a partition that is made whole is refused."""
    monkeypatch.setattr(wide_results, "machine_bytes", lambda: IDLE_BYTES)


@pytest.fixture(scope="module")
def dummies():
    return dp.DummyVars().fit(TOWNS)


def two_files(folder, index=None):
    folder.mkdir()
    for i, half in enumerate([TOWNS[:400], TOWNS[400:]]):
        half.reset_index(drop=True).to_parquet(folder / f"{i}.parquet", index=index)
    return folder


def one_file(path, index=TOWNS.index):
    TOWNS.set_axis(index).to_parquet(path)
    return path


CUT = {
    "dp.read": lambda path: dp.read(two_files(path)),
    "filtered": lambda path: (data := dp.read(two_files(path)))[data.row >= 0],
    "split": lambda path: dp.create_data_partition(dp.read(one_file(path)), "row", p=0.9)[0],
    "one file": lambda path: dd.read_parquet(one_file(path)),
    "pandas": lambda _: dd.from_pandas(TOWNS, npartitions=2),
    "repeated labels": lambda _: dd.from_pandas(TOWNS.set_axis(TOWNS.index // 7), npartitions=2),
    "text labels": lambda _: dd.from_pandas(TOWNS.set_axis(TOWNS.town.array), npartitions=2),
    "unsorted": lambda _: dd.from_pandas(TOWNS.set_axis(TOWNS.index[::-1]), 2, sort=False),
}
WHOLE = {
    "files that count from zero": lambda path: dd.read_parquet(two_files(path)),
    "a stored index": lambda path: dp.read(two_files(path, index=True)),
    "one file that repeats labels": lambda path: dd.read_parquet(one_file(path, TOWNS.index % 9)),
    "unknown lengths": lambda _: cut(TOWNS, [0, 400]),
}
SOURCES = CUT | WHOLE


@pytest.mark.parametrize("source", CUT.values(), ids=CUT)
def test_partitions_that_could_not_fit_are_cut(dummies, source, tmp_path, no_room):
    data = source(tmp_path / "in")
    result = dummies.transform(data)
    assert result.map_partitions(len).compute().max() <= 2 * MOST_ROWS
    assert_close(result, dummies.transform(data.compute()))


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_widened_result_pairs_with_the_rows_of_its_input(dummies, source, tmp_path):
    data = source(tmp_path / "in")
    result, n_rows = dummies.transform(data), len(data)
    paired = result.assign(same=data.row).compute()
    assert paired.same.tolist() == paired.row.tolist()
    # Without divisions, Dask has no arithmetic between frames that are cut differently.
    if result.known_divisions or result.npartitions == data.npartitions:
        assert (result.row - data.row).compute().tolist() == [0] * n_rows


def test_results_of_ordinary_width_or_length_keep_their_partitions(dummies):
    assert dp.PreProcess().fit_transform(dd.from_pandas(TOWNS, npartitions=1)).npartitions == 1
    assert dummies.transform(dd.from_pandas(TOWNS, npartitions=8)).npartitions == 8


@pytest.mark.parametrize("name", ["out", "out.csv"])
@pytest.mark.parametrize("source", WHOLE.values(), ids=WHOLE)
def test_a_write_never_holds_a_widened_partition(dummies, source, name, tmp_path, no_room):
    data = source(tmp_path / "in")
    dp.write(dummies.transform(data), tmp_path / name)
    found = dp.read(tmp_path / name).compute()
    np.testing.assert_array_equal(found, EXPECTED)
    dp.write(data, tmp_path / f"plain-{name}")
    assert found.index.equals(dp.read(tmp_path / f"plain-{name}").compute().index)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_later_fits_and_transforms_take_the_pieces(dummies, on_cluster, request, tmp_path, no_room):
    if on_cluster:
        request.getfixturevalue("client")
    data = Watched(TOWNS, 2)
    wide = dummies.transform(data.frame)[["town.t03", "town.t01", "row"]]
    dp.write(dp.PreProcess().fit_transform(wide), tmp_path / "out")
    expected = EXPECTED[wide.columns].astype(float)
    assert_close(dp.read(tmp_path / "out"), (expected - expected.mean()) / expected.std())
    assert data.scans == 2


@pytest.mark.parametrize("index", [None, True])
def test_the_command_writes_a_widened_table_in_pieces(dummies, index, tmp_path, no_room, capsys):
    dummies.save(tmp_path / "model")
    paths = tmp_path / "model", two_files(tmp_path / "in", index), tmp_path / "out"
    main(["apply", *map(str, paths)], standalone_mode=False)
    assert "Read 600 rows and wrote 600 rows" in capsys.readouterr().out
    np.testing.assert_array_equal(dp.read(tmp_path / "out").compute(), EXPECTED)


def test_a_very_wide_result_is_counted_and_spread_over_more_files(dummies, monkeypatch, tmp_path):
    monkeypatch.setattr(maps, "WIDEST_IN_ONE_FILE", N_LEVELS)
    dp.write(dummies.transform(cut(TOWNS, [])), tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.parquet"))) == N_ROWS // MOST_ROWS
    assert_close(dp.read(tmp_path / "out"), EXPECTED)


def test_a_partition_that_cannot_fit_is_refused_with_the_way_out(dummies, no_room):
    result = dummies.transform(cut(TOWNS, []))
    with pytest.raises(ValueError, match=r"600 rows would take .* 21 columns.* at most 95 rows"):
        result.sum().compute()
    assert_close(dummies.transform(cut(TOWNS, range(95, N_ROWS, 95))), EXPECTED)
