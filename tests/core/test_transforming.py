"""Transforming a long frame on threads, and the frames of files."""

import multiprocessing
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import daskprep as dp
from tests.helpers import assert_close, assert_same_bits, uneven
from tests.tables import noise

N_ROWS = 70_000
ESTIMATORS = {
    "range": dp.PreProcess("range", range_bounds=(-1, 3)),
    "power": dp.PreProcess(["YeoJohnson", "center", "scale", "medianImpute"]),
    "pca": dp.PreProcess(["pca", "spatialSign"], dtype="float32"),
    "knn": dp.PreProcess("knnImpute", sample_rows=300),
    "bag": dp.PreProcess("bagImpute", sample_rows=300),
    "classes": dp.ClassDist(),
    "formula": dp.ModelMatrix("~ town * a + bs(b, df=5)"),
    "text": dp.TextFeatures("town", top_terms=2),
    "copy": dp.Derive({"twin": "a", "triplet": "a"}),
}


@pytest.fixture(scope="module")
def long():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.gamma(2, size=(N_ROWS, 4)), columns=list("abcd"))
    return frame.mask(rng.random(frame.shape) < [0, 0, 0.01, 0.01]).assign(
        n=rng.poisson(3, N_ROWS),
        town=pd.array(rng.choice(["Ayr", "Cork"], N_ROWS), dtype="str"),
        y=pd.array(rng.choice(list("uvwxyz"), N_ROWS), dtype="str"),
    )


@pytest.fixture(scope="module")
def files(long, tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    for number, rows in enumerate([slice(40_000), slice(40_000, 40_009), slice(40_009, None)]):
        long[rows].to_parquet(folder / f"{number}.parquet")
    return folder


@pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)
def test_threads_and_files_give_what_partitions_give(estimator, long, files):
    with dask.config.set(num_workers=3):
        fit = clone(estimator).fit(long, "y")
        threaded = fit.transform(long)
    assert_close(threaded, fit.transform(uneven(long)).compute(), 1e-6)
    lazy = fit.transform(dp.read(files))
    assert_close(lazy, threaded, 1e-6)
    assert lazy.compute().dtypes.equals(lazy.dtypes)
    assert_close(fit.set_params(allow_parallel=False).fit_transform(long, "y"), threaded, 1e-6)


@pytest.mark.parametrize("allow_parallel", [True, False])
def test_a_long_frame_uses_threads_only_if_allowed(long, monkeypatch, allow_parallel):
    fit = dp.Recipe([dp.PreProcess("pca", allow_parallel=allow_parallel)]).fit(long)
    frame, matmul, seen = pd.concat([long] * 6), np.matmul, set()

    def spy(*arguments, **options):
        seen.add(threading.current_thread())
        return matmul(*arguments, **options)

    monkeypatch.setattr(np, "matmul", spy)
    with dask.config.set(num_workers=2):
        fit.transform(frame)
    assert (seen != {threading.current_thread()}) == allow_parallel


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_and_transforms_after_its_parent_has(long):
    def work():
        dp.PreProcess("pca").fit_transform(pd.concat([long] * 6))

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_an_error_on_a_thread_reaches_the_caller(long):
    fit = dp.DummyVars().fit(long)
    with pytest.raises(ValueError, match="'town' has a level not seen in fit: 'Bath'"):
        fit.transform(long.assign(town=long.town.mask(long.index == N_ROWS - 1, "Bath")))


def test_transformed_files_are_an_ordinary_dask_frame(long, files):
    fit = dp.PreProcess().fit(long)
    lazy, expected = fit.transform(dp.read(files)), fit.transform(long)
    assert len(lazy) == N_ROWS
    assert lazy.divisions == dp.read(files).divisions
    assert_close(lazy[["n", "a"]], expected[["n", "a"]])
    assert_close(lazy[lazy.a > 0].b.to_frame(), expected[expected.a > 0].b.to_frame())
    assert_close(lazy.partitions[1], expected[40_000:40_009])
    assert lazy[["a", "a"]].compute().shape == (N_ROWS, 2)
    assert_close(dp.correlation(lazy), expected.corr(numeric_only=True))
    assert_close(fit.inverse_transform(lazy), long.astype({"n": float}))


@pytest.mark.parametrize("estimator", [dp.PreProcess({"scale": ["a"]}), dp.DummyVars()], ids=repr)
@pytest.mark.parametrize("stored_index", [True, False])
def test_a_result_lines_up_with_the_frame_it_came_from(estimator, stored_index, tmp_path):
    table = pd.DataFrame({"a": np.arange(900.0), "id": range(900), "town": ["Ayr", "Cork"] * 450})
    restarting = dd.from_pandas(table, 3).reset_index(drop=True)
    restarting.to_parquet(tmp_path, write_index=stored_index)
    data = dp.read(tmp_path)
    result = clone(estimator).fit_transform(data)
    paired = result.assign(raw=data.id).compute()
    assert paired.id.tolist() == paired.raw.tolist() == list(range(900))
    assert result[data.id < 400].id.compute().tolist() == list(range(400))


def test_a_result_can_be_grouped_by_a_column_of_its_input(long, files):
    data = dp.read(files)
    recipe = dp.Recipe([dp.PreProcess("center"), dp.DummyVars()])
    means = recipe.fit_transform(data[["a", "y"]]).a.groupby(data.town).mean().compute()
    assert means["Ayr"] == pytest.approx(long.a[long.town == "Ayr"].mean() - long.a.mean())


def test_columns_that_start_equal_do_not_share_memory(files):
    lazy = clone(ESTIMATORS["copy"]).fit_transform(dp.read(files))
    partition = lazy.to_delayed()[0].compute()
    before = partition.copy()
    partition.loc[0, "twin"] = -1.0
    assert_same_bits(partition.drop(columns="twin"), before.drop(columns="twin"))


def test_a_dask_array_of_objects_is_scaled_like_a_numpy_one():
    array = np.array([[1, 4.0], [2, 6.0], [3, 8.0]], dtype=object)
    scaled = dp.PreProcess().fit_transform(da.from_array(array, chunks=2))
    np.testing.assert_allclose(scaled.compute(), [[-1, -1], [0, 0], [1, 1]])


@pytest.mark.parametrize("read", [dd.read_parquet, dp.read])
def test_a_result_that_lost_columns_still_lines_up_with_its_input(read, tmp_path):
    frame = noise(40, 2).assign(g=list("ab" * 20), y=1.0)
    dd.from_pandas(frame, 4).to_parquet(tmp_path, write_index=False)
    data = read(tmp_path)
    result = dp.DummyVars().fit(data, "y").transform(data)
    assert (result.x0 - data.x0).abs().max().compute() == 0
    assert result["g.a"].groupby(data.g).mean().compute().to_dict() == {"a": 1, "b": 0}
    assert result.assign(y=data.x1).partitions[-1].eval("y - x1").abs().max().compute() == 0
