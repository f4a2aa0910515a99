import gc
import sys
from contextlib import suppress
from urllib.request import urlopen

import dask
import pytest

import daskprep as dp
from tests.clusters.servers.helpers import (
    assert_fits_and_writes_on,
    eventually,
    running,
    server,
)

CONFIG = {"kind": "gateway", "address": "http://127.0.0.1:8000", "auth": "basic", "n_workers": 1}
SERVER = """
import gc
import sys
from dask_gateway_server.options import Integer, Options, String

def configure(options):
    commands = {
        f"{role}_cmd": [sys.executable, "-m", "dask", role] for role in ("scheduler", "worker")
    }
    if options.missing:
        commands[f"{options.missing}_cmd"] = ["no-such-command"]
    return {"worker_cores": options.cores, **commands}

c.Backend.cluster_options = Options(Integer("cores", 1), String("missing", ""), handler=configure)
c.DaskGateway.backend_class = "dask_gateway_server.backends.local.UnsafeLocalBackend"
c.DaskGateway.address = "127.0.0.1:8001"
c.Proxy.address = "127.0.0.1:8000"
c.LocalBackend.inherited_environment = ["PATH", "PYTHONPATH", "HOME"]
"""

pytestmark = pytest.mark.filterwarnings("error:.*Gateway.__del__")


@pytest.fixture(scope="module", autouse=True)
def _gateway(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    (folder / "config.py").write_text(SERVER)

    def answers():
        with suppress(OSError), urlopen(f"{CONFIG['address']}/api/health"):
            return True

    command = (sys.executable, "-m", "dask_gateway_server", "--config", "config.py")
    with server(folder, *command, ready=answers):
        yield


@pytest.fixture(autouse=True)
def _no_cluster_is_left():
    yield
    gc.collect()
    eventually(lambda: not running("-m dask scheduler") and not running("-m dask worker"))


def test_a_fit_and_a_write_run_behind_a_gateway(tmp_path):
    with dp.cluster(CONFIG | {"options": {"cores": 2}}) as client:
        assert list(client.nthreads().values()) == [2]
        assert_fits_and_writes_on(client, tmp_path)


def test_an_option_that_the_server_lacks_is_named():
    with pytest.raises(ValueError, match="gpus"), dp.cluster(CONFIG | {"options": {"gpus": 2}}):
        pass


@pytest.mark.parametrize("role", ["scheduler", "worker"])
def test_a_server_that_lacks_a_command_is_told_what_to_set(role):
    config = CONFIG | {"options": {"missing": role}}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "4s"}),
        pytest.raises(ConnectionError, match=f"{role}_cmd"),
        dp.cluster(config),
    ):
        pass
