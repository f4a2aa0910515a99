"""Comparing two columns of text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from daskprep.checking.expectations import ISO_DATE
from daskprep.checking.limits import Limits, Problem, Share
from daskprep.stats.portraits import TextPortrait
from daskprep.support.wording import counted, listed
from daskprep.table import Label

CASES = ("with no letters", "in lower case", "in capitals", "in mixed case")
MOST_LISTED = 3
LONGEST = 30


def compare_levels(
    label: Label, before: TextPortrait, now: TextPortrait, limits: Limits
) -> Iterator[Problem]:
    known = before.levels
    new = [level for level in now.levels if level not in known]
    n_known = sum(now.levels.get(level, 0) for level in known)
    unseen = Share(now.n_present - n_known, now.n_present)
    # Good and Turing: a row is as likely to be of a new level as an old one was to be alone in its.
    singles = Share(sum(count == 1 for count in known.values()), before.n_present)
    has_new = before.is_complete and limits.are_exceeded(singles, unseen, limits.max_unseen)
    spelled = {level.casefold(): level for level in reversed(known)}
    recased = [level for level in new if level.casefold() in spelled]
    if has_new and 2 * sum(now.levels[level] for level in recased) > unseen.part:
        expected = _named(spelled[level.casefold()] for level in recased)
        yield Problem(label, "case", expected, f"{_named(recased)}, in {unseen} of rows")
    elif _has_gone_constant(before, now, limits):
        yield Problem(label, "constant", _how_many(before), f"always {_named(now.levels)}")
    elif not before.is_complete:
        if (case := _most_changed(before.cases, now.cases, limits)) is not None:
            grown = (Share(p.cases[case], p.n_present) for p in (before, now))
            yield Problem(label, "case", *(f"{share} {CASES[case]}" for share in grown))
    else:
        if has_new:
            names = _named(new) if now.is_complete else "too many or too long to list"
            yield Problem(label, "new levels", _how_many(before), f"{unseen} of rows new: {names}")
        if n_known:
            yield from _compare_known(label, before, now, limits)


def _has_gone_constant(before: TextPortrait, now: TextPortrait, limits: Limits) -> bool:
    if not (now.is_complete and len(now.levels) == 1 < now.n_present):
        return False
    if not before.is_complete and all(map(ISO_DATE.fullmatch, now.levels)):
        return False  # one day's file
    # A constant that has changed is a new level.
    most = max(before.levels.values()) if before.is_complete else before.most_alike
    alike = Share(most, before.n_present), Share(now.n_present, now.n_present)
    return limits.are_exceeded(*alike, limits.max_unseen)


def _compare_known(
    label: Label, before: TextPortrait, now: TextPortrait, limits: Limits
) -> Iterator[Problem]:
    names = list(before.levels)
    old, new = (np.array([p.levels.get(name, 0) for name in names]) for p in (before, now))
    shares = Share(old, old.sum()), Share(new, new.sum())
    is_gone = (new == 0) & limits.are_passed(*shares, limits.max_unseen, len(names))
    if is_gone.any():
        gone = _named(names[i] for i in np.flatnonzero(is_gone))
        expected = f"{gone}, in {Share(old[is_gone].sum(), old.sum())} of rows"
        yield Problem(label, "vanished levels", expected, "none")
    elif _most_changed(old, new, limits) is not None:
        most = np.argsort(-abs(shares[0].value - shares[1].value), kind="stable")[:MOST_LISTED]
        texts = (
            ", ".join(f"{_named([names[i]])} ({Share(part[i], whole)})" for i in most)
            for part, whole in shares
        )
        yield Problem(label, "distribution", *texts)


def _most_changed(
    before: Sequence[int] | np.ndarray, now: Sequence[int] | np.ndarray, limits: Limits
) -> int | None:
    """The class that grew most, if the mix has changed."""
    counts = np.array([before, now], dtype=np.float64)
    totals = counts.sum(axis=1)
    growth = counts[1] / totals[1] - counts[0] / totals[0]
    # Of those that grew most, or shrank most: one, the first two, and so on.
    for order in (np.argsort(-growth, kind="stable"), np.argsort(growth, kind="stable")):
        for size in {1, 3, 10, 30, int((growth[order] * growth[order[0]] > 0).sum()) or 1}:
            old, new = map(Share, counts[:, order[:size]].sum(axis=1), totals)
            n_choices = 10 * min(2.0 ** len(order), float(len(order)) ** min(size, 100))
            if limits.are_passed(old, new, limits.max_shift, n_choices):
                return int(growth.argmax())
    return None


def _named(levels: Iterable[str]) -> str:
    short = (level if len(level) <= LONGEST else f"{level[:LONGEST]}..." for level in levels)
    return listed(map(repr, short), MOST_LISTED)


def _how_many(portrait: TextPortrait) -> str:
    if not portrait.is_complete:
        return "many levels"
    return f"{counted(len(portrait.levels), 'level')}: {_named(portrait.levels)}"
