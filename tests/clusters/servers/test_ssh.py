import getpass
import os
import shutil
import socket
import subprocess
import sys

import asyncssh
import dask
import pytest
import yaml
from click.testing import CliRunner

import daskprep as dp
from daskprep.cli import main
from tests.clusters.servers.helpers import (
    assert_fits_and_writes_on,
    eventually,
    listens,
    running,
    server,
)

PORT = 2222


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sshd")
    for name in ("host", "user", "stranger"):
        key = asyncssh.generate_private_key("ssh-ed25519")
        key.write_private_key(folder / name)
        key.write_public_key(folder / f"{name}.pub")
        (folder / name).chmod(0o600)
    (folder / "known_hosts").write_text(f"* {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{PORT}
        ListenAddress 127.0.0.2:{PORT}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        AuthenticationMethods publickey
        StrictModes no
        PermitUserRC no
        PidFile none
        SetEnv HOME={folder} PYTHONPATH={os.environ["PYTHONPATH"]}
    """)
    command = (shutil.which("sshd"), "-D", "-e", "-f", folder / "sshd_config")
    with server(folder, *command, ready=lambda: listens(PORT)):
        yield folder


@pytest.fixture
def config(keys):
    yield {
        "kind": "ssh",
        "hosts": ["127.0.0.1", "127.0.0.2"],
        "connect_options": {
            "username": getpass.getuser(),
            "port": PORT,
            "client_keys": [str(keys / "user")],
            "known_hosts": str(keys / "known_hosts"),
        },
        "scheduler_options": {"host": "127.0.0.2", "port": 0},
        "worker_options": {"interface": "lo", "nthreads": 1, "memory_limit": "1GB"},
    }
    # However a test ends, nothing may be left on the hosts.
    eventually(lambda: not running("dask_spec") and not running("spawn_main"))


def test_a_fit_and_a_write_run_over_ssh(config, tmp_path):
    config["worker_options"]["n_workers"] = 2
    # Settings reach the hosts, except one that would hide the lines that say they are up.
    settings = {"colour": "red", "distributed.logging": {"distributed": "error"}}
    with dask.config.set(settings), dp.cluster(config) as client:
        assert client.run_on_scheduler(dask.config.get, "colour") == "red"
        assert client.scheduler.address.startswith("tcp://127.0.0.2:")
        client.wait_for_workers(2, timeout=60)
        assert_fits_and_writes_on(client, tmp_path)
        # More than a channel holds, were nobody reading it.
        client.run(lambda: print("x" * 5_000_000, file=sys.stderr))


def test_a_killed_client_leaves_nothing_running(config):
    code = f"import os, daskprep as dp\nwith dp.cluster({config}): os._exit(7)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 7


def test_the_command_names_a_wrong_interpreter(config, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config | {"remote_python": "/no/python"}))
    (tmp_path / "t.csv").write_text("a,b\n1,2\n3,5\n")
    result = CliRunner().invoke(main, "fit t.csv --method center --save m.prep --cluster c.yaml")
    assert result.exit_code == 1
    assert "Error: The scheduler on 127.0.0.1 failed to start" in result.stderr
    assert "/no/python" in result.stderr and "No such file" in result.stderr


def test_a_worker_that_cannot_start_gives_its_host_and_cause(config):
    config["worker_options"]["interface"] = "ib7"
    message = r"(?s)workers on 127.0.0.2 failed.*'ib7' is not a valid network interface"
    with pytest.raises(ConnectionError, match=message), dp.cluster(config):
        pass


def test_a_port_that_is_taken_is_named(config):
    with socket.create_server(("127.0.0.2", 0)) as taken:
        config["scheduler_options"]["port"] = taken.getsockname()[1]
        with pytest.raises(ConnectionError, match="already in use"), dp.cluster(config):
            pass


@pytest.mark.parametrize(
    ("login", "cause"),
    [
        (lambda keys: {"client_keys": [str(keys / "stranger")]}, "Permission denied"),
        (lambda keys: {"client_keys": [str(keys / "absent")]}, "No such file"),
        (lambda keys: {"known_hosts": os.devnull}, "Host key is not trusted"),
    ],
)
def test_a_failed_login_gives_its_host_and_cause(config, keys, login, cause):
    config["connect_options"] |= login(keys)
    message = f"Cannot log in to 127.0.0.1: .*{cause}"
    with pytest.raises(ConnectionError, match=message), dp.cluster(config):
        pass
