"""No step is shown more than the budget allows, however much an earlier one widened the table."""

import tracemalloc
from dataclasses import dataclass

import dask
import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from daskprep.clusters import local
from daskprep.engine.runtime import execute
from daskprep.extend import Estimator, Statistic
from daskprep.support import budget
from daskprep.support.budget import BLOCK_BYTES, cgroup_limits
from tests.helpers import Watched, cut

N_LEVELS, N_ROWS = 400, 60_000


@pytest.fixture(scope="module")
def towns():
    """As dummies in float64, three times the budget."""
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.r_[:N_LEVELS, (N_LEVELS * rng.random(N_ROWS - N_LEVELS) ** 4)])
    names = pd.array([f"{int(code):03}" for code in codes], dtype="str")
    return pd.DataFrame({"town": names, "row": np.arange(N_ROWS)})


@dataclass(frozen=True)
class Shapes(Statistic):
    name = "shapes"

    def chunk(self, block):
        return [(block.number, block.start, block["row"][0], block.n_rows, len(block.labels))]

    def merge(self, states):
        return [shape for state in states for shape in state]


class Look(Estimator):
    def needs(self, schema):
        return [Shapes(schema.labels)]

    def learn(self, schema, shapes):
        Look.shapes = pd.DataFrame(shapes, columns=["number", "start", "row", "rows", "columns"])
        return []


def peak_of(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_widened_block_is_cut_and_each_piece_knows_its_place(towns, on_cluster, request):
    if on_cluster:
        request.getfixturevalue("client")
    dp.Recipe([dp.DummyVars(), Look()]).fit(cut(towns, [50_000]))
    seen = Look.shapes
    assert (8 * seen.rows * seen["columns"]).max() <= BLOCK_BYTES
    assert seen["columns"].eq(N_LEVELS + 1).all()
    assert seen.start.tolist() == seen.row.tolist() == [0, *seen.rows.cumsum()[:-1]]
    assert seen.number.tolist() == (seen.row >= 50_000).astype(int).tolist()


def test_pieces_give_the_answer_of_the_whole_and_the_same_bits_each_time(towns):
    def scaled():
        return dp.Recipe([dp.DummyVars(), dp.PreProcess()]).fit(cut(towns, [])).transform(towns[:5])

    shares = towns.town.value_counts(normalize=True).sort_index().to_numpy()
    dummies = np.eye(N_LEVELS)[towns.town[:5].astype(int)]
    expected = (dummies - shares) / np.sqrt(shares * (1 - shares) * N_ROWS / (N_ROWS - 1))
    np.testing.assert_allclose(scaled().drop(columns="row"), expected, rtol=1e-9)
    pd.testing.assert_frame_equal(scaled(), scaled(), check_exact=True)


def test_a_table_in_memory_is_never_whole_at_a_width_that_a_later_step_narrows(towns):
    recipe = dp.Recipe([dp.DummyVars(), dp.PreProcess("nzv")]).fit(towns)
    longer = pd.concat([towns] * 3)
    result, peak = peak_of(lambda: recipe.transform(longer))
    assert peak < BLOCK_BYTES < 4 * N_LEVELS * len(longer) / 4
    assert result.index.equals(longer.index)
    assert result.row.tolist() == longer.row.tolist()
    assert result["town.000"].equals(longer.town.eq("000").astype("float32"))


def test_a_covariance_that_no_worker_could_hold_is_refused_before_any_read(client):
    data = Watched(pd.DataFrame(np.ones((4, 12_000))), 2)
    with pytest.raises(ValueError, match=r"12,000 columns needs at least 2.1 GB.* worker has 2.0"):
        dp.correlation(data.frame)
    assert data.scans == 0


def test_a_covariance_that_the_machine_could_not_hold_is_refused(monkeypatch):
    monkeypatch.setattr(budget, "machine_bytes", lambda: 500 * 10**6)
    with pytest.raises(ValueError, match=r"at least 0.6 GB, and this machine has 0.5 GB"):
        dp.correlation(np.ones((4, 5000)))


def test_the_default_threads_are_as_many_as_memory_allows(monkeypatch, towns):
    asked = []
    get = dask.threaded.get
    monkeypatch.setattr(dask.threaded, "get", lambda *a, **k: asked.append(k) or get(*a, **k))
    monkeypatch.setattr(execute, "CPU_COUNT", 64)
    monkeypatch.setattr(execute, "machine_bytes", lambda: 2 * 10**9)
    dp.PreProcess().fit(cut(towns, [10]))
    with dask.config.set(num_workers=9):
        dp.PreProcess().fit(cut(towns, [10]))
    assert asked == [{"num_workers": 5}, {"num_workers": 9}]


@pytest.mark.parametrize(
    ("gigabytes", "settings", "expected"),
    [
        (256, {}, (8, 8)),
        (4, {}, (4, 1)),
        (8, {"memory_limit": "2GB"}, (4, 4)),
        (8, {"n_workers": 2, "memory_limit": "1GB"}, (2, 1)),
        (1, {"n_workers": 3, "threads_per_worker": 7}, (3, 7)),
    ],
)
def test_a_local_cluster_starts_what_memory_allows(monkeypatch, gigabytes, settings, expected):
    monkeypatch.setattr(local, "CPU_COUNT", 64)
    monkeypatch.setattr(local, "machine_bytes", lambda: gigabytes * 10**9)
    assert tuple(local._within_memory(settings).values()) == expected


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/jobs/7", {"jobs/memory.max": "5000", "jobs/7/memory.max": "max"}),
        ("0::/", {"memory.max": "5000"}),
        ("5:cpu:/\n4:memory:/outside", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_the_limit_of_any_enclosing_control_group_is_found(tmp_path, groups, files):
    contents = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, content in (contents | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert cgroup_limits(tmp_path) == [5000]
    assert cgroup_limits(tmp_path / "elsewhere") == []
