from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, chisquare, multinomial
from sklearn.utils import resample

import daskprep as dp
from tests.helpers import Watched, cut, shuffled_cuts
from tests.resampling.tables import rows, table


@pytest.mark.parametrize("n", [2, 300, 2**14, 40_000])
def test_a_bootstrap_draws_as_many_rows_as_there_are_however_partitioned(n):
    frame = table(n)
    drawn, left_out = map(rows, dp.create_resample(frame, 2, random_state=n)[1])
    assert len(drawn) == n
    assert drawn == sorted(drawn)
    assert left_out == sorted(set(range(n)) - set(drawn))
    lazy = dp.create_resample(cut(frame, [0, 1, n // 2, n]), 2, random_state=n)
    assert list(map(rows, lazy[1])) == [drawn, left_out]


def test_rows_are_repeated_as_often_as_scikit_learn_repeats_them_and_independently():
    n = 100_000
    ours = [np.bincount(t, minlength=n) for t, _ in dp.create_resample(table(n), 2).split()]
    theirs = np.bincount(resample(np.arange(n), random_state=0), minlength=n)
    assert chi2_contingency([np.bincount(r.clip(0, 5)) for r in (ours[0], theirs)]).pvalue > 0.001
    shifted = [np.roll(ours[0], lag) for lag in (1, 2, 3, 2**14)]
    assert np.abs(np.corrcoef([*ours, *shifted])[0, 1:]).max() < 4 / np.sqrt(n)


def test_every_bootstrap_of_three_rows_has_its_right_chance():
    samples = dp.create_resample(table(3), 1500).split()
    seen = Counter(tuple(np.bincount(drawn, minlength=3)) for drawn, _ in samples)
    expected = multinomial(3, [1 / 3] * 3).pmf(list(seen)) * 1500
    assert chisquare(list(seen.values()), expected).pvalue > 0.001


@settings(max_examples=12)
@given(st.lists(st.integers(1, 120), min_size=1, max_size=4), st.sampled_from([100, 115, 250]))
def test_classes_are_balanced_exactly_and_in_order_however_partitioned(sizes, percent):
    y = np.random.default_rng(0).permutation([*np.repeat(range(len(sizes)), sizes), np.nan, np.nan])
    frame = pd.DataFrame({"row": range(len(y)), "y": y})
    for sample, expected in [
        (dp.down_sample, np.minimum(sizes, min(sizes) * percent // 100)),
        (dp.up_sample, np.maximum(sizes, -(-max(sizes) * 100 // percent))),
    ]:
        result = sample(frame, "y", percent / 100)
        assert result.groupby("y", dropna=False).size().tolist() == [*expected, 2]
        repeats = pd.Series(np.bincount(result["row"], minlength=len(y))).groupby(y)
        assert (repeats.max() - repeats.min()).max() <= 1
        assert rows(sample(shuffled_cuts(frame, percent), "y", percent / 100)) == sorted(
            rows(result)
        )


@pytest.mark.parametrize("derived", [False, True])
def test_a_partition_of_rare_rows_does_not_grow_to_the_size_of_the_table(derived):
    frame = pd.DataFrame({"row": range(400_007), "y": [True] * 7 + [False] * 400_000})
    watched = Watched(frame, 10)
    result = dp.up_sample(
        watched.frame.cummax().assign(y=watched.frame["y"]) if derived else watched.frame, "y"
    )
    assert watched.scans == 1
    assert result.map_partitions(len).compute().max() < 150_000
    assert rows(result) == rows(dp.up_sample(frame, "y"))


def test_the_seed_decides_the_sample_and_an_unused_level_is_no_class():
    frame = table().astype({"kind": pd.CategoricalDtype(list("abcd"))})
    first, again, other = (rows(frame.prep.down_sample("kind", random_state=s)) for s in (1, 1, 2))
    assert first == again != other
    assert len(first) == 3 * (frame["kind"] == "c").sum()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dp.down_sample(table(), "kind", 0.5), "ratio must be a number of at least 1"),
        (lambda: dp.up_sample(table(), None), "needs y"),
        (lambda: dp.up_sample(table(), "size"), "'size' is a quantity"),
        (lambda: dp.down_sample(table().assign(y=np.nan), "y"), "nothing but gaps"),
        (lambda: dp.down_sample(table(0), "kind"), "no rows"),
        (lambda: dp.create_resample(table(1)), "only 1 row"),
    ],
)
def test_what_cannot_be_sampled_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
