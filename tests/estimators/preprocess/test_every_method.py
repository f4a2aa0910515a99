"""What each method promises, whatever it computes."""

import numpy as np
import pandas as pd
import pytest
from dask.dataframe.utils import assert_eq
from sklearn.base import clone

import daskprep as dp
from daskprep.estimators.preprocess.method_rules import METHODS
from tests.helpers import Watched, assert_close, assert_same_bits, uneven


def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.gamma(2, size=(120, 3)), columns=["a", "b", "c"])
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    return frame.assign(
        n=pd.array(1 + rng.poisson(3, 120), dtype="Int32"),
        town=pd.Categorical(rng.choice(["Ayr", "Cork"], 120)),
        y=pd.array(["yes", "no"] * 60, dtype="string"),
    )


ESTIMATORS = {name: dp.PreProcess(name) for name in METHODS} | {
    "ClassDist": dp.ClassDist(),
    "ClassDist with pca": dp.ClassDist(pca=True, keep=2),
}


@pytest.fixture(params=ESTIMATORS.values(), ids=ESTIMATORS)
def estimator(request):
    return clone(request.param)


def test_a_cluster_gives_what_pandas_gives_with_true_meta_in_the_scans_it_reports(
    estimator, client
):
    expected, watched = estimator.fit_transform(table(), "y"), Watched(table(), 2)
    result = estimator.fit_transform(watched.frame, "y")
    assert watched.scans == estimator.n_scans_ <= estimator.explain(watched.frame, "y").n_scans
    assert result.dtypes.equals(expected.dtypes)
    assert_close(result, expected, 1e-6)


def test_it_saves_and_loads_to_the_same_bits(estimator, tmp_path):
    estimator.fit(uneven(table()), "y").save(tmp_path / "model")
    loaded = dp.load(tmp_path / "model")
    assert repr(loaded) == repr(estimator)
    assert_same_bits(loaded.transform(table()), estimator.transform(table()))


def test_it_names_its_output_and_leaves_its_input_alone(estimator):
    frame = table()
    result = estimator.fit_transform(frame, "y")
    assert list(estimator.get_feature_names_out()) == list(result)
    assert_eq(estimator.transform(uneven(frame)), result, check_divisions=False)
    result.iloc[0] = result.iloc[1]
    assert_same_bits(frame, table())


def test_foreach_and_float32_change_only_the_rounding(estimator):
    expected = estimator.fit_transform(table(), "y")
    result = estimator.set_params(foreach=True, dtype="float32").fit_transform(table(), "y")
    assert_close(result.astype(expected.dtypes), expected, 1e-6)
