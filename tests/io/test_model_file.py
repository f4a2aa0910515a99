import io
import json
import pickle
import zipfile
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import daskprep as dp

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["a", 1, ("b", 2)])
FIT = dp.PreProcess(["center", "scale", "pca"]).fit(TABLE)


@pytest.fixture
def path(tmp_path):
    FIT.save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, members=(), method=zipfile.ZIP_DEFLATED, **entries):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    content["model.json"] = json.dumps(json.loads(content["model.json"]) | entries)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, member in (content | dict(members)).items():
            archive.writestr(name, member)


def npy(descr, shape, body=b""):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + body


def test_a_loaded_model_gives_the_same_bits_and_saves_to_the_same_bytes(path):
    loaded = dp.load(path)
    assert_frame_equal(loaded.transform(TABLE), FIT.transform(TABLE), check_exact=True)
    loaded.save(path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "label",
    [pd.Interval(0, 1.5), pd.Timedelta(1), Decimal("0.10"), pd.Timestamp("2020-01-01", tz="UTC")],
)
def test_unusual_labels_are_saved(label, path):
    table = TABLE.rename(columns={"a": label})
    dp.PreProcess(["center"]).fit(table).save(path, overwrite=True)
    assert dp.load(path).transform(table)[label].mean() == pytest.approx(0)


def test_a_model_is_replaced_only_with_overwrite_and_a_folder_never(path):
    with pytest.raises(FileExistsError, match="overwrite=True"):
        FIT.save(path)
    with pytest.raises(ValueError, match="is a folder"):
        FIT.save(path.parent, overwrite=True)
    FIT.save(path, overwrite=True)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("columns", [{"a"}, {"a": 0}.keys()])
def test_columns_given_as_a_set_are_saved(columns, path):
    dp.PreProcess({"center": [1], "remove": columns}).fit(TABLE).save(path, overwrite=True)
    assert "a" not in dp.load(path).transform(TABLE)


def test_a_model_can_live_at_a_url():
    FIT.save("memory://models/one", overwrite=True)
    assert repr(dp.load("memory://models/one")) == repr(FIT)


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, version=99)
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade"):
        dp.load(path)


def test_a_cut_file_is_refused_and_a_flipped_bit_never_changes_the_answer(path):
    whole, expected = path.read_bytes(), FIT.transform(TABLE)
    for position in range(0, len(whole), 23):
        path.write_bytes(whole[:position])
        with pytest.raises(ValueError, match="damaged"):
            dp.load(path)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        loaded = FIT
        with suppress(ValueError):
            loaded = dp.load(path)
        assert loaded.transform(TABLE).equals(expected)


def test_a_class_is_looked_up_and_never_imported(path):
    marker = path.with_name("made")
    call = {"class": "os.mkdir", "fields": [["path", str(marker)]], "fitted": []}
    rewrite(path, estimator={"object": call})
    with pytest.raises(ValueError, match=r"'os.mkdir', which is not defined here"):
        dp.load(path)
    assert not marker.exists()


@pytest.mark.parametrize(
    "members",
    [
        {"arrays/0.npy": npy("|O", (1,), pickle.dumps(np.array([1.0], object)))},
        {"arrays/0.npy": npy("<f8", (2**40,))},
        {"arrays/0.npy": npy("<f8", (2**40, 0))},
        {"arrays/0.npy": npy("<f8", (5_000_000,), bytes(40_000_000))},
        {"model.json": "[" * 100_000},
        {"model.json": '{"format": "daskprep model", "version": 1, "estimator": 3}'},
        {"model.json": '{"format": "daskprep model", "version": "one"}'},
    ],
    ids=["pickle", "false size", "empty", "inflating", "nested", "no estimator", "no version"],
)
def test_contents_that_save_never_writes_are_refused(path, members):
    rewrite(path, members)
    with pytest.raises(ValueError, match="damaged, or is not a daskprep model"):
        dp.load(path)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no model file at .*nothing"):
        dp.load(tmp_path / "nothing")
