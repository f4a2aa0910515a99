"""Figures recorded from caret 7.0-1, by the R code in benchmarks/flights_against_caret.py."""

import numpy as np
import pandas as pd
from click.testing import CliRunner

import daskprep as dp
from benchmarks.flights_against_caret import JOBS, OUTCOME, write_flights
from daskprep.cli import main

CARET_DROPS = {"year", "dep_time", "sched_dep_time", "distance"}
CARET_ROWS = pd.DataFrame(
    {
        "PC1": [-2.5705191916114063, -0.8564386851406388, -1.1515792881155198],
        "PC2": [-0.7552679510351625, 2.0493406959265843, -0.6099165584414636],
        "PC8": [0.22171270706445131, -0.13086025784203972, -2.799983201869919],
    },
    index=[0, 100_000, 336_000],
)


def test_the_main_job_on_flights_gives_carets_columns_and_values(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_flights(tmp_path / "flights")
    for line in (f"fit flights --method {JOBS[1]} --y {OUTCOME} --save m", "apply m flights out"):
        result = CliRunner().invoke(main, f"{line} --scheduler {client.scheduler.address}")
        assert result.exit_code == 0, result.output

    output = pd.read_parquet("out")
    assert set(dp.load("m").removed_) == CARET_DROPS
    assert output.shape == (336_776, 14)
    assert output.PC1.isna().sum() == 9430
    ours = output[CARET_ROWS.columns].iloc[CARET_ROWS.index]
    signs = np.sign(ours.iloc[0] * CARET_ROWS.iloc[0])
    np.testing.assert_allclose(ours * signs, CARET_ROWS, rtol=0, atol=1e-9)
