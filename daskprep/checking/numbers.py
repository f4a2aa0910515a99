"""Comparing two columns of numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from daskprep.checking.limits import Limits, Problem, Share
from daskprep.stats.portraits import NumberPortrait
from daskprep.table import Label

# The ranges of the parts of a date, by the last word of a column's name.
CALENDAR = {
    "year": (1900, 2200),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "weekofyear": (0, 53),
    "day": (1, 31),
    "dayofyear": (1, 366),
    **dict.fromkeys(["weekday", "dayofweek"], (0, 7)),
    "date": (1900_01_01, 2200_12_31),
}
# Less the bits past these, a float32 and a float64 of one number agree.
ROUNDING_BITS, ROUNDING = 36, 1e-6
N_INTERVALS = 100
"""About how many independent tries it amounts to, to pick the interval that differs most."""
MOST_LISTED = 4
_PROBS = np.linspace(0.01, 0.99, 99)


def compare_numbers(
    label: Label, before: NumberPortrait, now: NumberPortrait, limits: Limits, is_boolean: bool
) -> Iterator[Problem]:
    """One problem at most: the plainest way to put what has changed."""
    infinite = Share(before.n_infinite, before.n_present), Share(now.n_infinite, now.n_present)
    if limits.are_exceeded(*infinite, limits.max_unseen):
        yield Problem(label, "range", *(f"{share} infinite" for share in infinite))
        return
    if not (before.n_finite and now.n_finite):
        return
    slack = _rounding(before)
    counts = _aligned(before, now, ROUNDING_BITS if slack else 0)
    alike = Share(counts[0, counts[1].argmax()], before.n_finite), Share(now.n_finite, now.n_finite)
    is_constant = now.low == now.high and now.n_finite > 1 and before.low < before.high
    is_constant = is_constant and limits.are_passed(*alike, limits.max_unseen)
    has_moved = limits.are_passed(*_widest(counts), limits.max_shift, N_INTERVALS)
    outside = _outside(now, before.low - slack, before.high + slack)
    has_strayed = limits.are_too_many_outside(before.n_finite, outside)
    if not (is_constant or has_moved or has_strayed) or _moves_on(label, before, now):
        return
    expected, found = summary(before, is_boolean), summary(now, is_boolean)
    if is_constant:
        yield Problem(label, "constant", expected, found)
    elif not is_boolean and (factor := _factor(before, now)):
        yield Problem(label, "scale", expected, f"about {factor:.2g} times that: {found}")
    elif has_moved:
        yield Problem(label, "distribution", expected, found)
    else:
        yield Problem(label, "range", _span(before), f"{_span(now)}, with {outside} outside")


def _moves_on(label: Label, before: NumberPortrait, now: NumberPortrait) -> bool:
    """Whether it is part of a date, or a running number, of which new values are to be expected."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(label))
    *others, last = ["", *(word.lower() for word in words)]
    are_whole = before.is_whole and now.is_whole
    if are_whole and last in CALENDAR and "per" not in others:
        low, high = CALENDAR[last]
        if low <= min(before.low, now.low) and max(before.high, now.high) <= high:
            return True
    span, is_epoch = before.high - before.low, before.low >= 1e9
    if not (are_whole or is_epoch) or not span or span < before.n_finite / 2:
        return False
    is_even = np.allclose((before.quantiles(_PROBS) - before.low) / span, _PROBS, rtol=0, atol=0.1)
    goes_on = now.low >= before.high - 0.05 * span
    keeps_pace = now.high - now.low <= 10 * span * max(1, now.n_finite / before.n_finite)
    return last == "id" or (is_even and goes_on and keeps_pace)


def _outside(now: NumberPortrait, low: float, high: float) -> Share:
    """The rows of the bins that lie wholly outside."""
    if low <= now.low and now.high <= high:
        return Share(0, now.n_finite)
    starts, stops = now.edges
    return Share(int(now.counts[(stops < low) | (starts > high)].sum()), now.n_finite)


def _rounding(before: NumberPortrait) -> float:
    """How far a value may be off for having been a float32, unless that is much of the range."""
    slack = ROUNDING * max(-before.low, before.high)
    return 0 if before.is_whole or 0 < before.high - before.low < 1000 * slack else slack


def _aligned(before: NumberPortrait, now: NumberPortrait, least_cut: int) -> np.ndarray:
    """Two rows of counts, in the finest bins that both can be put in."""
    cut = max(before.cut, now.cut, least_cut)
    keys = [portrait.keys >> (cut - portrait.cut) for portrait in (before, now)]
    # A key that is there twice only adds an empty bin.
    shared = np.sort(np.concatenate(keys))
    return np.array(
        [
            np.bincount(shared.searchsorted(own), portrait.counts, len(shared))
            for own, portrait in zip(keys, (before, now), strict=True)
        ]
    )


def _widest(counts: np.ndarray) -> tuple[Share, Share]:
    """Both shares of the interval in which they differ most, as in Kuiper's test."""
    passed = counts.cumsum(axis=1)
    lead = passed[0] / passed[0, -1] - passed[1] / passed[1, -1]
    inside = np.abs(passed[:, lead.argmax()] - passed[:, lead.argmin()])
    return Share(inside[0], passed[0, -1]), Share(inside[1], passed[1, -1])


def _factor(before: NumberPortrait, now: NumberPortrait) -> float | None:
    """What the values were multiplied by, if that explains the change."""
    old, new = before.quantiles(_PROBS), now.quantiles(_PROBS)
    factor = np.abs(new).sum() / np.abs(old).sum()
    fits = np.abs(new - factor * old).sum() < 0.25 * np.abs(new - np.median(new)).sum()
    return float(factor) if fits and not 0.85 < factor < 1.15 else None


def figure(value: float, spread: float = 0) -> str:
    """To three digits, or as many more as tell apart values that are ``spread`` apart."""
    size = np.log10(abs(value)) if value else 0
    digits = 3 + (int(np.clip(size - np.log10(spread), 0, 12)) if 0 < spread < np.inf else 0)
    if not -4 <= size < 15:
        return f"{value:.{digits}g}"
    text = f"{value:z,.{max(digits - 1 - int(np.floor(size)), 0)}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _span(portrait: NumberPortrait) -> str:
    ends = (figure(end, portrait.high - portrait.low) for end in (portrait.low, portrait.high))
    return " to ".join(dict.fromkeys(ends))


def summary(portrait: NumberPortrait, is_boolean: bool = False) -> str:
    if not portrait.cut and len(portrait.keys) <= MOST_LISTED:
        values, spread = portrait.edges[0], portrait.high - portrait.low
        names = [str(bool(v)) if is_boolean else figure(v, spread or abs(v) / 1e4) for v in values]
        pairs = zip(names, portrait.counts, strict=True)
        shares = ", ".join(f"{name} ({Share(count, portrait.n_finite)})" for name, count in pairs)
        return shares if len(names) > 1 else f"always {names[0]}"
    ends = portrait.quantiles([0.1, 0.5, 0.9])
    low, median, high = (figure(value, ends[2] - ends[0]) for value in ends)
    return f"median {median}, mostly {low} to {high}" if low != high else _span(portrait)
