"""The steps for a linear model, which needs its curves and products spelled out."""

from __future__ import annotations

from itertools import count

import numpy as np
import pandas as pd

from daskprep.estimators.clip import Clip
from daskprep.estimators.derive import Derive
from daskprep.estimators.impute import Impute
from daskprep.estimators.levels import PoolRare
from daskprep.estimators.matrix import DummyVars
from daskprep.estimators.preprocess.estimator import PreProcess
from daskprep.estimators.target import TargetEncode
from daskprep.reporting.sample import Outcome, Rows
from daskprep.reporting.suggestion import common
from daskprep.reporting.suggestion.draft import Draft
from daskprep.reporting.suggestion.terms import Terms, find_terms, reference
from daskprep.table import Kind, Label

TAIL = 0.005
MOST_STUDIED = 60
FEWEST_CODES = 9
"""Bends can follow the outcome over fewer values."""
ROWS_PER_CODE = 4


def for_linear_model(draft: Draft) -> None:
    common.encode_large_factors(draft)
    common.fill_levels(draft)
    numbers = draft.of_kind(Kind.NUMBER)
    wild = [label for label in numbers if _has_outliers(draft, label)]
    common.fill_numbers(draft)
    studied = _studied(draft)
    codes = _possible_codes(draft, studied)
    draft.replace([], draft.tried(Clip, wild, tails=TAIL))
    terms = _terms(draft, studied, codes)

    copies = {draft.fresh(f"{label}_level"): reference(label) for label in terms.codes}
    draft.add("These numbers act as codes, so copy them", Derive, copies)
    if copies:
        reason = "Each code's mean outcome, out of fold"
        draft.add(reason, TargetEncode, list(copies), **common.target_options(draft))
    draft.add("Far outliers would sway the fit", Clip, wild, tails=TAIL)
    tame = [label for label in numbers if label not in wild]
    draft.add("Hold new rows within the range seen", Clip, tame, tails=0)
    for reason, chosen in [
        ("The outcome bends at these values", terms.bends),
        ("The effect of one depends on the other", terms.products),
    ]:
        draft.add(reason, Derive, {draft.fresh(term.name): term.expression for term in chosen})
    draft.drop("Linear combinations of other columns", _combinations(draft, numbers))
    _scale(draft, bool(terms.products))
    _indicators(draft)


def _has_outliers(draft: Draft, label: Label) -> bool:
    """Whether values lie far beyond the rest, and do not follow the outcome there."""
    column, values = draft.found.columns[label], draft.rows[label].to_numpy()
    if np.isnan(values).all() or (column.n_distinct or 0) < FEWEST_CODES:
        return False
    low, high = np.nanquantile(values, [TAIL, 1 - TAIL])
    if not 0 < (high - low) / 2 < max(column.max - high, low - column.min):
        return False
    outcome = draft.outcome
    return not outcome or outcome.share(values.clip(low, high)) >= outcome.share(values)


def _studied(draft: Draft) -> list[Label]:
    """The predictors most associated with the outcome, after any that steps have made."""
    if draft.found.association is None:
        return []
    ranks = dict(zip(draft.found.association.index, count()))
    return sorted(draft.rows, key=lambda label: ranks.get(label, -1))[:MOST_STUDIED]


def _possible_codes(draft: Draft, studied: list[Label]) -> Rows:
    """For whole numbers that repeat, such as a postcode, each row's mean outcome out of fold."""
    if not draft.outcome or not common.can_target_encode(draft):
        return {}
    labels = [
        label
        for label in draft.numbers
        if label in studied
        and FEWEST_CODES <= (values := draft.rows[label]).nunique() < len(values) / ROWS_PER_CODE
        and (values % 1 == 0).all()
    ]
    y = pd.Series(draft.outcome.values[:, 0])
    return draft.tried(TargetEncode, labels, y, smooth=common.SMOOTH, target_type="continuous")


def _terms(draft: Draft, studied: list[Label], codes: Rows) -> Terms:
    if not draft.outcome:
        return Terms([], [], [])
    known, (values, classes) = draft.outcome.is_known, draft.outcome
    aside = dict(list(draft.aside.items())[:MOST_STUDIED])
    tables = {label: draft.rows[label] for label in studied}, aside, codes
    rows, aside, codes = ({c: column[known] for c, column in t.items()} for t in tables)
    return find_terms(rows, aside, codes, Outcome(values[known], classes))


def _combinations(draft: Draft, numbers: list[Label]) -> list[Label]:
    """Those that the columns still here can stand in for, on every row."""
    here = {*numbers, *draft.of_kind(Kind.BOOLEAN)}
    return [
        label
        for label, members in (draft.found.linear_combos or {}).items()
        if members and here >= {label, *members} and not draft.gappy(members)
    ]


def _scale(draft: Draft, has_products: bool) -> None:
    if not (draft.numbers or draft.aside or has_products):
        return None
    reason = "One scale, so that a penalty treats the columns alike"
    # With an outcome, a penalty shares the weight among close columns, and dropping one loses.
    if draft.outcome or not any({a, b} <= set(draft.rows) for a, b, _ in draft.found.pairs):
        return draft.add(reason, PreProcess, ["center", "scale"])
    options = {} if draft.found.cutoff == PreProcess().cutoff else {"cutoff": draft.found.cutoff}
    reason = "One of each closely correlated pair, and one scale"
    return draft.add(reason, PreProcess, ["zv", "corr", "center", "scale"], **options)


def _indicators(draft: Draft) -> None:
    if not (factors := draft.factors):
        return
    columns = [draft.found.columns[label] for label in factors]
    sparse = [c.name for c in columns if (c.n_distinct or 0) <= common.MOST_LEVELS < c.n_categories]
    draft.add("Only the categories that occur", PoolRare, sparse, min_share=0)
    sep = "."
    while any(name.startswith(f"{label}{sep}") for label in factors for name in draft.names):
        sep += "."
    options = {} if sep == "." else {"sep": sep}
    draft.add(
        "A column for each level; a new level is in none", DummyVars, unseen="zero", **options
    )
    draft.add("Nor is a gap that only new rows have", Impute, strategy=0)
