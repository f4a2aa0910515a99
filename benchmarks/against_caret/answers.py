"""The same question put to caret and to daskprep, and whether their answers agree."""

from __future__ import annotations

import json
import re
import subprocess
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any, Self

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


class Caret:
    """One R process, which answers questions until the ``with`` block ends."""

    def __init__(self, rscript: str) -> None:
        command = [rscript, str(Path(__file__).with_name("ask_caret.R"))]
        self._r = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1)
        [self.version] = self._reply()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._r.communicate()

    def _reply(self) -> Any:
        assert self._r.stdout is not None
        if not (line := self._r.stdout.readline()):
            raise SystemExit("R stopped. It needs the packages caret, arrow, jsonlite and RANN.")
        return json.loads(line)

    def ask(self, question: Question) -> Answer:
        with TemporaryDirectory() as folder:
            file = str(Path(folder, "table"))
            question.table.reset_index(drop=True).to_feather(file, compression="uncompressed")
            call = {"call": question.call, "options": question.options}
            message = {"file": file, "n_train": len(question.train), **call}
            print(json.dumps(message), file=self._r.stdin)
            return self._reply()


def _partitioned(frame: pd.DataFrame, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    if rng.random() < 0.25:
        return frame
    edges = [0, *np.sort(rng.integers(0, len(frame) + 1, rng.integers(0, 10))), len(frame)]
    return dd.from_map(lambda rows: frame[slice(*rows)], list(pairwise(edges)), meta=frame[:0])


def _in_snake_case(options: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in options.items()}


def _transformed(estimator: Any, train: Any, question: Question) -> Answer:
    new = _partitioned(question.table.drop(columns="y"), question.seed + 1)
    output = estimator.fit(train, "y").transform(new)
    output = output.compute() if isinstance(output, dd.DataFrame) else output
    return output.select_dtypes("number").astype(float).to_dict("list")


def _ask(question: Question) -> Answer:
    train, options = _partitioned(question.train, question.seed), _in_snake_case(question.options)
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
        case "model.matrix":
            return _transformed(dp.ModelMatrix(**options), train, question)
        case "dummyVars":
            return _transformed(dp.DummyVars(**options), train, question)
        case "lm":
            return dp.lm(data=train, **options).coef_.to_frame().T.to_dict("list")
    return _transformed(dp.PreProcess(**options), train, question)


def ask_daskprep(question: Question) -> Answer:
    """Only a ValueError is a refusal; any other exception is a fault, and is raised."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            return _ask(question)
        except ValueError as error:
            return {"error": [str(error)]}


def as_floats(values: Sequence[Any]) -> np.ndarray:
    return np.array([np.nan if value == "NA" else float(value) for value in values])


def close(ours: Sequence[Any], theirs: Sequence[Any], tolerance: float) -> bool:
    """To a share of the column's largest, or of 1 if that is less."""
    a, b = as_floats(ours), as_floats(theirs)
    size = np.abs(a[np.isfinite(a)]).max(initial=1)
    return np.allclose(a, b, rtol=0, atol=tolerance * size, equal_nan=True)


def _same_output(question: Question, ours: Answer, theirs: Answer) -> bool:
    """Column by column. R gives each principal component an arbitrary sign."""
    tolerance = SEARCH_TOLERANCE if SEARCHED.intersection(question.methods) else TOLERANCE
    return [*ours] == [*theirs] and all(
        close(values, theirs[label], tolerance)
        or (label.startswith("PC") and close(np.negative(values), theirs[label], tolerance))
        for label, values in ours.items()
    )


def agree(question: Question, ours: Answer, theirs: Answer) -> bool:
    if "error" in ours or "error" in theirs:
        return False
    if question.call in ("findCorrelation", "findLinearCombos"):
        return ours == theirs
    return _same_output(question, ours, theirs)
