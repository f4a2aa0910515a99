"""Whatever memory a column lies in, the kernels read its values and nothing else."""

import copy
import pickle
from functools import partial

import dask
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import daskprep as dp
from daskprep.stats.counts.frequencies import Frequencies
from daskprep.stats.moments import covariance
from daskprep.stats.moments.covariance import Covariance
from daskprep.stats.moments.spread import Moments
from daskprep.stats.order import quantiles
from daskprep.stats.order.extremes import Extremes
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.portraits import NumberPortraits
from daskprep.table import Block
from tests.helpers import Watched, assert_close, assert_same_bits, cut, shuffled_cuts
from tests.tables import noise, seeds

DTYPES = ["f8", "f4", "f2", "g", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?"]


def spaced(values, step):
    """Among other values, which would spoil the answer if they were read."""
    room = np.full(abs(step) * len(values) + 6, 99, values.dtype)
    view = room[3:-3][::step]
    view[:] = values
    return view


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1)


def in_records(values):
    records = np.ones(len(values), [("value", values.dtype), ("flag", "u1")])
    records["value"] = values
    return records["value"]


LAYOUTS = {
    "sliced": lambda values: spaced(values, 1),
    "strided": lambda values: spaced(values, 3),
    "reversed": lambda values: spaced(values, -2),
    "read-only": lambda values: np.frombuffer(values.tobytes(), values.dtype),
    "byte-swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "broadcast": lambda values: np.broadcast_to(values[:1], values.shape),
    "unaligned": unaligned,
    "in records": in_records,
}


close = partial(np.testing.assert_allclose, rtol=1e-9, atol=1e-9)


def result_of(statistic, block):
    with np.errstate(all="ignore"):
        return statistic.finish(statistic.merge([statistic.chunk(block)]))


@pytest.mark.parametrize("n_rows", [0, 1, 513, 4999])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=list(LAYOUTS))
def test_statistics_are_those_of_a_plain_copy(layout, n_rows):
    rng = np.random.default_rng(n_rows)
    columns = {d: layout(rng.integers(0, 50, n_rows).astype(d)) for d in DTYPES}
    columns["gaps"] = layout(np.where(rng.random(n_rows) < 0.2, np.nan, rng.random(n_rows)))
    block = Block(columns, n_rows)
    plain = pd.DataFrame({label: column.astype("f8") for label, column in columns.items()})
    labels = block.labels

    np.testing.assert_array_equal(block.matrix(labels), plain.T)
    np.testing.assert_array_equal(block.matrix(labels, slice(None, 7, -3)), plain[:7:-3].T)
    assert block.gappy(labels) == tuple(plain.columns[plain.isna().any()])
    close(result_of(Moments(labels), block).spread.variance, plain.var().to_numpy())
    close(result_of(Covariance(labels), block).covariance(), plain.cov(2).to_numpy())
    for statistic, figure, expected in [
        (Extremes(labels), lambda found: found.high, plain.max()),
        (Quantiles(labels, (0.5,)), lambda found: found.values[0], plain.quantile(0.5)),
        (Frequencies(labels[:-1]), lambda found: found.distinct, plain.nunique()[:-1]),
    ]:
        found = result_of(statistic, block)
        close(np.array([figure(found[c]) for c in expected.index]), expected.to_numpy())


def test_a_column_or_a_row_that_is_not_the_blocks_is_refused():
    with pytest.raises(ValueError, match="10 rows"):
        Block({"short": np.ones(9)}, 10).matrix(["short"])
    for row in (-1, 10):
        with pytest.raises(IndexError):
            Block({"x": np.ones(10)}, 10).view(["x"]).take(np.array([row]))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda b: pickle.loads(pickle.dumps(b))])
def test_a_copy_of_a_block_reads_its_own_memory(duplicate):
    block = Block({"x": (values := np.ones(5))}, 5)
    block.matrix(["x"])
    twin = duplicate(block)
    values[:] = 2
    assert twin.matrix(["x"]).tolist() == [[1] * 5]


@pytest.mark.parametrize("n_columns", [1, 5, 6, 7, 119, 125, 250])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_every_pair_is_multiplied_at_any_width(n_columns, gaps):
    frame = noise(601, n_columns, gaps=gaps)
    assert_close(dp.covariance(frame), frame.cov())


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_digits_are_kept_far_from_zero(gaps):
    near = (noise(20_000, 4, gaps=gaps) * 64).round() / 64
    far = cut(near + 2.0**44, [3, 9000])
    np.testing.assert_allclose(dp.covariance(far), near.cov(), rtol=1e-10)
    np.testing.assert_allclose(dp.PreProcess("scale").fit(far).std_, near.std(), rtol=1e-12)


def test_ids_that_float64_would_merge_are_told_apart_from_small_ones_too():
    frame = pd.DataFrame({"id": [1, 2, 2, 2**60, 2**60 + 1, 2]})
    metrics = dp.near_zero_var(cut(frame, [3]), save_metrics=True)
    assert metrics.loc["id", ["freq_ratio", "percent_unique"]].tolist() == [3, 400 / 6]


def test_a_long_block_with_more_values_than_its_table_holds_is_counted_exactly():
    values = np.random.default_rng(0).permutation(np.r_[np.arange(90_000), [7] * 40_000, 8, 8])
    metrics = dp.near_zero_var(pd.DataFrame({"x": values}), save_metrics=True)
    assert metrics.loc["x", "freq_ratio"] == 40_001 / 3
    assert metrics.loc["x", "percent_unique"] == 100 * 90_000 / len(values)


@settings(max_examples=15)
@given(seeds)
def test_quantiles_of_blocks_too_long_to_sort_are_exact(seed):
    rng, n_rows = np.random.default_rng(seed), 40_000
    normal, prob = rng.normal(size=n_rows), rng.choice([0, 0.01, 0.5, 0.5, rng.random(), 1])
    frame = pd.DataFrame(
        {
            "plain": normal,
            "sorted": np.sort(normal),
            "two values": rng.permutation(np.arange(n_rows) < prob * n_rows) * 1.0,
            "many ties": normal.round(rng.integers(3)),
            "half tied": np.where(normal < rng.normal(0, 0.02), 0, normal),
            "sparse": np.where(rng.random(n_rows) < 10.0 ** -rng.integers(5), normal, np.nan),
        }
    )
    found = dp.quantiles(cut(frame, np.sort(rng.integers(n_rows, size=2)).tolist()), prob)
    assert_close(found, frame.quantile([float(prob)]))


def test_a_wide_block_is_sorted_a_few_columns_at_a_time(monkeypatch):
    monkeypatch.setattr(quantiles, "SORTED_CELLS", 10_000)
    frame, probs = noise(9000, 5, gaps=0.1).cumsum(), [0.1, 0.5, 0.9]
    assert_close(dp.quantiles(cut(frame, [4500]), probs), frame.quantile(probs))


def test_a_sample_that_misleads_costs_a_scan_and_not_the_answer():
    """Rows that the sample passes over are all but tied, so they overflow the room kept."""
    frame = pd.DataFrame({"x": np.r_[np.zeros(16), np.random.default_rng(0).normal(size=49_984)]})
    state = Quantiles(("x",), (0.5,))
    seen = []

    class Spying(Quantiles):
        def _sorted(self, view):
            seen.append(view.rows)
            return super()._sorted(view)

    Spying(state.columns, state.probs).chunk(Block({"x": frame.x.to_numpy()}, len(frame)))
    frame.loc[~frame.index.isin(seen[0]), "x"] *= 1e-9
    watched = Watched(frame, 1)
    assert_close(dp.quantiles(watched.frame, 0.5), frame.quantile([0.5]))
    assert watched.scans > 1


class TestGapsInTooManyColumnsForOneState:
    @pytest.fixture(autouse=True)
    def _narrow_parts(self, monkeypatch):
        monkeypatch.setattr(covariance, "WIDEST_PART", 6)

    @settings(max_examples=5)
    @given(seed=seeds)
    def test_pairs_are_put_together_from_parts(self, seed):
        frame = noise(80, 11, seed, gaps=0.2).assign(x3=np.arange(80.0), x8=1.0)
        assert_close(dp.covariance(shuffled_cuts(frame, seed)), frame.cov())
        assert_close(dp.correlation(frame), frame.corr())

    def test_gaps_that_only_add_up_across_partitions_are_noticed(self):
        frame = noise(90, 9)
        for i in range(9):
            frame.iloc[10 * i, i] = np.nan
        watched = Watched(frame, 9)
        assert_close(dp.correlation(watched.frame), frame.corr())
        assert watched.scans == 1 + 3

    def test_tasks_do_not_carry_what_has_been_put_together(self):
        statistic = Covariance(tuple(range(100)))
        part = statistic.finish(
            statistic.chunk(Block(dict.fromkeys(range(100), np.full(3, np.nan)), 3))
        )
        assert len(pickle.dumps(part)) < 500

    def test_a_result_that_cannot_fit_is_refused_with_its_size(self):
        frame = pd.DataFrame(np.full((2, 11_000), np.nan))
        with pytest.raises(ValueError, match=r"11,000 have gaps, needs 3\.9 GB"):
            dp.correlation(frame)


@pytest.mark.parametrize("n_columns", [300, 1000])
def test_a_covariance_is_no_larger_than_it_says(n_columns):
    statistic = Covariance(tuple(range(n_columns)))
    state = statistic.chunk(Block(dict.fromkeys(statistic.columns, np.array([np.nan])), 1))
    assert len(pickle.dumps(state, 5)) == pytest.approx(statistic.nbytes, rel=0.01)


def test_a_cluster_gives_the_same_bits(client):
    frame = cut(noise(9000, 9, gaps=0.05), [10, 5000])
    on_workers = dp.covariance(frame)
    with dask.config.set(scheduler="sync"):
        assert_same_bits(on_workers, dp.covariance(frame))


@settings(max_examples=15)
@given(seeds)
def test_a_portrait_has_the_finest_bins_that_fit(seed):
    rng = np.random.default_rng(seed)
    values = (rng.lognormal(size=rng.integers(300, 3000)) + rng.choice([1, 1e9])).round(seed % 7)
    values[rng.random(len(values)) < 0.1] = np.nan
    found = result_of(NumberPortraits(("x",)), Block({"x": values}, len(values)))["x"]
    bits = values[~np.isnan(values)].view(np.int64)
    finest = next(n for n in range(64) if len(np.unique(bits >> n)) <= 256)
    assert found.cut == finest
    assert found.counts.tolist() == np.unique(bits >> finest, return_counts=True)[1].tolist()
