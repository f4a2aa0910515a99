import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from daskprep.stats.order import quantiles
from tests.helpers import Watched, assert_close, assert_same_bits, cut, every_layout, shuffled_cuts
from tests.tables import as_floats, mixed_numbers, seeds

PROBS = [0.5, 0, 1, 1e-9, 1 - 1e-9, 0.001, 1 / 3, 0.5]


def by_sorting(frame, probs):
    def of(column):
        ordered = np.sort(column.dropna())
        if not len(ordered):
            return np.nan
        place = 1 + (len(ordered) - 1) * np.array(probs, dtype=float)
        low, high = (ordered[end(place).astype(int) - 1] for end in (np.floor, np.ceil))
        with np.errstate(invalid="ignore"):
            return np.where(low == high, low, (1 - place % 1) * low + place % 1 * high)

    return pd.DataFrame({label: of(column) for label, column in frame.items()}, probs)


def awkward(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    normal, position = rng.normal(size=n_rows), np.arange(n_rows)
    return pd.DataFrame(
        {
            "normal": normal,
            "sorted": np.sort(normal),
            "periodic": position % 8 + normal / 100,
            "ties": rng.integers(0, 3, n_rows) * 1.0,
            "two halves": np.where(position < n_rows // 2, -1.0, 1),
            "constant": 0.1,
            "infinities": np.where(abs(normal) > 0.3, normal * np.inf, normal),
            "wide": np.sign(normal) * 10 ** rng.uniform(-150, 150, n_rows),
            "late": np.where(position > 0.9 * n_rows, normal, np.nan),
            "one value": np.where(position == 77, 5, np.nan),
            "empty": np.nan,
        }
    )


@every_layout
def test_the_median_is_exact_however_partitioned(layout):
    pay = pd.DataFrame({"pay": [1, 2, 3, 4, 5, 6, 7, 8, 900]})
    assert dp.quantiles(layout(pay), 0.5).pay[0.5] == 5


@given(seeds, st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_small_tables_of_any_dtype_give_numpys_quantiles(seed, probs):
    frame = mixed_numbers(seed)
    assert_close(dp.quantiles(shuffled_cuts(frame, seed), probs), as_floats(frame).quantile(probs))


@pytest.mark.parametrize("probs", [[0.5], PROBS, np.linspace(0, 1, 101).tolist()], ids=len)
@pytest.mark.parametrize("n_partitions", [2, 70])
def test_large_awkward_columns_are_exact_in_two_scans(probs, n_partitions):
    frame = awkward(70_000)
    watched = Watched(frame, n_partitions)
    assert_same_bits(dp.quantiles(watched.frame, probs), by_sorting(frame, probs))
    assert watched.scans == 2


@given(seeds)
def test_quantiles_do_not_depend_on_where_partitions_split(seed):
    frame = awkward(9000, seed)
    assert_same_bits(dp.quantiles(shuffled_cuts(frame, seed), PROBS), by_sorting(frame, PROBS))


def test_a_bracket_that_misses_costs_a_scan_and_not_the_answer(monkeypatch):
    monkeypatch.setattr(quantiles, "MARGIN", 0.001)
    frame = awkward(70_000).assign(drift=lambda t: t.normal + t.index / 9000)
    watched = Watched(frame, 30)
    assert_same_bits(dp.quantiles(watched.frame, [0.5, 0.9]), by_sorting(frame, [0.5, 0.9]))
    assert watched.scans > 2


def test_quantiles_are_exact_on_a_cluster(client):
    frame = awkward(9000)
    assert_same_bits(dp.quantiles(cut(frame, [0, 5000]), PROBS), by_sorting(frame, PROBS))


@pytest.mark.parametrize("probs", [[50], [-0.1], [np.nan], [], "median"], ids=str)
def test_probabilities_outside_zero_to_one_are_refused(probs):
    with pytest.raises(ValueError, match="probs"):
        dp.quantiles(awkward(9), probs)


@pytest.mark.parametrize("probs", [[0.5], PROBS], ids=len)
@pytest.mark.parametrize("n_partitions", [2, 70])
def test_partitions_that_are_alike_take_one_scan(probs, n_partitions):
    frame = awkward(70_000).sample(frac=1, random_state=0, ignore_index=True)
    watched = Watched(frame, n_partitions)
    assert_same_bits(dp.quantiles(watched.frame, probs), by_sorting(frame, probs))
    assert watched.scans == 1


@given(seeds, st.sampled_from([0, 0.5, 2]), st.lists(st.floats(0, 1), min_size=1, max_size=3))
def test_windows_that_barely_overlap_never_give_a_wrong_quantile(seed, margin, probs):
    rng = np.random.default_rng(seed)
    drift = np.linspace(0, 1, 12_000)[:, None] * np.geomspace(0.001, 1, 12)
    frame = pd.DataFrame(rng.normal(size=drift.shape) + drift)
    frame = frame.round(dict(enumerate([0, 1, 2, 9] * 3))).mask(rng.random(drift.shape) < drift)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantiles, "WINDOW_MARGIN", margin)
        assert_same_bits(dp.quantiles(shuffled_cuts(frame, seed), probs), by_sorting(frame, probs))
