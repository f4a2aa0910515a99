import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from tests.helpers import Watched, assert_close, cut, every_layout, shuffled_cuts
from tests.tables import noise, seeds, standardised

IMPUTERS = ["medianImpute", "knnImpute", "bagImpute"]


@pytest.mark.parametrize("method", IMPUTERS)
@every_layout
def test_gaps_are_filled_and_values_are_left_as_they_were(layout, method):
    frame = noise(60, 3, gaps=0.2)
    frame.iloc[7] = np.nan
    result = dp.PreProcess([method, "center", "scale"]).fit(layout(frame)).transform(frame)
    assert result.notna().all(axis=None)
    assert_close(result.where(frame.notna()), standardised(frame))


@pytest.mark.parametrize("method", IMPUTERS)
def test_new_data_may_have_gaps_where_the_fit_saw_none_or_have_no_rows(method):
    fit = dp.PreProcess(method).fit(noise(60, 3))
    new = noise(20, 3, seed=1, gaps=0.3).assign(x2=None)
    assert fit.transform(cut(new, [0, 1])).compute().notna().all(axis=None)
    assert fit.transform(new[:0]).shape == (0, 3)


@pytest.mark.parametrize("method", IMPUTERS)
def test_the_outcome_is_neither_filled_nor_used(method):
    frame = noise(60, 4, gaps=0.1)
    result = dp.PreProcess(method).fit_transform(frame, "x3")
    alone = dp.PreProcess(method).fit_transform(frame.drop(columns="x3"))
    assert_close(result, alone.assign(x3=frame.x3))


def test_pca_learns_from_complete_rows_but_a_later_step_sees_filled_ones():
    frame = noise(60, 3, gaps=0.1)
    together = dp.PreProcess(["medianImpute", "pca"]).fit(frame)
    assert_close(together.rotation_, dp.PreProcess("pca").fit(frame).rotation_)
    assert together.transform(frame).notna().all(axis=None)
    later = dp.Recipe([dp.PreProcess("medianImpute"), dp.PreProcess("pca")]).fit(frame)[1]
    assert_close(later.rotation_, dp.PreProcess("pca").fit(frame.fillna(frame.median())).rotation_)


class TestMedian:
    @every_layout
    def test_integers_are_filled_as_floats(self, layout):
        frame = pd.DataFrame({"x": pd.array([1, 2, None])})
        result = dp.PreProcess("medianImpute").fit_transform(layout(frame))
        assert_close(result, pd.DataFrame({"x": [1, 2, 1.5]}))

    def test_a_column_with_no_values_is_filled_with_zero_and_named(self):
        with pytest.warns(UserWarning, match="'x' has no median"):
            result = dp.PreProcess("medianImpute").fit_transform(pd.DataFrame({"x": [np.nan] * 2}))
        assert result.x.tolist() == [0, 0]

    @pytest.mark.parametrize("n_rows", [4, 10_000])
    @pytest.mark.parametrize("before", [["BoxCox", "center"], ["expoTrans"], ["range"]], ids=str)
    def test_the_median_is_of_the_transformed_values(self, before, n_rows):
        frame = np.exp(noise(n_rows, 2))
        watched = Watched(frame)
        fit = dp.PreProcess([*before, "medianImpute"]).fit(watched.frame)
        assert_close(fit.median_, fit.transform(frame).median(), 1e-12)
        assert watched.scans <= 2


def filled_by_brute_force(reference, rows, k, summary=np.mean):
    reference, filled = reference.to_numpy(), rows.to_numpy(copy=True)
    for row in filled:
        gaps = np.isnan(row)
        distances = np.nansum((reference - row) ** 2, axis=1).round(9)
        nearest = reference[np.argsort(distances, kind="stable")[:k]]
        row[gaps] = (reference.mean(axis=0) if gaps.all() else summary(nearest, axis=0))[gaps]
    return pd.DataFrame(filled, rows.index, rows.columns)


class TestNeighbours:
    @given(seeds, st.integers(1, 40), st.sampled_from([np.mean, np.median]), st.booleans())
    def test_fills_are_those_of_a_brute_force_search(self, seed, k, summary, has_ties):
        frame = noise(70, 4, seed, gaps=0.15).round(0 if has_ties else 9)
        estimator = dp.PreProcess("knnImpute", k=k, knn_summary=summary.__name__)
        scaled = standardised(frame)
        expected = filled_by_brute_force(scaled.dropna(), scaled, k, summary)
        assert_close(estimator.fit_transform(shuffled_cuts(frame, seed)), expected)

    @pytest.mark.parametrize(
        ("n_columns", "decimals", "outlier"), [(3, 9, 0), (4, 0, 0), (12, 9, 0), (12, 9, 1e6)]
    )
    def test_many_rows_are_searched_just_as_exactly(self, n_columns, decimals, outlier):
        frame = (noise(6200, n_columns) * 3).round(decimals)
        frame.loc[0, "x1"] += outlier
        frame.loc[5000:, "x0"] = np.nan
        frame.loc[6150:, "x2"] = np.nan
        scaled, checked = standardised(frame), slice(5000, None, 8)
        expected = filled_by_brute_force(scaled.dropna(), scaled[checked], 5)
        assert_close(dp.PreProcess("knnImpute").fit_transform(frame)[checked], expected)

    def test_a_reference_full_of_ties_does_not_exhaust_memory(self):
        frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (100_000, 5)), dtype=float)
        fit = dp.PreProcess("knnImpute").fit(frame)
        new = frame[:500].mask(np.random.default_rng(1).random((500, 5)) < 0.3)
        tracemalloc.start()
        fit.transform(new)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100e6

    def test_every_numeric_column_is_scaled_but_only_its_own_are_searched_and_filled(self):
        frame = noise(60, 3, gaps=0.1)
        scaled, own = standardised(frame), ["x0", "x1"]
        expected = filled_by_brute_force(scaled.dropna()[own], scaled[own], 5).join(scaled.x2)
        assert_close(dp.PreProcess({"knnImpute": own}).fit_transform(frame), expected)

    def test_the_summary_tells_of_scaling_the_sample_and_the_rows_it_holds(self):
        summary = repr(dp.PreProcess("knnImpute", sample_rows=50).fit(noise(80, 2)))
        assert "a sample of 50 of 80 complete rows" in summary
        assert "holds these training rows" in summary
        assert "centres and scales" in summary
        assert "all 80" in repr(dp.PreProcess("knnImpute", sample_rows=80).fit(noise(80, 2)))

    def test_no_complete_rows_are_blamed_on_the_columns_with_gaps(self):
        frame = pd.DataFrame({"a": [1, 2, None, None], "b": [None, None, 1, 2]})
        with pytest.raises(ValueError, match=r"no complete rows.*'a', 'b'"):
            dp.PreProcess("knnImpute").fit(frame)

    def test_a_large_model_is_in_the_graph_once(self, client):
        from distributed.protocol import pickle

        frame = noise(20_000, 5, gaps=0.001)
        fit = dp.PreProcess("knnImpute").fit(frame)
        result = fit.transform(cut(frame[:400], range(20, 400, 20)))
        tasks = result.optimize().__dask_graph__().values()
        assert sum(len(pickle.dumps(task)) > 500_000 for task in tasks) == 1
        assert_close(result, fit.transform(frame[:400]))


class TestSample:
    def sampled_rows(self, data, **options):
        """With k=1 and an id in two columns, each fill is the id of a row in the sample."""
        fit = dp.PreProcess("knnImpute", k=1, sample_rows=400, **options).fit(data)
        ids = pd.DataFrame({"id": np.arange(4000.0), "copy": np.nan})
        return set(fit.inverse_transform(fit.transform(ids))["copy"].round())

    FRAME = pd.DataFrame({"id": np.arange(4000.0), "copy": np.arange(4000.0)})

    def test_it_depends_on_the_seed_and_not_on_partitions(self):
        chosen = self.sampled_rows(self.FRAME)
        assert len(chosen) == 400
        assert all(self.sampled_rows(shuffled_cuts(self.FRAME, i)) == chosen for i in range(4))
        assert len(chosen & self.sampled_rows(self.FRAME, random_state=1)) < 80

    def test_it_is_spread_evenly_and_takes_two_scans(self):
        watched = Watched(self.FRAME)
        by_quarter = np.bincount([int(row // 1000) for row in self.sampled_rows(watched.frame)])
        assert (abs(by_quarter - 100) < 35).all()
        assert watched.scans == 2

    def test_it_is_the_same_from_parquet_files_on_a_cluster(self, client, tmp_path):
        for i in range(4):
            self.FRAME[1000 * i :][:1000].to_parquet(tmp_path / f"{i}.parquet", row_group_size=300)
        assert self.sampled_rows(dp.read(tmp_path)) == self.sampled_rows(self.FRAME)

    @pytest.mark.parametrize("method", ["knnImpute", "bagImpute"])
    def test_a_table_within_the_sample_size_takes_one_scan(self, method):
        watched = Watched(noise(80, 3, gaps=0.1))
        dp.PreProcess([method, "nzv"]).fit(watched.frame)
        assert watched.scans == 1


class TestTrees:
    def relative_error(self, frame, label):
        """Of the fills in held-out rows; filling with the mean scores 1."""
        train, test = frame[:400], frame[400:]
        fit = dp.PreProcess({"bagImpute": [label]}).fit(cut(train, [100]))
        filled = fit.transform(test.assign(**{label: np.nan}))[label]
        return np.sqrt(((filled - test[label]) ** 2).mean()) / test[label].std()

    @pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (60, 1.7e9), (1e40, 0)])
    def test_a_curve_is_learned_whatever_the_predictors_units(self, unit, offset):
        x = np.random.default_rng(0).uniform(-1, 1, 500)
        frame = pd.DataFrame({"x": x * unit + offset, "square": x**2})
        assert self.relative_error(frame, "square") < 0.2

    @pytest.mark.parametrize("dtype", ["str", "category"])
    @pytest.mark.parametrize("n_levels", [4, 40])
    def test_factors_are_predictors_too(self, dtype, n_levels):
        codes = np.random.default_rng(0).integers(0, n_levels, 500)
        frame = pd.DataFrame(
            {"town": pd.Series(codes.astype(str), dtype=dtype), "rent": codes * 1.0}
        )
        assert self.relative_error(frame, "rent") < 0.3

    def test_unseen_levels_and_gaps_in_other_columns_do_not_stop_it(self):
        frame = noise(60, 2).assign(town=["a", "b"] * 30)
        fit = dp.PreProcess({"bagImpute": ["x0"]}).fit(frame)
        result = fit.transform(pd.DataFrame({"x0": np.nan, "x1": np.nan, "town": ["new", None]}))
        assert result.x0.notna().all()
        assert result.x1.isna().all()

    @pytest.mark.parametrize("before", [[], ["center", "scale"]], ids=str)
    def test_fills_do_not_depend_on_partitions(self, before):
        frame = noise(200, 3, gaps=0.1).round(1)
        estimator = dp.PreProcess([*before, "bagImpute"], sample_rows=150)
        expected = estimator.fit_transform(frame)
        for seed in range(3):
            assert_close(estimator.fit_transform(shuffled_cuts(frame, seed)), expected)


def test_median_imputation_leaves_whole_number_ids_distinct():
    ids = pd.DataFrame({"id": 2**60 + np.arange(3), "x": [1, None, 3]})
    assert dp.PreProcess("medianImpute").fit_transform(ids).id.tolist() == ids.id.tolist()
