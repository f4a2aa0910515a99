import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import daskprep as dp
from daskprep.stats.association import statistic
from tests.helpers import Watched, cut, every_layout, shuffled_cuts

OUTCOMES = ["price", "kind", "sold", "stars", "count"]
CLASSES = {"kind", "sold", "stars"}
FACTORS = {"town", "grade", "flag", "kind", "sold"}


def shop(seed=0, n=400):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)

    def noisy():
        return z + 2 * rng.normal(size=n)

    frame = pd.DataFrame(
        {
            "far": 1e8 + noisy(),
            "rooms": pd.array(noisy().round(), "Int64"),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(noisy().round(), "D"),
            "town": pd.array((5 * noisy()).round().astype(str), "str"),
            "grade": pd.Categorical(np.where(noisy() > 0, "a", "b"), ["z", "b", "a"]),
            "flag": pd.array(noisy() > 1, "boolean"),
            "price": 1e8 + noisy(),
            "kind": pd.array(np.array(["x", "y", "z"])[np.digitize(noisy(), [-1, 1])], "str"),
            "sold": pd.array(noisy() > 0, "boolean"),
            "stars": np.digitize(noisy(), [-1, 0, 2]),
            # Sorted, so that each partition alone would pass for classes.
            "count": np.sort(rng.integers(0, 8, n)),
        }
    )
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    frame.loc[: n // 3, ["far", "town"]] = None
    return frame


def with_scipy(frame, outcome, has_classes):
    def numbers(column):
        moved = column - column.iloc[0]  # exact, where SciPy's sums of squares would not be
        return (moved.dt.days if column.dtype.kind == "M" else moved).astype(float)

    def anova(values, levels):
        groups = [group for _, group in values.groupby(levels, observed=True)]
        between = sum(len(group) * (group.mean() - values.mean()) ** 2 for group in groups)
        return between / (values.var() * (len(values) - 1)), *stats.f_oneway(*groups)

    rows = {}
    for label in frame.columns.drop(outcome):
        x, y = (column for _, column in frame[[label, outcome]].dropna().items())
        if label in FACTORS and has_classes:
            table = pd.crosstab(x.astype(str), y.astype(str))
            share = stats.contingency.association(table) ** 2
            rows[label] = share, *stats.chi2_contingency(table, correction=False)[:2]
        elif label in FACTORS or has_classes:
            rows[label] = anova(numbers(x), y) if has_classes else anova(numbers(y), x)
        else:
            r, p_value = stats.pearsonr(numbers(x), numbers(y))
            rows[label] = r**2, r, p_value
    return pd.DataFrame.from_dict(rows, "index", columns=["share", "statistic", "p_value"])


def assert_scipys(found, frame, outcome, has_classes=None):
    has_classes = outcome in CLASSES if has_classes is None else has_classes
    pd.testing.assert_frame_equal(found, with_scipy(frame, outcome, has_classes), rtol=1e-9, atol=0)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_pair_of_kinds_gets_scipys_figures_on_any_partitioning(outcome, seed):
    frame = shop(seed)
    assert_scipys(dp.association(shuffled_cuts(frame, seed), outcome), frame, outcome)


def test_few_whole_numbers_can_be_kept_a_number():
    assert_scipys(shop().prep.association("stars", groups=0), shop(), "stars", False)


def test_one_scan_suffices():
    watched = Watched(shop())
    assert_scipys(watched.frame.prep.association("count"), shop(), "count")
    assert watched.scans == 1


def test_a_cluster_gives_the_same_figures(client):
    assert_scipys(dp.association(dd.from_pandas(shop(), 3), "kind"), shop(), "kind")


@pytest.mark.parametrize("outcome", ["price", "kind", "count"])
def test_a_factor_too_large_to_hold_is_exact_too(outcome, monkeypatch):
    for name, value in {"HELD_LEVELS": 10, "BUCKET_ROWS": 150}.items():
        monkeypatch.setattr(statistic, name, value)
    watched = Watched(shop())
    assert_scipys(dp.association(watched.frame, outcome), shop(), outcome)
    assert watched.scans == 2


@every_layout
@pytest.mark.parametrize("y", [[0.5, 1, 2, 4, 3, 9], list("aabbab")])
def test_what_cannot_be_compared_has_no_figures(layout, y):
    odd = {"flat": 0.1, "word": "a", "empty": np.nan, "infinite": [1, 2, np.inf, 4, 5, 6]}
    frame = pd.DataFrame({"y": y, "id": list("uvwxyz"), "lists": [[i] for i in range(6)], **odd})
    found = dp.association(layout(frame), "y")
    assert found.share["id"] == pytest.approx(1)
    assert found.drop("id").isna().all(axis=None)
    assert dp.association(layout(frame[:0]), "y").isna().all(axis=None)


def test_an_outcome_that_is_neither_numbers_nor_classes_is_refused():
    frame = pd.DataFrame({"x": range(10_001)})
    with pytest.raises(ValueError, match="more than 10,000 classes"):
        dp.association(cut(frame.assign(y=frame.x.astype(str)), [5000]), "y")
    with pytest.raises(ValueError, match="'y' holds lists"):
        dp.association(frame[:2].assign(y=[[1], [2]]), "y")
    with pytest.raises(ValueError, match="needs an outcome"):
        dp.association(frame, None)


@pytest.mark.parametrize(("k", "max_p"), [(3, None), (None, 0.001), (2, 0.001), (99, None)])
def test_select_best_keeps_the_strongest_in_their_order(k, max_p, tmp_path):
    frame = shop()
    expected = with_scipy(frame, "price", False).query(f"p_value <= {max_p or 1}")
    kept = expected.share.nlargest(k or 99).index
    dp.SelectBest(k, max_p=max_p).fit(shuffled_cuts(frame, 0), "price").save(tmp_path / "fit")
    result = dp.load(tmp_path / "fit").transform(frame)
    assert [c for c in result if c != "price"] == [c for c in frame if c in kept]


def test_select_best_shares_its_scan_with_filters_and_scaling():
    frame = shop()[["far", "rooms", "town", "price"]].assign(flat=1.0)
    watched = Watched(frame)
    steps = [dp.PreProcess(["zv", "center", "scale"]), dp.SelectBest(1)]
    fit = dp.Recipe(steps).fit(watched.frame, "price")
    assert list(fit.get_feature_names_out()) == ["town", "price"]
    assert watched.scans == 1


@pytest.mark.parametrize(
    ("step", "y", "message"),
    [
        (dp.SelectBest(0), "price", "k must be"),
        (dp.SelectBest(max_p=2), "price", "max_p must be"),
        (dp.SelectBest(1), None, "needs an outcome"),
    ],
)
def test_select_best_refuses_bad_options_before_any_scan(step, y, message):
    watched = Watched(shop())
    with pytest.raises(ValueError, match=message):
        step.fit(watched.frame, y)
    assert watched.scans == 0
