"""The two scans behind a report.

The first shows where histograms' bins lie, which columns can be compared and which linear
combinations need checking, for the second, which also meets the outcome and draws a sample. What
would need a third is estimated or left out, with a note.
"""

from __future__ import annotations

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from daskprep.engine.scans.scanner import Scanner
from daskprep.reporting import relations, sample
from daskprep.reporting.columns import native, summarise_column
from daskprep.reporting.findings import ColumnSummary, Findings
from daskprep.reporting.outcome import against_outcome, outcome_requests
from daskprep.stats.base import UNKNOWN, Statistic
from daskprep.stats.counts.summaries import ValueSummaries
from daskprep.stats.moments.covariance import Covariance
from daskprep.stats.moments.profile import Profile, Profiles
from daskprep.stats.moments.qr import TallQR
from daskprep.stats.order.histogram import Bins, Histograms
from daskprep.stats.order.quantiles import Quantiles
from daskprep.stats.rows.first import FirstRows
from daskprep.support.wording import quoted
from daskprep.table import Kind, Label, Labels, Schema
from daskprep.table.columns import NUMBER_LIKE
from daskprep.table.schema import Placeholder

MOST_BINS = 16
MOST_COMPARED = 5000
MOST_FACTORED_EARLY = 500
"""Columns whose QR factor is cheap enough to start before it is known to be of use."""
FINITE = (-sys.float_info.max, sys.float_info.max)

Requests = dict[Hashable, Statistic[Any]]


def survey(
    scanner: Scanner, cutoff: float, cuts: tuple[float, float]
) -> tuple[Findings, sample.Rows]:
    """The findings, and the sample of rows that a recipe is tried on."""
    schema, labels = scanner.source.schema, scanner.source.labels
    notes: list[str] = []

    numbers = tuple(label for label in labels if schema.kind(label) is Kind.NUMBER)
    medians = Quantiles(numbers, (0.5,), within=FINITE)
    candidates = schema.of_kind(*NUMBER_LIKE)
    early = [TallQR(candidates)] if 1 < len(candidates) <= MOST_FACTORED_EARLY else []
    found = _scan(scanner, _first_look(labels, cuts), medians, *early)
    profiles, summaries = found["profiles"], found["summaries"]
    n_rows = sum(scanner.source.lengths or [])

    compared = _comparable(schema, profiles, n_rows, notes)
    outcome = (schema.outcome,) if _has_numeric_outcome(schema) and compared else ()
    gaps = {label: profiles[label].n_missing for label in compared}
    requests: Requests = {"histograms": _histograms(schema, profiles)}
    search = None
    if len(compared) > 1:
        search = relations.CombinationSearch(gaps, n_rows, scanner.planner.answer(TallQR(compared)))
        requests |= search.requests
    if len(compared + outcome) > 1:
        requests["covariance"] = Covariance(compared + outcome)
    if schema.outcome is Placeholder.OUTCOME:
        # Lining up a separate y may need the partitions' lengths, which only now are known.
        requests |= _first_look((schema.outcome,), cuts)
    requests |= {"first": FirstRows(schema.labels), "sample": sample.request(schema.labels, n_rows)}
    found |= _scan(scanner, requests | outcome_requests(schema, summaries))

    profiles, summaries = profiles | found["profiles"], summaries | found["summaries"]
    ranked = scanner.planner.answer(medians) if numbers else {}
    if ranked is UNKNOWN:
        ranked = {}
        notes.append("Medians are left out: by a rare chance, they would have taken a third scan.")
    columns = {
        label: summarise_column(
            label,
            schema,
            n_rows,
            profiles[label],
            summaries[label],
            found.get("histograms", {}).get(label),
            ranked[label].values.item() if label in ranked else None,
        )
        for label in schema.labels
    }
    notes += _column_notes(list(columns.values()))

    has_finite_outcome = bool(outcome) and not profiles[schema.outcome].n_infinite
    correlation, with_outcome = relations.correlations(
        found.get("covariance"), compared, has_finite_outcome
    )
    pairs, n_pairs = ([], 0) if correlation is None else relations.high_pairs(correlation, cutoff)
    combos, not_combined = search.conclude(found, notes) if search else (None, compared)
    rows = sample.as_series(found["sample"].rows, schema) if schema.labels else {}
    association, trends, alerts = against_outcome(found, columns, schema, rows, n_rows, notes)
    findings = Findings(
        n_rows=n_rows,
        n_scans_=scanner.n_scans,
        columns=columns,
        outcome=schema.outcome,
        ids=schema.ids,
        cutoff=cutoff,
        correlation=correlation,
        pairs=pairs,
        n_pairs=n_pairs,
        outcome_correlation=with_outcome,
        linear_combos=combos,
        not_combined=not_combined,
        association=association,
        trends=trends,
        n_sampled=found["sample"].rows.n_rows if schema.labels else 0,
        alerts=alerts,
        first_rows={
            label: [native(cell, schema.empty.dtype(label)) for cell in cells]
            for label, cells in found["first"].items()
        },
        notes=notes,
    )
    return findings, rows


def _scan(scanner: Scanner, requests: Requests, *early: Statistic[Any]) -> dict[Hashable, Any]:
    """No scan if the rows are counted and no statistic has a column."""
    is_counted = scanner.source.lengths is not None
    asked = {name: wanted for name, wanted in requests.items() if wanted.columns or not is_counted}
    results = dict(zip(asked, scanner.gather(*asked.values(), early=early), strict=True))
    return {name: results.get(name, {}) for name in requests}


def _first_look(labels: Labels, cuts: tuple[float, float]) -> Requests:
    return {"profiles": Profiles(labels), "summaries": ValueSummaries(labels, cuts)}


def _has_numeric_outcome(schema: Schema) -> bool:
    return schema.outcome is not None and schema.kind(schema.outcome) in NUMBER_LIKE


def _histograms(schema: Schema, profiles: dict[Label, Profile]) -> Histograms:
    bins = {
        label: Bins.between(
            np.array(profile.ends), MOST_BINS, schema.empty.dtype(label).kind in "iu"
        )
        for label, profile in profiles.items()
        if profile.ends and schema.kind(label) is not Kind.BOOLEAN
    }
    return Histograms(tuple(bins), bins)


def _comparable(
    schema: Schema, profiles: dict[Label, Profile], n_rows: int, notes: list[str]
) -> Labels:
    """The predictors that correlations and linear combinations can take."""
    both = "Correlations and linear combinations"
    compared: list[Label] = []
    left_out: dict[str, list[Label]] = {}
    for label in schema.of_kind(*NUMBER_LIKE):
        n_missing, _, n_infinite, _, spread = profiles[label]
        if n_missing == n_rows:
            left_out.setdefault("no values", []).append(label)
        elif n_infinite:
            left_out.setdefault("infinite values", []).append(label)
        elif spread and not np.isfinite(spread.squares).all():
            left_out.setdefault("numbers too large to square", []).append(label)
        else:
            compared.append(label)
    notes += [f"{both} leave out {quoted(labels)}: {why}." for why, labels in left_out.items()]
    if len(compared) < 2:
        notes.append(f"{both} were skipped: they need two numeric predictors.")
    elif len(compared) > MOST_COMPARED:
        notes.append(
            f"{both} were skipped: a report compares up to {MOST_COMPARED:,} columns. "
            "Call correlation and find_linear_combos for more."
        )
        return ()
    return tuple(compared)


def _column_notes(columns: list[ColumnSummary]) -> list[str]:
    notes = {
        "Figures and histograms skip the infinite values of {}.": [
            column.name for column in columns if column.n_infinite
        ],
        "Values were not counted in {}: they are lists or the like.": [
            column.name for column in columns if column.n_distinct is None
        ],
        "Whether {} has near-zero variance is an estimate; near_zero_var settles it.": [
            column.name for column in columns if "near_zero" in column.estimated
        ],
    }
    return [note.format(quoted(labels)) for note, labels in notes.items() if labels]
