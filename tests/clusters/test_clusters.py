"""Clusters that are really started, all on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import psutil
import pytest
import trustme
import yaml
from distributed import Client

import daskprep as dp
from daskprep.engine.runtime.worker_versions import check_workers
from tests.helpers import cut

CONFIGS = Path(__file__).parents[2] / "cluster_configs"
CARS = pd.DataFrame({"age": [1.0, 2.0, 6.0], "doors": [4, 4, 4]})
NOT_INSTALLED = "raise ModuleNotFoundError('No module named daskprep', name='daskprep')"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def assert_fits_on(client):
    """The mean comes out right, and is worked out by a worker."""
    assert dp.PreProcess("center").fit(cut(CARS, [1])).mean_["age"] == 3
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


def listening(processes):
    sockets = (socket for process in processes for socket in process.net_connections())
    return {socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN}


@pytest.mark.parametrize(
    ("name", "n_workers", "limit"), [("local", 2, 2e9), ("low-memory", 1, 1e9)]
)
def test_local_configs_run_listen_on_loopback_only_and_shut_down(name, n_workers, limit):
    before = listening([psutil.Process()])
    with dp.cluster(CONFIGS / f"{name}.yaml") as client:
        assert_fits_on(client)
        limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
        assert list(limits.values()) == [limit] * n_workers
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        opened = listening([psutil.Process(), *workers]) - before
        # The scheduler and each worker have a port for Dask and one for HTTP; a nanny has one.
        assert len(opened) == 2 + 3 * n_workers
        assert {address.ip for address in opened} == {"127.0.0.1"}
    assert not any(worker.is_running() for worker in workers)


def test_the_dashboard_is_served_on_loopback_only():
    before = listening([psutil.Process()])
    with dp.cluster({"kind": "local", "n_workers": 1, "dashboard_port": 0}) as client:
        assert {address.ip for address in listening([psutil.Process()]) - before} == {"127.0.0.1"}
        with build_opener(ProxyHandler({})).open(client.dashboard_link) as page:
            assert b"Dask Diagnostic UI" in page.read()


@contextmanager
def dask_command(*arguments, first_on_path=None):
    """``dask scheduler`` or ``dask worker``, as a process of its own."""
    environment = dict(os.environ)
    if first_on_path:
        environment["PYTHONPATH"] = str(first_on_path)
    command = [sys.executable, "-P", "-m", "dask", *map(str, arguments), *LOOPBACK]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def scheduler(folder, *arguments, **options):
    file = folder / "scheduler.json"
    arguments = ("scheduler", "--port", 0, "--scheduler-file", file, *arguments)
    with dask_command(*arguments, **options) as process:
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"]


def worker(address, *arguments, **options):
    return dask_command("worker", address, "--no-nanny", "--nthreads", 1, *arguments, **options)


def example_at(address, name, folder):
    """A copy of an example config that points at our own scheduler."""
    settings = yaml.safe_load((CONFIGS / name).read_text()) | {"address": address}
    (folder / name).write_text(yaml.safe_dump(settings))
    return folder / name


def other_daskprep(folder, source):
    """A folder that, first on a process's path, hides the real daskprep from it."""
    folder.mkdir()
    (folder / "daskprep.py").write_text(source)
    return folder


def test_a_running_scheduler_is_used_and_left_running(tmp_path):
    with scheduler(tmp_path) as address:
        config = example_at(address, "scheduler.yaml", tmp_path)
        with pytest.warns(UserWarning, match="no workers yet"), dp.cluster(config):
            pass
        with worker(address), Client(address) as watcher:
            watcher.wait_for_workers(1, timeout=60)
            with dp.cluster(config) as client:
                assert_fits_on(client)
            assert watcher.submit(abs, -1).result() == 1


@pytest.mark.filterwarnings("ignore:.*no workers yet")
def test_a_tls_scheduler_admits_only_its_own_certificates(tmp_path):
    certs, authority = tmp_path / "certs", trustme.CA()
    certs.mkdir()
    authority.cert_pem.write_to_path(certs / "ca.pem")

    def issue(name, by):
        issued = by.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(certs / f"{name}.pem")
        issued.private_key_pem.write_to_path(certs / f"{name}.key")

    issue("server", authority)
    issue("client", authority)
    issue("stranger", trustme.CA())
    tls = ["--protocol", "tls", "--tls-ca-file", certs / "ca.pem"]
    tls += ["--tls-cert", certs / "server.pem", "--tls-key", certs / "server.key"]
    with scheduler(tmp_path, *tls) as address, worker(address, *tls):
        with dp.cluster(example_at(address, "scheduler-tls.yaml", tmp_path)) as client:
            client.wait_for_workers(1, timeout=60)
            assert all(name.startswith("tls://") for name in client.nthreads())
            assert_fits_on(client)

        files = {"ca_file": "ca.pem", "cert": "stranger.pem", "key": "stranger.key"}
        stranger = {"address": address, "tls": {k: str(certs / v) for k, v in files.items()}}
        for settings in (stranger, {"address": address.replace("tls", "tcp")}):
            config = {"kind": "scheduler", "timeout": 0.5, **settings}
            with pytest.raises(ConnectionError, match="agree on TLS"), dp.cluster(config):
                pass


def test_any_client_is_told_which_workers_lack_daskprep_or_have_another_version(tmp_path):
    missing = other_daskprep(tmp_path / "missing", NOT_INSTALLED)
    older = other_daskprep(tmp_path / "older", "__version__ = '0.0.1'")
    with scheduler(tmp_path) as address, Client(address) as client:
        # Workers that join after a check that passed are still checked.
        check_workers(client)
        with worker(address, first_on_path=missing), worker(address, first_on_path=older):
            client.wait_for_workers(2, timeout=60)
            with pytest.raises(ImportError) as error:
                dp.near_zero_var(cut(CARS, [1]))
    assert "not installed on 1 worker (tcp://127.0.0.1:" in str(error.value)
    assert "version 0.0.1 on 1 worker" in str(error.value)
    assert "on the scheduler," not in str(error.value)


def test_a_scheduler_without_daskprep_is_named(tmp_path):
    missing = other_daskprep(tmp_path / "missing", NOT_INSTALLED)
    with (
        scheduler(tmp_path, first_on_path=missing) as address,
        Client(address),
        pytest.raises(ImportError, match="not installed on the scheduler"),
    ):
        dp.near_zero_var(cut(CARS, [1]))


def test_the_same_workers_are_asked_their_version_once(client, monkeypatch):
    check_workers(client)
    monkeypatch.setattr(client, "run", lambda *_, **__: pytest.fail("asked again"))
    check_workers(client)
