import datetime
import decimal

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given

import daskprep as dp
from daskprep.stats.counts import frequencies
from daskprep.stats.counts.sketch import Sketch
from tests.helpers import Watched, assert_close, cut, every_layout, shuffled_cuts
from tests.tables import seeds


def counted_by_pandas(frame, freq_cut=19, unique_cut=10):
    rows = []
    for _, column in frame.items():
        counts = [count for count in column.value_counts() if count]
        ratio = counts[0] / counts[1] if len(counts) > 1 else 0.0
        unique, constant = 100 * len(counts) / len(frame), len(counts) <= 1
        rows.append(
            (ratio, unique, constant, constant or (ratio > freq_cut and unique <= unique_cut))
        )
    return pd.DataFrame(rows, frame.columns, ["freq_ratio", "percent_unique", "zero_var", "nzv"])


def in_every_dtype(codes):
    """The same pattern of repeats and gaps (-1), as each kind of value."""
    numbers = pd.Series(codes).where(codes >= 0)
    text = numbers.map("v{:.0f}".format, na_action="ignore").astype("str")
    moments = pd.to_datetime(numbers, unit="s")
    return pd.DataFrame(
        {
            "float": numbers,
            "float32": numbers.astype("float32"),
            "huge": numbers.astype("Int64") + 2**60,
            "arrow": numbers.astype("int64[pyarrow]"),
            "text": text,
            "object": text.astype(object),
            "category": text.astype("category"),
            "moment": moments,
            "zoned": moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
            "nanoseconds": pd.to_timedelta(numbers, unit="ns"),
            "date": numbers.astype("int32[pyarrow]").astype(pd.ArrowDtype(pa.date32())),
            "stamp": moments.astype(pd.ArrowDtype(pa.timestamp("ms", "UTC"))),
        }
    )


@given(seeds)
def test_metrics_are_those_of_a_plain_count_for_every_dtype_and_partitioning(seed):
    rng = np.random.default_rng(seed)
    frame = in_every_dtype(rng.geometric(rng.uniform(0.2, 1), 120) * rng.choice([1, 1, 1, -1], 120))
    metrics = dp.near_zero_var(shuffled_cuts(frame, seed), freq_cut=3, save_metrics=True)
    assert_close(metrics, counted_by_pandas(frame, freq_cut=3))


@every_layout
@pytest.mark.parametrize(
    ("values", "distinct"),
    [
        ([5, 5, None, 5], 1),
        ([np.nan] * 4, 0),
        ([None] * 4, 0),
        ([0.0, -0.0, 0.0, -0.0], 1),
        ([np.inf, -np.inf, np.inf, 1], 3),
        ([2**53, 2**53 + 1] * 2, 2),
        ([1e-20, 2e-20, 3e-20, 3e-20], 3),
        ([True, None, False, True], 2),
        (pd.Categorical(["a"] * 4, ["a", "unused"]), 1),
        ([decimal.Decimal(text) for text in ("1.0", "1.00", "2", "1")], 2),
        ([datetime.date(2024, 1, day) for day in (1, 2, 1, 3)], 3),
        ([1, "1", 1, None], 2),
        (["", "a\0b", "a\0c", "a"], 4),
    ],
    ids=str,
)
def test_values_compare_by_exact_equality(layout, values, distinct):
    metrics = dp.near_zero_var(layout(pd.DataFrame({"x": values})), save_metrics=True)
    assert metrics.percent_unique["x"] == 25 * distinct
    assert metrics.zero_var["x"] == (distinct <= 1)


def test_the_ratio_must_pass_its_cut_but_the_percentage_may_equal_its_own():
    assert dp.near_zero_var(pd.Series([0] * 19 + [1], name="x")) == []
    assert dp.near_zero_var(pd.Series([0] * 19 + [1], name="x"), freq_cut=18.9) == ["x"]
    assert dp.near_zero_var(pd.Series([0] * 18 + [1]), freq_cut=5) == []


def test_positions_count_every_column():
    frame = pd.DataFrame({"a": ["x", "y"], "b": ["x", "x"], "c": [1, 2], "d": [1, 1]})
    assert dp.near_zero_var(frame, names=False) == [1, 3]


def test_values_that_cannot_be_counted_are_refused_by_name():
    lists = pd.array([[1], [2]], dtype=pd.ArrowDtype(pa.list_(pa.int64())))
    for values in (lists, pd.Series([np.array([1, 2]), np.array([1, 2])])):
        with pytest.raises(ValueError, match="'basket'"):
            dp.near_zero_var(cut(pd.DataFrame({"basket": values}), [1]))


class TestPastTheCountingCap:
    N_ROWS = 20_000

    @pytest.fixture(autouse=True)
    def _small_cap(self, monkeypatch):
        """On threads, 512 values a column, and several buckets."""
        monkeypatch.setattr(frequencies, "COUNTED_VALUES", 1)
        monkeypatch.setattr(frequencies, "BUCKET_VALUES", 5000)

    def zeros_and(self, n_others, seed=0):
        codes = np.r_[np.zeros(self.N_ROWS - n_others, int), 1 + np.arange(n_others)]
        return np.random.default_rng(seed).permutation(codes)

    def test_clear_verdicts_take_one_scan(self):
        rng = np.random.default_rng(0)
        columns = {
            "noise": rng.normal(size=self.N_ROWS),
            "id": np.arange(self.N_ROWS),
            "name": np.arange(self.N_ROWS).astype(str),
            "half zero": self.zeros_and(10_000),
            "mostly zero": self.zeros_and(1000),
        }
        watched = Watched(pd.DataFrame(columns))
        assert dp.near_zero_var(watched.frame) == ["mostly zero"]
        assert watched.scans == 1

    def test_one_distinct_value_decides_a_close_verdict_in_a_second_scan(self):
        repeated = np.r_[np.zeros(12_004), np.tile(1 + np.arange(1999), 4)]
        watched = Watched(pd.DataFrame({"at": repeated, "over": self.zeros_and(2000)}))
        assert dp.near_zero_var(watched.frame) == ["at"]
        assert watched.scans == 2

    def test_a_common_value_that_hides_between_probes_is_found(self):
        values = np.arange(float(self.N_ROWS))
        values[1025::19] = -1
        frame = pd.DataFrame({"x": values})
        assert dp.near_zero_var(frame, unique_cut=99) == ["x"]
        assert_close(dp.near_zero_var(frame, save_metrics=True), counted_by_pandas(frame))

    @pytest.mark.parametrize("options", [{}, {"foreach": True, "allow_parallel": False}], ids=str)
    def test_metrics_stay_exact_and_leave_no_files(self, options, tmp_path):
        frame = in_every_dtype(np.random.default_rng(0).integers(-99, 4000, 5000))
        with dask.config.set({"temporary-directory": tmp_path}):
            metrics = dp.near_zero_var(cut(frame, [0, 1, 3000]), save_metrics=True, **options)
        assert_close(metrics, counted_by_pandas(frame))
        assert not list(tmp_path.iterdir())

    def test_partitions_may_hold_the_same_values_in_different_dtypes(self):
        whole = pd.DataFrame({"x": np.tile(np.arange(2000), 3), "part": np.arange(6000) // 2000})
        dtypes = ["int64", "float64", "object"]
        lazy = cut(whole, [2000, 4000]).map_partitions(
            lambda part: part[["x"]].astype(dtypes[part.part.iloc[0]]),
            meta=whole[["x"]][:0],
            enforce_metadata=False,
        )
        assert_close(dp.near_zero_var(lazy, save_metrics=True), counted_by_pandas(whole[["x"]]))

    @given(seeds)
    def test_verdicts_are_those_of_a_plain_count(self, seed):
        rng = np.random.default_rng(seed)
        values = rng.integers(0, rng.integers(500, 6000), 8000).astype(float)
        values[rng.random(8000) < rng.choice([0, 0.005, 0.02, 0.6])] = -1
        values[rng.random(8000) < rng.choice([0, 0.3])] = np.nan
        frame = pd.DataFrame({"x": values, "sorted": np.sort(values)})
        true = counted_by_pandas(frame).loc["x"]
        cuts = {
            "freq_cut": true.freq_ratio * rng.choice([0.5, 0.99, 1, 2]),
            "unique_cut": true.percent_unique * rng.choice([0.5, 0.99, 1, 2]),
        }
        expected = frame.columns[counted_by_pandas(frame, **cuts).nzv].tolist()
        assert dp.near_zero_var(shuffled_cuts(frame, seed), **cuts) == expected


@pytest.mark.parametrize("options", [{}, {"allow_parallel": False}, {"foreach": True}], ids=str)
def test_metrics_of_many_distinct_values_are_exact_on_a_cluster(client, monkeypatch, options):
    monkeypatch.setattr(frequencies, "BUCKET_VALUES", 40_000)
    codes = np.random.default_rng(0).integers(-999, 200_000, 45_000)
    frame = pd.DataFrame({"x": codes / 7, "text": codes.astype(str), "few": codes % 3})
    watched = Watched(frame, 3)
    metrics = dp.near_zero_var(watched.frame, save_metrics=True, **options)
    assert_close(metrics, counted_by_pandas(frame))
    assert watched.scans == 2


@pytest.mark.parametrize("step", [1, 0.1, 2.0**-30, 86_400e6, 2.0**40])
def test_evenly_spaced_values_do_not_fool_the_distinct_count(step):
    for n_values in (3000, 40_000, 2**18):
        assert 0.7 * n_values < Sketch.of(np.arange(n_values) * step).at_least <= n_values


def test_exact_counts_start_again_if_a_worker_is_lost_with_its_files(client, monkeypatch):
    from daskprep.engine.scans import shuffle

    gather, attempts = shuffle._gather_on_cluster, []

    def after_losing_a_worker(client, statistic, files, executor):
        attempts.append(files)
        if len(attempts) == 1:
            client.restart_workers([next(iter(files))])
        return gather(client, statistic, files, executor)

    monkeypatch.setattr(shuffle, "_gather_on_cluster", after_losing_a_worker)
    data = pd.DataFrame({"id": np.r_[np.arange(100_000.0), 7, 7]})
    metrics = dp.near_zero_var(cut(data, [30_000, 60_000]), save_metrics=True)
    assert metrics.loc["id", ["freq_ratio", "percent_unique"]].tolist() == [3, 1e7 / 100_002]
    assert len(attempts) == 2
    assert not any(path.exists() for paths in attempts[1].values() for path in paths)
