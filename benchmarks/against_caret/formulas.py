"""Random formulas, on tables with every kind of factor."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator

from .questions import Question, make_table, pick

FACTORS = ["shop", "grade", "town", "paid"]


def _table(rng: Generator) -> pd.DataFrame:
    numbers = make_table(rng).filter(regex="x[0-2]")
    n_rows = len(numbers)

    def drawn(levels: list[object]) -> np.ndarray:
        return rng.choice(levels[: rng.integers(2, len(levels) + 1)], n_rows)

    shops, grades = ["west", "east", "north"], ["low", "mid", "high", "top", "max"]
    factors = {
        "shop": pd.Categorical(drawn(shops), shops),
        "grade": pd.Categorical(drawn(grades), grades, ordered=True),
        "town": pd.array(drawn(["york", "bath", "ely"]), pick(rng, "str", "string")),
        "paid": pd.array(drawn([True, False]), "boolean"),
        "interfaces": pd.array(drawn([10, 2, 4]), "Int32"),
    }
    has_gap = rng.random((n_rows, len(factors))) < rng.choice([0, 0, 0, 0.05], len(factors))
    return numbers.join(pd.DataFrame(factors).mask(has_gap)).assign(y=rng.normal(size=n_rows))


def _variable(rng: Generator, numbers: list[str]) -> str:
    x, df = pick(rng, *numbers), rng.integers(3, 6)
    splines = f"bs({x}, df = {df})", f"ns({x}, df = {df})", f"bs({x}, df = {df}, degree = 2)"
    calls = f"I({x}^2)", f"log(abs({x}) + 1)", f"I({x} > 1)", "factor(interfaces)"
    return pick(rng, x, x, *FACTORS, pick(rng, *calls), pick(rng, *calls, *splines))


def _terms(rng: Generator, numbers: list[str]) -> str:
    def term() -> str:
        shape = pick(
            rng,
            *("{}", "{}", "{}", "{}:{}", "{} * {}", "{}/{}", "{} %in% {}", "{}:{}:{}"),
            *("({} + {}):{}", "({} + {})/{}", "({} + {} + {})^2", "{0} * {1} * {2} - {0}:{1}"),
        )
        return shape.format(*(_variable(rng, numbers) for _ in range(3)))

    terms = [term() for _ in range(rng.integers(1, 4))] + pick(rng, [], [], [], ["."])
    removed = pick(rng, "", "", "", " - 1", " + 0", f" - {pick(rng, *numbers, *FACTORS)}")
    return " + ".join(rng.permutation(terms)) + removed


def formula_questions_for(seed: int) -> Iterator[Question]:
    rng = np.random.default_rng([seed, 1])
    table = _table(rng)
    numbers = [label for label in table if label.startswith("x")]
    matrix, dummies, model = (f"y ~ {_terms(rng, numbers)}" for _ in range(3))
    contrasts = {
        factor: pick(rng, "treatment", "sum", "helmert", "poly")
        for factor in FACTORS
        if factor in matrix and " - " + factor not in matrix and rng.random() < 0.3
    }
    coding = {"sep": pick(rng, ".", "_", ""), "fullRank": pick(rng, True, False)}
    coding |= pick(rng, {}, {}, {}, {"levelsOnly": True})
    yield Question(seed, table, "model.matrix", {"formula": matrix, "contrasts": contrasts})
    yield Question(seed, table, "dummyVars", {"formula": dummies, **coding})
    yield Question(seed, table, "lm", {"formula": model})
