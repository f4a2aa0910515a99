"""A table of a given size in bytes, and each feature that scans it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import daskprep as dp
from benchmarks import generators
from benchmarks.features import MAIN_JOB, Apply, Call, Feature, Fit, Report, Script, pre_process
from benchmarks.scale.shapes import written
from benchmarks.tables import Files, Table

WIDTH = 50
ROWS_A_FILE = 125_000
EIGHT = [f"x{i}" for i in range(8)]
POSITIVE = ["x0", "x2", "x8"]
NO_TEXT = [*(f"x{i}" for i in range(WIDTH)), "g0", "g1"]
FACTORS = {"columns": ["g0", "g1"]}


def write_table(folder: Path, gigabytes: float, fewest_files: int = 20) -> Files:
    """At least that many bytes of numbers, stored as they are, in files of about 55 MB."""
    rows = round(gigabytes * 1e9 / (8 * WIDTH))
    n_files = max(-(-rows // ROWS_A_FILE), fewest_files)
    return Table(generators.everything, rows, WIDTH, n_files, form="raw").write(folder)


def first_tenth(files: Files, folder: Path) -> Files:
    folder.mkdir()
    for path in files.paths[: len(files.paths) // 10]:
        os.link(path, folder / path.name)
    return Files(folder, files.table)


def gigabytes_of(files: Files) -> float:
    return sum(path.stat().st_size for path in files.paths) / 1e9


def _on(columns: list[str], feature: Feature) -> Script:
    return Script(lambda data: feature.run(data[columns]))


def _first_side(choose: Callable[[Any], Any]) -> Script:
    return Script(lambda data: choose(data)["x1"].sum().compute())


def _fit_folds(data: Any) -> Any:
    return dp.PreProcess(**MAIN_JOB.steps["PreProcess"]).fit_folds(dp.create_folds(data, "g0"))


def _all_numbers(feature: Feature) -> Script:
    return _on([f"x{i}" for i in range(WIDTH)], feature)


FEATURES: dict[str, Feature] = {
    "main job": MAIN_JOB,
    "near_zero_var, metrics": _all_numbers(Call("near_zero_var", {"save_metrics": True})),
    "exact medians": Call("quantiles", {"probs": 0.5}),
    "correlation": Call("correlation"),
    "find_linear_combos": Call("find_linear_combos"),
    "conditionalX, range": pre_process(["conditionalX", "range"], y="g0"),
    "YeoJohnson, center, scale": pre_process(["YeoJohnson", "center", "scale"]),
    "BoxCox, expoTrans": pre_process({"BoxCox": POSITIVE, "expoTrans": ["x1", "x3"]}),
    "knnImpute": _on(EIGHT, pre_process("knnImpute")),
    "bagImpute": _on(EIGHT[:3], pre_process("bagImpute")),
    "ica": _on(EIGHT, pre_process("ica", n_comp=4)),
    "ClassDist": _on([*EIGHT, "g1"], Fit({"ClassDist": {}}, y="g1")),
    "PoolRare, DummyVars": Fit({"PoolRare": {"columns": ["g1"]}, "DummyVars": {"formula": "~ g1"}}),
    "FlagMissing, FillLevels": Fit(
        {"FlagMissing": {}, "FillLevels": {"columns": ["g0", "g1"], "strategy": "mode"}}
    ),
    "BSpline": Fit({"BSpline": {"columns": POSITIVE, "df": 6}}),
    "lm": Script(lambda data: dp.lm("x1 ~ ns(x0, df=4) + x2 + g1", data)),
    "create_data_partition": _first_side(lambda d: dp.create_data_partition(d, "x0", p=0.8)[0]),
    "TextFeatures": Fit({"TextFeatures": {"column": "text", "top_terms": 20}}),
    "DropMissing, Impute by level": Fit({"DropMissing": {}, "Impute": {"by": "g1"}}),
    "Clip, RobustScale": Fit({"Clip": {}, "RobustScale": {}}),
    "Bin": Fit({"Bin": {"columns": EIGHT}}),
    "RankNormalize": Fit({"RankNormalize": {"columns": EIGHT}}),
    "TargetEncode, written": _on(
        ["g0", "g1", "text", "x0"], written(Fit({"TargetEncode": FACTORS}, "x0", transform=True))
    ),
    "CountEncode, OrdinalEncode": Fit(
        {"CountEncode": {"columns": ["g0"]}, "OrdinalEncode": {"columns": ["g1"]}}
    ),
    "TransformOutcome, CleanNames": Fit(
        {"TransformOutcome": {"method": "YeoJohnson"}, "CleanNames": {}}, "x0"
    ),
    "association": _on(NO_TEXT, Call("association", {"y": "g0"})),
    "SelectBest": _on(NO_TEXT, Fit({"SelectBest": {"k": 5}}, "x0")),
    "create_folds, by group": _first_side(lambda d: dp.create_folds(d, group_by="x5")[0][0]),
    "create_time_slices": _first_side(lambda d: dp.create_time_slices(d, "x5", 40, 10)[0][0]),
    "create_resample": _first_side(lambda d: dp.create_resample(d, times=2)[0][0]),
    "down_sample": _first_side(lambda d: dp.down_sample(d, "g1")),
    "up_sample": _first_side(lambda d: dp.up_sample(d, "g1")),
    "fit_folds": _on(NO_TEXT, Script(_fit_folds)),
    "Expect, check": _on(NO_TEXT, Script(lambda data: dp.Expect().fit(data).check(data))),
    "report": Report(),
    "apply": Apply(MAIN_JOB),
}
