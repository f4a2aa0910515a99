import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import daskprep as dp
from tests.helpers import Watched, assert_close, collect, cut, every_layout
from tests.tables import MAIN_JOB, noise, survey

CLASSES = pd.Series(list("aabb" * 10), name="class")
# Only y in the right order shows "flat" to be constant within a class.
FRAME = noise(40, 2).assign(flat=np.where(CLASSES == "a", 1.0, np.arange(40)))
EDGES = [3, 3, 25]

OUTCOMES = {
    "series": CLASSES,
    "categorical": pd.Categorical(CLASSES, ["b", "unused", "a"]),
    "array": CLASSES.to_numpy(),
    "column": CLASSES.to_numpy()[:, None],
    "frame": CLASSES.to_frame(),
    "list": CLASSES.tolist(),
    "booleans": (CLASSES == "a").to_numpy(),
}


def dropped(data, y):
    return list(dp.PreProcess("conditionalX").fit(data, y).removed_)


@every_layout
def test_an_outcome_given_by_name_is_no_predictor_and_passes_through(layout):
    frame = survey()
    fit = dp.PreProcess(MAIN_JOB, dtype="float32").fit(layout(frame), "twin")
    alone = dp.PreProcess(MAIN_JOB, dtype="float32").fit_transform(frame.drop(columns="twin"))
    result = collect(fit.transform(layout(frame)))
    assert_close(result.twin, frame.twin)
    assert_close(result.drop(columns="twin"), alone, 1e-6)
    assert_close(fit.transform(layout(frame.drop(columns="twin"))), alone, 1e-6)


@every_layout
def test_a_series_named_like_a_column_cannot_leak_that_column(layout):
    data = layout(survey().drop(columns="constant"))
    assert "b" not in dp.PreProcess("pca").fit(data, data.b).rotation_.index


def test_gaps_in_the_outcome_cost_pca_no_rows():
    frame = noise(30, 3)
    fit = dp.PreProcess("pca").fit(frame.assign(y=[np.nan, 1] * 15), "y")
    assert_close(fit.rotation_, dp.PreProcess("pca").fit(frame).rotation_)


@every_layout
@pytest.mark.parametrize("y", OUTCOMES.values(), ids=OUTCOMES)
def test_an_outcome_in_memory_is_matched_row_for_row(layout, y):
    assert dropped(layout(FRAME), y) == ["flat"]


def test_a_dask_outcome_is_matched_partition_by_partition():
    whole = cut(FRAME.join(CLASSES), EDGES)
    assert dropped(whole.drop(columns="class"), whole["class"]) == ["flat"]
    assert dropped(dd.from_pandas(FRAME, 3), dd.from_pandas(CLASSES, 5)) == ["flat"]


def test_a_dask_array_outcome_goes_with_frames_and_arrays_however_it_is_chunked():
    is_a = (CLASSES == "a").to_numpy()
    array = da.from_array(FRAME.to_numpy(), chunks=(10, 2))
    assert dropped(array, da.from_array(is_a, chunks=10)) == [2]
    assert dropped(array, da.from_array(is_a, chunks=7)) == [2]
    assert dropped(array, is_a) == [2]
    labelled = dd.from_pandas(FRAME.set_axis(range(100, 140)), 4)
    assert dropped(labelled, da.from_array(is_a, chunks=10)) == ["flat"]


@pytest.mark.parametrize("same_read", [True, False])
def test_an_outcome_from_the_same_parquet_files_lines_up(tmp_path, same_read):
    wide = FRAME.join(CLASSES).join(noise(40, 12, seed=1).add_prefix("more"))
    dd.from_pandas(wide, npartitions=8).to_parquet(tmp_path, write_index=False)
    lazy = dd.read_parquet(tmp_path)
    y = (lazy if same_read else dd.read_parquet(tmp_path))["class"]
    assert dropped(lazy.drop(columns="class"), y) == ["flat"]


@pytest.mark.parametrize(
    ("data", "y"),
    [
        (FRAME, CLASSES[:-1]),
        (FRAME, CLASSES[::-1]),
        (FRAME, CLASSES[::-1].to_frame()),
        (cut(FRAME, EDGES), CLASSES.to_numpy()[:-1]),
        (cut(FRAME, EDGES), CLASSES[::-1]),
        (cut(FRAME, EDGES), cut(CLASSES, [20])),
        (cut(FRAME, EDGES), cut(CLASSES, [4, 4, 25])),
        (cut(FRAME, EDGES), cut(CLASSES[::-1], EDGES)),
    ],
    ids=[
        *("short", "reordered", "reordered frame", "lazy, short"),
        *("lazy, reordered", "fewer partitions", "cut elsewhere", "both lazy, reordered"),
    ],
)
def test_an_outcome_that_cannot_be_aligned_is_refused(data, y):
    with pytest.raises(ValueError, match="pass its name as y"):
        dropped(data, y)


def test_a_one_column_dask_frame_is_an_outcome_like_its_series():
    whole = cut(FRAME.join(CLASSES), EDGES)
    assert dropped(whole.drop(columns="class"), whole[["class"]]) == ["flat"]


def test_two_columns_are_no_outcome_for_a_step_that_needs_one():
    with pytest.raises(ValueError, match=r"\by\b"):
        dp.ClassDist().fit(FRAME, np.c_[CLASSES, CLASSES])


def test_a_mistyped_outcome_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'flat'"):
        dropped(FRAME, "flta")


def test_an_outcome_that_no_step_uses_is_never_read():
    outcome = Watched(CLASSES.to_frame())
    result = dp.PreProcess().fit_transform(Watched(FRAME).frame, outcome.frame["class"]).compute()
    assert list(result) == list(FRAME)
    assert outcome.scans == 0


def test_n_scans_counts_the_read_that_lines_up_an_outcome_in_memory():
    watched = Watched(FRAME)
    fit = dp.PreProcess("conditionalX").fit(watched.frame, CLASSES.to_numpy())
    assert fit.n_scans_ == watched.scans


def test_an_outcome_numbered_like_a_column_is_not_taken_for_that_column():
    rng = np.random.default_rng(0)
    data, y = pd.DataFrame(rng.normal(5, 1, (40, 3))), pd.DataFrame(rng.normal(size=40))
    assert list(dp.PreProcess().fit(data, y).mean_.index) == [0, 1, 2]
    assert list(dp.PreProcess().fit(data, data[0]).mean_.index) == [1, 2]


@pytest.mark.parametrize(
    "reorder",
    [
        lambda data: data[["id", "x0", "x1"]].merge(data[["id", "class"]], on="id"),
        lambda data: data.set_index("ties"),
        lambda data: data.sort_values("ties", ignore_index=True),
        lambda data: data.map_partitions(pd.DataFrame.sample, frac=1, ignore_index=True),
    ],
    ids=["merge", "set_index", "sort", "random"],
)
def test_x_and_y_of_one_frame_stay_paired_whatever_order_its_rows_come_in(reorder):
    frame = noise(800, 2).assign(id=range(800), ties=np.arange(800) % 7)
    frame["class"] = np.where(frame.x0 > frame.x0.median(), "high", "low")
    data, predictors = reorder(dd.from_pandas(frame, npartitions=8)), frame[["x0", "x1"]]
    fit = dp.ClassDist().fit(data[["x0", "x1"]], data["class"])
    assert_close(
        fit.transform(predictors), dp.ClassDist().fit_transform(predictors, frame["class"])
    )


def test_cross_validation_cannot_see_an_outcome_given_as_values():
    frame = noise(300, 3).assign(y=np.random.default_rng(5).integers(0, 2, 300))
    for step in (dp.PreProcess(), dp.Recipe([dp.FlagMissing(), dp.DummyVars()])):
        for y in (frame.y, frame.y.to_numpy(), frame.y > 0, frame[["y"]].squeeze().tolist()):
            model = make_pipeline(step, LogisticRegression())
            assert cross_val_score(model, frame, y, cv=3, scoring="roc_auc").mean() < 0.6


@every_layout
def test_only_an_outcome_given_by_name_passes_through(layout):
    data = layout(noise(20, 3))
    assert "x1" in dp.PreProcess().fit_transform(data, "x1")
    for y in (data.x1, np.exp(data.x1), data[["x1", "x2"]]):
        fit = dp.PreProcess().fit(data, y)
        assert "x1" not in [*fit.transform(data), *fit.mean_.index, *fit.get_feature_names_out()]


def test_in_memory_a_column_equal_to_y_is_the_outcome():
    frame = noise(50, 3)
    assert list(dp.PreProcess("pca").fit(frame, frame.x1.to_numpy()).rotation_.index) == [
        "x0",
        "x2",
    ]
    assert dp.PreProcess().fit_transform(frame.to_numpy(), frame.x1.to_numpy()).shape == (50, 2)
    assert "class" not in dp.FillLevels().fit_transform(FRAME.join(CLASSES), CLASSES.tolist())


def test_a_copy_of_the_outcome_in_single_precision_is_the_outcome():
    frame = noise(40, 2).set_axis(["a", "y"], axis=1)
    assert list(dp.PreProcess().fit_transform(frame, frame.y.to_numpy("f4"))) == ["a"]


def test_an_outcome_given_as_values_may_also_be_dropped_by_name():
    frame = noise(40, 2).set_axis(["a", "y"], axis=1)
    for y in (frame.y, frame.y.to_numpy()):
        assert list(dp.Drop("y").fit_transform(frame, y)) == ["a"]


def churn(n=200, in_order=False):
    left = np.arange(n) >= 0.75 * n if in_order else np.random.default_rng(0).random(n) < 0.3
    return noise(n, 2).assign(churn=np.where(left, "yes", "no"), town=["Ely", "York"] * (n // 2))


RECODINGS = {
    "text": lambda column: column,
    "categories": lambda column: column.astype("category"),
    "1 and 2": lambda column: (column == "yes") + 1.0,
    "gaps": lambda column: column.where(column == "yes"),
}


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize("recode", RECODINGS.values(), ids=RECODINGS)
def test_a_column_that_is_the_outcome_under_other_labels_is_no_predictor(recode, in_order):
    frame = churn(in_order=in_order)
    y, frame = pd.factorize(frame.churn)[0], frame.assign(churn=recode(frame.churn))
    with pytest.warns(UserWarning, match="Column 'churn' matches y class for class"):
        result = dp.DummyVars().fit_transform(frame, y)
    assert list(result) == ["x0", "x1", "town.Ely", "town.York"]
    assert "churn" in dp.FlagMissing().fit_transform(frame.assign(y=y), "y")


def test_an_outcome_of_many_classes_is_known_under_other_labels_too():
    y = np.random.default_rng(0).integers(0, 60, 1000)
    with pytest.warns(UserWarning, match="Column 'kind' matches"):
        assert "kind" not in dp.PreProcess().fit_transform(noise(1000, 2).assign(kind=y + 7), y)


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (np.arange(200), np.arange(200)[::-1]),
        (np.arange(200) // 2, np.arange(200) // 2 + 1),
        (np.arange(200) % 4, np.arange(200) % 4 / 3),
        (np.where(np.arange(200) == 5, "a", "b"), np.arange(200) == 5),
        (np.r_[np.arange(199) % 2, 0] + 1, np.arange(200) % 2),
    ],
    ids=["distinct", "repeated rows", "a quantity", "chance", "but for one row"],
)
def test_a_predictor_that_only_resembles_the_outcome_stays(column, y):
    assert "c" in dp.PreProcess().fit_transform(noise(200, 2).assign(c=column), y)
