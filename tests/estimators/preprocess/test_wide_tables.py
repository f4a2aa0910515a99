"""Tables with more columns than rows, or with many columns to impute."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import daskprep as dp
from daskprep.support import limits
from tests.helpers import Watched, assert_close, cut, every_layout, uneven


def genes(n_rows, n_columns):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    return pd.DataFrame(values + 1000).add_prefix("g")


def assert_as_scikit_learn(fit, frame):
    scaled = (frame - frame.mean()) / frame.std()
    expected = PCA(0.95, svd_solver="full").fit_transform(scaled)
    np.testing.assert_allclose(abs(fit.transform(frame)), abs(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("n_rows", "edges"),
    [(20, []), (20, [1, 1, 9]), (300, [100, 200]), (300, [5, 290])],
    ids=["few", "few, cut", "enough once merged", "enough in one partition"],
)
def test_pca_is_scikit_learns_in_one_scan_however_the_rows_come(n_rows, edges):
    frame = genes(n_rows, 520)
    fit = dp.PreProcess("pca").fit(cut(frame, edges))
    assert fit.n_scans_ == 1
    assert_as_scikit_learn(fit, frame)


@every_layout
def test_rows_and_covariance_give_the_same_fit(layout):
    frame = genes(12, 520).assign(flat=0.1)
    frame.iloc[3, 7] = np.nan
    by_rows = dp.PreProcess(["zv", "pca"], pca_comp=11).fit(layout(frame))
    by_covariance = dp.PreProcess(["corr", "pca"], cutoff=1, pca_comp=11).fit(frame)
    values, vectors = np.linalg.eigh(frame.dropna().drop(columns="flat").corr())
    for fit in (by_rows, by_covariance):
        np.testing.assert_allclose(fit.explained_variance_ratio_, values[::-1] / 520, atol=1e-12)
        np.testing.assert_allclose(abs(fit.rotation_)["PC1"], abs(vectors[:, -1]), atol=1e-9)
        np.testing.assert_allclose(fit.rotation_.T @ fit.rotation_, np.eye(11), atol=1e-9)
        assert repr(fit).endswith("from 11 rows; 1 with gaps left out")
    assert_close(by_rows.rotation_, by_covariance.rotation_, 1e-7)
    middle = frame.dropna().drop(columns="flat").mean().to_frame().T
    assert_close(by_rows.inverse_transform(by_rows.transform(middle)), middle)


def test_wide_pca_takes_one_scan_on_a_cluster(client):
    watched = Watched(frame := genes(20, 600))
    assert_as_scikit_learn(dp.PreProcess("pca").fit(watched.frame), frame)
    assert watched.scans == 1


def test_pca_is_not_bound_by_the_limit_on_columns():
    frame = genes(10, 20_001)
    assert_as_scikit_learn(dp.PreProcess("pca").fit(frame), frame)


def test_too_many_rows_of_too_many_columns_are_refused_with_the_figure(monkeypatch):
    monkeypatch.setattr(limits, "MAX_KEPT_CELLS", 100_000)
    with pytest.raises(ValueError, match=r"20,001 columns.* 10 of them need .* GB.*at most 4 rows"):
        dp.PreProcess("pca").fit(genes(10, 20_001))


def test_infinity_in_a_wide_table_is_refused_by_name():
    with pytest.raises(ValueError, match="'g3' holds infinity"):
        dp.PreProcess("pca").fit(uneven(genes(9, 520).assign(g3=np.inf)))


@pytest.mark.filterwarnings("ignore:ica did not settle")
def test_ica_of_few_rows_gives_uncorrelated_scores():
    scores = dp.PreProcess("ica", n_comp=3).fit_transform(genes(20, 3000))
    np.testing.assert_allclose(scores.cov(ddof=0), np.eye(3), atol=1e-9)


def test_bag_impute_finds_the_columns_that_tell_among_noise_and_copies():
    frame, rng = genes(1500, 30) - 1000, np.random.default_rng(1)
    frame = frame.assign(
        **{f"copy{i}": frame.g0 + i for i in range(10)},
        curve=rng.normal(size=1500),
        usual=(rng.random(1500) < 0.93) * 1.0,
        kind=rng.choice(["a", "b"], 1500),
    )
    truth = 2 * frame.g0 + 2 * abs(frame.curve) + 5 * frame.usual + 3 * (frame.kind == "a")
    frame["x"] = truth.mask(frame.index < 200)
    filled = dp.PreProcess({"bagImpute": ["x"]}).fit_transform(frame)
    assert (filled.x - truth)[:200].std() < 0.9


def test_distances_to_many_classes_take_little_more_memory_than_their_table():
    frame = genes(5000, 2).assign(kind=[f"c{i % 500}" for i in range(5000)])
    fit = dp.ClassDist().fit(frame, "kind")
    tracemalloc.start()
    try:
        distances = fit.transform(frame)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * 8 * distances.size
