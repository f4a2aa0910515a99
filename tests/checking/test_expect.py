"""What Expect learns, and what it costs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import daskprep as dp
from daskprep.checking.expectations import Expectations
from tests.helpers import Watched, assert_same_bits, shuffled_cuts
from tests.tables import seeds


def mixed(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    gappy = np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows))
    return pd.DataFrame(
        {
            "gappy": gappy,
            "far": 1e9 + rng.normal(size=n_rows),
            "wild": rng.normal(size=n_rows) * 10.0 ** rng.integers(-300, 300, n_rows),
            "edge": rng.choice([-np.inf, -0.0, 0.0, 5e-324, np.inf], n_rows),
            "count": pd.array(rng.poisson(3, n_rows), dtype="Int32"),
            "flag": rng.random(n_rows) < 0.3,
            "when": pd.to_datetime(gappy * 1e7 + 1e9, unit="s", utc=True),
            "town": pd.array(rng.choice(["Ely", "Rye", "", None], n_rows), dtype="str"),
            "zip": pd.Categorical(rng.integers(0, 1500, n_rows).astype(str)),
            "email": [f"user{seed}.{i}@example.org" for i in range(n_rows)],
            "tags": [[1]] * n_rows,
        }
    )


def portraits(data):
    return dp.Expect().fit(data).learned(Expectations)[0].portraits


def test_it_learns_what_pandas_finds():
    frame = mixed(20_000)
    found = portraits(frame)
    assert {c: p.n_gaps for c, p in found.items()} == frame.isna().sum().to_dict()
    assert found["town"].levels == frame.town.value_counts().to_dict()
    assert found["edge"].n_infinite == np.isinf(frame.edge).sum()
    assert found["count"].counts.tolist() == frame["count"].value_counts().sort_index().tolist()
    for label in ("gappy", "far", "wild"):
        portrait, values = found[label], frame[label].dropna()
        assert (portrait.low, portrait.high) == (values.min(), values.max())
        inside = [values.between(*ends).sum() for ends in zip(*portrait.edges, strict=True)]
        assert portrait.counts.tolist() == inside
        assert portrait.counts.max() < 0.07 * len(values)


@settings(max_examples=6)
@given(seed=seeds)
def test_it_learns_the_same_on_any_partitioning_and_in_any_order(seed):
    frame = mixed([40, 1200, 6000][seed % 3], seed)
    whole, cut = portraits(frame), portraits(shuffled_cuts(frame.sample(frac=1), seed))
    for label in frame:
        np.testing.assert_equal(vars(cut[label]), vars(whole[label]), label)


def test_its_size_does_not_grow_with_the_rows_and_it_keeps_no_unique_text(tmp_path):
    for n_rows in (500, 5000, 100_000):
        dp.Expect().fit(mixed(n_rows)).save(tmp_path / str(n_rows))
        assert b"example.org" not in (tmp_path / str(n_rows)).read_bytes()
    assert (tmp_path / "100000").stat().st_size < 1.02 * (tmp_path / "5000").stat().st_size


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], [dp.PreProcess(["center", "scale"])]),
        ([], [dp.Derive({"twice": "far * 2"}), dp.FillLevels("town"), dp.PreProcess("center")]),
        ([dp.PreProcess("zv")], []),
        ([dp.PreProcess("center")], [dp.Derive({"square": "far * far"}), dp.PreProcess("scale")]),
    ],
)
def test_it_adds_no_scan_and_changes_nothing(before, after):
    frame = mixed(300)[["gappy", "far", "town"]]
    bare, watched = dp.Recipe([*before, *after]).fit(frame), Watched(frame)
    recipe = dp.Recipe([*before, dp.Expect(), *after])
    assert recipe.explain(frame).n_scans == bare.n_scans_
    assert recipe.fit(watched.frame).n_scans_ == watched.scans == bare.n_scans_
    assert_same_bits(recipe.transform(frame), bare.fit(watched.frame).transform(frame))


def test_transform_neither_needs_nor_refuses_what_only_expect_looked_at():
    frame = mixed(50)
    fit = dp.Recipe([dp.Expect(), dp.PreProcess({"center": ["far"]})]).fit(frame)
    odd = frame[["far"]].assign(count="many")
    assert fit.transform(odd)["count"].tolist() == ["many"] * 50
    assert fit.inverse_transform(fit.transform(odd)).far.to_numpy() == pytest.approx(frame.far)
