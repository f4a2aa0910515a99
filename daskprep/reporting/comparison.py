"""A check as a page, with each column drawn as it was in fit and as it is now."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from daskprep.checking.findings import WORDS, Check, Pair
from daskprep.checking.levels import CASES
from daskprep.checking.limits import Limits, Share
from daskprep.checking.numbers import MOST_LISTED, figure
from daskprep.core.execution import Execution
from daskprep.engine.sources.base import Data
from daskprep.estimators.base import Estimator
from daskprep.estimators.expect import check
from daskprep.io.atomic import write_bytes
from daskprep.reporting import phrases
from daskprep.stats.portraits import NumberPortrait, TextPortrait
from daskprep.table import Floats, Kind

N_BARS = 32
N_LEVELS = 6
MOST_DRAWN = 500


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Check):
    """What ``report`` returns for ``against``: a ``check`` that can also be drawn."""

    def to_html(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write one self-contained page. It quotes each column's commonest levels."""
        write_bytes(path, self._render("comparison_document.html").encode(), overwrite=overwrite)

    def _repr_html_(self) -> str:
        return self._render("comparison.html")

    def _render(self, template: str) -> str:
        from daskprep.reporting.page import environment

        tags = defaultdict(list)
        for problem in self.listed:
            tags[problem.column].append(problem.kind)
        pairs = sorted(self.pairs, key=lambda pair: pair.column not in tags)
        cards = [_card(pair, tags.get(pair.column, [])) for pair in pairs[:MOST_DRAWN]]
        page = environment().get_template(template)
        return page.render(check=self, title=self.heading, cards=cards, words=WORDS)


def compare(data: Data, fit: Any, execution: Execution) -> Comparison:
    if not isinstance(fit, Estimator):
        raise ValueError(
            f"against must be a fitted Expect or Recipe, not a {type(fit).__name__}. "
            "To compare two tables, pass against=dp.Expect().fit(old)."
        )
    return Comparison(**vars(check(fit, data, Limits(), (), execution)))


class Histograms(NamedTuple):
    paths: tuple[str, ...]
    """In SVG, a unit wide for each bar and 100 high."""
    n_bars: int
    ticks: list[str]


class Card(NamedTuple):
    pair: Pair
    tags: list[str]
    gaps: list[Share]
    histograms: Histograms | None = None
    shares: dict[str, list[Share]] | None = None


@np.errstate(all="ignore")
def _card(pair: Pair, tags: list[str]) -> Card:
    sides = pair.before, pair.now
    card = Card(pair, tags, [Share(side.n_gaps, side.n_rows) for side in sides])
    if texts := [side for side in sides if isinstance(side, TextPortrait)]:
        if all(side.is_complete for side in texts) or texts[0].levels:
            return card._replace(shares=_shares([side.levels for side in texts], pair))
        cases = [dict(zip(CASES, side.cases, strict=True)) for side in texts]
        return card._replace(shares=_shares(cases, pair))
    numbers = [side for side in sides if isinstance(side, NumberPortrait)]
    if not any(side.n_finite for side in numbers):
        return card
    if pair.kind is Kind.DATE or any(len(side.keys) > MOST_LISTED for side in numbers):
        return card._replace(histograms=_histograms(numbers, pair.kind))
    counts = [_by_value(side, pair.kind is Kind.BOOLEAN) for side in numbers]
    return card._replace(shares=_shares(counts, pair))


def _by_value(side: NumberPortrait, is_boolean: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for value, count in zip(side.edges[0].tolist(), side.counts.tolist(), strict=True):
        counts[phrases.value(bool(value) if is_boolean else value)] += count
    return counts


def _shares(counts: Sequence[Mapping[str, int]], pair: Pair) -> dict[str, list[Share]]:
    """Of the commonest levels on either side, and the rest together."""
    totals = [max(side.n_present, 1) for side in (pair.before, pair.now)]
    shares = {
        level: [Share(side.get(level, 0), n) for side, n in zip(counts, totals, strict=True)]
        for level in {**counts[0], **counts[1]}
        if any(side.get(level) for side in counts)
    }
    chosen = sorted(shares, key=lambda level: -max(s.value for s in shares[level]))[:N_LEVELS]
    shown = {phrases.value(level): shares[level] for level in chosen}
    rest = [
        Share(side.n_present - sum(shares[level][i].part for level in chosen), totals[i])
        for i, side in enumerate((pair.before, pair.now))
    ]
    return shown | ({"(all others)": rest} if any(share.part for share in rest) else {})


def _histograms(sides: list[NumberPortrait], kind: Kind) -> Histograms:
    """Of all but the outermost values, which would leave the rest one bar."""
    ends = np.ravel([side.quantiles([0.005, 0.995]) for side in sides if side.n_finite])
    low, high, is_whole = ends.min(), ends.max(), all(side.is_whole for side in sides)
    if is_whole and high - low < 1e6:
        # Bars that held now one whole number, now two, would draw a comb.
        step = np.ceil((high - low + 1) / N_BARS)
        edges = low - 0.5 + step * np.arange((high - low) // step + 2)
    else:
        edges = np.linspace(np.nextafter(low, -np.inf), high, N_BARS + 1)
    shares = np.nan_to_num([np.diff(_share_up_to(side, edges)) for side in sides])
    heights = np.ceil(100 * shares / (shares.max() or 1)).astype(int)
    paths = tuple("M0 100" + "".join(f"V{100 - h}h1" for h in row) + "V100" for row in heights)
    if kind is Kind.DATE:
        ticks = [str(pd.Timestamp(np.datetime64(int(end), "us")))[:16] for end in (low, high)]
    else:
        ticks = [figure(end, high - low) for end in (low, high)]
        if max(-low, high) < 10_000:  # may be years
            ticks = [tick.replace(",", "") for tick in ticks]
    return Histograms(paths, len(edges) - 1, [tick.removesuffix(" 00:00") for tick in ticks])


def _share_up_to(side: NumberPortrait, edges: Floats) -> Floats:
    starts, stops = side.edges
    if side.is_whole:
        starts, stops = np.ceil(starts) - 0.5, np.floor(stops) + 0.5
    within = (edges[:, None] - starts) / (stops - starts)
    return np.nan_to_num(within, nan=1).clip(0, 1) @ side.counts / side.n_finite
