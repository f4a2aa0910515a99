"""The same question put to caret and to daskprep, and whether their answers agree."""

from __future__ import annotations

import json
import re
import subprocess
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd

import daskprep as dp

from .questions import Question

Answer = dict[str, Any]

TOLERANCE = 1e-7
# R's optimize stops at about 1e-4, which bounds how well anything after a search can agree.
SEARCH_TOLERANCE = 2e-3
SEARCHED = {"YeoJohnson", "expoTrans"}


def ask_caret(questions: Sequence[Question], rscript: str) -> tuple[str, list[Answer]]:
    """caret's version and its answers, from one R process."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for seed, table in {question.seed: question.table for question in questions}.items():
            table.to_feather(folder / str(seed), compression="uncompressed")
        listing = [
            {"file": str(q.seed), "n_train": len(q.train), "call": q.call, "options": q.options}
            for q in questions
        ]
        (folder / "questions.json").write_text(json.dumps(listing))
        subprocess.run([rscript, Path(__file__).with_name("ask_caret.R"), folder], check=True)
        reply = json.loads((folder / "answers.json").read_text())
    return reply["caret"][0], reply["answers"]


def _partitioned(frame: pd.DataFrame, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    if rng.random() < 0.25:
        return frame
    edges = [0, *np.sort(rng.integers(0, len(frame) + 1, rng.integers(0, 10))), len(frame)]
    return dd.from_map(lambda rows: frame[slice(*rows)], list(pairwise(edges)), meta=frame[:0])


def in_snake_case(options: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in options.items()}


def _transformed(estimator: Any, train: Any, question: Question) -> Answer:
    new = _partitioned(question.table.drop(columns="y"), question.seed + 1)
    output = estimator.fit(train, "y").transform(new)
    output = output.compute() if isinstance(output, dd.DataFrame) else output
    return {"output": output.select_dtypes("number").astype(float).to_dict("list")}


def _ask(question: Question) -> Answer:
    train, options = _partitioned(question.train, question.seed), in_snake_case(question.options)
    x = train.drop(columns="y")
    match question.call:
        case "nearZeroVar":
            metrics = dp.near_zero_var(x, save_metrics=True, **options)
            names = ["freqRatio", "percentUnique", "zeroVar", "nzv"]
            return metrics.set_axis(names, axis=1).to_dict("list")
        case "cor":
            return dp.correlation(x, use=options["use"].split(".")[0]).to_dict("list")
        case "findCorrelation":
            return {"drop": x.prep.find_correlation(**options)}
        case "findLinearCombos":
            found = dp.find_linear_combos(x)
            return {"combos": found.linear_combos, "remove": found.remove}
        case "classDist":
            return _transformed(dp.ClassDist(**options), train, question)
    fit = dp.PreProcess(**options)
    answer = _transformed(fit, train, question)
    return answer | {"lambdas": {label: [value] for label, value in fit.lambdas_.items()}}


def ask_daskprep(question: Question) -> Answer:
    """Only a ValueError is a refusal; any other exception is a fault, and is raised."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            return _ask(question)
        except ValueError as error:
            return {"error": [str(error)]}


def as_floats(values: Sequence[Any]) -> np.ndarray:
    return np.array([np.nan if value == "NA" else float(value) for value in values])


def tolerance_for(question: Question) -> float:
    return SEARCH_TOLERANCE if SEARCHED.intersection(question.methods) else TOLERANCE


def close(ours: Sequence[Any], theirs: Sequence[Any], tolerance: float) -> np.ndarray:
    """By value, to a share of the column's largest, or of 1 if that is less."""
    a, b = as_floats(ours), as_floats(theirs)
    size = np.abs(a[np.isfinite(a)]).max(initial=1)
    return np.isclose(a, b, rtol=0, atol=tolerance * size, equal_nan=True)


def differing_rows(question: Question, ours: Answer, theirs: Answer) -> np.ndarray:
    """Of two outputs with the same columns. R gives each component an arbitrary sign."""
    differs, tolerance = np.zeros(len(question.table), dtype=bool), tolerance_for(question)
    for label, values in ours["output"].items():
        signs = (1, -1) if label.startswith("PC") else (1,)
        matches = (close(np.multiply(values, s), theirs["output"][label], tolerance) for s in signs)
        differs |= ~max(matches, key=np.sum)
    return differs


def same_columns(ours: Answer, theirs: Answer) -> bool:
    return "output" in ours and "output" in theirs and [*ours["output"]] == [*theirs["output"]]


def agree(question: Question, ours: Answer, theirs: Answer) -> bool:
    if "error" in ours or "error" in theirs:
        return False
    if "output" in ours:
        return same_columns(ours, theirs) and not differing_rows(question, ours, theirs).any()
    if question.call in ("findCorrelation", "findLinearCombos"):
        return ours == theirs
    return [*ours] == [*theirs] and all(close(ours[k], theirs[k], TOLERANCE).all() for k in ours)
