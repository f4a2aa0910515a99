"""Tracing a disagreement to a documented difference, or failing to.

A difference counts as the cause only if it is shown to be: the question is reworded so that it
cannot arise, and the two libraries must then agree.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .answers import Answer, agree, ask_daskprep
from .questions import Question

SAME = "the same answer"
BOTH_REFUSE = "both refuse"
UNEXPLAINED = "UNEXPLAINED"
FILTERS = {"zv", "nzv", "conditionalX", "corr"}
ONE_COLUMN_ERRORS = ("subscript out of bounds", "only one variable given", "a dimension is zero")
ONE_LEVEL_ERROR = "contrasts can be applied only to factors with 2 or more levels"


def _without(q: Question, labels: Sequence[str]) -> Question | None:
    if not len(labels) or len(labels) == q.numbers.shape[1]:
        return None
    q = replace(q, table=q.table.drop(columns=labels))
    if isinstance(method := q.options.get("method"), dict):
        left = {name: [c for c in columns if c in q.table] for name, columns in method.items()}
        return _with_method(q, {name: columns for name, columns in left.items() if columns})
    return q


def _with_method(q: Question, method: Any) -> Question:
    return replace(q, options=q.options | {"method": method})


def _with_values(q: Question, values: pd.DataFrame) -> Question | None:
    return replace(q, table=q.table.assign(**values)) if len(values.columns) else None


def _all_rows(q: Question) -> pd.DataFrame:
    return q.table[q.numbers.columns].astype(float)


def _drop_incomplete_rows(q: Question) -> Question | None:
    incomplete = q.train.index[q.numbers.isna().any(axis=1)]
    applies = q.call in ("findLinearCombos", "classDist") and len(incomplete)
    return replace(q, table=q.table.drop(index=incomplete)) if applies else None


def _fill_most_rows(q: Question) -> Question | None:
    """Just enough of them that half are complete."""
    is_complete = q.train.drop(columns="y").notna().all(axis=1)
    n_short = (len(is_complete) + 1) // 2 - is_complete.sum()
    if n_short <= 0 or not {"pca", "knnImpute"} & {*q.methods}:
        return None
    rows = is_complete.index[~is_complete][:n_short]
    table = q.table.copy()
    table.loc[rows] = table.ffill().bfill().loc[rows]
    return replace(q, table=table)


def _whole_outcome_as_factor(q: Question) -> Question | None:
    y = q.train.y
    applies = q.call == "classDist" or "conditionalX" in q.methods
    if not applies or y.dtype == "category" or y.nunique() > q.options.get("groups", 5):
        return None
    if (y % 1 != 0).any():
        return None
    classes = pd.Categorical(q.table.y.astype(int)).set_categories(sorted(y.astype(int).unique()))
    return replace(q, table=q.table.assign(y=classes.rename_categories(str)))


def _drop_constants(q: Question) -> Question | None:
    applies = q.call == "findCorrelation" or q.options.get("pca") or {"pca", "corr"} & {*q.methods}
    rows = q.numbers if q.call == "findCorrelation" else q.numbers.loc[q.train.dropna().index]
    return _without(q, rows.columns[rows.nunique() <= 1].tolist()) if applies else None


def _add_zv(q: Question) -> Question | None:
    method = q.options.get("method")
    applies = isinstance(method, list) and "corr" in method and "zv" not in method
    return _with_method(q, [*q.methods, "zv"]) if applies else None


def _equal_units(q: Question) -> Question | None:
    norms = np.sqrt((q.numbers**2).sum()).replace(0, 1)
    return _with_values(q, _all_rows(q) / norms) if q.call == "findLinearCombos" else None


def _drop_factor(q: Question) -> Question | None:
    return _without(q, ["g"]) if q.call == "nearZeroVar" and "g" in q.table else None


def _filter_every_column(q: Question) -> Question | None:
    method = q.options.get("method")
    if not (isinstance(method, dict) and FILTERS & {*method}):
        return None
    return _with_method(q, method | {name: list(q.numbers) for name in FILTERS & {*method}})


def _shrink_large_values(q: Question) -> Question | None:
    large = _all_rows(q).loc[:, q.numbers.abs().max() > 4]
    shrunk = (large - large.mean()) / large.std().replace(0, 1)
    return _with_values(q, shrunk) if "expoTrans" in q.methods else None


def _remove_offsets(q: Question) -> Question | None:
    far = _all_rows(q).loc[:, q.numbers.mean().abs() > 100 * q.numbers.std()]
    return _with_values(q, far - far.mean()) if {"BoxCox", "YeoJohnson"} & {*q.methods} else None


def _break_ties(q: Question) -> Question | None:
    tied = _all_rows(q).loc[:, q.numbers.nunique() < q.numbers.count()]
    noise = np.random.default_rng(q.seed).random(tied.shape) / 100
    return _with_values(q, tied + noise) if "knnImpute" in q.methods else None


def _drop_duplicates(q: Question) -> Question | None:
    is_copy = np.triu(q.numbers.corr().abs() > 1 - 1e-12, 1).any(axis=0)
    applies = q.call == "findCorrelation" or "corr" in q.methods
    return _without(q, q.numbers.columns[is_copy].tolist()) if applies else None


def _fill_blank_rows(q: Question) -> Question | None:
    if "knnImpute" not in q.methods:
        return None
    method, values = q.options["method"], _all_rows(q)
    if isinstance(method, list):
        method = {name: list(values) for name in method}
    filters = {name: method[name] for name in FILTERS & {*method}}
    left = ask_daskprep(_with_method(q, filters))
    is_blank = values[[c for c in method["knnImpute"] if c in left]].isna().all(axis=1)
    values[is_blank] = values[is_blank].fillna(values.mean())
    return _with_values(q, values) if is_blank.any() else None


def _untie_outcome(q: Question) -> Question | None:
    y = q.table.y
    if q.call != "classDist" or y.dtype == "category" or y.is_unique:
        return None
    return _with_values(q, (y + np.random.default_rng(q.seed).random(len(y)) / 2).to_frame())


def _name_plainly(q: Question) -> Question | None:
    plain = replace(q, options=q.options | {"sep": "", "levelsOnly": False})
    names = ask_daskprep(_vary_constants(plain) or plain) if q.call == "dummyVars" else ()
    return plain if any(":" in name or name.startswith("town") for name in names) else None


def _fill_unused_columns(q: Question) -> Question | None:
    if q.call != "lm":
        return None
    terms = " ".join(ask_daskprep(q))
    return _with_values(q, q.table[[c for c in q.table if c not in terms]].ffill().bfill())


def _vary_constants(q: Question) -> Question | None:
    constant = _all_rows(q).loc[:, q.numbers.nunique() <= 1]
    noise = np.random.default_rng(q.seed).random(constant.shape)
    return _with_values(q, constant + noise) if "bs(" in q.options.get("formula", "") else None


class Difference(NamedTuple):
    name: str
    avoid: Callable[[Question], Question | None]
    """The question reworded, or None if the difference cannot arise in it."""
    only_for_caret: bool = False
    """Whether daskprep's answer to the question as it was must match."""


DIFFERENCES = [
    Difference("corr implies zv", _add_zv, only_for_caret=True),
    Difference("gaps: the complete rows are used", _drop_incomplete_rows),
    Difference("gaps: under half the rows are complete", _fill_most_rows),
    Difference("a few whole numbers are classes", _whole_outcome_as_factor, only_for_caret=True),
    Difference("members of a combination are unit-free", _equal_units, only_for_caret=True),
    Difference("constant columns are skipped", _drop_constants),
    Difference("nearZeroVar does not round beside a factor", _drop_factor),
    Difference("filters obey their lists", _filter_every_column),
    Difference("expoTrans does not overflow", _shrink_large_values),
    Difference("power transforms far from zero", _remove_offsets),
    Difference("knnImpute fills a row with nothing observed", _fill_blank_rows),
    Difference("classDist merges tied quantiles", _untie_outcome),
    Difference("tied neighbours go by row order", _break_ties),
    Difference("duplicate columns go by column order", _drop_duplicates),
    Difference("dummyVars names text and interactions as it does factors", _name_plainly),
    Difference("lm ignores gaps in a removed variable", _fill_unused_columns, only_for_caret=True),
    Difference("bs refuses a constant column", _vary_constants),
]


def _has_singular_class(q: Question) -> bool:
    """Checked on its own terms, since caret has no refusal to agree with."""
    y = q.train.y[q.numbers.notna().all(axis=1)]
    if y.dtype != "category":
        y = pd.qcut(y, q.options["groups"], duplicates="drop")
    for _, rows in q.numbers.groupby(y, observed=True):
        if (rows.nunique() <= 1).any() or np.linalg.eigvalsh(rows.corr())[0] < 1e-12:
            return True
    return False


def _evident(q: Question, ours: Answer, theirs: Answer) -> str | None:
    if agree(q, ours, theirs):
        return SAME
    if "error" in ours and "error" in theirs:
        return BOTH_REFUSE
    if "error" in ours and not theirs:
        return "a formula that makes no columns is refused"
    if "error" not in ours and theirs.get("error") == [ONE_LEVEL_ERROR]:
        return "a factor may have one level"
    if q.call == "dummyVars" and "'town' has a level not seen" in ours.get("error", [""])[0]:
        return "dummyVars remembers the levels of text"
    is_plain_class_dist = q.call == "classDist" and not q.options.get("pca")
    if "error" in ours and is_plain_class_dist and _has_singular_class(q):
        return "a singular class is refused"
    if theirs.get("error", [""])[0] in ONE_COLUMN_ERRORS and "PC2" not in ours:
        return "one column is enough"
    return None


def classify(question: Question, ask_caret: Callable[[Question], Answer]) -> list[str]:
    """The verdict, or the fewest differences that account for a disagreement."""
    ours = ask_daskprep(question)
    if verdict := _evident(question, ours, ask_caret(question)):
        return [verdict]
    possible = [difference for difference in DIFFERENCES if difference.avoid(question)]
    for size in range(1, len(possible) + 1):
        for causes in combinations(possible, size):
            for_us = for_caret = question
            for cause in causes:
                for_caret = cause.avoid(for_caret) or for_caret
                for_us = for_us if cause.only_for_caret else cause.avoid(for_us) or for_us
            verdict = _evident(for_us, ask_daskprep(for_us), ask_caret(for_caret))
            if verdict and verdict != BOTH_REFUSE:
                return [cause.name for cause in causes] + ([] if verdict == SAME else [verdict])
    return [UNEXPLAINED]
