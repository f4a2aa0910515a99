"""Levels go by their labels, so 4, 4.0 and a category "4" are one level in any dtype."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from daskprep.table.text import label_of


def labels_of(values: Iterable[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(label_of, values)))


def sorted_labels(values: Iterable[Any]) -> tuple[str, ...]:
    """Numbers and dates by value, and text by code point."""
    try:
        return labels_of(sorted(values))
    except TypeError:
        return tuple(sorted(labels_of(values)))
