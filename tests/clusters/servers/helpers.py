import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil

import daskprep as dp


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def running(text):
    """The processes, all of them ours in this namespace, with some text in their command."""
    commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return [command for command in commands if text in " ".join(command)]


@contextmanager
def server(folder, *command, ready):
    log = folder / f"{command[0].rpartition('/')[2]}.log"
    with (
        log.open("w") as file,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        ) as process,
    ):
        try:
            eventually(lambda: process.poll() is not None or ready())
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.terminate()


def assert_fits_and_writes_on(client, folder):
    """Scaled files come out as pandas would make them, and the workers did the work."""

    def tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    table = pd.DataFrame(np.random.default_rng(0).normal(5, 3, (200, 2)), columns=["a", "b"])
    (folder / "in").mkdir()
    table[:120].to_parquet(folder / "in" / "0.parquet", index=False)
    table[120:].to_parquet(folder / "in" / "1.parquet", index=False)
    data = dp.read(folder / "in")
    before = tasks_run()
    model = dp.PreProcess(["center", "scale"]).fit(data)
    fitted = tasks_run()
    dp.write(model.transform(data), folder / "out")
    assert before < fitted < tasks_run()
    written = pd.read_parquet(folder / "out")
    np.testing.assert_allclose(written[["a", "b"]], (table - table.mean()) / table.std())
