"""A report as HTML with no script and no link to anything outside it."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from daskprep.reporting import phrases
from daskprep.reporting.findings import Findings
from daskprep.reporting.heatmap import clustered, strongest
from daskprep.reporting.trend import Trend
from daskprep.support.wording import counted, plain

MOST_LABELLED = 24
MOST_PIXELS = 1000
MOST_LISTED = 500
POSITIVE, NEGATIVE = (222, 84, 48), (42, 124, 222)


def render(template: str, found: Findings, recipes: dict[str, str]) -> str:
    labelled = picture = None
    if found.correlation is not None:
        # A constant column correlates with nothing, and would only draw an empty stripe.
        varies = found.correlation.notna().any().to_numpy()
        if varies.sum() > 1:
            matrix = clustered(found.correlation.iloc[varies, varies])
            labelled = strongest(matrix, MOST_LABELLED)
            picture = _picture(matrix) if len(matrix) > MOST_LABELLED else None
    return (
        environment()
        .get_template(template)
        .render(found=found, recipes=recipes, labelled=labelled, picture=picture)
    )


@cache
def environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("daskprep.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(phrases=phrases, counted=counted, most_listed=MOST_LISTED)
    environment.globals.update(bars=_bars, tint=_tint, trend_marks=_trend_marks)
    environment.filters.update(plain=plain)
    return environment


def _bars(counts: Sequence[int]) -> str:
    """An SVG path, one unit wide for each bin and 100 high. A lone outlier still shows."""
    heights = [max(round(100 * count / max(counts)), 5) if count else 0 for count in counts]
    return "".join(f"M{x} 100v-{h}h.88v{h}z" for x, h in enumerate(heights) if h)


@np.errstate(all="ignore")
def _trend_marks(trend: Trend, beside: Iterable[Trend]) -> list[list[tuple[str, float, float]]]:
    """For each group, the style, start and width of its marks, in percent of the track.

    The trends that stand side by side have one scale.
    """
    means = np.array([group.means for group in trend.groups])
    every = np.array([(g.means[0], *g.quartiles) for other in beside for g in other.groups])
    if trend.classes:
        widths = 100 * means / (1 if len(trend.classes) > 1 else every[:, 0].max() or 1)
        styles = [f"class{i}" for i in range(len(trend.classes))]
        return [list(zip(styles, row.cumsum() - row, row, strict=True)) for row in widths]
    points = np.c_[means, [group.quartiles for group in trend.groups]]
    places = np.nan_to_num(100 * (points - every.min()) / np.ptp(every), nan=50)
    return [[("middle", low, high - low), ("mean", mean, 0)] for mean, low, high in places]


def _tint(correlation: float) -> str:
    """Strength is opacity, so the same colours suit a light page and a dark one."""
    if math.isnan(correlation):
        return "transparent"
    red, green, blue = POSITIVE if correlation > 0 else NEGATIVE
    return f"rgba({red},{green},{blue},{0.85 * abs(correlation):.2f})"


def _picture(correlation: pd.DataFrame) -> dict[str, Any]:
    """A PNG with a pixel for each pair."""
    from matplotlib.image import imsave

    values = np.nan_to_num(strongest(correlation, MOST_PIXELS).to_numpy())
    pixels = np.empty((*values.shape, 4), dtype=np.uint8)
    # Sixteen shades are all the eye tells apart, and noise in the rest would not compress.
    pixels[..., 3] = np.round(np.abs(values) * 15) * 17
    pixels[..., :3] = np.where(((values < 0) & (pixels[..., 3] > 0))[..., None], NEGATIVE, POSITIVE)
    png = io.BytesIO()
    imsave(png, pixels, format="png")
    return {"size": len(values), "png": base64.b64encode(png.getvalue()).decode()}
