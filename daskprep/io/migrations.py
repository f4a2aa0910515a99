"""From the fields that earlier formats saved to those of today's classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from daskprep.table import Kind
from daskprep.table.contract import Contract
from daskprep.table.text import BOOLEAN_LEVELS


def migrated(name: str, fields: dict[str, Any], version: int) -> dict[str, Any]:
    return _with_contract(**fields) if (name, version) == ("Replay", 1) else fields


def _with_contract(
    inputs: Any, outcome: Any, optional: Any, text: Any, from_array: bool, **kept: Any
) -> dict[str, Any]:
    """Of the kinds, format 1 knew only which columns held text."""
    kinds: dict[Any, Kind | None] = {**dict.fromkeys(inputs), **dict.fromkeys(text, Kind.FACTOR)}
    kinds |= dict.fromkeys(_booleans(kinds, kept["transforms"]), Kind.BOOLEAN)
    unused = set(optional)
    used = tuple(label for label in inputs if label not in unused)
    return {**kept, "contract": Contract(kinds, used, outcome, has_names=not from_array)}


def _booleans(kinds: dict[Any, Kind | None], transforms: Any) -> Iterator[Any]:
    """Their levels give them away, unless an earlier transform made those."""
    untouched = {label for label, kind in kinds.items() if kind is None}
    for transform in transforms:
        for label, levels in transform.known_levels().items():
            if label in untouched and set(levels) == set(BOOLEAN_LEVELS):
                yield label
        untouched.difference_update(transform.writes)
