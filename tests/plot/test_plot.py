import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib import pyplot
from scipy import stats
from sklearn.datasets import load_iris

import daskprep as dp
from daskprep import plot
from tests.helpers import Watched, uneven


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def iris():
    bunch = load_iris()
    frame = pd.DataFrame(bunch.data, columns=list("abcd"))
    return frame.assign(species=bunch.target_names[bunch.target])


def heights(ax):
    return [bar.get_height() for bar in ax.patches]


def points(ax):
    return np.concatenate([collection.get_offsets() for collection in ax.collections])


def test_matplotlib_and_rich_are_not_imported_until_used():
    code = "import sys, daskprep.plot; assert not {'matplotlib', 'rich'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_heat_map_matches_its_labels_from_a_table_or_a_matrix(iris):
    watched, expected = Watched(iris), iris.corr(numeric_only=True)
    for data in (watched.frame, expected):
        ax = plot.correlations(data)
        names = [label.get_text() for label in ax.get_yticklabels()]
        np.testing.assert_allclose(ax.images[0].get_array(), expected.loc[names, names])
        assert abs(names.index("c") - names.index("d")) == 1
    assert watched.scans == 1


def test_pca_bars_are_the_shares_of_all_components(iris):
    _, given = pyplot.subplots()
    ax = plot.pca_variance(dp.Recipe([dp.PreProcess("pca")]).fit(iris), ax=given)
    assert ax is given
    assert heights(ax) == pytest.approx(np.linalg.eigvalsh(iris.corr(numeric_only=True))[::-1] / 4)
    assert ax.get_title("right") == "2 of 4 keep 95.8%"


def test_the_basis_drawn_is_the_one_that_transform_uses(iris):
    fit = dp.NaturalSpline("c", df=3).fit(iris[["c"]])
    in_formula = dp.lm("a ~ ns(c, df=3)", iris)
    for ax in (plot.spline_basis(fit, "c"), plot.spline_basis(in_formula)):
        expected = fit.transform(pd.DataFrame({"c": ax.lines[0].get_xdata()}))
        np.testing.assert_allclose([line.get_ydata() for line in ax.lines[:3]], expected.T)


def test_the_curve_is_the_prediction_with_other_predictors_held(iris):
    fit = dp.lm("log(a) ~ species + bs(c, df=3) + b", iris)
    ax = plot.fitted_curve(fit, uneven(iris))
    x, y = ax.lines[0].get_data()
    assert (ax.get_xlabel(), x[0], x[-1]) == ("c", iris.c.min(), iris.c.max())
    np.testing.assert_allclose(y, fit.predict(pd.DataFrame({"c": x, "b": 3, "species": "setosa"})))
    np.testing.assert_allclose(points(ax), np.c_[iris.c, np.log(iris.a)])
    assert ax.get_legend().get_texts()[0].get_text() == "at species = setosa, b = 3"


def test_class_distances_are_coloured_by_class_where_it_is_known(iris):
    fit = dp.Recipe([dp.PreProcess("YeoJohnson"), dp.ClassDist()]).fit(iris, "species")
    expected = fit.transform(iris)[["dist.versicolor", "dist.setosa"]]
    for data, n_colours in ((iris, 3), (iris.drop(columns="species"), 1)):
        ax = plot.class_distances(fit, data, ["versicolor", "setosa"])
        assert len(ax.collections) == n_colours
        np.testing.assert_allclose(points(ax), expected)


def test_boolean_classes_are_chosen_by_their_values(iris):
    iris = iris.assign(species=iris.species == "setosa")
    ax = plot.class_distances(dp.ClassDist().fit(iris, "species"), iris, [True, False])
    assert ax.get_xlabel() == "log squared distance from TRUE"


def test_a_numeric_outcome_gets_a_colour_scale(iris):
    ax = plot.class_distances(dp.ClassDist(groups=3).fit(iris, "a"), iris)
    np.testing.assert_allclose(ax.collections[0].get_array(), iris.a)


def test_power_histograms_are_of_the_column_before_and_after():
    frame = pd.DataFrame({"pay": np.random.default_rng(0).lognormal(size=500), "n": 1.0})
    frame.loc[0, "pay"] = np.nan
    fit = dp.PreProcess(["YeoJohnson", "center", "scale"]).fit(frame[["pay"]])
    [before], [after] = plot.power_transform(fit, frame)
    pay = frame.pay.dropna()
    assert heights(before) == np.histogram(pay, 40)[0].tolist()
    assert heights(after) == np.histogram(stats.yeojohnson(pay, fit.lambdas_.pay), 40)[0].tolist()


def test_a_long_table_is_sampled_alike_everywhere_and_says_so(iris, client):
    fit = dp.lm("a ~ c", iris)
    local = plot.fitted_curve(fit, iris, sample_rows=40)
    remote = plot.fitted_curve(fit, dd.from_pandas(iris, 4), sample_rows=40)
    assert points(local).shape == (40, 2)
    np.testing.assert_array_equal(points(local), points(remote))
    assert remote.get_title("right") == "a sample of 40 of 150 rows"


def test_dollar_signs_in_names_are_not_typeset(iris):
    odd = r"$\nope{$"  # matplotlib would fail to parse it
    frame = iris.rename(columns={"c": odd}).assign(species=odd + iris.species)
    for ax in (
        plot.correlations(frame),
        plot.spline_basis(dp.BSpline(odd, df=4).fit(frame)),
        plot.fitted_curve(dp.lm("a ~ .", frame), frame, odd),
        plot.class_distances(dp.ClassDist().fit(frame, "species"), frame),
        plot.power_transform(dp.PreProcess("BoxCox").fit(frame), frame, odd)[0, 0],
    ):
        ax.figure.draw_without_rendering()
        assert "nope" in ax.get_xlabel() + str(ax.get_xticklabels())


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda d: plot.pca_variance(dp.PreProcess().fit(d)), "fitted with pca"),
        (lambda d: plot.pca_variance(dp.PreProcess("pca")), "not fitted yet"),
        (lambda d: plot.spline_basis(d), "takes a fitted spline"),
        (lambda d: plot.power_transform(dp.PreProcess().fit(d), d), "power-transformed"),
        (lambda d: plot.fitted_curve(dp.lm("a ~ species", d), d), "numeric predictor"),
        (lambda d: plot.fitted_curve(dp.lm("a ~ b", d), d[["a"]]), "no column 'b'"),
        (lambda d: plot.fitted_curve(dp.lm("a ~ b", d), d[:0]), "no rows"),
        (
            lambda d: plot.class_distances(dp.ClassDist().fit(d, "species"), d, ["setos", "x"]),
            "Did you mean 'setosa'",
        ),
    ],
)
def test_a_mistake_says_what_the_plot_needs_and_opens_no_figure(iris, draw, message):
    with pytest.raises(ValueError, match=message):
        draw(iris)
    assert not pyplot.get_fignums()


def test_the_outcome_is_drawn_against_a_predictor_of_any_kind(iris):
    ax = plot.outcome(uneven(iris), "a", "c")
    np.testing.assert_allclose(points(ax), iris[["c", "a"]])
    assert ax.lines[0].get_ydata()[0] == pytest.approx(iris.a[iris.c <= 1.3].mean())

    ax = plot.outcome(iris.drop(columns="a"), iris.a.to_numpy(), "species")
    np.testing.assert_allclose(ax.lines[0].get_xdata(), iris.groupby("species").a.mean())

    ax = plot.outcome(iris.assign(wide=iris.b > 3), "species", "wide")
    shares = pd.crosstab(iris.species, iris.b > 3, normalize="columns")
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], shares.to_numpy().ravel())

    with pytest.raises(ValueError, match="'none' has no numbers"):
        plot.outcome(iris.assign(none=np.nan), "a", "none")


def test_a_plot_needs_only_the_columns_that_it_draws_from(iris):
    steps = [dp.Drop("d"), dp.PreProcess("BoxCox"), dp.ClassDist()]
    fit = dp.Recipe(steps, ids="key").fit(iris.assign(key=1), "species")
    before, _ = plot.power_transform(fit, iris[["b"]], "b")
    assert heights(before[0]) == np.histogram(iris.b, 40)[0].tolist()
    expected = fit.transform(iris)[["dist.setosa", "dist.virginica"]]
    np.testing.assert_allclose(points(plot.class_distances(fit, iris[list("abc")])), expected)


def test_classes_are_coloured_in_an_arrow_table_too(iris):
    ax = plot.class_distances(dp.ClassDist().fit(iris, "species"), pa.table(iris))
    assert len(ax.get_legend().get_texts()) == 3


def test_a_selector_must_choose_one_column_to_draw(iris):
    assert plot.outcome(iris, "a", dp.select.matches("^b$")).get_xlabel() == "b"
    with pytest.raises(ValueError, match="draws one column"):
        plot.outcome(iris, "a", dp.select.numeric())
