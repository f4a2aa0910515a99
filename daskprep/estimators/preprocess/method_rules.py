"""caret's rules for turning a ``method`` option into columns for each method."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from daskprep.support.wording import quoted, suggestion, warn
from daskprep.table import Kind, Label, Labels, Schema
from daskprep.table.columns import as_labels
from daskprep.table.schema import Placeholder

FILTERS = ("zv", "nzv", "conditionalX", "corr", "linearCombo")
POWERS = ("invHyperbolicSine", "BoxCox", "YeoJohnson", "expoTrans")
IMPUTERS = ("knnImpute", "bagImpute", "medianImpute")
MULTIVARIATE = ("pca", "ica", "spatialSign")
METHODS = (*FILTERS, *POWERS, "center", "scale", "range", *IMPUTERS, *MULTIVARIATE)
"""In the order they run."""
LISTS = ("remove", "ignore", "keep")
WILDCARDS = {"_PC_": "pca", "_IC_": "ica"}

_BY_SPELLING = {name.lower(): name for name in METHODS + LISTS}


def canonical(name: object) -> str:
    try:
        return _BY_SPELLING[str(name).replace("_", "").strip().lower()]
    except KeyError:
        hint = suggestion(name, METHODS + LISTS, "Methods")
        raise ValueError(f"PreProcess: unknown method {name!r}. {hint}") from None


def assign_columns(method: Any, schema: Schema) -> dict[str, Labels]:
    """Columns in the data's order for each method that has any; wildcards follow them."""
    notes: list[str] = []
    given = _given(method, schema, notes)
    removed = given.get("remove", set())
    numeric = set(schema.of_kind(Kind.NUMBER)) - removed
    wildcards = [card for card in WILDCARDS if card in given.get("spatialSign", ())]
    plan = {
        name: {c for c in columns if c in numeric or (c not in schema and c not in WILDCARDS)}
        for name, columns in given.items()
        if name in METHODS
    }
    if plan and not numeric:
        notes.append("the data has no numeric column, so there is nothing to do.")

    for name in MULTIVARIATE:
        is_alone = len(plan.get(name, ())) == 1 and Placeholder.UNKNOWN not in plan[name]
        if is_alone and not (name == "spatialSign" and wildcards):
            notes.append(
                f"{name} needs two columns or more, and is skipped: {quoted(plan.pop(name))}."
            )
    if shared := plan.get("pca", set()) & plan.get("ica", set()):
        notes.append(f"ica replaces pca for column {quoted(sorted(shared, key=str))}.")
        plan["pca"] -= shared
    _refuse_conflicts(plan)

    standardised = set().union(*(plan.get(name, ()) for name in MULTIVARIATE))
    standardised |= numeric if plan.get("knnImpute") else set()
    for name in ("range",) if "range" in plan else ("center", "scale"):
        plan[name] = plan.get(name, set()) | standardised
    plan["zv"] = plan.get("zv", set()) | plan.get("corr", set())
    for name in FILTERS:
        plan[name] = plan.get(name, set()) - given.get("ignore", set())
    plan |= {"remove": removed, "keep": given.get("keep", set()) | plan.get("spatialSign", set())}

    for note in [] if schema.provisional else notes:
        warn(f"PreProcess: {note}")
    ordered = {name: _in_order(columns, schema) for name, columns in plan.items() if columns}
    if wildcards := [card for card in wildcards if WILDCARDS[card] in ordered]:
        ordered["spatialSign"] = (*ordered.get("spatialSign", ()), *wildcards)
    return ordered


def _given(method: Any, schema: Schema, notes: list[str]) -> dict[str, set[Label]]:
    if not isinstance(method, Mapping):
        names = [canonical(name) for name in as_labels(method)]
        if lists := [name for name in names if name in LISTS]:
            raise ValueError(
                f"PreProcess: {lists[0]} needs columns, as in {{{lists[0]!r}: [...]}}."
            )
        return {name: set(schema.of_kind(Kind.NUMBER)) for name in names}
    given: dict[str, set[Label]] = {}
    for spelling, columns in method.items():
        name = canonical(spelling)
        kinds = (Kind.NUMBER,) if name in METHODS else ()
        labels = schema.resolve(columns, *kinds, user=f"PreProcess ({name})")
        real = [label for label in labels if label not in WILDCARDS]
        schema.check_known(real, f"PreProcess ({name})")
        if name == "remove":
            schema.select(real, user="PreProcess (remove)")
        skipped = [c for c in real if schema.role(c) or schema.kind(c) is not Kind.NUMBER]
        if skipped and name in METHODS:
            notes.append(f"{name} skips column {quoted(skipped)}: it takes numeric predictors.")
        given.setdefault(name, set()).update(labels if name == "spatialSign" else real)
    return given


def _refuse_conflicts(plan: dict[str, set[Label]]) -> None:
    for first, second in combinations(IMPUTERS, 2):
        if shared := plan.get(first, set()) & plan.get(second, set()):
            raise ValueError(
                f"PreProcess: two imputers, {first} and {second}, have column "
                f"{quoted(sorted(shared, key=str))}. Keep one, or give each its own columns."
            )
    if "range" in plan and (others := [m for m in ("center", "scale", "BoxCox") if m in plan]):
        raise ValueError(
            f"PreProcess: range cannot be combined with {' or '.join(others)}. "
            "Choose one, or make them separate steps of a Recipe."
        )


def _in_order(columns: Iterable[Label], schema: Schema) -> Labels:
    return tuple(label for label in schema.labels if label in columns)
