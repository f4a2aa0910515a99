import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OrdinalEncoder

import daskprep as dp
from tests.helpers import assert_close, collect, cut, shuffled_cuts

# Of every length up to three words, alike but for one byte at either end or in the middle.
TEXTS = sorted({f"{'a' * i}{c}{'a' * j}" for i in range(12) for j in range(12) for c in "ab\0é"})


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    columns = {"text": rng.choice(["", *TEXTS, None], n_rows), "few": rng.choice([*"cab"], n_rows)}
    return pd.DataFrame(columns, dtype="str").assign(number=rng.integers(-5, 20, n_rows) / 2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("share", [False, True])
def test_counts_are_those_of_pandas(seed, share):
    train, new = table(900, seed), table(900, 9)
    fit = dp.CountEncode(list(train), share=share).fit(shuffled_cuts(train, seed))
    counts = {c: train[c].value_counts(share, dropna=False) for c in train}
    expected = pd.DataFrame({c: new[c].map(counts[c]).fillna(0) for c in new}, dtype=float)
    assert_close(fit.transform(shuffled_cuts(new, seed)), expected)
    assert fit.counts_["few"].dropna()["a"] == counts["few"]["a"]


@pytest.mark.parametrize("seed", range(3))
def test_codes_are_those_of_scikit_learn(seed):
    train, new = table(2000, seed), table(2000, 9)
    fit = dp.OrdinalEncode(list(train)).fit(shuffled_cuts(train, seed))
    theirs = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(train)
    expected = np.where(new.isna(), np.nan, theirs.transform(new))
    np.testing.assert_array_equal(collect(fit.transform(shuffled_cuts(new, seed))), expected)


def test_codes_are_undone_after_scaling_and_saving(tmp_path):
    train = table(200, 0).assign(
        size=pd.Categorical(["S", "L", None, "S"] * 50, ["S", "M", "L"], ordered=True),
        gear=pd.Categorical([4, 10] * 100),
        whole=pd.array([2**60 + 1, None] * 100, dtype="Int64"),
        flag=pd.array([True, False] * 100),
    )
    recipe = dp.Recipe([dp.OrdinalEncode(list(train)), dp.PreProcess("center")])
    recipe.fit(train).save(tmp_path / "model")
    fit = dp.load(tmp_path / "model")
    assert fit[0].levels_["size"] == ["S", "M", "L"]
    assert_close(fit.inverse_transform(fit.transform(cut(train, [50]))), train)
    assert dp.OrdinalEncode(["size", "flag"]).fit(train).n_scans_ == 0


def test_a_level_is_the_same_in_any_dtype():
    fit = dp.CountEncode("code").fit(pd.DataFrame({"code": [4, 4, 7]}))
    for dtype in (float, "category", "Int8"):
        new = pd.DataFrame({"code": pd.Series([7, 4, None, 5]).astype(dtype)})
        assert fit.transform(new)["code"].tolist() == [1, 2, 0, 0]


def test_many_levels_are_counted_and_saved_as_arrays(tmp_path):
    ids = np.random.default_rng(0).integers(0, 100_000, 200_000)
    train = pd.DataFrame({"id": pd.Series(ids).astype("str")})
    dp.CountEncode().fit(cut(train, range(0, len(ids), 45_000))).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 25 * len(set(ids))
    found = dp.load(tmp_path / "model").transform(train)["id"]
    np.testing.assert_array_equal(found, np.bincount(ids)[ids])


@pytest.mark.parametrize("start", ["", "the same start, "])
@pytest.mark.parametrize("n_levels", [0, 1, 400])
def test_levels_are_in_the_order_of_their_code_points(start, n_levels):
    rng, pieces = np.random.default_rng(0), ["a", "\0", "é", "è", "😀", "a long piece"]
    texts = ["".join(pieces[i] for i in rng.integers(6, size=n % 5)) for n in range(n_levels)]
    column = pd.array([None, *(start + text for text in texts)], "str")
    fit = dp.OrdinalEncode().fit(pd.DataFrame({"c": column}))
    assert fit.levels_["c"] == sorted({start + text for text in texts})
