import pickle
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import daskprep as dp
from tests.helpers import Watched, assert_close, assert_same_bits
from tests.tables import MAIN_JOB, noise, standardised, survey


def exceptions(estimator):
    reason = "On one row the filters refuse, but name the constant columns and not the row count."
    return {"check_fit2d_1sample": reason} if getattr(estimator, "method", ()) == MAIN_JOB else {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(
    [dp.PreProcess(), dp.PreProcess(MAIN_JOB), dp.Recipe([dp.PreProcess("range")])],
    expected_failed_checks=exceptions,
)
def test_scikit_learns_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:Columns are matched by position")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_scikit_learns_checks_of_names_and_containers_pass(check):
    check("PreProcess", dp.PreProcess("pca"))


def test_a_pipeline_stays_lazy_whatever_output_is_configured():
    watched = Watched(survey())
    pipeline = make_pipeline(dp.PreProcess("nzv"), dp.PreProcess("center"))
    with sklearn.config_context(transform_output="pandas"):
        result = pipeline.set_output(transform="pandas").fit_transform(watched.frame)
    assert isinstance(result, dd.DataFrame)
    assert watched.scans == 2
    assert list(pipeline.get_feature_names_out()) == list(result.columns)


def test_a_dask_array_becomes_a_lazy_frame_on_request_even_after_cloning():
    estimator = clone(dp.PreProcess().set_output(transform="pandas"))
    result = estimator.fit_transform(da.from_array(noise(9, 2).to_numpy(), chunks=4))
    assert isinstance(result, dd.DataFrame)
    assert_close(result, standardised(noise(9, 2)))


def test_a_frame_that_set_output_made_can_be_inverted():
    array = noise(9, 2).to_numpy()
    fit = dp.PreProcess().set_output(transform="pandas").fit(array)
    np.testing.assert_allclose(fit.inverse_transform(fit.transform(array)), array)


def test_a_grid_search_tunes_the_options():
    frame = noise(90, 4)
    pipeline = make_pipeline(dp.PreProcess(["conditionalX", "pca"]), LogisticRegression())
    search = GridSearchCV(pipeline, {"preprocess__pca_comp": [1, 4]}, cv=3, error_score="raise")
    least_variance = dp.PreProcess("pca", pca_comp=4).fit_transform(frame).PC4
    assert search.fit(frame, least_variance > 0).best_params_ == {"preprocess__pca_comp": 4}


def test_a_pipeline_may_predict_several_outcomes_at_once():
    frame = noise(30, 3)
    y = frame.to_numpy()[:, :2] * 2
    pipeline = make_pipeline(dp.PreProcess(), LinearRegression()).fit(frame, y)
    np.testing.assert_allclose(pipeline.predict(frame), y)


def test_a_column_transformer_takes_it():
    columns = make_column_transformer(
        (dp.PreProcess(), ["b", "a"]), verbose_feature_names_out=False
    )
    result = columns.set_output(transform="pandas").fit_transform(survey())
    assert_close(result, standardised(survey()[["b", "a"]]))


def test_an_unfitted_estimator_says_so(tmp_path):
    estimator = clone(dp.PreProcess("nzv", cutoff=0.5).fit(survey()))
    assert repr(estimator) == "PreProcess(cutoff=0.5, method='nzv')"
    with pytest.raises(NotFittedError):
        estimator.transform(survey())
    with pytest.raises(NotFittedError):
        estimator.save(tmp_path / "model")


def test_a_pickle_holds_the_fit_and_not_the_data():
    fit = dp.PreProcess(MAIN_JOB).fit(dd.from_pandas(survey(5000), npartitions=3))
    pickled = pickle.dumps(fit)
    assert len(pickled) < 10_000
    assert_same_bits(pickle.loads(pickled).transform(survey()), fit.transform(survey()))


@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (dp.PreProcess(MAIN_JOB, dtype=np.float32), survey()),
        (dp.PreProcess({"range": survey().columns[:1], "remove": {"town"}}), survey()),
        (dp.PreProcess({"scale": np.array([2, 0])}), noise(9, 3).set_axis([2, "a", 0], axis=1)),
        (dp.PreProcess(), noise(9, 2).set_axis([("a", 1), ("a", 2)], axis=1)),
        (dp.PreProcess("center"), noise(9, 2).assign(x0=np.nan).to_numpy()),
        (dp.Recipe([dp.PreProcess("nzv"), dp.Recipe([dp.PreProcess("pca")])]), survey()),
    ],
    ids=["main job", "dict", "mixed labels", "tuple labels", "array", "recipe"],
)
def test_a_saved_fit_loads_to_the_same_bits_and_can_be_refitted(estimator, data, tmp_path):
    expected = pd.DataFrame(estimator.fit_transform(data))
    estimator.save(tmp_path / "model")
    loaded = dp.load(tmp_path / "model")
    assert repr(loaded) == repr(estimator)
    assert_same_bits(pd.DataFrame(loaded.transform(data)), expected)
    assert_same_bits(pd.DataFrame(clone(loaded).fit_transform(data)), expected)


def test_importing_loads_no_plotting_report_or_cluster_library_beyond_its_dependencies_own():
    script = (
        "import sys, dask.dataframe, sklearn.base; before = set(sys.modules); import daskprep; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "daskprep" in loaded
    heavy = {"matplotlib", "jinja2", "rich", "distributed", "bokeh", "IPython"}
    assert not loaded & {*heavy, "dask_jobqueue", "dask_kubernetes", "dask_gateway"}


def test_a_subclass_with_its_own_transform_stays_lazy():
    class Logged(dp.PreProcess):
        def transform(self, X):
            return super().transform(X)

    fit = Logged().fit(noise(9, 2))
    with sklearn.config_context(transform_output="pandas"):
        assert isinstance(fit.transform(dd.from_pandas(noise(9, 2), 2)), dd.DataFrame)


def test_a_notebook_gets_a_page_unless_the_display_is_set_to_text():
    for estimator in (dp.PreProcess(), dp.PreProcess().fit(noise(9, 2))):
        assert "PreProcess" in estimator._repr_mimebundle_()["text/html"]
        with sklearn.config_context(display="text"):
            assert estimator._repr_mimebundle_() == {"text/plain": repr(estimator)}
