"""``remember`` parses a CSV file once."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import daskprep as dp
from daskprep.io.csv import convert, copies
from daskprep.io.parquet.reader import ParquetReader
from tests.helpers import assert_close
from tests.resampling.tables import orders


@pytest.fixture
def parsed(monkeypatch):
    names, open_rows = [], convert.open_rows

    def logged(filesystem, file, *others):
        names.append(Path(file.path).stem)
        return open_rows(filesystem, file, *others)

    monkeypatch.setattr(convert, "open_rows", logged)
    return names


def as_a_new_process_reads(path, **options):
    copies._done.clear()
    return dp.read(path, **options)


def test_only_the_files_that_changed_are_parsed_and_scanned(tmp_path, parsed, monkeypatch):
    (files := tmp_path / "orders").mkdir()
    scanned, read = [], ParquetReader._read
    monkeypatch.setattr(ParquetReader, "_read", lambda *args: scanned.append(1) or read(*args))

    def write(*numbers, seed=0):
        for number in numbers:
            orders(60, seed + number).to_csv(files / f"{number}.csv", index=False)

    for change, expected in [
        (lambda: write(1, 2, 3), ["1", "2", "3"]),
        (lambda: None, []),
        (lambda: write(4), ["4"]),
        (lambda: write(3, seed=9), ["3"]),
        (lambda: (files / "2.csv").unlink(), []),
    ]:
        change(), parsed.clear(), scanned.clear()
        with dp.remember(tmp_path / "kept"):
            fit = dp.PreProcess().fit(as_a_new_process_reads(files))
        assert (parsed, len(scanned)) == (expected, len(expected))
        assert_close(fit.std_, dp.PreProcess().fit(as_a_new_process_reads(files)).std_, 1e-12)


ROWS = [
    "1;13/01/2024\n2;02/01/2024",
    "3;01/02/2024",
    "4;01/14/2024",
    "1,5;",
    "1,250;03/04/2024",
    "2.5;None",
    "007;2024-01-01",
    "NA;\nx;",
]


def outcome(files):
    try:
        table = as_a_new_process_reads(files, sep=";", header=True)
    except ValueError as error:
        return str(error)
    return table.compute().to_csv(), table.dtypes.to_dict(), table.expr.func.spelling


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=5)
@example([(0, ROWS[0]), (2, ROWS[1]), (0, None), (0, ROWS[2])])
@example([(2, ROWS[4]), (0, ROWS[3]), (0, ROWS[5]), (1, ROWS[7])])
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([*ROWS, None])), min_size=3, max_size=5)
)
def test_files_are_read_as_afresh_whatever_the_others_show(tmp_path_factory, changes):
    files, kept = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("kept")
    (files / "1a.csv").write_text("n;day\n9;01/01/2024\n")
    for number, rows in changes:
        (path := files / f"{number}b.csv").write_text(f"n;day\n{rows}\n")
        if rows is None:
            path.unlink()
        with dp.remember(kept):
            found = outcome(files)
        assert found == outcome(files)


def test_a_lost_copy_is_made_again_and_large_ones_are_not_kept(tmp_path, parsed):
    orders(3000).to_csv(path := tmp_path / "orders.csv", index=False)
    with dp.remember(kept := tmp_path / "kept"):
        expected = dp.read(path).compute()
        max(kept.iterdir(), key=lambda file: file.stat().st_size).unlink()
        pd.testing.assert_frame_equal(as_a_new_process_reads(path).compute(), expected)
    with dp.remember(tmp_path / "small", max_bytes=100_000):
        scans = [dp.PreProcess().fit(as_a_new_process_reads(path)).n_scans_ for _ in range(2)]
    assert (scans, len(parsed)) == ([1, 0], 4)
