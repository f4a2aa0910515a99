import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import TargetEncoder

import daskprep as dp
from daskprep.cli import main
from daskprep.engine.runtime.graphs import frame_graph, pickled_size
from daskprep.recipe_file import read_recipe, recipe_yaml
from daskprep.stats.counts.by_level import WORTH_SHARDS
from tests.helpers import Watched, assert_close, collect, cut, every_layout, shuffled_cuts, uneven

FACTORS = ["shop", "town"]


def sales(n_rows=600, seed=0, outcome="quantity"):
    rng = np.random.default_rng(seed)
    shop = rng.integers(0, n_rows // 4, n_rows)
    y = np.sin(shop) + rng.normal(size=n_rows)
    outcomes = {
        "quantity": y,
        "far": y + 1e8,
        "flag": (y > 0.5).astype(int),
        "boolean": y > 0.5,
        "one or two": (y > 0.5) + 1,
        "codes": np.array([10, -3, 2])[np.digitize(y, [-1, 1])],
        "five floats": np.digitize(y, [-1, 0, 1, 2]).astype(float),
        "two": np.where(y > 0.5, "sold", "kept"),
        "three": np.array(["low", "mid", "top"])[np.digitize(y, [-1, 1])],
    }
    return pd.DataFrame(
        {
            "shop": pd.Series([f"shop number {i}" for i in shop]).mask(rng.random(n_rows) < 0.1),
            "x": rng.normal(size=n_rows),
            "town": pd.Series(rng.choice(["Ely", "", "Åre", None], n_rows), dtype="str"),
            "fold": rng.integers(0, 4, n_rows),
            "y": outcomes[outcome],
        }
    )


def oracle(frame, folds, smooth="auto"):
    """scikit-learn's fit, and its values out of fold."""
    encoder = TargetEncoder(smooth=smooth, cv=PredefinedSplit(folds))
    return encoder, encoder.fit_transform(frame[FACTORS], frame["y"])


def encoded(result):
    return collect(result).filter(regex="^(shop|town)").to_numpy(float)


def dealt(n_rows, **options):
    """Rows of one level are given one value for each fold."""
    frame = pd.DataFrame({"level": "a", "y": np.random.default_rng(0).normal(size=n_rows)})
    return dp.TargetEncode(**options).fit_transform(frame, "y")["level"].factorize()[0]


@pytest.mark.parametrize("smooth", ["auto", 0, 7.5])
@pytest.mark.parametrize(
    "outcome",
    ["quantity", "far", "flag", "boolean", "two", "three", "one or two", "codes", "five floats"],
)
def test_values_are_those_of_scikit_learn(outcome, smooth):
    seed = len(outcome) + len(str(smooth))
    train, new = sales(seed=seed, outcome=outcome), sales(900, 99).drop(columns=["y", "fold"])
    for folds, numbers in [("fold", train["fold"]), (5, dealt(len(train)))]:
        theirs, out_of_fold = oracle(train, numbers, smooth)
        ours = dp.TargetEncode(smooth=smooth, folds=folds)
        close = {"rtol": 0, "atol": 1e-6 if outcome == "far" else 1e-12}
        found = ours.fit_transform(shuffled_cuts(train, seed), "y")
        np.testing.assert_allclose(encoded(found), out_of_fold, **close)
        expected = theirs.transform(new[FACTORS])
        np.testing.assert_allclose(encoded(ours.transform(new)), expected, **close)
        np.testing.assert_allclose(encoded(ours.transform(uneven(new))), expected, **close)


def test_each_of_many_classes_gets_a_column_where_the_factor_stood():
    fit = dp.TargetEncode("shop").fit(sales(outcome="three"), "y")
    assert list(fit.get_feature_names_out()[:4]) == ["shop_low", "shop_mid", "shop_top", "x"]
    np.testing.assert_allclose(fit.encodings_["shop"].iloc[-1].sum(), 1, atol=0.05)
    assert pd.isna(fit.encodings_["shop"].index[-1])


@pytest.mark.parametrize("dtype", ["int8", "float32", "Int64", "double[pyarrow]"])
def test_a_few_whole_numbers_are_classes(dtype):
    train = sales(outcome="codes").astype({"y": dtype}).sort_values("y")
    recipe = dp.Recipe([dp.TargetEncode("shop"), dp.Clip("shop_2"), dp.Derive({"z": "shop_10"})])
    recipe.fit(uneven(train), "y")
    assert list(recipe.get_feature_names_out()[:3]) == ["shop_-3", "shop_2", "shop_10"]


@pytest.mark.parametrize(
    ("values", "target_type", "theirs"),
    [
        ([0, 1, 2, 3, 4, 5], "auto", "continuous"),
        ([0, 1, 1.5], "auto", "continuous"),
        ([1e9, 1e9 + 1, 1e9 + 2.5], "auto", "continuous"),
        ([1, 2, 3, 4, 5], "continuous", "continuous"),
        (range(12), "multiclass", "multiclass"),
    ],
)
def test_what_numbers_are_is_settled_over_all_partitions(values, target_type, theirs):
    train = sales().assign(y=np.sort(np.resize(values, 600)))
    encoder = TargetEncoder(target_type=theirs, cv=PredefinedSplit(train["fold"]))
    expected = encoder.fit_transform(train[FACTORS], train["y"])
    for data in (train, uneven(train), dd.from_pandas(train, npartitions=12)):
        ours = dp.TargetEncode(folds="fold", target_type=target_type)
        found = encoded(ours.fit_transform(data, "y"))
        np.testing.assert_allclose(found, expected, rtol=1e-14, atol=1e-12)
        assert ours.n_scans_ == 1


@pytest.mark.parametrize("outcome", ["quantity", "flag"])
def test_that_numbers_might_have_been_classes_costs_no_scan(outcome):
    train = sales(outcome=outcome)
    scale = dp.PreProcess(["center", "scale"])
    recipe = dp.Recipe([dp.TargetEncode(), dp.Clip(dp.select.matches("^fold")), dp.Drop("x")])
    assert recipe.fit(train, "y").n_scans_ == 1
    recipe = dp.Recipe([dp.TargetEncode(), scale])
    assert recipe.explain(train, "y").n_scans == recipe.fit(train, "y").n_scans_ == 1


def test_an_outcome_that_is_always_0_gives_0():
    assert not encoded(dp.TargetEncode().fit_transform(sales().assign(y=0), "y")).any()


@pytest.mark.filterwarnings("ignore:scale")
@pytest.mark.parametrize("model", ["linear", "trees"])
@pytest.mark.parametrize(("n_values", "n_columns"), [(2, 1), (3, 3), (6, 1)])
def test_the_suggested_recipe_agrees_on_what_are_classes(model, n_values, n_columns):
    train = sales()
    train["y"] = pd.qcut(train["y"], n_values, labels=False)
    recipe = dp.report(train, "y", model=model).recipe
    for rows in (train, train[train["y"] < 5]):
        assert recipe.fit_transform(rows, "y").filter(regex=r"^shop(_\d)?$").shape[1] == n_columns


@pytest.mark.parametrize("outcome", ["far", "three", "codes"])
def test_rows_with_no_outcome_are_encoded_but_not_learned_from(outcome):
    train = sales(outcome=outcome)
    train["y"] = train["y"].mask((train.index < 250) | (train.index % 7 == 0))
    known = train["y"].notna()
    found = encoded(dp.TargetEncode(folds="fold").fit_transform(uneven(train), "y"))
    assert np.isfinite(found).all()
    expected = oracle(train[known], train["fold"][known])[1]
    np.testing.assert_allclose(found[known], expected, rtol=0, atol=1e-6)


def test_folds_are_even_seeded_and_follow_no_period():
    folds = dealt(3003)
    assert np.ptp(np.bincount(folds)) <= 1
    assert np.bincount(folds[::5]).min() > 80
    assert (folds == dealt(3003, random_state=1)).mean() < 0.3


def test_noise_with_a_level_for_every_three_rows_predicts_nothing():
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 10_000, 30_000).astype(str)
    frame = pd.DataFrame({"id": ids, "y": rng.integers(0, 2, len(ids))})
    fit = dp.TargetEncode().fit(frame, "y")
    assert roc_auc_score(frame["y"], fit.transform(frame[["id"]])["id"]) == pytest.approx(
        0.5, abs=0.02
    )
    own_outcome_included = frame["id"].map(fit.encodings_["id"]["id"])
    assert roc_auc_score(frame["y"], own_outcome_included) > 0.75


SAME_TABLE = {
    "itself": lambda frame: frame,
    "no outcome": lambda frame: frame.drop(columns=["y", "x"]).assign(other=1),
    "other dtypes": lambda frame: frame.astype({"shop": "category", "town": object}),
    "cut": uneven,
    "first partition empty": lambda frame: cut(frame, [0, 10, 300]),
    "from_pandas": lambda frame: dd.from_pandas(frame, 3),
    "computed": lambda frame: (
        dd.from_pandas(frame, 5).query("fold >= 0").repartition(npartitions=2)
    ),
    "persisted": lambda frame: uneven(frame).persist(),
}


@pytest.mark.parametrize("folds", [5, "fold"])
@pytest.mark.parametrize("form", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_fitted_table_is_known_in_any_form_and_no_other_is(form, folds, tmp_path):
    train = sales()
    dp.TargetEncode(folds=folds).fit(cut(train, [77]), "y").save(tmp_path / "model")
    fit = dp.load(tmp_path / "model")
    theirs, expected = oracle(train, dealt(len(train)) if folds == 5 else train["fold"])
    np.testing.assert_allclose(encoded(fit.transform(form(train))), expected, atol=1e-12)
    other = train.copy()
    other.loc[len(other) - 1, "shop"] = "another"
    other["x"] += 1
    expected = theirs.transform(other[FACTORS])
    np.testing.assert_allclose(encoded(fit.transform(form(other))), expected, atol=1e-12)


@every_layout
def test_with_a_column_of_folds_the_order_of_the_rows_does_not_matter(layout):
    train = sales()
    fit, order = dp.TargetEncode(folds="fold").fit(train, "y"), np.arange(len(train))[::-1]
    found = fit.transform(layout(train.iloc[order]))
    np.testing.assert_array_equal(encoded(found), encoded(fit.transform(train))[order])
    for changed in (train.drop(columns="fold"), train.assign(fold=train["fold"] % 2)):
        with pytest.raises(ValueError, match="Keep column 'fold' as it was"):
            collect(fit.transform(layout(changed)))


def test_a_joined_table_is_encoded_out_of_fold_whatever_order_dask_gives_it():
    train = sales().assign(row=lambda frame: frame.index)
    left, right = (dd.from_pandas(train[c], 4) for c in (["row", *FACTORS], ["row", "y"]))
    fit = dp.TargetEncode().fit(joined := left.merge(right, on="row", broadcast=False), "y")
    for table in (joined, joined[["y", *FACTORS, "row"]]):
        found = fit.transform(table).compute()
        expected = oracle(train.iloc[found["row"]], dealt(len(train)))[1]
        np.testing.assert_allclose(encoded(found[FACTORS]), expected, atol=1e-12)


def test_partitions_cut_by_size_are_encoded_out_of_fold():
    train = sales()
    table = dd.from_pandas(train, 6).repartition(partition_size="10kB")
    recipe = dp.Recipe([dp.TargetEncode(), dp.PreProcess("range")])
    assert_close(recipe.fit(table, "y").transform(table), recipe.fit_transform(train, "y"))


def test_a_table_that_changes_at_every_read_is_refused():
    table = cut(sales(), [300]).map_partitions(lambda part: part.sample(frac=1))
    with pytest.raises(ValueError, match="does not give the rows that it gave in fit"):
        dp.TargetEncode().fit_transform(table, "y").compute()


def test_transform_is_lazy_and_reads_no_more_than_it_must():
    train, same, new = Watched(sales()), Watched(sales()), Watched(sales(seed=1))
    fit = dp.TargetEncode().fit(train.frame, "y")
    results = [fit.transform(table.frame) for table in (train, same, new)]
    assert (fit.n_scans_, train.scans, same.scans, new.scans) == (2, 2, 0, 0)
    dask.compute(*results)
    assert (train.scans, same.scans) == (3, 2)
    assert ("shop", "town") in same.columns_read
    assert sorted(number for number, _ in new._reads()) == [0, 0, 1, 2, 3]


@pytest.mark.parametrize("folds", [5, "fold"])
def test_a_fitted_partition_is_known_on_its_own(folds, tmp_path):
    train = sales()
    dp.write(frame := cut(train, [200, 400]), tmp_path / "train")
    dp.TargetEncode(folds=folds).fit(frame, "y").save(tmp_path / "model")
    fit = dp.load(tmp_path / "model")
    theirs, expected = oracle(train, dealt(len(train)) if folds == 5 else train["fold"])
    for part in (frame.partitions[1], dp.read(tmp_path / "train").partitions[1], train[200:400]):
        np.testing.assert_allclose(encoded(fit.transform(part)), expected[200:400], atol=1e-12)
    other = train[201:401].assign(x=0.0)
    for part in (other, dd.from_pandas(other, 1)):
        np.testing.assert_allclose(encoded(fit.transform(part)), theirs.transform(other[FACTORS]))


def test_the_next_month_of_a_panel_is_new():
    month = sales(100)
    train = pd.concat([month.assign(x=1.0), month.assign(x=2.0, y=month["x"])], ignore_index=True)
    fit = dp.TargetEncode().fit(cut(train, [100]), "y")
    theirs, _ = oracle(train, dealt(len(train)))
    np.testing.assert_allclose(encoded(fit.transform(month)), theirs.transform(month[FACTORS]))


def test_repeated_rows_stay_together_by_a_column_of_folds():
    rng = np.random.default_rng(0)
    noise = {"shop": rng.integers(1000, size=3000), "y": rng.random(3000) < 0.3}
    train = dp.up_sample(pd.DataFrame(noise).assign(fold=np.arange(3000) % 5), "y")
    found = dp.TargetEncode("shop", folds="fold").fit_transform(train, "y")
    assert abs(roc_auc_score(found["y"], found["shop"]) - 0.5) < 0.06


def test_files_are_fitted_in_one_scan_and_each_is_known_on_its_own(tmp_path):
    train, folder = sales(), tmp_path / "train"
    dp.write(cut(train, [200, 450]), folder)
    fit = dp.Recipe([dp.PreProcess(["center", "scale"]), dp.TargetEncode()])
    assert fit.fit(dp.read(folder), "y").n_scans_ == 1
    theirs, expected = oracle(train, dealt(len(train)))
    second = dp.read(sorted(folder.glob("*.parquet"))[1])
    np.testing.assert_allclose(encoded(fit.transform(second)), expected[200:450], atol=1e-12)
    (new := sales(40, 1)).to_parquet(folder / "z.parquet")
    expected = np.r_[expected, theirs.transform(new[FACTORS])]
    np.testing.assert_allclose(encoded(fit.transform(dp.read(folder))), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["train", "train.csv"])
def test_the_command_line_encodes_the_same_files_out_of_fold(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    train = sales().replace({"town": {"": "Rye"}})
    dp.write(cut(train, [200]), name)
    (tmp_path / "r.yaml").write_text(recipe_yaml(dp.TargetEncode(smooth=2)))
    assert read_recipe("r.yaml")[0].smooth == 2
    for line in (f"fit {name} --recipe r.yaml --y y --save model", f"apply model {name} out"):
        main(line.split(), standalone_mode=False)
    expected = oracle(train, dealt(len(train)), 2)[1]
    np.testing.assert_allclose(encoded(dp.read("out")), expected, atol=1e-12)


@pytest.mark.parametrize("method", ["scale", "range"])
@pytest.mark.parametrize("outcome", ["quantity", "two", "three", "gaps"])
def test_later_steps_learn_from_the_values_out_of_fold(outcome, method):
    train = sales(outcome=outcome.replace("gaps", "quantity"))
    train["y"] = train["y"].mask((train.index % 9 == 0) & (outcome == "gaps"))
    steps = [
        dp.PoolRare("town"),
        dp.TargetEncode(),
        dp.PreProcess(["center", method][method == "range" :]),
    ]
    recipe, expected = dp.Recipe(steps).fit(uneven(train), "y"), train
    for step in steps:
        expected = step.fit_transform(expected, "y")
    assert_close(recipe.transform(cut(train, [5])), expected)
    assert_close(
        recipe[1].transform(recipe[0].transform(train)),
        steps[1].transform(steps[0].transform(train)),
    )


@pytest.mark.parametrize("n_rows", [600, 601])
@pytest.mark.parametrize("outcome", ["far", "two"])
def test_scaling_and_imputing_the_encoded_columns_take_no_scan_of_their_own(outcome, n_rows):
    train, methods = sales(n_rows, outcome=outcome), ["center", "scale", "medianImpute"]
    fit = dp.Recipe([dp.TargetEncode(), dp.PreProcess(methods)]).fit(train, "y")
    assert fit.n_scans_ == 1
    apart = dp.PreProcess(methods).fit(fit[0].transform(train), "y")
    for name in ("mean_", "std_", "median_"):
        assert_close(getattr(fit[1], name), getattr(apart, name), 1e-7)
    plan = dp.Recipe([dp.TargetEncode(), dp.PreProcess()]).explain(sales(), "y")
    assert plan.n_scans == 1


@pytest.mark.parametrize("folds", [5, "fold"])
def test_each_fit_of_fit_folds_scales_its_own_rows_values_out_of_fold(folds):
    frame = sales()
    recipe = dp.Recipe([dp.TargetEncode(folds=folds), dp.PreProcess()], ids=["fold"])
    splits = dp.create_folds(uneven(frame), k=2)
    for fit, (train, test) in zip(recipe.fit_folds(splits, "y"), splits, strict=True):
        rows, held_out = train.compute(), test.compute()
        theirs, values = oracle(rows, dealt(len(rows)) if folds == 5 else rows["fold"])
        for table, found in [(train, values), (test, theirs.transform(held_out[FACTORS]))]:
            expected = (found - values.mean(axis=0)) / values.std(axis=0, ddof=1)
            np.testing.assert_allclose(encoded(fit.transform(table)), expected, atol=1e-9)


def test_rows_keep_their_folds_when_blocks_are_cut_into_pieces(monkeypatch):
    train = sales(outcome="three")
    recipe = dp.Recipe([dp.TargetEncode(), dp.PreProcess("range"), dp.BSpline("x", df=40)])
    recipe.steps.append(dp.PreProcess("pca", pca_comp=1))
    expected = recipe.fit_transform(train, "y")
    for module in ("engine.scans.job", "core.chain"):
        monkeypatch.setattr(f"daskprep.{module}.rows_within", lambda *_: 71)
    assert_close(recipe.fit_transform(uneven(train), "y"), expected)
    assert_close(recipe.transform(train), expected)


def test_polars_arrow_and_records_are_known_too():
    train = sales()
    fit = dp.TargetEncode().fit(pl.from_pandas(train), "y")
    theirs, expected = oracle(train, dealt(len(train)))
    records = pa.table(train).to_pylist()
    for found in (fit.transform(pa.table(train)).to_pandas(), pd.DataFrame(fit.transform(records))):
        np.testing.assert_allclose(encoded(found), expected, atol=1e-12)
    first = theirs.transform(train[FACTORS][:1])[0, 0]
    assert fit.transform(records[0] | {"x": 0.5})["shop"] == pytest.approx(first)
    assert [fit.transform(record) for record in records[:9]] == fit.transform(records[:9])


def test_the_levels_travel_once_and_the_input_is_still_guarded(tmp_path):
    dp.write(sales(200_000), tmp_path / "train")
    table = dp.read(tmp_path / "train").map_partitions(lambda part: part)
    (fit := dp.TargetEncode("shop").fit(table, "y")).save(tmp_path / "model")
    result = fit.transform(table[["shop"]])
    assert pickled_size(frame_graph(result)[0]) < 1.1 * (tmp_path / "model").stat().st_size
    with pytest.raises(ValueError, match=r"input|read"):
        dp.write(result, tmp_path / "train", overwrite=True)


def test_the_result_lines_up_with_its_input_and_its_partitions_stand_alone():
    table = dd.from_pandas(train := sales(), 3)
    fit = dp.TargetEncode().fit(train, "y")
    result, expected = fit.transform(table.drop(columns="y")), fit.transform(train)
    assert_close(result.assign(y=table["y"]), expected)
    assert_close(result.partitions[1][FACTORS], expected[FACTORS][200:400])


def test_an_outcome_given_apart_and_numbers_as_levels():
    train = sales()
    codes = train[FACTORS].apply(lambda column: column.factorize()[0])
    expected = oracle(train, dealt(len(train)))[1]
    for table, columns in [(uneven(codes), FACTORS), (codes.to_numpy(float), [0, 1])]:
        found = dp.TargetEncode(columns).fit_transform(table, train["y"].to_numpy())
        np.testing.assert_allclose(collect(found), expected, atol=1e-12)


def test_on_a_cluster(client):
    train = sales(outcome="three")
    recipe = dp.Recipe([dp.TargetEncode(), dp.PreProcess("range")])
    expected = recipe.fit_transform(train, "y")
    assert_close(recipe.fit_transform(uneven(train), "y"), expected)
    assert_close(recipe.transform(cut(train, [50]).persist()), expected)


@pytest.mark.parametrize("outcome", ["far", "three"])
def test_many_levels_are_merged_in_shards_on_a_cluster(client, outcome):
    train = sales(160_000, outcome=outcome)
    assert train["shop"][10:140_000].nunique() > WORTH_SHARDS
    encoder = dp.TargetEncode(folds="fold")
    expected = encoder.fit(train, "y").encodings_
    found = encoder.fit(cut(train, [10, 140_000]), "y").encodings_
    for label in FACTORS:
        pd.testing.assert_frame_equal(found[label], expected[label], rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"smooth": -1}, {}, "smooth"),
        ({"folds": 1}, {}, "folds must be a whole number from 2"),
        ({"folds": "fodl"}, {}, "Did you mean 'fold'"),
        ({"folds": "y"}, {}, "the outcome cannot give the folds"),
        ({"folds": "fold"}, {"fold": 1}, "every row in one fold"),
        ({"folds": "fold"}, {"fold": np.nan}, "'fold' has gaps"),
        ({"folds": "x"}, {}, "more than 100 folds"),
        ({}, {"y": np.nan}, "has only gaps"),
        ({}, {"y": np.inf}, "infinite"),
        ({}, {"y": pd.Timestamp(0)}, "numbers or classes"),
    ],
)
def test_mistakes_are_named(options, change, message):
    with pytest.raises(ValueError, match=message):
        dp.TargetEncode(**options).fit(sales().assign(**change), "y")
