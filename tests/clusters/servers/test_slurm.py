import getpass
import os
import subprocess
import warnings
from contextlib import ExitStack

import pandas as pd
import pytest

import daskprep as dp
from tests.clusters.servers.helpers import assert_fits_and_writes_on, eventually, listens, server
from tests.helpers import cut

CONFIG = {"kind": "slurm", "cores": 1, "memory": "1GB", "queue": "short", "interface": "lo"}


def ask(command):
    return subprocess.check_output(command.split(), text=True).strip()


@pytest.fixture(scope="module", autouse=True)
def _slurm(tmp_path_factory):
    folder, user = tmp_path_factory.mktemp("slurm"), getpass.getuser()
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    (folder / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost=localhost(127.0.0.1)
        SlurmctldPort=6817
        SlurmUser={user}
        AuthInfo=socket={folder}/munge
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/slurmctld.pid
        SlurmdPidFile={folder}/slurmd.pid
        ProctrackType=proctrack/pgid
        TaskPlugin=task/none
        MpiDefault=none
        MailProg=/bin/true
        SelectType=select/cons_tres
        SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
        SlurmdParameters=config_overrides
        NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
        PartitionName=short Nodes=localhost Default=YES
    """)
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    munge += [f"--socket={folder}/munge", "--foreground", "--force"]
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        stack.enter_context(server(folder, "munged", *munge, ready=(folder / "munge").exists))
        stack.enter_context(server(folder, "slurmctld", "-D", ready=lambda: listens(6817)))
        stack.enter_context(
            server(folder, "slurmd", "-D", ready=lambda: ask("sinfo -h -o %T") == "idle")
        )
        yield


@pytest.fixture(autouse=True)
def _no_job_is_left():
    yield
    eventually(lambda: not ask("squeue -h"))


def test_a_fit_and_a_write_run_in_a_job_that_was_queued_and_said_so(tmp_path):
    said = []

    def release(message, *_):
        said.append(str(message))
        if "is queued" in str(message):
            ask(f"scontrol release {ask('squeue -h -o %i')}")

    config = CONFIG | {
        "job_extra_directives": ["--hold"],
        "scheduler_options": {"host": "127.0.0.2"},
    }
    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = release
        with dp.cluster(config) as client:
            assert client.scheduler.address.startswith("tls://127.0.0.2:")
            [job] = client.run(lambda: os.environ["SLURM_JOB_ID"]).values()
            assert_fits_and_writes_on(client, tmp_path)
    assert f"SLURM job {job} is queued (JobHeldUser). Waiting for it to start." in said


@pytest.mark.filterwarnings("ignore:SLURM job .* is queued")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"queue": "lnog", "jobs": 2}, "Cannot submit .*invalid partition specified: lnog"),
        ({"memory": "900GB"}, "Cannot submit .*Memory specification can not be satisfied"),
        ({"python": "/no/python"}, r"ended \(FAILED, NonZeroExitCode\).*/no/python: No such file"),
        ({"job_extra_directives": ["--output=/no/log"]}, "There is no log at /no/log"),
        ({"interface": "ib7"}, "'ib7' is not a valid network interface"),
    ],
)
def test_a_start_that_fails_ends_with_the_reason(change, message):
    with pytest.raises(ConnectionError, match=f"(?s){message}"), dp.cluster(CONFIG | change):
        pass


def test_a_machine_without_slurm_is_told_so(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        with pytest.raises(ConnectionError, match=r"No such file.*sbatch"), dp.cluster(CONFIG):
            pass


@pytest.mark.filterwarnings("ignore:SLURM job .* is queued")
def test_work_fails_with_the_reason_once_the_last_job_has_ended():
    message = r"ended \(CANCELLED\) and no worker is left"
    with pytest.raises(ConnectionError, match=message), dp.cluster(CONFIG) as client:
        ask(f"scancel {ask('squeue -h -o %i')}")
        eventually(lambda: not client.nthreads())
        dp.near_zero_var(cut(pd.DataFrame({"a": [1.0, 2.0, 3.0]}), [1]))
