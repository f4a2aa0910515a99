"""How the predictors go with the outcome: all of them ranked, and the strongest drawn."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from daskprep.diagnostics.association import as_frame
from daskprep.reporting import alerts
from daskprep.reporting.findings import Alert, ColumnSummary
from daskprep.reporting.sample import Outcome, Rows
from daskprep.reporting.trend import Trend, trend
from daskprep.stats.association.statistic import HELD_LEVELS, Associated, Associations, Unmeasured
from daskprep.stats.association.strength import Strength
from daskprep.stats.base import Statistic
from daskprep.stats.counts.summaries import ValueSummaries
from daskprep.support.limits import MAX_CLASSES
from daskprep.support.wording import quoted
from daskprep.table import Kind, Label, Schema

MOST_DRAWN = 6
LEAST_SHOWN = 0.05
"""Of the rows. A factor whose commonest levels hold fewer would draw only noise."""


def outcome_requests(
    schema: Schema, summaries: Mapping[Label, Any]
) -> dict[Hashable, Statistic[Any]]:
    """Without the factors that the first scan showed to be too large, such as an id."""
    if schema.outcome is None or not schema.predictors:
        return {}
    large = [
        label
        for label in schema.of_kind(Kind.FACTOR)
        if summaries[label] and summaries[label].frequency.distinct > HELD_LEVELS
    ]
    others = replace(schema, ids=(*schema.ids, *large))
    return {
        "associations": Associations.of(others, shuffles=False),
        "classes": ValueSummaries((schema.outcome,), n_commonest=MAX_CLASSES),
    }


def against_outcome(
    results: Mapping[Hashable, Any],
    columns: Mapping[Label, ColumnSummary],
    schema: Schema,
    rows: Rows,
    n_rows: int,
    notes: list[str],
) -> tuple[pd.DataFrame | None, dict[Label, Trend], list[Alert]]:
    """The ranking, the trends of the strongest predictors, and the alerts."""
    ids = [alert for c in schema.predictors for alert in alerts.likely_id(columns[c], n_rows)]
    found, label = results.get("associations"), schema.outcome
    found = None if found is None else _of_every_predictor(found, schema)
    ranked = None if found is None else _ranking(found, label, notes)
    if found is None or ranked is None or label not in rows:
        return ranked, {}, ids
    outcome, shares = Outcome.of(rows[label], found.has_classes), ranked["adjusted"].items()
    raised = [a for c, share in shares for a in alerts.probable_leak(c, share, rows, outcome)]
    if found.has_classes and (counted := results["classes"][label]):
        raised += alerts.rare_class(label, counted.commonest)
    return ranked, _trends(ranked, rows, outcome), raised + ids


def _of_every_predictor(found: Associated | dict[Any, Any], schema: Schema) -> Associated:
    """With no column left to ask about, the result is an empty dict."""
    found = found if isinstance(found, Associated) else Associated({}, True, {})
    large = {c: Unmeasured.TOO_MANY for c in schema.predictors if c not in found.strengths}
    strengths = {c: found.strengths.get(c, Strength()) for c in schema.predictors}
    return Associated(strengths, found.has_classes, found.unmeasured | large)


def _ranking(found: Associated, outcome: Label, notes: list[str]) -> pd.DataFrame | None:
    """``association``'s table and the share beyond chance, by which it is sorted."""
    if why := found.unmeasured.get(outcome):
        notes.append(f"The predictors are not ranked: the outcome {why.value}.")
        return None
    if large := [c for c, why in found.unmeasured.items() if why is Unmeasured.TOO_MANY]:
        notes.append(f"{quoted(large)} has too many levels to rank; association measures it.")
    table = as_frame(found.strengths).assign(
        adjusted=pd.array([strength.adjusted for strength in found.strengths.values()], float)
    )
    # Rounded, so that how the table was partitioned cannot break a tie.
    return table.sort_values("adjusted", key=lambda shares: -shares.round(9), kind="stable")


def _trends(ranked: pd.DataFrame, rows: Rows, outcome: Outcome) -> dict[Label, Trend]:
    strongest = [c for c, share in ranked["adjusted"].items() if share > 0 and c in rows]
    trends = ((label, trend(rows[label], outcome)) for label in strongest)
    fewest = LEAST_SHOWN * outcome.is_known.sum()
    telling = (pair for pair in trends if sum(group.n_rows for group in pair[1].groups) > fewest)
    return dict(islice(telling, MOST_DRAWN))
