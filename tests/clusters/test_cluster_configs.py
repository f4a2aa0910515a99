"""Configs that are only checked. Nothing here may open a connection or start a process."""

import re
import socket
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path
from unittest.mock import MagicMock

import dask
import pytest
import yaml
from click.testing import CliRunner

import daskprep as dp
from daskprep.cli import main
from daskprep.clusters.config import KINDS, check_config
from daskprep.clusters.settings import Section

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "cluster_configs"


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    def refuse(*arguments, **_):
        pytest.fail(f"A check reached out: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def check(path):
    return CliRunner().invoke(main, ["cluster", "check", str(path)])


def example(name, /, **changes):
    return yaml.safe_load((CONFIGS / f"{name}.yaml").read_text()) | changes


@pytest.mark.parametrize(
    "name", ["local", "low-memory", "scheduler", "ssh", "slurm", "kubernetes", "gateway"]
)
def test_the_examples_are_valid_also_with_their_optional_lines(name, tmp_path):
    assert check(CONFIGS / f"{name}.yaml").exit_code == 0
    text = re.sub(r"(?m)^# (?=[a-z_]+: )", "", (CONFIGS / f"{name}.yaml").read_text())
    (tmp_path / "full.yaml").write_text(text)
    assert "is a valid config" in check(tmp_path / "full.yaml").output


def test_the_tls_example_names_the_certificate_it_still_needs():
    result = check(CONFIGS / "scheduler-tls.yaml")
    assert result.exit_code == 1
    assert f"tls.ca_file: there is no file {CONFIGS / 'certs' / 'ca.pem'}" in result.stderr


def test_slurm_shows_its_job_script():
    _, script = check_config(example("slurm", modules=["python/3.11"]))
    for part in ("4 jobs", "-p compute", "-t 01:00:00", "module load python/3.11", "--nworkers 4"):
        assert part in script


def test_kubernetes_shows_its_resource():
    _, text = check_config(CONFIGS / "kubernetes.yaml")
    worker = yaml.safe_load(text.partition("\n\n")[2])["spec"]["worker"]
    assert worker["replicas"] == 8
    assert worker["spec"]["containers"][0]["resources"]["limits"]["memory"] == "4Gi"


@pytest.mark.parametrize("role", ["scheduler", "worker"])
def test_kubernetes_pods_run_commands_that_the_installed_packages_have(role):
    _, text = check_config(CONFIGS / "kubernetes.yaml")
    [pod] = yaml.safe_load(text.partition("\n\n")[2])["spec"][role]["spec"]["containers"]
    script, command, *arguments = pod["args"]
    assert script in entry_points(group="console_scripts").names
    [found] = entry_points(group="dask_cli", name=command)
    assert command == role
    # Parsed, not run. Unknown options are let through, as they may be a preload script's.
    assert not found.load().make_context(command, arguments).params["preload_argv"]


def test_kubernetes_submits_the_mended_resource_with_dasks_own_settings(monkeypatch):
    made = MagicMock()
    monkeypatch.setattr("dask_kubernetes.operator.KubeCluster", made)
    monkeypatch.setattr("daskprep.clusters.config.check_workers", MagicMock())
    settings = {"env": {"TOKEN": "s3cret"}, "scheduler-service-type": "NodePort"}
    with dask.config.set({f"kubernetes.{key}": value for key, value in settings.items()}):
        assert "s3cret" not in check(CONFIGS / "kubernetes.yaml").output
        with dp.cluster(CONFIGS / "kubernetes.yaml"):
            given = made.call_args.kwargs
    made.return_value.__exit__.assert_called_once()
    assert given["namespace"] == "default"
    scheduler = given["custom_cluster_spec"]["spec"]["scheduler"]
    assert scheduler["service"]["type"] == "NodePort"
    [pod] = scheduler["spec"]["containers"]
    assert pod["args"][:2] == ["dask", "scheduler"]
    assert pod["env"] == [{"name": "TOKEN", "value": "s3cret"}]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (example("local", kind="locl"), "Did you mean 'local'"),
        (example("local", n_worker=2), "no key 'n_worker'. Did you mean 'n_workers'"),
        (example("local", n_workers=0), "n_workers must be a whole number of at least 1"),
        (example("local", memory_limit=2), "a size with its unit"),
        (example("local", memory_limit="2MB"), "at least 300MB"),
        (example("local", host="0.0.0.0"), "no key 'host'"),
        (example("ssh", worker_options={"nthread": 2}), "'worker_options.nthread'. Did you mean"),
        (example("ssh", hosts=["alone"]), "list of 2 or more"),
        (example("ssh", scheduler_options={"host": "a", "interface": "lo"}), "only one of"),
        (example("slurm", walltime=5400), "a time in quotes"),
        (example("slurm", processes=9), "more than cores"),
        ({"kind": "slurm", "cores": 2}, "'memory' must be given"),
        (example("kubernetes", name="My_Cluster"), "lower-case"),
        (example("kubernetes", resources={"limits": {"memory": "4GB"}}), "such as 2, 500m or 8Gi"),
        (example("scheduler", address="localhost"), "a host and port"),
        (example("scheduler", address="tls://127.0.0.1:1"), "needs certificates"),
        (example("scheduler-tls", address="tcp://127.0.0.1:1"), "must start with tls://"),
        (example("scheduler-tls", tls={"ca_file": __file__, "cert": __file__}), "must be PEM"),
    ],
)
def test_a_mistake_is_named(config, message):
    with pytest.raises(ValueError, match=message):
        check_config(config)


@pytest.mark.parametrize(
    "config",
    [
        example("local", preload="this"),
        example("local", worker_class="this.Worker"),
        example("local", plugins=["this"]),
        example("local", kind="distributed.LocalCluster"),
        example("ssh", worker_options={"preload": "this"}),
        example("ssh", connect_options={"proxy_command": "true"}),
        example("ssh", remote_python="python -m this"),
        example("ssh", worker_options={"local_directory": "'; true '"}),
        example("slurm", worker_extra_args=["--preload", "this"]),
        example("slurm", local_directory="/tmp --preload this"),
        example("slurm", job_extra_directives=["--qos=short\ntrue"]),
        example("slurm", modules=["python; true"]),
        example("kubernetes", env={"DASK_DISTRIBUTED__WORKER__PRELOAD": "this"}),
        example("gateway", auth="this.Auth"),
        example("gateway", options={"auth": "this.Auth"}),
    ],
)
def test_a_config_cannot_name_code(config):
    with pytest.raises(ValueError, match=r"no key|cannot|must be (text without|one sbatch)"):
        check_config(config)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "needs the key 'kind'"),
        (b"- local", "needs the key 'kind'"),
        (b"kind: [local", "line 1"),
        (b"kind: \xff", "not UTF-8"),
        (b"kind: !!python/name:this.s", "takes no tags"),
        (b"kind: local\nn_workers: 1\nn_workers: 2", "line 3: 'n_workers' is given twice"),
        (b"kind: ssh\nworker_options: {nthreads: 1, nthreads: 2}", "'nthreads' is given twice"),
        (b"kind: local\nn_workers: 010", "not '010'"),
        (b"kind: local\nn_workers: 1:30", "not '1:30'"),
        (b"kind: slurm\ntls: no", "true or false, not 'no'"),
        pytest.param(b"[" * 5000, "nested too deeply", id="deep"),
        pytest.param(b"kind: local" + b" " * 2**20, "the limit", id="long"),
    ],
)
def test_a_file_that_is_no_config_is_refused_by_name(content, message, tmp_path):
    (tmp_path / "c.yaml").write_bytes(content)
    result = check(tmp_path / "c.yaml")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: {tmp_path / 'c.yaml'}: ")
    assert message in result.stderr


def test_text_in_a_config_is_taken_as_it_is_written(tmp_path):
    lines = "kind: slurm\ncores: 1\nmemory: 1GB\nwalltime: 1:30:00\naccount: 0123\nqueue: on"
    (tmp_path / "c.yaml").write_text(lines)
    script = check(tmp_path / "c.yaml").output
    assert all(f"#SBATCH {part}\n" in script for part in ("-t 1:30:00", "-A 0123", "-p on"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask_gateway", None)
    assert 'pip install ".[gateway]"' in check(CONFIGS / "gateway.yaml").stderr


def test_the_manual_lists_every_key():
    def names(section):
        for key, inner in section.checks.items():
            yield from [key, *(names(inner) if isinstance(inner, Section) else ())]

    manual = (ROOT / "docs" / "clusters.md").read_text()
    for name, kind in KINDS.items():
        part = manual.split(f"### {name}\n")[1].split("\n##")[0]
        assert [key for key in names(kind.keys) if f"`{key}`" not in part] == []


def test_loading_the_command_line_loads_no_cluster_library():
    libraries = {"distributed", "asyncssh", "dask_jobqueue", "dask_kubernetes", "dask_gateway"}
    code = "import sys, daskprep.cli.commands; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not libraries.intersection(loaded)
