import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, Future
from threadpoolctl import threadpool_info

import daskprep as dp
from tests.helpers import Watched, assert_close, assert_same_bits, cut, wait_until
from tests.tables import MAIN_JOB, noise, survey


@pytest.fixture(params=["threads", "cluster"])
def anywhere(request):
    """Two tasks at a time, on local threads or on worker processes."""
    if request.param == "cluster":
        request.getfixturevalue("client")
    with dask.config.set(num_workers=2):
        yield


def calling(action, frame, n_partitions=4):
    """A Dask frame that calls ``action(number)`` whenever a partition is read."""

    def read(number):
        action(number)
        return frame[number::n_partitions]

    return dd.from_map(read, range(n_partitions), meta=frame[:0])


JOBS = {
    "fit": lambda data, **options: dp.PreProcess(MAIN_JOB, **options).fit(data),
    "recipe": lambda data, **options: dp.Recipe([dp.PreProcess("nzv", **options)]).fit(data),
    "correlation": dp.correlation,
    "derived frame": lambda data, **options: dp.near_zero_var(data[data.b > 0], **options),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_without_allow_parallel_no_two_reads_overlap(anywhere, job, tmp_path):
    def log(number):
        start = time.time()
        time.sleep(0.03)
        (tmp_path / str(number)).write_text(f"{start} {time.time()}")

    job(calling(log, survey()), allow_parallel=False)
    spans = sorted(np.loadtxt(path).tolist() for path in tmp_path.iterdir())
    assert len(spans) == 4
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))


def test_by_default_partitions_are_read_at_the_same_time(anywhere, tmp_path):
    def wait_for_the_other(number):
        (tmp_path / str(number)).touch()
        wait_until((tmp_path / str(1 - number)).exists)

    assert_close(dp.covariance(calling(wait_for_the_other, noise(9, 2), 2)), noise(9, 2).cov())


@pytest.mark.parametrize("allow_parallel", [True, False])
def test_an_active_client_does_the_work(client, allow_parallel, tmp_path):
    lazy = calling(lambda _: (tmp_path / str(os.getpid())).touch(), survey())
    dp.correlation(lazy, allow_parallel=allow_parallel)
    assert {int(path.name) for path in tmp_path.iterdir()} <= set(client.run(os.getpid).values())


@pytest.mark.parametrize(
    "job",
    [
        lambda data, **options: dp.near_zero_var(data, save_metrics=True, **options),
        lambda data, **options: dp.quantiles(data, [0.5], **options),
        lambda data, **options: dp.PreProcess(["nzv", "center", "scale"], **options).fit(data).std_,
        lambda data, **options: dp.PreProcess(["zv", "range"], **options).fit(data).ranges_,
    ],
    ids=["near_zero_var", "quantiles", "scale", "range"],
)
def test_foreach_reads_a_few_columns_at_a_time_for_the_same_answer(anywhere, job):
    frame = noise(40, 20, gaps=0.1).assign(x3=1.0)
    watched = Watched(frame, 2)
    assert_close(job(watched.frame, foreach=True), job(frame))
    assert max(map(len, watched.columns_read)) <= 8


def test_foreach_does_not_split_a_job_that_needs_all_columns_at_once():
    watched = Watched(noise(40, 20))
    dp.PreProcess(MAIN_JOB, foreach=True).fit(watched.frame)
    assert watched.scans == 1


def test_the_same_partitions_give_the_same_bits_on_every_scheduler(client):
    frame = noise(600, 8, gaps=0.02)
    lazy = cut(frame, range(20, 600, 20))

    def scores(**options):
        return dp.PreProcess(MAIN_JOB, **options).fit(lazy).transform(frame)

    results = [scores(), scores(), scores(allow_parallel=False)]
    for scheduler in ("sync", "threads"):
        with dask.config.set(scheduler=scheduler):
            results.append(scores())
    for result in results[1:]:
        assert_same_bits(result, results[0])


@pytest.mark.parametrize("allow_parallel", [True, False])
def test_a_persisted_frame_is_not_read_again_and_stays_usable(anywhere, allow_parallel):
    watched, estimator = Watched(survey()), dp.PreProcess(MAIN_JOB, allow_parallel=allow_parallel)
    persisted = watched.frame.persist()
    result = estimator.fit_transform(persisted).compute()
    assert_close(result, estimator.fit_transform(survey()))
    assert_close(dp.covariance(persisted[["a"]]), survey()[["a"]].cov())
    assert watched.scans == 1


def test_a_large_fit_and_a_separate_outcome_work_on_a_cluster(client):
    frame, y = noise(300, 120), np.arange(300) % 2 == 0
    estimator = dp.PreProcess(["conditionalX", "pca"], thresh=0.999)
    result = estimator.fit_transform(cut(frame, [100]), y).compute()
    assert_close(result, estimator.fit_transform(frame, y), 1e-7)


def test_thousands_of_partitions_give_the_answer_of_one():
    frame = noise(3000, 1)
    fit = dp.PreProcess("center").fit(calling(int, frame, 3000))
    assert_close(fit.mean_, frame.mean())


def test_a_failing_partition_raises_its_own_error(anywhere):
    with pytest.raises(ZeroDivisionError):
        dp.correlation(calling(lambda number: 1 / (number - 2), survey()))


def test_a_cluster_is_left_with_no_tasks(client):
    dp.PreProcess(MAIN_JOB).fit(cut(survey(), [50, 100]))
    wait_until(lambda: client.run_on_scheduler(lambda dask_scheduler: not dask_scheduler.tasks))


def exact_ratio(**options):
    """Takes a scan that merges, and one that shuffles."""
    data = cut(pd.DataFrame({"id": np.r_[np.arange(100_000.0), 7, 7]}), [30_000, 60_000])
    return dp.near_zero_var(data, save_metrics=True, **options).freq_ratio.item()


def small_cluster(**options):
    addresses = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    return Client(processes=False, threads_per_worker=1, **addresses, **options)


def test_a_task_can_scan_on_the_only_thread_of_its_own_cluster():
    with small_cluster(n_workers=1) as client:
        assert client.submit(exact_ratio).result(timeout=120) == 3


@pytest.mark.parametrize("allow_parallel", [True, False])
def test_a_client_that_is_not_the_default_can_be_chosen(local_cluster, allow_parallel):
    with Client(local_cluster, set_as_default=False) as client, dask.config.set(scheduler=client):
        assert exact_ratio(allow_parallel=allow_parallel) == 3


def test_exact_counts_outlive_a_worker_that_goes_as_its_result_is_fetched(monkeypatch):
    fetch, lost = Future.result, []

    def after_losing_its_worker(future, timeout=None):
        if "gather" in str(future.key) and not lost:
            future.exception()
            lost.extend(client.who_has([future])[future.key])
            [worker] = [w for w in client.cluster.workers.values() if w.address in lost]
            client.sync(worker.close)
        return fetch(future, timeout)

    with small_cluster(n_workers=2) as client:
        monkeypatch.setattr(Future, "result", after_losing_its_worker)
        assert exact_ratio() == 3
    assert lost


def test_data_in_memory_is_fitted_beside_an_asynchronous_client():
    async def fit(frame):
        async with small_cluster(n_workers=0, asynchronous=True):
            with pytest.raises(RuntimeError, match="asynchronous"):
                dp.PreProcess().fit(cut(frame, [5]))
            return dp.PreProcess().fit(frame)

    frame = noise(2**17, 1)
    assert_close(asyncio.run(fit(frame)).mean_, frame.mean())


def test_data_in_memory_stays_out_of_a_pool_that_dask_was_given():
    frame, unusable = noise(2**17, 2), ThreadPoolExecutor(1)
    unusable.shutdown()
    with dask.config.set(pool=unusable, num_workers=2):
        assert_close(dp.PreProcess("center").fit_transform(frame), frame - frame.mean())


def test_dasks_temporary_directory_need_not_exist_yet(tmp_path):
    with dask.config.set({"temporary-directory": str(tmp_path / "spill")}):
        assert exact_ratio() == 3
    assert list((tmp_path / "spill").iterdir()) == []


def test_a_scan_on_threads_does_not_import_distributed(tmp_path):
    dp.write(cut(noise(9, 2), [4]), tmp_path)
    script = (
        "import sys, daskprep as dp; dp.PreProcess().fit(dp.read(sys.argv[1])); "
        "print('distributed' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b"False"


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_has_one_thread_during_a_scan_and_its_own_number_after_scans_that_overlap(tmp_path):
    def scan(name, awaited):
        def action(_):
            (tmp_path / name).write_text(str(blas_threads()))
            wait_until((tmp_path / awaited).exists)

        dp.correlation(calling(action, noise(9, 2), 1))
        (tmp_path / f"{name} ended").touch()

    before = blas_threads()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(scan, "first", "second")
        wait_until((tmp_path / "first").exists)
        scan("second", "first ended")
        first.result()
        assert blas_threads() == before
    assert (tmp_path / "first").read_text() == "{1}"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
class TestProgress:
    def written(self, open_pair, monkeypatch, **config):
        """What a scan writes to standard error, if that is one end of this pair."""
        reader, writer = open_pair()
        lazy = calling(lambda _: time.sleep(0.12), survey())
        with open(writer, "w") as stream, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", stream)
            with dask.config.set({f"daskprep.{key}": value for key, value in config.items()}):
                result = dp.near_zero_var(lazy)
            stream.write("end")
            stream.flush()
            text = b""
            while not text.endswith(b"end"):
                text += os.read(reader, 4096)
        os.close(reader)
        assert result == ["constant", "rare"]
        return text.decode().removesuffix("end")

    def terminal(self):
        import termios

        reader, writer = os.openpty()
        termios.tcsetwinsize(writer, (24, 80))
        return reader, writer

    def test_a_scan_that_lasts_shows_a_moving_bar_in_a_terminal(self, anywhere, monkeypatch):
        text = self.written(self.terminal, monkeypatch, progress_delay=0.01)
        assert any(f"Scan 1 {percent:3}%" in text for percent in (25, 50, 75))

    def test_a_pipe_gets_nothing(self, anywhere, monkeypatch):
        assert self.written(os.pipe, monkeypatch, progress_delay=0) == ""

    @pytest.mark.parametrize(
        "config", [{"progress": False, "progress_delay": 0}, {"progress_delay": 99}]
    )
    def test_a_terminal_gets_nothing_if_told_so_or_if_the_scan_is_short(self, monkeypatch, config):
        assert self.written(self.terminal, monkeypatch, **config) == ""
