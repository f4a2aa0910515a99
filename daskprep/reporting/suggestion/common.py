"""The steps that any model needs: for gaps, dates, booleans and large factors."""

from __future__ import annotations

from typing import Any

import numpy as np

from daskprep.estimators.dates import DateParts
from daskprep.estimators.encoders import CountEncode, OrdinalEncode
from daskprep.estimators.flags import FlagMissing
from daskprep.estimators.impute import Impute
from daskprep.estimators.levels import FillLevels, PoolRare
from daskprep.estimators.target import GROUPS, TargetEncode
from daskprep.reporting.suggestion.draft import Draft
from daskprep.table import Kind, Label
from daskprep.table.text import as_text

MOST_LEVELS = 30
"""A factor with more is not worth a column for each."""
MOST_CLASSES = 20
"""With more, a column for each class would make a target encoding too wide."""
MOST_POOLED = 0.2
SMOOTH = 10
"""In rows. "auto" would trust a level of one row, or of one class, in full."""
DATE_PARTS = (("year", "month", "dow", "hour"), ("day", "minute", "second"))
"""The second are for a column in which none of the first vary."""


def flag_gaps(draft: Draft) -> None:
    gappy = draft.gappy(draft.of_kind(Kind.NUMBER, Kind.BOOLEAN, Kind.DATE))
    flags = {f"{c}_missing": c for c in gappy if f"{c}_missing" not in draft.names}
    draft.add("A gap may itself say something", FlagMissing, list(flags.values()))
    draft.aside |= {name: draft.rows[c].isna().astype(float) for name, c in flags.items()}
    draft.names |= set(flags)


def convert_to_numbers(draft: Draft) -> None:
    by_parts: dict[tuple[str, ...], list[Label]] = {}
    for label in draft.of_kind(Kind.DATE):
        by_parts.setdefault(_varied_parts(draft, label), []).append(label)
    draft.drop("Dates whose parts are constant, or are columns already", by_parts.pop((), []))
    for parts, labels in by_parts.items():
        draft.apply("The parts of dates that vary", DateParts, labels, parts=list(parts))
    draft.apply("Booleans as 0 and 1", OrdinalEncode, draft.of_kind(Kind.BOOLEAN))


def _varied_parts(draft: Draft, label: Label) -> tuple[str, ...]:
    for parts in DATE_PARTS:
        made = zip(parts, draft.tried(DateParts, [label], parts=parts).items(), strict=True)
        if varied := [(part, name) for part, (name, values) in made if values.nunique() > 1]:
            return tuple(part for part, name in varied if name not in draft.names)
    return ()


def fill_numbers(draft: Draft) -> None:
    draft.add("Medians for gaps, also those that only new rows have", Impute)
    for label in draft.numbers:
        draft.rows[label] = draft.rows[label].fillna(np.nan_to_num(draft.rows[label].median()))


def fill_levels(draft: Draft) -> None:
    draft.apply("Gaps as a level of their own", FillLevels, draft.gappy(draft.factors))


def can_target_encode(draft: Draft) -> bool:
    if not draft.outcome:
        return False
    column = draft.found.columns[draft.found.outcome]
    if column.kind is Kind.FACTOR:
        return (column.n_distinct or 0) <= MOST_CLASSES
    return column.kind in (Kind.NUMBER, Kind.BOOLEAN)


def _n_classes(draft: Draft) -> int:
    """Those that TargetEncode finds in the whole table; 0 for a quantity."""
    assert draft.y is not None
    column = draft.found.columns[draft.found.outcome]
    n_distinct = column.n_distinct or 0
    if column.kind is not Kind.NUMBER:
        return n_distinct
    is_whole = (draft.y.dropna() % 1 == 0).all()
    return n_distinct if is_whole and n_distinct <= (GROUPS["auto"] or 0) else 0


def target_options(draft: Draft) -> dict[str, Any]:
    """Some of the rows of a quantity may have so few values as to pass for classes."""
    return {"smooth": SMOOTH} | ({} if _n_classes(draft) else {"target_type": "continuous"})


def encode_large_factors(draft: Draft) -> None:
    columns, many = draft.found.columns, f"Over {MOST_LEVELS} levels"
    large = [c for c in draft.of_kind(Kind.FACTOR) if (columns[c].n_distinct or 0) > MOST_LEVELS]
    if means := [label for label in large if can_target_encode(draft) and _has_room(draft, label)]:
        options = target_options(draft)
        draft.add(f"{many}: their mean outcome, out of fold", TargetEncode, means, **options)
        made = draft.tried(TargetEncode, means, draft.y, **options)
        # By the whole table, since the sample may lack a class.
        in_place = means if _n_classes(draft) <= 2 else []
        draft.replace(means, {label: made.pop(label) for label in in_place})
        draft.aside |= made
        draft.names |= set(map(str, made))
    large = [label for label in large if label not in means]
    shares = {label: draft.rows[label].value_counts(normalize=True) for label in large}
    pooled = [label for label in large if shares[label].iloc[MOST_LEVELS:].sum() < MOST_POOLED]
    options = {"min_share": 0, "max_levels": MOST_LEVELS}
    draft.apply(f"{many}, but most rows have a common one", PoolRare, pooled, **options)
    counted = [label for label in large if label not in pooled]
    draft.apply(f"{many}, most of them rare: how common each is", CountEncode, counted, share=True)


def _has_room(draft: Draft, label: Label) -> bool:
    """Whether the names are free that a column for each class would take."""
    assert draft.y is not None
    names = (f"{label}_{name}" for name in as_text(draft.y.drop_duplicates().array).to_pylist())
    return _n_classes(draft) <= 2 or draft.names.isdisjoint(names)
