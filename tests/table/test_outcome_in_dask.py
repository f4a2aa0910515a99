"""An outcome given as values, while its own column is still in a Dask frame."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest

import daskprep as dp
from tests.helpers import Watched, assert_close, cut
from tests.tables import noise

pytestmark = pytest.mark.filterwarnings("ignore:Column 'churn' matches")

FORMS = {
    "array": lambda data, frame: frame.x1.to_numpy(),
    "single precision": lambda data, frame: frame.x1.to_numpy("f4"),
    "renamed": lambda data, frame: frame.x1.rename("target").set_axis(frame.index + 1),
    "lazy and renamed": lambda data, frame: data.x1.rename("target"),
    "lazy array": lambda data, frame: data.x1.to_dask_array(),
    "array in other chunks": lambda data, frame: da.from_array(frame.x1.to_numpy(), 70),
}


def churn(n, in_order=False):
    left = np.arange(n) >= n // 2 if in_order else np.random.default_rng(0).random(n) < 0.3
    return noise(n, 2).assign(churn=np.where(left, "yes", "no"), flat="a"), left.astype(int)


@pytest.mark.parametrize("n", [90, 2500])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_column_equal_to_y_is_the_outcome(form, n):
    frame = noise(n, 3)
    data = cut(frame, [0, 3, 50])
    result = dp.PreProcess("pca").fit_transform(data, form(data, frame))
    assert_close(result, dp.PreProcess("pca").fit_transform(frame.drop(columns="x1")))


@pytest.mark.parametrize("n", [200, 2500])
@pytest.mark.parametrize("in_order", [False, True])
def test_so_is_one_that_holds_its_classes(n, in_order, tmp_path):
    frame, y = churn(n, in_order)
    dp.write(dd.from_pandas(frame, 4), tmp_path / "table")
    for data in (dp.read(tmp_path / "table"), dd.read_parquet(tmp_path / "table")):
        with pytest.warns(UserWarning, match="Column 'churn' matches y class for class"):
            assert (
                not dp.DummyVars("~ . - flat")
                .fit_transform(data, y)
                .columns.str.contains("churn")
                .any()
            )


def test_a_cluster_finds_it_too(client):
    frame, y = churn(2500)
    for labels in (y, da.from_array(y, 700)):
        fit = dp.PoolRare().fit(dd.from_pandas(frame, 3), labels)
        assert list(fit.get_feature_names_out()) == ["x0", "x1", "flat"]


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize("in_order", [False, True])
def test_looking_costs_a_clean_table_no_scan_and_no_column(in_order, foreach):
    frame, y = churn(2500, in_order)
    watched = Watched(frame.assign(churn=0.0))
    fit = dp.PreProcess("center", foreach=foreach).fit(watched.frame, y)
    assert fit.n_scans_ == watched.scans == 1
    assert watched.columns_read == {("x0", "x1", "churn")}


def test_a_column_that_differs_from_y_in_one_row_stays_and_the_scan_is_counted():
    frame, y = churn(2500)
    watched = Watched(frame.assign(churn=np.where(np.arange(2500) == 1200, 1 - y, y)))
    fit = dp.PreProcess().fit(watched.frame, y)
    assert "churn" in fit.mean_
    assert fit.n_scans_ == watched.scans == 2


def test_a_y_of_another_length_that_no_step_uses_is_no_obstacle():
    frame = noise(3000, 2)
    y = np.delete(frame.x1.to_numpy(), 1500)
    assert "x1" in dp.PreProcess().fit(dd.from_pandas(frame, 3), y).mean_


def test_a_step_that_uses_y_finds_it_in_its_own_scan():
    frame, y = churn(2500)
    fit = dp.TargetEncode().fit(dd.from_pandas(frame, 3), y)
    assert list(fit.encodings_) == ["flat"]


def test_folds_refuse_it():
    frame = noise(2500, 2)
    folds = dp.create_folds(dd.from_pandas(frame, 3), k=2)
    with pytest.raises(ValueError, match="Column 'x1' holds the outcome"):
        dp.PreProcess().fit_folds(folds, frame.x1.to_numpy())
    assert len(dp.PreProcess().fit_folds(folds, -frame.x1.to_numpy())) == 2


def test_it_is_found_again_when_the_statistics_are_remembered(tmp_path):
    frame = noise(300, 2)
    dp.write(dd.from_pandas(frame, 3), tmp_path / "table")
    with dp.remember():
        for y in (frame.x1.to_numpy(), frame.x1.to_numpy()):
            assert list(dp.PreProcess().fit(dp.read(tmp_path / "table"), y).mean_.index) == ["x0"]
