"""The job and the service of docs/new-data.md, run as they are printed."""

import json
import os
import re
import subprocess
import threading
from http.client import HTTPConnection
from pathlib import Path
from wsgiref.simple_server import make_server

import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.cli.test_cli import run, succeed

PAGE = (Path(__file__).parents[2] / "docs" / "new-data.md").read_text("utf-8")


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def trips(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"miles": rng.gamma(9, 10, 500), "fare": rng.random(500)})


@pytest.fixture(autouse=True)
def first_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("history").mkdir()
    trips(0).to_parquet("history/first.parquet")
    succeed(block("sh").splitlines()[-1].removeprefix("daskprep "))


def night(today):
    today.to_parquet("today.parquet")
    first, *lines = block("sh").splitlines()
    assert first == "set -e"
    # Our commands run in this process, which spares starting Python for each.
    for line in lines:
        if not line.startswith("daskprep "):
            subprocess.run(["sh", "-c", line], check=True)
        elif (result := run(line.removeprefix("daskprep "))).exit_code:
            break
    return result


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_the_nightly_job_stops_at_a_broken_file_and_learns_from_a_sound_one():
    stopped = night(trips(1).assign(miles=np.nan))
    assert (stopped.exit_code, json.loads(stopped.stdout)["ok"]) == (3, False)
    assert (os.listdir("history"), Path("prepared").exists()) == (["first.parquet"], False)

    done = night(trips(1))
    assert done.exit_code == 0, done.output
    old, new = trips(0).miles, trips(1).miles
    assert pd.read_parquet("prepared").miles.to_numpy() == pytest.approx(
        (new - old.mean()) / old.std()
    )
    assert dp.load("trips.model").mean_["miles"] == pytest.approx(np.mean([old, new]))


def test_the_service_scores_a_record_and_names_a_bad_field():
    exec(block("python"), service := {})
    with make_server("127.0.0.1", 0, service["app"]) as server:

        def post(record):
            threading.Thread(target=server.handle_request, daemon=True).start()
            connection = HTTPConnection("127.0.0.1", server.server_port, timeout=60)
            connection.request("POST", "/", json.dumps(record))
            with connection.getresponse() as response:
                return response.status, json.load(response)

        miles = trips(0).miles
        scaled = pytest.approx((100 - miles.mean()) / miles.std())
        assert post({"miles": 100}) == (200, {"miles": scaled})
        assert post([{"miles": None}]) == (200, [{"miles": None}])
        status, answer = post({"miles": "secret"})
        assert (status, "'miles'" in answer["error"], "secret" in str(answer)) == (400, True, False)
