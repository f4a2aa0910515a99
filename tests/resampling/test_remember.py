import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import daskprep as dp
from daskprep.io.parquet.reader import ParquetReader
from daskprep.remembering import entries
from tests.helpers import assert_close, assert_same_bits
from tests.resampling.tables import assert_same_fit, orders
from tests.resampling.test_fit_folds import LAST_STEPS, RICH, STEPS
from tests.tables import MAIN_JOB

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def write(folder, *numbers, seed=0, n=100):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        orders(n, seed + number, 1e8).drop(columns="gappy").to_parquet(
            folder / f"{number:03}.parquet", index=False
        )
    return folder


@pytest.fixture
def files(tmp_path):
    return write(tmp_path / "orders", 1, 2, 3)


@pytest.fixture
def reads(monkeypatch):
    """The name of each file that our reader decodes."""
    names, read = [], ParquetReader._read

    def logged(self, piece, columns):
        names.append(Path(piece.file.path).stem)
        return read(self, piece, columns)

    monkeypatch.setattr(ParquetReader, "_read", logged)
    return names


def main_job(data, **options):
    return dp.PreProcess(MAIN_JOB, **options).fit(data)


TABLES = {
    "read": dp.read,
    "dask's reader": dd.read_parquet,
    "pandas": pd.read_parquet,
    "from pandas": lambda files: dd.from_pandas(pd.read_parquet(files), npartitions=2),
    "derived": lambda files: (t := dp.read(files))[t["skew"] > 0.2].assign(more=t["skew"] * 2),
    "train": lambda files: dp.create_data_partition(dp.read(files), "sold")[0],
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_second_fit_reads_nothing_until_the_data_changes(table, files):
    with dp.remember():
        assert [main_job(table(files)).n_scans_ for _ in range(2)] == [1, 0]
        other = main_job(table(files), cutoff=0.5)
    assert other.n_scans_ == 0
    assert_same_bits(other.rotation_, main_job(table(files), cutoff=0.5).rotation_)
    with dp.remember():
        main_job(table(files))
        before = (files / "002.parquet").stat()
        write(files, 2, seed=9)
        os.utime(files / "002.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
        changed = main_job(table(files))
    assert_same_bits(changed.rotation_, main_job(table(files)).rotation_)


def test_diagnostics_and_fewer_columns_follow_from_a_fits_statistics(files, reads):
    def diagnose(table):
        numbers = table[["far", "twin", "rare"]]
        means = dp.PreProcess().fit(numbers).mean_.to_dict()
        return dp.correlation(numbers).round(12).to_dict(), dp.near_zero_var(numbers), means

    expected = diagnose(dp.read(files))
    with dp.remember():
        main_job(dp.read(files))
        reads.clear()
        found = diagnose(dp.read(files))
    assert found[:2] == expected[:2]
    assert found[2] == pytest.approx(expected[2], rel=1e-14)
    assert reads == []


def test_other_cuts_for_near_zero_variance_take_a_scan_only_if_the_bounds_are_too_loose():
    frame, cuts = orders(80_000)[["far", "rare"]], [(19, 10), (5, 10), (50, 5), (5, 100)]
    with dp.remember():
        fits = [dp.PreProcess("nzv", freq_cut=f, unique_cut=u).fit(frame) for f, u in cuts]
    assert [fit.n_scans_ > 0 for fit in fits] == [True, False, False, True]
    assert [list(fit.removed_) for fit in fits[1:]] == [["rare"], [], ["rare"]]


def test_a_grid_of_cutoffs_over_ten_folds_takes_the_scans_of_one_fit(files, reads):
    folds, cutoffs = dp.create_folds(dp.read(files), "sold"), [0.5, 0.8, 0.89, 0.9, 0.95]
    reads.clear()
    with dp.remember():
        grid = [dp.PreProcess(MAIN_JOB, cutoff=c).fit_folds(folds, "sold") for c in cutoffs]
        assert sorted(reads) == ["001", "002", "003"]
        others = dp.create_folds(dp.read(files), "sold", random_state=1)
        assert dp.PreProcess(MAIN_JOB).fit_folds(others, "sold")[0].n_scans_ == 1
    assert [fits[0].n_scans_ for fits in grid] == [1, 0, 0, 0, 0]
    for i, (cutoff, fits) in enumerate(zip(cutoffs, grid, strict=True)):
        train = folds[i][0].compute()
        assert_same_fit(fits[i], dp.PreProcess(MAIN_JOB, cutoff=cutoff).fit(train, "sold"), train)


@pytest.mark.parametrize("n_files", [11, 70])
def test_only_the_files_that_changed_are_read(n_files, tmp_path, reads):
    files = write(tmp_path / "orders", *range(1, n_files + 1), n=20)
    changes = [
        (lambda: write(files, 0), ["000"]),
        (lambda: write(files, 5, seed=99), ["005"]),
        (lambda: (files / "002.parquet").unlink(), []),
    ]
    with dp.remember(tmp_path / "kept"):
        main_job(dp.read(files))
    for change, expected in changes:
        change()
        reads.clear()
        with dp.remember(tmp_path / "kept"):
            fit = main_job(dp.read(files))
        assert (reads, fit.n_scans_) == (expected, len(expected))
        assert_close(fit.rotation_, main_job(dp.read(files)).rotation_, 1e-12)


@settings(max_examples=6)
@given(
    st.lists(st.sampled_from([*STEPS, dp.TargetEncode("town")]), max_size=2, unique_by=id),
    st.sampled_from(LAST_STEPS),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=2, max_size=2),
    st.sampled_from([dp.read, dd.read_parquet]),
)
def test_answers_are_those_of_fresh_fits_while_files_come_and_go(
    tmp_path_factory, steps, last, changes, read
):
    files, kept = tmp_path_factory.mktemp("orders"), tmp_path_factory.mktemp("kept")
    recipe = dp.Recipe([*steps, last])
    for number, seed in [(9, 1), (2, 1), *changes]:
        orders(150, 10 * seed + number, 1e8).to_parquet(path := files / f"{number}.parquet")
        if not seed:
            path.unlink()
        with dp.remember(kept):
            first, second = (clone(recipe).fit(read(files), "sold") for _ in range(2))
        fresh, rows = clone(recipe).fit(read(files), "sold"), read(files).compute()
        assert_same_fit(first, fresh, rows, 1e-12)
        assert_same_fit(second, fresh, rows, 1e-12)
        assert second.n_scans_ == 0


@pytest.mark.parametrize(
    "estimator",
    [
        RICH,
        dp.Recipe([dp.TextFeatures("town"), dp.CountEncode(), dp.RankNormalize()]),
        dp.Recipe([dp.Expect(), dp.SelectBest(2), dp.PreProcess("bagImpute")]),
        dp.lm("far ~ bs(log(skew), df=4) + town", orders()),
    ],
    ids=["rich", "text", "select", "lm"],
)
def test_every_kind_of_result_can_be_kept(estimator, tmp_path):
    frame, y = orders(), None if hasattr(estimator, "coef_") else "sold"
    for _ in range(2):
        with dp.remember(tmp_path):
            fit = clone(estimator).fit(frame, y)
    assert fit.n_scans_ == 0
    assert_same_bits(fit.transform(frame), clone(estimator).fit(frame, y).transform(frame))


def test_a_frame_or_an_outcome_that_is_changed_in_place_is_read_again():
    frame, y = orders()[["far", "skew"]], np.arange(300) % 2
    with dp.remember():
        dp.ClassDist().fit(frame, y)
        frame.loc[299, "skew"] = 1000
        assert dp.ClassDist().fit(frame, y).means_["skew"].max() > 6
        y[299] = 0
        fit = dp.ClassDist().fit(frame, y)
    assert_same_bits(fit.means_, dp.ClassDist().fit(frame, y).means_)


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "category"])
def test_one_changed_cell_of_text_is_noticed(dtype):
    frame = pd.DataFrame({"town": pd.Series(["Ely", "Rye", None, "Ely"], dtype=dtype)})
    with dp.remember():
        assert [dp.CountEncode().fit(frame).n_scans_ for _ in range(2)] == [1, 0]
        frame.loc[3, "town"] = "Rye"
        assert dp.CountEncode().fit_transform(frame)["town"].tolist()[:2] == [1, 2]


def test_what_a_users_function_derives_is_never_remembered(files):
    factor = [1]
    recipe = dp.Recipe([dp.Derive({"x": lambda f: f["skew"] * factor[0]}), dp.PreProcess()])
    with dp.remember():
        before = recipe.fit(dp.read(files))[1].mean_["x"]
        factor[0] = 2
        assert recipe.fit(dp.read(files))[1].mean_["x"] == 2 * before


def test_a_file_that_changed_since_it_was_opened_is_refused_as_ever(files):
    with dp.remember():
        main_job(table := dp.read(files))
        write(files, 1, n=7)
        with pytest.raises(ValueError, match="has changed since it was opened"):
            main_job(table)


def scans(files, kept, **options):
    with dp.remember(kept, **options):
        fit = main_job(dp.read(files))
    assert_close(fit.rotation_, main_job(dp.read(files)).rotation_, 1e-12)
    return fit.n_scans_


def test_the_folder_is_private_and_holds_only_data(files, tmp_path):
    scans(files, kept := tmp_path / "kept")
    assert {path.stat().st_mode & 0o077 for path in [kept, *kept.iterdir()]} == {0}
    for path in kept.iterdir():
        with zipfile.ZipFile(path) as archive:
            for name in filter(lambda name: not name.endswith(".json"), archive.namelist()):
                np.load(archive.open(name), allow_pickle=False)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        content[archive.infolist()[-1].header_offset + 90] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        lambda path: path.write_bytes(path.read_bytes()[:50]),
        lambda path: path.write_bytes(min(path.parent.iterdir()).read_bytes()),
        lambda path: path.chmod(0o666),
        lambda path: shutil.rmtree(path.parent, ignore_errors=True),
    ],
    ids=["a bit", "cut short", "another entry", "open to others", "deleted"],
)
def test_damage_costs_a_scan_and_is_mended(damage, files, tmp_path):
    scans(files, kept := tmp_path / "kept")
    for path in list(kept.iterdir()):
        damage(path)
    assert [scans(files, kept), scans(files, kept)] == [1, 0]


def test_the_folder_may_be_deleted_while_in_use(files, tmp_path):
    with dp.remember(kept := tmp_path / "kept"):
        main_job(dp.read(files))
        shutil.rmtree(kept)
        assert [main_job(dp.read(files)).n_scans_ for _ in range(2)] == [1, 0]


def test_another_versions_statistics_are_ignored(files, tmp_path, monkeypatch):
    scans(files, tmp_path / "kept")
    monkeypatch.setattr(entries, "_code", lambda: "another")
    assert scans(files, tmp_path / "kept") == 1


def test_the_folder_keeps_to_its_bound_and_spares_other_files(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (kept / "notes.txt").write_text("mine")
    for seed in range(4):
        files = write(tmp_path / "orders", *range(10), seed=seed)
        assert [scans(files, kept, max_bytes=60_000) for _ in range(2)] == [1, 0]
        assert sum(path.stat().st_size for path in kept.iterdir()) <= 60_000
    assert (kept / "notes.txt").read_text() == "mine"


def test_two_processes_share_a_folder_at_once(files, tmp_path):
    code = f"""if True:
        import sys, daskprep as dp
        with dp.remember(sys.argv[2]):
            dp.PreProcess({MAIN_JOB}).fit(dp.read(sys.argv[1]))
    """
    other = subprocess.Popen([sys.executable, "-c", code, files, kept := tmp_path / "kept"])
    while other.poll() is None and not kept.exists():
        time.sleep(0.01)
    with dp.remember(kept):
        dp.quantiles(dp.read(files)[["far"]], [0.5])
    assert other.wait() == 0
    assert scans(files, kept) == 0


def test_states_come_back_from_a_cluster(client, files, tmp_path):
    assert scans(files, tmp_path / "kept") == 1
    (files / "001.parquet").unlink()
    assert scans(files, tmp_path / "kept") == 0


@pytest.mark.parametrize("folder", ["memory://kept", __file__, 5, ""])
def test_what_is_not_a_folder_is_refused(folder):
    with pytest.raises(ValueError, match="folder"), dp.remember(folder):
        pass
