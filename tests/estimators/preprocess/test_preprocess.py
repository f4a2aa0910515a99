import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from tests.helpers import Watched, assert_close, collect, cut, every_layout, shuffled_cuts
from tests.tables import MAIN_JOB, noise, seeds, standardised, survey


def column(values):
    return pd.DataFrame({"x": values})


class TestPlanningRules:
    def test_methods_run_in_carets_order_however_they_are_spelled(self):
        given = ["PCA", "Scale", "linear_combo", "CENTER", "corr", "nzv", "z_v"]
        expected = dp.PreProcess(MAIN_JOB).fit_transform(survey())
        assert_close(dp.PreProcess(given).fit_transform(survey()), expected)

    def test_a_dict_gives_each_method_only_its_own_columns(self):
        fit = dp.PreProcess({"center": ["b", "a"], "scale": "b", "nzv": ["rare"]}).fit(survey())
        assert (list(fit.mean_.index), list(fit.std_.index)) == (["a", "b"], ["b"])
        assert list(fit.removed_) == ["rare"]

    @pytest.mark.parametrize("method", ["pca", "ica", "spatialSign"])
    def test_a_multivariate_method_with_one_column_is_skipped(self, method):
        frame = noise(20, 2)
        with pytest.warns(UserWarning, match=f"{method} needs two columns") as caught:
            assert_close(dp.PreProcess({method: ["x0"]}).fit_transform(frame), frame)
        assert len(caught) == 1

    def test_columns_given_to_ica_leave_pca(self):
        estimator = dp.PreProcess({"pca": ["x0", "x1", "x2"], "ica": ["x2", "x3"]})
        with pytest.warns(UserWarning, match="ica replaces pca for column 'x2'"):
            assert list(estimator.fit_transform(noise(50, 4))) == ["PC1", "PC2", "ICA1", "ICA2"]
        assert list(estimator.rotation_.index) == ["x0", "x1"]

    def test_pca_centres_and_scales_its_own_columns_unless_range_is_asked_for(self):
        frame = noise(20, 4)
        fit = dp.PreProcess({"pca": ["x0", "x1"]}).fit(frame)
        assert list(fit.mean_.index) == list(fit.std_.index) == ["x0", "x1"]
        fit = dp.PreProcess({"pca": ["x0", "x1"], "range": ["x3"]}).fit(frame)
        assert fit.mean_.empty
        assert list(fit.ranges_) == ["x0", "x1", "x3"]

    def test_corr_drops_constants_among_its_own_columns(self):
        frame = survey().assign(spared=1)
        fit = dp.PreProcess({"corr": ["a", "b", "constant"]}).fit(frame)
        assert fit.removed_ == {"constant": "zv: always 7"}

    def test_remove_drops_columns_of_any_type_before_anything_is_learned(self):
        frame = noise(20, 2).assign(note=["a", None] * 10, bad=np.inf)
        fit = dp.PreProcess({"remove": ["note", "bad"], "pca": ["x0", "x1", "bad"]}).fit(frame)
        assert list(fit.removed_) == ["note", "bad"]
        assert_close(fit.transform(frame), dp.PreProcess("pca").fit_transform(noise(20, 2)))

    def test_ignore_shields_from_filters_only(self):
        method = {"nzv": ["rare", "constant"], "center": ["rare"], "ignore": ["rare"]}
        fit = dp.PreProcess(method).fit(survey())
        assert (list(fit.removed_), list(fit.mean_.index)) == (["constant"], ["rare"])

    def test_keep_leaves_scaled_inputs_beside_their_components(self):
        frame = noise(20, 3)
        result = dp.PreProcess({"pca": list(frame), "keep": ["x1"]}, pca_comp=2).fit_transform(
            frame
        )
        assert list(result) == ["x1", "PC1", "PC2"]
        assert_close(result.x1, standardised(frame).x1)

    def test_a_column_that_is_not_numeric_is_skipped_with_a_warning(self):
        with pytest.warns(UserWarning, match="center skips column 'town', 'paid'"):
            fit = dp.PreProcess({"center": ["town", "a", "paid"]}).fit(survey())
        assert list(fit.mean_.index) == ["a"]

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"method": ["centre"]}, "Did you mean 'center'"),
            ({"method": {"center": ["twn"]}}, "no column 'twn'"),
            ({"method": ["center", "keep"]}, "keep needs columns"),
            ({"method": ["range", "scale"]}, "range cannot be combined with scale"),
            ({"method": {"range": ["a"], "BoxCox": ["b"]}}, "range cannot be combined with BoxCox"),
            ({"method": ["knnImpute", "medianImpute"]}, "knnImpute and medianImpute"),
            ({"method": {"bagImpute": ["a", "b"], "medianImpute": ["b"]}}, "column 'b'"),
            ({"thresh": 95}, "thresh"),
            ({"cutoff": float("nan")}, "cutoff"),
            ({"pca_comp": 0}, "pca_comp"),
            ({"k": 2.5}, "k must"),
            ({"knn_summary": "mode"}, "knn_summary"),
            ({"range_bounds": (1, 0)}, "range_bounds"),
            ({"dtype": "int32"}, "dtype"),
        ],
        ids=str,
    )
    def test_mistakes_are_refused_before_any_read(self, options, message):
        watched = Watched(survey())
        with pytest.raises(ValueError, match=message):
            dp.PreProcess(**options).fit(watched.frame)
        assert watched.scans == 0


class TestFilters:
    @every_layout
    def test_each_dropped_column_has_its_evidence(self, layout):
        assert dp.PreProcess(MAIN_JOB).fit(layout(survey())).removed_ == {
            "constant": "zv: always 7",
            "rare": "nzv: frequency ratio 49.0, 1% unique",
            "twin": "corr: 1.00 with a",
            "total": "linearCombo: total = b + c - 2*d",
        }

    @every_layout
    def test_a_gap_is_a_value_to_zv_only_on_request(self, layout):
        frame = pd.DataFrame({"five": [5, 5, None, 5], "none": np.nan, "x": [2**53, 2**53 + 1] * 2})
        assert list(dp.PreProcess("zv").fit(layout(frame)).removed_) == ["five", "none"]
        assert list(dp.PreProcess("zv", na_remove=False).fit(layout(frame)).removed_) == ["none"]

    def test_one_late_value_saves_a_column_from_zv(self):
        assert not dp.PreProcess("zv").fit(cut(column([0] * 999 + [1]), [500])).removed_

    @every_layout
    @pytest.mark.parametrize("dtype", ["float64", "Int64", "double[pyarrow]"])
    def test_conditional_x_counts_a_gap_as_a_value_and_skips_rows_of_no_class(self, layout, dtype):
        columns = {
            "flat in b": [1, 2, 3, 4, 4, 9],
            "gaps in a": [None, None, None, 1, 2, 3],
            "value and gap": [1, None, 1, 2, None, 3],
        }
        frame = pd.DataFrame(columns, dtype=dtype).assign(y=[*"aaabb", None])
        assert dp.PreProcess("conditionalX").fit(layout(frame), "y").removed_ == {
            "flat in b": "conditionalX: one value in class 'b'",
            "gaps in a": "conditionalX: one value in class 'a'",
        }

    @pytest.mark.parametrize("y", [None, "b"])
    def test_conditional_x_needs_classes(self, y):
        assert dp.PreProcess("conditionalX").fit(survey(), y).removed_ == {}

    def test_an_identifier_is_refused_as_an_outcome_of_classes(self):
        frame = column(range(10_002)).assign(id=lambda frame: frame.x.astype(str))
        with pytest.raises(ValueError, match="'id' has more than 10,000 classes"):
            dp.PreProcess("conditionalX").fit(cut(frame, [5000]), "id")

    def test_filters_refuse_to_leave_no_column(self):
        with pytest.raises(ValueError, match="no column: 'x'"):
            dp.PreProcess("nzv").fit(column([1, 1, 1]).assign(y=[1, 2, 3]), "y")

    @every_layout
    def test_infinity_in_a_dropped_column_does_no_harm(self, layout):
        frame = survey()
        spoiled = frame.assign(rare=np.where(frame.rare, np.inf, 0), constant=-np.inf)
        expected = dp.PreProcess(MAIN_JOB).fit_transform(frame)
        assert_close(dp.PreProcess(MAIN_JOB).fit_transform(layout(spoiled)), expected)


class TestScaling:
    @every_layout
    @pytest.mark.parametrize("unit", [1, 1e-20, 1e100])
    def test_the_variance_divides_by_n_less_one_in_any_unit(self, layout, unit):
        result = dp.PreProcess().fit_transform(layout(column([1, 2, 3]) * unit))
        assert_close(result, column([-1.0, 0, 1]))

    @every_layout
    def test_a_constant_is_centred_to_exactly_zero_with_a_warning_at_the_callers_line(self, layout):
        with pytest.warns(UserWarning, match="'x' is constant") as caught:
            result = dp.PreProcess().fit_transform(layout(column([0.1] * 1000)))
        assert (collect(result).x == 0).all()
        assert caught[0].filename == __file__

    @given(seeds, st.sampled_from([0, 1e9, -1e15]))
    def test_moments_do_not_depend_on_offset_or_on_where_partitions_split(self, seed, offset):
        frame = noise(60, 3, seed, gaps=0.3) + offset
        fit = dp.PreProcess().fit(shuffled_cuts(frame, seed))
        assert_close(fit.mean_, (frame - offset).mean() + offset, 1e-14)
        assert_close(fit.std_, (frame - offset).std(), 1e-12)

    def test_float32_is_summed_in_float64(self):
        values = np.tile(np.float32([0.1, 0.3]), 1_000_000)[:, None]
        expected = values[:2].astype(float).mean()
        assert dp.PreProcess("center").fit(values).mean_[0] == pytest.approx(expected, rel=1e-12)

    @every_layout
    def test_an_empty_column_is_named_in_a_warning(self, layout):
        with pytest.warns(UserWarning, match="'empty'"):
            fit = dp.PreProcess().fit(layout(column([1, 2, 3]).assign(empty=np.nan)))
        assert np.isnan(fit.mean_["empty"])
        assert fit.std_.tolist() == pytest.approx([1, 1])

    def test_without_na_remove_a_gap_spoils_its_own_column(self):
        frame = column([2, 4, 6]).assign(gappy=[1, None, 3])
        with pytest.warns(UserWarning, match="'gappy'"):
            fit = dp.PreProcess(na_remove=False).fit(frame)
        assert_close(fit.transform(frame), column([-1.0, 0, 1]).assign(gappy=np.nan))
        with pytest.raises(ValueError, match="'gappy' has gaps"):
            dp.PreProcess("range", na_remove=False).fit(frame)

    @every_layout
    def test_range_is_unclipped_and_leaves_a_constant_alone(self, layout):
        frame = column([2, None, 6, 4]).assign(five=5)
        with pytest.warns(UserWarning, match="'five'"):
            fit = dp.PreProcess("range", range_bounds=(-1, 1)).fit(layout(frame))
        assert_close(fit.ranges_, pd.DataFrame({"x": [2.0, 6]}, ["min", "max"]))
        assert_close(
            fit.transform(column([2, 10]).assign(five=9)), column([-1.0, 3]).assign(five=9)
        )

    @given(seeds)
    def test_range_maps_the_training_extremes_exactly_to_zero_and_one(self, seed):
        result = dp.PreProcess("range").fit_transform(noise(10, 5, seed))
        assert (result.min() == 0).all()
        assert (result.max() == 1).all()

    @every_layout
    @pytest.mark.parametrize("method", ["center", "scale", "range", "corr", "linearCombo", "pca"])
    def test_infinity_is_refused_by_name(self, layout, method):
        frame = noise(9, 3)
        frame.loc[[0, 8], "x1"] = np.inf, -np.inf
        with pytest.raises(ValueError, match="column 'x1' holds infinity"):
            dp.PreProcess(method).fit(layout(frame))


class TestPCA:
    @given(seeds)
    def test_scores_are_scaled_columns_times_eigenvectors_of_the_complete_rows(self, seed):
        frame = noise(60, 4, seed, gaps=0.05).assign(note=[None, *"ababa"] * 10)
        fit = dp.PreProcess("pca", pca_comp=4).fit(shuffled_cuts(frame, seed))
        numbers = frame.drop(columns="note")
        vectors = np.linalg.eigh(numbers.loc[frame.dropna().index].corr())[1][:, ::-1]
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), range(4)])
        np.testing.assert_allclose(fit.rotation_, vectors, atol=1e-9)
        scores = fit.transform(frame).drop(columns="note")
        np.testing.assert_allclose(scores, standardised(numbers) @ vectors, atol=1e-9)

    def test_the_fewest_components_that_reach_thresh_are_kept_but_at_least_two(self):
        frame = noise(60, 6)
        reached = np.linalg.eigvalsh(frame.corr())[::-1].cumsum() / 6
        for thresh, kept in [(0.01, 2), (reached[2], 3), (reached[2] + 1e-9, 4), (1, 6)]:
            assert dp.PreProcess("pca", thresh=thresh).fit(frame).rotation_.shape == (6, kept)

    @pytest.mark.parametrize(("shape", "kept"), [((30, 4), 4), ((3, 8), 3)])
    def test_there_are_no_more_components_than_rows_or_columns(self, shape, kept):
        assert dp.PreProcess("pca", pca_comp=99).fit(noise(*shape)).rotation_.shape[1] == kept

    def test_ranged_columns_are_rotated_without_centring(self):
        frame = noise(30, 3)
        fit = dp.PreProcess(["range", "pca"]).fit(frame)
        ranged = (frame - frame.min()) / (frame.max() - frame.min())
        assert_close(fit.transform(frame), ranged @ dp.PreProcess("pca").fit(frame).rotation_)

    def test_a_constant_gets_no_weight(self):
        with pytest.warns(UserWarning, match="'flat'"):
            fit = dp.PreProcess("pca").fit(noise(30, 3).assign(flat=0.1))
        assert (fit.rotation_.loc["flat"] == 0).all()

    @given(seeds)
    def test_tied_loadings_make_the_first_positive_however_partitioned(self, seed):
        fit = dp.PreProcess("pca").fit(shuffled_cuts(noise(30, 2, seed), seed))
        assert (fit.rotation_.loc["x0"] > 0).all()

    @given(seeds)
    def test_components_of_equal_variance_do_not_depend_on_partitions(self, seed):
        """The indicators of a balanced factor: every direction is as good as any other."""
        frame = pd.get_dummies(pd.Series(list("abcd" * 15)), dtype=float)
        expected = dp.PreProcess("pca").fit(frame).rotation_
        assert_close(dp.PreProcess("pca").fit(shuffled_cuts(frame, seed)).rotation_, expected)

    def test_no_complete_rows_are_blamed_on_the_columns_with_gaps(self):
        with pytest.raises(ValueError, match=r"no complete rows.*'x1'"):
            dp.PreProcess("pca").fit(
                noise(9, 3).assign(x1=[1, 2, *[None] * 7], x2=[*[None] * 7, 1, 2])
            )


class TestInverse:
    @every_layout
    @pytest.mark.parametrize("method", [["center", "scale"], ["range"], ["pca"], ["range", "pca"]])
    def test_a_round_trip_restores_the_data(self, layout, method):
        frame = noise(30, 3).assign(note="a", y=range(30))[["x0", "note", "x1", "y", "x2"]]
        fit = dp.PreProcess(method, pca_comp=3, range_bounds=(2, 5)).fit(frame, "y")
        assert_close(fit.inverse_transform(fit.transform(layout(frame))), frame)

    def test_arrays_are_restored_by_position_and_dropped_columns_stay_dropped(self):
        array = noise(30, 3).assign(x1=1).to_numpy()
        fit = dp.PreProcess(["zv", "pca"]).fit(array)
        np.testing.assert_allclose(fit.inverse_transform(fit.transform(array)), array[:, [0, 2]])

    def test_discarded_components_are_restored_at_their_mean(self):
        frame = noise(30, 5) + 10
        fit = dp.PreProcess(["range", "pca"], pca_comp=2).fit(frame)
        scores = fit.transform(frame)
        restored = fit.inverse_transform(scores)
        assert_close(restored.mean(), frame.mean())
        assert_close(fit.transform(restored), scores)

    def test_a_missing_component_is_named(self):
        fit = dp.PreProcess("pca").fit(noise(30, 3))
        with pytest.raises(ValueError, match="'PC2'"):
            fit.inverse_transform(fit.transform(noise(30, 3)).drop(columns="PC2"))


class TestSummary:
    def test_it_says_what_went_and_why(self, capsys):
        dp.PreProcess(MAIN_JOB, verbose=True).fit(survey(), "paid")
        assert capsys.readouterr().out.splitlines() == [
            "PreProcess: 10 columns in, 6 out, outcome paid, fitted in 1 scan",
            "  drop    constant (zv: always 7)",
            "  drop    rare (nzv: frequency ratio 49.0, 1% unique)",
            "  drop    twin (corr: 1.00 with a)",
            "  drop    total (linearCombo: total = b + c - 2*d)",
            "  center  4 columns: a, b, c, d",
            "  scale   4 columns: a, b, c, d",
            "  pca     4 components of 4 columns, with 100.0% of the variance, from 200 rows",
        ]

    def test_column_names_stay_text(self):
        fit = dp.PreProcess("zv").fit(pd.DataFrame({"<b>\x1b[2J": [1, 1], "x": [1, 2]}))
        assert "\x1b" not in repr(fit)
        assert "&lt;b&gt;" in fit._repr_html_()

    def test_it_stays_short_for_a_wide_table(self):
        frame = noise(5, 100).join(pd.DataFrame(np.ones((5, 400))))
        lines = repr(dp.PreProcess(["zv", "center"]).fit(frame)).splitlines()
        assert len(lines) < 60
        assert max(map(len, lines)) < 100
