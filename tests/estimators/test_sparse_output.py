import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import daskprep as dp
from daskprep.engine.outputs import sparse as engine
from tests.helpers import Watched, collect, cut, every_layout, uneven


def sales(n_rows=120):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "x": rng.choice([0, 1e8 + 0.5, -2, np.nan, np.inf], n_rows),
            "town": pd.array(rng.choice(["Ayr", "St Ives", "Ely", None], n_rows), dtype="str"),
            "n": rng.integers(0, 3, n_rows),
            "kind": pd.array(rng.choice(["a b", "b c c", "d"], n_rows), dtype="str"),
        }
    )


def assert_holds(found, expected):
    found = collect(found)
    assert found.format == "csr" and found.has_canonical_format
    expected = np.asarray(expected, float)
    assert found.nnz == np.count_nonzero(expected)
    np.testing.assert_allclose(found.toarray(), expected, 1e-14)


RECIPES = {
    "dummies": [dp.DummyVars()],
    "in place": [dp.DummyVars(columns=["town", "kind"], full_rank=True), dp.CleanNames()],
    "formula": [dp.ModelMatrix("~ town * n + kind", contrasts={"kind": "sum"})],
    "filled and scaled": [
        dp.Drop("x"),
        dp.DummyVars(),
        dp.Impute(strategy=0),
        dp.PreProcess("scale"),
    ],
    "centred": [dp.Drop("x"), dp.DummyVars(), dp.PreProcess("center"), dp.Drop("town.Ely")],
    "text": [dp.TextFeatures("kind", top_terms=3), dp.DummyVars()],
}


@every_layout
@pytest.mark.parametrize("steps", RECIPES.values(), ids=RECIPES)
def test_sparse_output_has_the_numbers_of_the_frame(steps, layout, monkeypatch):
    monkeypatch.setattr(engine, "PIECE_BYTES", 4000)
    frame, fit = sales(), dp.Recipe(steps).fit(sales())
    expected = fit.transform(frame)
    assert_holds(fit.set_output(transform="sparse").transform(layout(frame)), expected)


def test_an_unseen_level_is_an_empty_row_if_so_asked():
    fit = dp.DummyVars(unseen="zero").set_output(transform="sparse").fit(sales()[["kind"]])
    assert_holds(fit.transform(pd.DataFrame({"kind": ["d", "new"]})), [[0, 0, 1], [0, 0, 0]])


def test_every_container_gives_csr():
    frame, step = sales()[["n"]], dp.PreProcess("range").set_output(transform="sparse")
    array = frame.to_numpy()
    for table in (array, da.from_array(array, chunks=50), pl.from_pandas(frame)):
        assert_holds(found := step.fit_transform(table), array / 2)
        assert found.shape == array.shape
    assert_holds(step.transform({"n": 1}), [[0.5]])
    assert step.transform(frame[:0]).shape == (0, 1)
    assert step.set_params(dtype="float32").fit_transform(frame).dtype == np.float32


def test_for_dask_it_is_a_lazy_array_of_csr_blocks_and_is_saved(client, tmp_path):
    frame, watched = sales(), Watched(sales())
    expected = dp.DummyVars().fit_transform(frame)
    clone(dp.DummyVars().set_output(transform="sparse")).fit(frame).save(tmp_path / "model")
    found = (fit := dp.load(tmp_path / "model")).transform(watched.frame)
    assert isinstance(found, da.Array) and found.shape[1] == expected.shape[1]
    assert watched.scans == 0
    assert_holds(found.blocks[1], expected[30:60])
    dp.write(uneven(frame), tmp_path / "table")
    assert_holds(found := fit.transform(dp.read(tmp_path / "table")), expected)
    assert found.shape == expected.shape


@every_layout
def test_the_fitted_table_is_still_encoded_out_of_fold(layout, monkeypatch):
    monkeypatch.setattr(engine, "PIECE_BYTES", 2000)
    table, recipe = layout(sales()), dp.Recipe([dp.TargetEncode("town"), dp.DummyVars()])
    expected = collect(recipe.fit_transform(table, "n")).drop(columns="n")
    assert_holds(recipe.set_output(transform="sparse").fit_transform(table, "n"), expected)
    assert_holds(recipe.transform(layout(sales())), expected)


def test_it_feeds_a_model_in_a_pipeline():
    X, y = sales()[["kind"]], sales().n
    model = make_pipeline(dp.DummyVars().set_output(transform="sparse"), Ridge(1e-9, tol=1e-12))
    np.testing.assert_allclose(
        model.fit(X, y).predict(X), y.groupby(X.kind).transform("mean"), 1e-6
    )


def test_what_is_not_a_number_is_refused_before_any_read():
    watched, fit = Watched(sales()), dp.Drop("x").fit(sales()).set_output(transform="sparse")
    with pytest.raises(ValueError, match="only numbers, but column 'town' is str"):
        fit.transform(watched.frame)
    assert watched.scans == 0
    with pytest.raises(ValueError, match="'id' holds integers too large"):
        fit.fit_transform(pd.DataFrame({"x": 1, "id": [2**60 + 1]}))


def peak_bytes(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("layout", [lambda frame: frame, lambda frame: cut(frame, [])])
def test_ten_thousand_levels_by_a_million_rows_are_never_dense(layout):
    codes = np.random.default_rng(0).integers(10_000, size=1_000_000)
    frame = pd.DataFrame({"shop": pd.Categorical(codes, range(10_000))})
    recipe = dp.Recipe([dp.DummyVars(max_levels=10_000), dp.CleanNames()]).fit(frame)
    recipe.set_output(transform="sparse").transform(frame[:1])
    found, peak = peak_bytes(lambda: collect(recipe.transform(layout(frame))))
    assert (found != sparse.eye(10_000, format="csr")[codes]).nnz == 0
    assert peak < 200e6


def test_wide_text_features_are_made_a_few_rows_at_a_time():
    frame = pd.DataFrame({"s": [f"w{i % 1000}" for i in range(30_000)]})
    fit = dp.TextFeatures("s", top_terms=1000).set_output(transform="sparse").fit(frame)
    found, peak = peak_bytes(lambda: fit.transform(frame))
    assert (found[:, -1000:].sum(axis=0) == 30).all()
    assert peak < 8 * 30_000 * 1000 / 2


def test_a_matrix_holds_no_outcome_id_or_unknown_column():
    frame = pd.DataFrame({"key": [7, 8], "x": [1.0, 3.0], "y": [5.0, 6.0]})
    fit = dp.Recipe([dp.PreProcess("range")], ids="key").set_output(transform="sparse")
    assert fit.fit(frame, "y").transform(frame.assign(z=9)).toarray().tolist() == [[0], [1]]
    assert list(fit.get_feature_names_out()) == ["x"]
