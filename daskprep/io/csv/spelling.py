"""How a CSV file was written, as a model remembers it, and what that says of the next file."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from daskprep.io.csv.options import CsvOptions
from daskprep.support.wording import plain
from daskprep.table import Kind

# Keys that are not listed are passed over, so that a later release can add some.
_FILE_KEYS = {
    **dict.fromkeys(["sep", "encoding", "decimal", "thousands", "totals_label", "seen_sep"], str),
    **dict.fromkeys(["header", "units", "totals"], bool),
    **dict.fromkeys(["skip_rows", "width"], int),
    **dict.fromkeys(["na_values", "units_row"], list),
    "columns": dict,
}
_COLUMN_KEYS = {**dict.fromkeys(["type", "decimal", "thousands", "format"], str), "amounts": bool}
_OPTIONS = [name for name in _FILE_KEYS if name in vars(CsvOptions())]


@dataclass(frozen=True)
class ColumnSpelling:
    type: str = "unknown"
    """``integer``, ``float``, ``boolean``, ``date`` or ``text``."""
    decimal: str | None = None
    thousands: str | None = None
    amounts: bool | None = None
    format: str | None = None
    """Of dates, unless they are ISO 8601 or left their order open."""

    def __post_init__(self) -> None:
        CsvOptions(decimal=self.decimal)


@dataclass(frozen=True)
class Spelling:
    options: CsvOptions = field(default_factory=CsvOptions)
    """Those that the user gave, and the decimal mark if the file showed it."""
    columns: Mapping[str, ColumnSpelling] = field(default_factory=dict)
    width: int | None = None
    units_row: list[str] | None = None
    totals_label: str | None = None
    """What the row of totals that was left out started with; empty if not with a word."""
    seen_sep: str | None = None

    def as_data(self) -> dict[str, Any]:
        data = {name: getattr(self.options, name) for name in _OPTIONS} | vars(self)
        del data["options"]
        if self.options.na_values is not None:
            data["na_values"] = list(self.options.na_values)
        data["columns"] = {name: _filled(vars(column)) for name, column in self.columns.items()}
        return _filled(data)

    @classmethod
    def from_data(cls, data: Any) -> Spelling:
        try:
            given = _checked(data, _FILE_KEYS)
            options = {name: given.pop(name) for name in _OPTIONS if name in given}
            if "na_values" in options:
                options["na_values"] = tuple(options["na_values"])
            columns = {
                name: ColumnSpelling(**_checked(column, _COLUMN_KEYS))
                for name, column in given.pop("columns", {}).items()
            }
            return cls(CsvOptions(**options), columns, **given)
        except ValueError as error:
            raise ValueError(
                f"The model's record of its CSV file is damaged: {plain(error)} Fit it again."
            ) from None


def _filled(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value is not None}


def _checked(data: Any, types: Mapping[str, type]) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise ValueError(f"{data!r:.60} is not a mapping.")
    known = {key: data[key] for key in types if key in data}
    for key, value in known.items():
        items = value if isinstance(value, list) else ()
        if type(value) is not types[key] or not all(isinstance(item, str) for item in items):
            raise ValueError(f"{key} cannot be {value!r:.60}.")
    return known


@dataclass(frozen=True)
class Expected:
    """What is known of a file before it is opened. By default, nothing."""

    spelling: Spelling = field(default_factory=Spelling)
    kinds: Mapping[str, Kind | None] = field(default_factory=dict)
    """A model's columns. None leaves the kind to the cells. Any others stay as written."""
    ids: Collection[str] = ()
    outcome: str | None = None
    lenient: bool = False
    """Whether a column of another kind is read as text, rather than refused."""
    unused: Collection[str] = ()
    """Columns that the model drops unread."""
    odd_levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The model's levels that would otherwise be trimmed, or taken for a gap."""

    def is_required(self, name: str) -> bool:
        """Whether the column must be of the kind that it was."""
        return not (self.lenient or name == self.outcome or name in self.unused)

    def verbatim(self, names: Collection[str]) -> set[str]:
        """The columns that only pass through. With no name in common, a model goes by position."""
        unknown = set(names) - set(self.kinds)
        ids = {name for name in self.ids if self.kinds.get(name) is not Kind.FACTOR}
        return ids | unknown if len(unknown) < len(names) else ids
