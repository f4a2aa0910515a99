"""Random tables, and the calls to make on each, spelled as in R."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

N_NEW_ROWS = 5


@dataclass(frozen=True)
class Question:
    seed: int
    table: pd.DataFrame
    """The predictors and the outcome ``y``. The last rows are held out of the fit."""
    call: str
    options: dict[str, Any]

    @property
    def train(self) -> pd.DataFrame:
        return self.table[:-N_NEW_ROWS]

    @property
    def numbers(self) -> pd.DataFrame:
        """The numeric predictors of the training rows."""
        return self.train.drop(columns="y").select_dtypes("number").astype(float)

    @property
    def methods(self) -> list[str]:
        return list(self.options.get("method", ()))


def pick(rng: Generator, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def _numbers(rng: Generator, earlier: list[np.ndarray], n_rows: int) -> np.ndarray:
    normal = rng.normal(size=n_rows)
    first, second = (pick(rng, *earlier or [normal]) for _ in range(2))
    unit = 10.0 ** rng.integers(-2, 3)
    shapes = [
        (5, normal * unit),
        (4, np.exp(normal * rng.uniform(0.2, 1.2)) * unit),
        (2, rng.gamma(rng.uniform(1, 6), size=n_rows) - pick(rng, 0, 2)),
        (2, rng.poisson(pick(rng, 0.5, 3, 40), n_rows)),
        (1, rng.random(n_rows) < pick(rng, 0.02, 0.05, 0.4)),
        (1, normal + pick(rng, 2000, 1e6)),
        (0.4, np.full(n_rows, pick(rng, 0, 0.1, 7))),
        (4, first + normal * np.ptp(first) * pick(rng, 0.02, 0.08, 0.2)),
        (1, first * pick(rng, 1, -2, 0.5) + second * pick(rng, 0, 1, 3)),
    ]
    weights = np.array([weight for weight, _ in shapes])
    return shapes[rng.choice(len(shapes), p=weights / weights.sum())][1].astype(float)


def make_table(rng: Generator) -> pd.DataFrame:
    n_rows = N_NEW_ROWS + rng.choice([12, 40, 150, 600, 12_000], p=[0.06, 0.3, 0.4, 0.2, 0.04])
    columns: list[np.ndarray] = []
    for _ in range(rng.integers(2, 11)):
        columns.append(_numbers(rng, columns, n_rows))
    table = pd.DataFrame({f"x{i}": values for i, values in enumerate(columns)})
    if rng.random() < 0.3:
        shares = pick(rng, [0.5, 0.3, 0.2], [0.97, 0.02, 0.01])
        table.insert(1, "g", pd.Categorical(rng.choice(list("pqr"), n_rows, p=shares)))
    if rng.random() < 0.4:
        shares = rng.choice([0, 0.03, 0.15], table.shape[1], p=[0.5, 0.35, 0.15])
        table = table.mask(rng.random(table.shape) < shares)
    for label, values in table.select_dtypes("number").items():
        is_whole = (values.dropna() % 1 == 0).all()
        dtypes = ("Int32", "int32[pyarrow]") if is_whole else ("Float64", "double[pyarrow]")
        table[label] = values.astype(pick(rng, float, float, *dtypes))
    classes = pd.Categorical(rng.choice(list("abc")[: rng.integers(2, 4)], n_rows))
    counts = rng.poisson(4, n_rows).astype(float)
    return table.assign(y=pick(rng, classes, classes, classes, rng.normal(size=n_rows), counts))


def _pre_process(rng: Generator, labels: list[str]) -> dict[str, Any]:
    """bagImpute and ica are left out: their random numbers differ between R and Python."""
    methods = [name for name in ("zv", "nzv", "conditionalX", "corr") if rng.random() < 0.3]
    methods += pick(rng, [], [], ["BoxCox"], ["YeoJohnson"], ["expoTrans"], ["invHyperbolicSine"])
    methods += pick(rng, [], ["center"], ["scale"], ["center", "scale"], ["range"])
    methods += pick(rng, [], [], ["medianImpute"], ["knnImpute"])
    methods += pick(rng, [], [], ["pca"], ["pca"], ["spatialSign"], ["pca", "spatialSign"])
    method: Any = rng.permutation(methods or ["center"]).tolist()
    if rng.random() < 0.2:
        some = (rng.permutation(labels)[: rng.integers(2, 9)].tolist() for _ in method)
        method = dict(zip(method, some, strict=True))
    return {
        "method": method,
        "thresh": pick(rng, 0.95, 0.6),
        "k": pick(rng, 5, 2),
        "fudge": pick(rng, 0.2, 0.05),
        "cutoff": pick(rng, 0.9, 0.6),
        "rangeBounds": pick(rng, [0, 1], [-1, 3]),
    } | pick(rng, {}, {}, {"pcaComp": 2}, {"freqCut": 3, "uniqueCut": 25}, {"numUnique": 6})


def questions_for(seed: int) -> Iterator[Question]:
    rng = np.random.default_rng(seed)
    table = make_table(rng)
    labels = [label for label in table if label.startswith("x")]
    calls = [
        ("nearZeroVar", {"freqCut": pick(rng, 19, 2), "uniqueCut": pick(rng, 10, 30)}),
        ("cor", {"use": pick(rng, "pairwise.complete.obs", "complete.obs")}),
        ("findCorrelation", {"cutoff": pick(rng, 0.9, 0.7, 0.3), "exact": pick(rng, True, False)}),
        ("findLinearCombos", {}),
        ("classDist", {"groups": pick(rng, 2, 5)} | pick(rng, {}, {"pca": True, "keep": 2})),
        *(("preProcess", _pre_process(rng, labels)) for _ in range(3)),
    ]
    return (Question(seed, table, call, options) for call, options in calls)
