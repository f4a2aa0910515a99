"""Real servers with throwaway keys. .ci/cluster-tests makes the namespaces that they run in."""

import os
from pathlib import Path

import psutil
import pytest

import daskprep as dp

# So that every process runs the daskprep under test, whichever one is installed.
PYTHONPATH = os.pathsep.join(
    filter(None, [str(Path(dp.__file__).parents[1]), os.environ.get("PYTHONPATH")])
)


@pytest.fixture(scope="package", autouse=True)
def _isolated(tmp_path_factory):
    if not os.environ.get("DASKPREP_TEST_SERVERS"):
        pytest.skip("needs real servers: run .ci/cluster-tests, as make test does")
    assert [name for name, stats in psutil.net_if_stats().items() if stats.isup] == ["lo"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PYTHONPATH", PYTHONPATH)
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name == "SSH_AUTH_SOCK":
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
