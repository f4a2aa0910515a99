import inspect
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner

import daskprep as dp
from daskprep.cli import main

ROOT = Path(__file__).parents[2]
ODD = "[red]:smile:\x1b[2J[/x]"


@pytest.fixture(autouse=True)
def cars(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    age, noise, weight = rng.normal(size=(3, 60))
    frame = pd.DataFrame({"age": age, "km": age + 0.7 * noise, "weight": weight, "doors": 4})
    frame = frame.assign(make=rng.choice(["a", "b"], 60), price=weight - age)
    frame.to_parquet("cars.parquet")
    dp.PreProcess(["zv", "center"]).fit(frame, "price").save("old.prep")
    return frame


def run(line, *more):
    return CliRunner().invoke(main, [*line.split(), *more], prog_name="daskprep")


def succeed(line, *more):
    result = run(line, *more)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_fit_and_apply_give_what_pandas_gives(cars):
    said = succeed("fit cars.parquet --method zv,center --method scale --y price --save m.prep")
    assert "doors (zv: always 4)" in said
    assert succeed("apply m.prep cars.parquet out").endswith("Wrote 5 columns to out.\n")
    numbers, result = cars[["age", "km", "weight"]], pd.read_parquet("out")
    pd.testing.assert_frame_equal(result[list(numbers)], (numbers - numbers.mean()) / numbers.std())
    assert result.price.equals(cars.price)


def test_the_outcome_may_be_a_column_whose_label_is_a_number():
    dp.write(np.arange(12.0).reshape(4, 3), "numbers")
    succeed("fit numbers --method center --y 2 --save m.prep")
    assert dp.load("m.prep").mean_.index.tolist() == [0, 1]


def test_method_flags_reach_the_model():
    flags = "--cutoff 0.5 --range-bounds -1 1 --dtype float32 --no-allow-parallel --foreach"
    succeed(f"fit cars.parquet --method corr,range --y price --save m.prep {flags}")
    expected = dp.PreProcess(["corr", "range"], cutoff=0.5, range_bounds=(-1, 1), dtype="float32")
    expected.set_params(allow_parallel=False, foreach=True)
    assert dp.load("m.prep").get_params() == expected.get_params()


def test_every_option_of_preprocess_and_read_has_a_flag():
    names = {*inspect.signature(dp.PreProcess).parameters, *inspect.signature(dp.read).parameters}
    flags = {param.name for param in main.commands["fit"].params}
    assert names - flags == {"verbose", "path", "storage_options"}


def test_a_recipe_keeps_its_own_options_unless_a_flag_is_given():
    Path("r.yaml").write_text("steps:\n- Drop: [make]\n- PreProcess: [zv]\nforeach: true\n")
    succeed("fit cars.parquet --recipe r.yaml --y price --dtype float32 --save m.prep")
    recipe = dp.load("m.prep")
    assert list(recipe.get_feature_names_out()) == ["age", "km", "weight", "price"]
    assert (recipe.foreach, recipe.dtype) == (True, "float32")


def test_explain_shows_the_plan_and_saves_nothing():
    assert succeed("fit cars.parquet --method nzv,pca --explain --save m").startswith("1 scan")
    assert not Path("m").exists()


def test_show_prints_the_summary_and_on_request_every_figure(cars):
    assert succeed("show old.prep") == f"{dp.load('old.prep')!r}\n"
    rows = [line.split() for line in succeed("show old.prep --details").splitlines()]
    assert ["weight", f"{cars.weight.mean():.6g}"] in rows


def test_show_says_how_to_see_drops_past_the_first_fifty():
    table = pd.DataFrame({f"c{i}": [1, 1] for i in range(60)} | {"x": [1, 2]})
    dp.PreProcess("zv").fit(table).save("m.prep")
    assert "and 10 more; see daskprep show --details" in succeed("show m.prep")
    assert "c59" in succeed("show m.prep --details")


def test_report_prints_and_writes_a_page():
    assert "doors" in succeed("report cars.parquet --y price --html r.html")
    assert "doors" in Path("r.html").read_text()


def test_csv_flags_reach_the_reader_and_csv_can_be_written():
    Path("in.csv").write_bytes("title\nnº;x;z\n7;1,5;0\n8;?;0\n9;3,5;0\n".encode("cp1252"))
    flags = "--sep ; --decimal , --encoding cp1252 --skip-rows 1 --na-values ? --type nº=str"
    succeed(f"fit in.csv --method center --save m.prep --columns nº,x {flags}")
    assert dp.load("m.prep").mean_.to_dict() == {"x": 2.5}
    succeed(f"apply m.prep in.csv out.csv {flags}")
    np.testing.assert_array_equal(pd.read_csv("out.csv").x, [-1, np.nan, 1])


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("café,x\n1,2\n", ["--encoding 'cp1252'"]),
        ("x,y\n" + "1,2\n" * 200 + "?,3\n", ["--na-values 'NA','?'", "--type 'x'='str'"]),
    ],
    ids=["encoding", "stray text"],
)
def test_a_csv_message_names_the_flag_that_settles_it(content, advice):
    Path("in.csv").write_bytes(content.encode("cp1252"))
    message = run("fit in.csv --method center --save m.prep").stderr
    assert all(flag in message for flag in advice), message


def test_overwrite_replaces_a_model_and_an_output():
    succeed("apply old.prep cars.parquet out")
    assert "Pass --overwrite to replace it" in run("apply old.prep cars.parquet out").stderr
    succeed("fit cars.parquet --method range --save old.prep --overwrite")
    succeed("apply old.prep cars.parquet out --overwrite")
    assert pd.read_parquet("out").age.max() == 1


FIT = "fit cars.parquet --save m.prep"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} --method centre", "Did you mean 'center'?"),
        (f"{FIT} --method corr --cutoff 2", "Error: --cutoff must be a number from 0 to 1"),
        (f"{FIT} --method range,center", "range cannot be combined with center"),
        (f"{FIT} --method zv --y prize", "Did you mean 'price'?"),
        (f"{FIT} --method zv --memory-limit 2", "--memory-limit must be a size with its unit"),
        (f"{FIT} --method zv --scheduler 127.0.0.1:1", "only one of --cluster, --scheduler and"),
        (f"{FIT} --method zv --type age", "as in --type id=str"),
        (f"{FIT} --method zv --recipe r.yaml", "Give either --method"),
        (f"{FIT} --recipe r.yaml", "There is no recipe file at r.yaml."),
        (f"{FIT} --recipe r.yaml --cutoff 0.5", "--cutoff goes with --method"),
        (FIT, "Give either --method"),
        ("fit cars.parquet --method zv", "Give --save MODEL"),
        ("fit cars.parquet --method zv --save old.prep", "Pass --overwrite to replace it."),
        ("fit cars.parquet --method zv --save cars.parquet --overwrite", "it is an input"),
        ("fit cars.parquet --method zv --save . --overwrite", "is a folder"),
        ("fit nothing.csv --method zv --save m.prep", "no file or folder at nothing.csv"),
        ("fit a.csv b.csv --method zv --save m.prep", "a pattern in quotes"),
        ("apply nothing.prep cars.parquet out", "no model file at nothing.prep"),
        ("apply cars.parquet old.prep out", "not a daskprep model"),
        ("apply old.prep cars.parquet out --columns km", "lacks column 'age'"),
        ("apply old.prep cars.parquet . --overwrite", "which replacing it would delete"),
        ("report cars.parquet --y prize", "Did you mean 'price'?"),
        ("report cars.parquet --cutoff 2", "--cutoff must be"),
        ("report cars.parquet --html old.prep", "Pass --overwrite"),
        ("report cars.parquet --html cars.parquet --overwrite", "it is an input"),
    ],
)
def test_a_mistake_gets_one_message_before_any_cluster_starts(line, message, monkeypatch):
    monkeypatch.setattr("distributed.LocalCluster", lambda **_: pytest.fail("A cluster started."))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(f"{line} --workers 1")
    assert result.exit_code in (1, 2)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("Error")) == ("", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_apply_does_not_write_over_its_input(cars):
    result = run("apply old.prep cars.parquet cars.parquet --overwrite")
    assert "the data is read from it" in result.stderr
    assert pd.read_parquet("cars.parquet").equals(cars)


def test_a_warning_is_one_line():
    result = run("fit cars.parquet --method scale --save m.prep")
    [line] = result.stderr.splitlines()
    assert result.exit_code == 0
    assert line.startswith("Warning: ")
    assert "doors" in line


def test_an_unexpected_error_has_a_traceback_only_with_debug(monkeypatch):
    monkeypatch.setattr(dp, "load", lambda path: 1 / 0)
    assert "ZeroDivisionError: division by zero\nFor the traceback" in run("show m").stderr
    assert isinstance(run("--debug show m").exception, ZeroDivisionError)


@pytest.mark.parametrize(
    "arguments",
    [
        ("show odd.prep --details",),
        ("fit odd.parquet --method zv --save m.prep",),
        ("report odd.parquet",),
        ("show", ODD),
        ("show odd.prep", ODD),
        ("apply old.prep cars.parquet", ODD),
    ],
)
def test_users_text_is_neither_markup_nor_terminal_control(arguments, cars):
    odd = cars.rename(columns={"doors": ODD})
    odd.to_parquet("odd.parquet")
    dp.PreProcess("zv").fit(odd).save("odd.prep")
    line, *more = arguments
    output = CliRunner().invoke(main, [*line.split(), *more], color=True).output
    assert r"[red]:smile:\x1b[2J[/x]" in output
    assert "\x1b[2J" not in output


def test_the_manual_lists_every_flag():
    manual = (ROOT / "docs" / "command-line.md").read_text()
    params = [param for command in (main, *main.commands.values()) for param in command.params]
    flags = {param.opts[0] for param in params if isinstance(param, click.Option)}
    assert {flag for flag in flags if flag not in manual} == set()


def test_a_running_scheduler_does_the_work(client, cars):
    def tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_run()
    succeed(f"{FIT} --method center --scheduler {client.scheduler.address}")
    assert tasks_run() > before
    assert dp.load("m.prep").mean_["age"] == pytest.approx(cars.age.mean())


def test_the_demo_says_what_it_dropped_and_why_and_leaves_no_files(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    done = subprocess.run(
        [sys.executable, "-m", "daskprep", "demo"],
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    for part in ("in 1 scan", "zv: always 2024", "has_moat  nzv", "corr: 0.99", "rooms = bedrooms"):
        assert part in done.stdout
    assert not list(scratch.glob("daskprep*"))


# Holds each task until the test is done, so that the signal always arrives mid-write.
STALLED = """
import pathlib, signal, time
from _daskprep_command import main
from daskprep.cli import commands

def stall(partition):
    pathlib.Path("started").touch()
    time.sleep(120)

if __name__ == "__main__":
    # Tests started in the background inherit an ignored SIGINT; a terminal's would not be.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    apply = commands.apply_model
    commands.apply_model = lambda fit, x, *a: apply(fit, x.map_partitions(stall, meta=x), *a)
    main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize(
    ("send", "number", "mid_write"),
    [("killpg", "SIGINT", True), ("killpg", "SIGINT", False), ("kill", "SIGTERM", True)],
    ids=["ctrl-c", "ctrl-c while starting", "kill"],
)
def test_an_interrupt_stops_the_workers_and_keeps_the_old_output(send, number, mid_write):
    succeed("apply old.prep cars.parquet out")
    Path("stalled.py").write_text(STALLED)
    before, old = set(os.listdir()), pd.read_parquet("out")
    command = "stalled.py apply old.prep cars.parquet out --overwrite --workers 1"
    process = subprocess.Popen(
        [sys.executable, *command.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        # The first child is multiprocessing's resource tracker, and the second the worker.
        children = psutil.Process(process.pid).children
        while not (Path("started").exists() if mid_write else len(children()) == 2):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        workers = [child for child in children() if "resource_tracker" not in str(child.cmdline())]
        getattr(os, send)(process.pid, getattr(signal, number))
        assert process.communicate(timeout=60)[1] == "\nInterrupted.\n"
        assert [worker.is_running() for worker in workers] == [False]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 130
    assert set(os.listdir()) - {"started", "__pycache__"} == before
    assert pd.read_parquet("out").equals(old)


def test_apply_reads_as_text_what_was_text_in_the_fit():
    dp.PoolRare().fit(pd.DataFrame({"version": ["1.10", "2.0", "2.0b"]})).save("pool.prep")
    Path("batch.csv").write_text("version,n\n1.10,1\n2.0,2\n")
    succeed("apply pool.prep batch.csv pooled")
    assert pd.read_parquet("pooled").version.tolist() == ["1.10", "2.0"]


def test_a_remembered_fit_reads_nothing_twice_and_follows_a_new_file(cars):
    os.mkdir("all")
    cars[:40].to_parquet("all/1.parquet", index=False)
    line = "fit all --method center,scale --y price --save m.prep --overwrite --remember kept"
    for n_scans in (1, 0):
        succeed(line)
        assert dp.load("m.prep").n_scans_ == n_scans
    cars[40:].to_parquet("all/2.parquet", index=False)
    succeed(line)
    assert dp.load("m.prep").std_["age"] == pytest.approx(cars.age.std())
    assert "Choose another" in run(line.replace("kept", "cars.parquet")).stderr


def test_a_model_saved_with_sparse_output_is_applied_as_a_table(cars):
    dp.DummyVars().set_output(transform="sparse").fit(cars).save("sparse.prep")
    succeed("apply sparse.prep cars.parquet out")
    pd.testing.assert_frame_equal(pd.read_parquet("out"), dp.DummyVars().fit_transform(cars))
