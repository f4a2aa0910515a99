import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import FastICA

import daskprep as dp
from tests.helpers import assert_close, every_layout, shuffled_cuts
from tests.tables import noise, standardised

SOURCES = np.random.default_rng(0).uniform(size=(1500, 3))
MIXED = pd.DataFrame(SOURCES @ [[1, 2, 0.5], [3, -1, 1], [0, 1, 4]]).add_prefix("x")


def unit_rows(frame):
    return frame.div(np.sqrt((frame**2).sum(axis=1)), axis=0)


@pytest.mark.parametrize("sample_rows", [800, 5000])
def test_ica_recovers_the_sources_whatever_the_partitions(sample_rows):
    estimator = dp.PreProcess("ica", sample_rows=sample_rows)
    scores = estimator.fit_transform(MIXED)
    assert (np.abs(np.corrcoef(scores.T, SOURCES.T)[:3, 3:]).max(axis=0) > 0.99).all()
    assert ("a sample of 800" in repr(estimator)) == (sample_rows == 800)
    assert_close(estimator.fit_transform(shuffled_cuts(MIXED, 0)), scores, 1e-6)


@pytest.mark.filterwarnings("ignore:ica did not settle")
def test_ica_whitens_with_divisor_n():
    scores = dp.PreProcess("ica", n_comp=2).fit_transform(MIXED)
    np.testing.assert_allclose(scores.cov(ddof=0), np.eye(2), atol=1e-9)


def test_ica_of_many_rows_agrees_with_scikit_learn():
    rng = np.random.default_rng(1)
    mixed = np.c_[rng.laplace(size=(80_000, 2)), rng.random((80_000, 2))] @ rng.random((4, 4))
    ours, theirs = dp.PreProcess("ica"), FastICA(random_state=0, tol=1e-8)
    between = np.corrcoef(ours.fit_transform(mixed).T, theirs.fit_transform(mixed).T)[:4, 4:]
    np.testing.assert_allclose(np.abs(between).max(axis=0), 1, atol=1e-6)


def test_ica_has_an_inverse():
    fit = dp.PreProcess("ica").fit(MIXED)
    assert_close(fit.inverse_transform(fit.transform(MIXED)), MIXED)


def test_ica_takes_only_as_many_components_as_there_are_directions():
    frame = MIXED.eval("total = x0 + x1")
    assert list(dp.PreProcess("ica").fit_transform(frame)) == ["ICA1", "ICA2", "ICA3"]
    with pytest.raises(ValueError, match="n_comp"):
        dp.PreProcess("ica", n_comp=4).fit(frame)


@every_layout
def test_spatial_sign_makes_unit_rows_and_skips_gaps(layout):
    frame = noise(30, 4, gaps=0.1)
    result = dp.PreProcess("spatialSign").fit_transform(layout(frame))
    assert_close(result, unit_rows(standardised(frame)))


def test_a_row_at_the_centre_becomes_zeros():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [6, 4, 2]})
    assert dp.PreProcess("spatialSign").fit_transform(frame).loc[1].tolist() == [0, 0]


def test_gaps_stay_gaps_in_a_row_of_no_length():
    fit = dp.PreProcess("spatialSign").fit(pd.DataFrame({"a": [1, 2, 3], "b": [6, 4, 2]}))
    result = fit.transform(pd.DataFrame({"a": [2, np.nan], "b": np.nan}))
    assert_close(result, pd.DataFrame({"a": [0, np.nan], "b": np.nan}))


def test_a_list_signs_the_inputs_and_the_summary_shows_how_to_sign_components():
    frame = noise(30, 3)
    fit = dp.PreProcess(["pca", "spatialSign"]).fit(frame)
    expected = unit_rows(standardised(frame)).join(dp.PreProcess("pca").fit_transform(frame))
    assert_close(fit.transform(frame), expected)
    assert "_PC_" in repr(fit)


@pytest.mark.parametrize(("method", "wildcard"), [("pca", "_PC_"), ("ica", "_IC_")])
def test_a_wildcard_signs_the_new_components_and_no_column_named_like_one(method, wildcard):
    frame = MIXED.assign(PC9=5.0, ICA9=5.0)
    result = dp.PreProcess({method: list(MIXED), "spatialSign": [wildcard]}).fit_transform(frame)
    components = unit_rows(dp.PreProcess(method).fit_transform(MIXED))
    assert_close(result, frame[["PC9", "ICA9"]].join(components))


def test_inverse_transform_names_the_step_that_has_no_inverse():
    fit = dp.PreProcess("spatialSign").fit(MIXED)
    with pytest.raises(ValueError, match="spatialSign has no inverse"):
        fit.inverse_transform(fit.transform(MIXED))
