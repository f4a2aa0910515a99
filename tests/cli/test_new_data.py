import json
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from daskprep.cli.applying import apply_model
from daskprep.cli.new_data import Checker
from tests.cli.test_cli import run, succeed
from tests.helpers import Watched, uneven

RECIPE = "steps:\n- PreProcess: [medianImpute, center]\n- FillLevels\n- PoolRare\n- DummyVars\n"


@pytest.fixture(autouse=True)
def trips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    miles = np.where(rng.random(900) < 0.1, np.nan, rng.gamma(9, 10, 900))
    port = rng.choice(["Dover", "Calais", "Cork", None], 900, p=[0.5, 0.443, 0.007, 0.05])
    port[:3] = "Cork"
    frame = pd.DataFrame({"miles": miles, "port": pd.array(port, "str"), "fare": rng.random(900)})
    frame.to_csv("old.csv", index=False)
    Path("recipe.yaml").write_text(RECIPE)
    succeed("fit old.csv --recipe recipe.yaml --y fare --save model")
    return frame.drop(columns="fare")


def test_fit_adds_expectations_and_leaves_the_model_what_it_was(trips):
    assert isinstance(dp.load("model")[0], dp.PreProcess)
    assert "fitted in 1 scan" in succeed("fit old.csv --method center --y fare --save plain")
    assert dp.load("plain").mean_["miles"] == pytest.approx(trips.miles.mean())
    assert not dp.load("plain").check(trips.assign(miles=1)).ok
    succeed("fit old.csv --method center --no-expect --save bare")
    assert b"Dover" not in Path("bare").read_bytes()
    for line in ("check bare old.csv", "apply bare old.csv out --strict"):
        assert (run(line).exit_code, "nothing to check" in run(line).stderr) == (1, True)


def test_check_ends_with_3_on_problems_and_writes_json_and_a_page(trips):
    assert succeed("check model old.csv") == "No problems in 900 rows of 2 columns\n"
    trips.assign(miles=trips.miles * 1.609).to_parquet("km.parquet")
    result = run("check model km.parquet --json --html page.html")
    said = json.loads(result.stdout)
    assert (result.exit_code, said["ok"], said["rows"]) == (3, False, 900)
    assert [(p["column"], p["kind"]) for p in said["problems"]] == [("miles", "scale")]
    assert "about 1.6 times" in Path("page.html").read_text()
    succeed("check model km.parquet --ignore miles")
    succeed("check model km.parquet --max-shift 1 --max-unseen 1")


DAMAGE = {
    "has changed case": lambda trips: trips.assign(port=trips.port.str.upper()),
    "has more gaps": lambda trips: trips.assign(miles=np.nan),
    "is of another kind": lambda trips: trips.assign(miles=[*map(str, trips.miles[1:]), "far"]),
    "is missing": lambda trips: trips.drop(columns="port"),
    "is empty": lambda trips: trips[:0],
}


@pytest.mark.parametrize(("source", "output"), [("new.csv", "out"), ("new.parquet", "out.csv")])
@pytest.mark.parametrize("words", DAMAGE)
def test_strict_leaves_the_old_output_if_there_are_problems(trips, words, source, output):
    succeed(f"apply model old.csv {output} --strict")
    new = DAMAGE[words](trips)
    new.to_csv(source, index=False) if source.endswith("csv") else new.to_parquet(source)
    files = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    for line in (f"check model {source}", f"apply model {source} {output} --strict --overwrite"):
        result = run(line)
        assert (result.exit_code, words in result.output) == (3, True), result.output
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == files


def test_apply_says_what_it_filled_and_pooled(trips):
    assert succeed("apply model old.csv out") == (
        f"Read 900 rows and wrote 900 rows. Filled {trips.isna().sum().sum()} gaps, and pooled "
        f"{(trips.port == 'Cork').sum()} rare or new values.\nWrote 6 columns to out.\n"
    )
    dp.Drop("port").fit(trips).save("plain")
    assert "rows. Filled 0 gaps.\n" in succeed("apply plain old.csv other")


def test_strict_checks_counts_and_writes_in_one_read_on_a_cluster(client, trips):
    model, watched, path = dp.load("model"), Watched(trips, 11), str(Path("out").absolute())
    said = apply_model(model, watched.frame, path, False, strict := Checker.of(model, {}))
    assert (watched.scans, f"Filled {trips.isna().sum().sum()} gaps" in said) == (1, True)
    pd.testing.assert_frame_equal(pd.read_parquet("out"), model.transform(trips))
    with pytest.raises(click.exceptions.Exit):
        apply_model(model, uneven(trips.assign(miles=1.0)), path, True, strict)


def test_apply_encodes_the_table_of_the_fit_out_of_fold_as_transform_does():
    pd.read_csv("old.csv").to_parquet("old.parquet")
    Path("target.yaml").write_text("steps:\n- TargetEncode\n")
    succeed("fit old.parquet --recipe target.yaml --y fare --save target")
    assert "Read 900 rows" in succeed("apply target old.parquet out --strict")
    expected = dp.TargetEncode().fit_transform(pd.read_parquet("old.parquet"), "fare")
    assert pd.read_parquet("out").port.to_numpy() == pytest.approx(expected.port)


def test_a_model_of_an_array_is_applied_and_checked_by_position():
    numbers = np.random.default_rng(0).normal(size=(300, 2))
    dp.Recipe([dp.Expect(), dp.PreProcess("center")]).fit(numbers).save("array")
    pd.DataFrame(numbers, columns=["a", "b"]).to_parquet("named.parquet")
    succeed("apply array named.parquet out --strict")
    assert pd.read_parquet("out").x1.to_numpy() == pytest.approx((numbers - numbers.mean(0))[:, 1])
    pd.DataFrame(numbers * [1, 9], columns=["a", "b"]).to_parquet("named.parquet")
    assert run("apply array named.parquet out --strict --overwrite").exit_code == 3
