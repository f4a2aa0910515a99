"""The columns that a suggested recipe drops, each for a reason."""

from __future__ import annotations

from daskprep.checking.expectations import ISO_DATE
from daskprep.reporting.alerts import LIKELY_ID
from daskprep.reporting.findings import ColumnSummary, Findings
from daskprep.reporting.sample import Outcome, Rows
from daskprep.table import Kind, Label

LEVEL_TYPES = ("text", "category", "boolean")
NO_KIND = "Neither numbers, levels nor dates: convert these to keep them"
MOST_GAPS = 0.95
RARE_P, ID_P = 0.05, 1e-4
"""The p-value under which a column that is nearly constant, or like an id, is kept after all."""
GAPS_THRESHOLD = 10
"""Of chi-squared, for whether having a value at all goes with the outcome."""


def unfit_columns(found: Findings, rows: Rows, outcome: Outcome | None) -> dict[str, list[Label]]:
    ids = {alert.column for alert in found.alerts if alert.kind == LIKELY_ID}
    p_values = {} if found.association is None else found.association["p_value"].to_dict()
    unfit: dict[str, list[Label]] = {}
    for column in found.predictors:
        label = column.name
        reason = _why_unusable(column, label in rows)
        if not reason:
            p_value = p_values.get(label, 1) if outcome else 1
            if outcome and column.n_missing:
                gaps = rows[label].isna().to_numpy(float)
                has_telling_gaps = outcome.share(gaps) * outcome.is_known.sum() > GAPS_THRESHOLD
                p_value = 0 if has_telling_gaps else p_value
            reason = _why_useless(column, found.n_rows, label in ids, p_value, bool(outcome))
        if reason:
            unfit.setdefault(reason, []).append(label)
    return unfit


def _why_unusable(column: ColumnSummary, is_sampled: bool) -> str | None:
    holds_objects = column.kind is Kind.FACTOR and column.type not in LEVEL_TYPES
    if column.n_distinct == 0:
        return "No values"
    if column.n_distinct is None or column.kind is Kind.OTHER or holds_objects or not is_sampled:
        return NO_KIND
    if column.n_distinct == 1 and not column.n_missing:
        return "Constant"
    is_too_large = column.sd is None and column.n_distinct > 1
    if column.kind is Kind.NUMBER and (column.n_infinite or is_too_large):
        return "Infinite or huge values: replace them with gaps to keep these"
    return None


def _why_useless(
    column: ColumnSummary, n_rows: int, is_id: bool, p_value: float, has_outcome: bool
) -> str | None:
    if is_id and column.kind is Kind.FACTOR:
        is_date = ISO_DATE.fullmatch(str(column.example))
        return "Dates as text: convert these to keep them" if is_date else "Ids or free text"
    unrelated = ", and no sign of a link to the outcome" if has_outcome else ""
    if is_id and not p_value < ID_P:
        return f"Row numbers or ids{unrelated}"
    if column.n_missing > MOST_GAPS * n_rows and not p_value < ID_P:
        return f"Over {MOST_GAPS:.0%} gaps{unrelated}"
    if column.near_zero and not p_value < RARE_P:
        return f"Near-zero variance{unrelated}"
    return None
