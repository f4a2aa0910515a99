"""Small versions of the checks in benchmarks/scale."""

import shutil
import sys

import numpy as np
import pytest
from distributed import get_task_stream

from benchmarks import generators
from benchmarks.cluster import local_cluster
from benchmarks.features import MAIN_JOB
from benchmarks.scale import estimate, kills, memory, partitions
from benchmarks.scale.workload import FEATURES, first_tenth, write_table
from benchmarks.tables import Table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("scale") / "table", gigabytes=0.01, fewest_files=12)


@pytest.fixture(scope="module")
def tenth_and_whole(tmp_path_factory):
    """400 MB, so that a process that kept its rows would be caught."""
    folder = tmp_path_factory.mktemp("memory")
    whole = write_table(folder / "whole", gigabytes=0.4, fewest_files=40)
    yield first_tenth(whole, folder / "tenth"), whole
    shutil.rmtree(folder)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
@pytest.mark.parametrize(("feature", "limit"), [("main job", "1GB"), ("apply", None)])
def test_ten_times_the_rows_need_hardly_more_memory(tenth_and_whole, feature, limit):
    tenth, whole = memory.measure(feature, tenth_and_whole, limit)
    assert whole.n_restarted == 0
    assert whole.worker_bytes <= memory.GROWTH_ALLOWED * tenth.worker_bytes
    assert whole.client_bytes <= memory.GROWTH_ALLOWED * tenth.client_bytes


@pytest.mark.parametrize("name", ["main job", "find_linear_combos"])
def test_partial_results_do_not_grow_with_the_rows(tenth_and_whole, name):
    tenth, whole = (estimate.measure(FEATURES[name], table) for table in tenth_and_whole)
    assert whole.n_scans == 1
    assert whole.partial_bytes < 2 * tenth.partial_bytes


@pytest.mark.parametrize("reader", ["dp.read", "dd.read_parquet"])
def test_graphs_grow_no_faster_than_the_partitions(tmp_path, reader):
    tenth, whole = (partitions.measure(t, reader) for t in partitions.write_tables(tmp_path, 100))
    for name, graph in whole.graphs.items():
        assert graph.n_tasks <= 11 * tenth.graphs[name].n_tasks
        assert graph.n_bytes <= 11 * tenth.graphs[name].n_bytes


def test_a_wide_table_fits_the_same_on_a_cluster_as_in_memory(tmp_path, client):
    wide = Table(generators.tall, 2000, 600, n_files=4).write(tmp_path / "wide")
    remote, local = MAIN_JOB.run(wide.daskprep()), MAIN_JOB.run(wide.pandas())
    assert remote.n_scans_ == 1
    assert list(remote.removed_) == list(local.removed_)
    np.testing.assert_allclose(remote.rotation_, local.rotation_, atol=1e-8)


def test_both_workers_share_a_scan(files, client):
    with get_task_stream(client) as stream:
        MAIN_JOB.run(files.daskprep())
    assert len({task["worker"] for task in stream.data if "scan" in str(task["key"])}) == 2


def test_fit_and_apply_give_the_same_bits_after_a_worker_is_killed(files, tmp_path):
    with local_cluster() as client:
        trials = list(kills.trials(files, tmp_path / "applied", client, times=1))
    outcomes = [(trial.job, trial.was_replaced, trial.is_identical) for trial in trials]
    assert outcomes == [("fit", True, True), ("apply", True, True)]
