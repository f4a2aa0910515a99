"""Column names that other tools accept."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from daskprep.core.step import Outline, Transform
from daskprep.estimators.base import Estimator
from daskprep.stats.base import Change
from daskprep.support.wording import counted, listed
from daskprep.table import Block, Label, Labels, Schema
from daskprep.table.schema import Placeholder

# PostgreSQL cuts longer names short.
MAX_LENGTH = 63
# Without these, x<5 and x>5 would differ only by a number at the end.
SPELLED = str.maketrans({"<": " lt ", ">": " gt ", "%": " pct ", "ß": "ss", "ø": "o", "Ø": "O"})
# What SQLite or DuckDB refuses as a bare name, and the likeliest of PostgreSQL's and MySQL's.
RESERVED = frozenset(
    """
    add all alter analyse analyze and anti any array as asc asof asymmetric at authorization
    autoincrement between binary both by case cast change check collate collation column commit
    concurrently condition constraint create cross current_catalog current_date current_role
    current_schema current_time current_timestamp current_user default deferrable delete desc
    describe distinct div do drop else end escape except exists false fetch for foreign freeze
    from full glob grant group having if ilike in index initially inner insert intersect
    interval into is isnull join key keys lambda lateral leading left like limit localtime
    localtimestamp match mod natural not nothing notnull null of offset on only or order outer
    over overlaps partition pivot pivot_longer pivot_wider placing positional primary qualify
    raise range rank read references returning right row rowid rows select semi session_user set
    show similar some summarize symmetric system_user table tablesample then to trailing
    transaction true union unique unpack unpivot update usage user using values variadic verbose
    view when where window with write
    """.split()  # noqa: SIM905
)


def _cleaned(label: Label) -> str:
    name = str(label)
    if not (name.isascii() and name.isidentifier()):
        letters = unicodedata.normalize("NFKD", name).translate(SPELLED)
        name = "".join(
            f"u{ord(c):04x}" if c.isalnum() and not c.isascii() else c
            for c in letters
            if not unicodedata.combining(c)
        )
        name = "_".join(re.findall("[A-Za-z0-9]+", name))
        name = name if name[:1].isalpha() else f"x{name}"
    return f"{name}_" if name.lower() in RESERVED else name[:MAX_LENGTH]


def _new_names(schema: Schema) -> dict[Label, str]:
    wanted: dict[Any, str] = {
        c: _cleaned(c) for c in schema.predictors if c is not Placeholder.UNKNOWN
    }
    # SQL takes no notice of case.
    taken = {str(c).lower() for c in schema.labels if c not in wanted}
    for label in [c for c, name in wanted.items() if name == c]:
        if wanted[label].lower() not in taken:
            taken.add(wanted.pop(label).lower())
    numbers: dict[str, count[int]] = {}
    for label, stem in wanted.items():
        while wanted[label].lower() in taken:
            ending = f"_{next(numbers.setdefault(stem.lower(), count(2)))}"
            wanted[label] = stem[: MAX_LENGTH - len(ending)] + ending
        taken.add(wanted[label].lower())
    return wanted


def _renamed(block: Block, names: Mapping[Any, Label]) -> Block:
    return block.rename({label: names.get(label, label) for label in block.labels})


@dataclass(frozen=True, eq=False)
class Renamed(Transform):
    names: dict[Label, str]
    """By old name, the new one, which no column had before."""

    @property
    def reads(self) -> Labels:
        return tuple(self.names)

    @property
    def writes(self) -> Labels:
        return tuple(self.names.values())

    @cached_property
    def old_names(self) -> dict[Label, Label]:
        return {new: old for old, new in self.names.items()}

    def apply(self, block: Block) -> Block:
        return _renamed(block, self.names)

    def invert(self, block: Block) -> Block:
        return _renamed(block, self.old_names)

    def inputs_for(self, outputs: Set[Label]) -> set[Label]:
        return {self.old_names.get(label, label) for label in outputs}

    def describe(self) -> list[tuple[str, str]]:
        pairs = listed((f"{old!r} to {new}" for old, new in self.names.items()), 4)
        return [("rename", f"{counted(len(self.names), 'column')}{': ' * bool(pairs)}{pairs}")]


class CleanNames(Estimator):
    """Give the predictors unique names that XGBoost, LightGBM and unquoted SQL accept. No scan.

    A name is at most 63 ASCII letters, digits and underscores, does not start with a digit, is
    not a reserved word, and differs from the others in more than case. One that is all this
    already is kept, and so are those of the outcome and the ids.

    Attributes
    ----------
    names_ : dict
        By old name, the new one, for those that change.

    Examples
    --------
    >>> cars = pd.DataFrame(1, [0], ["price [€]", "age<3", "2nd owner", "order", "km"])
    >>> dp.CleanNames().fit_transform(cars).columns.tolist()
    ['price', 'age_lt_3', 'x2nd_owner', 'order_', 'km']
    """

    def outline(self, schema: Schema) -> Outline:
        names = _new_names(schema)
        return Outline(
            dict.fromkeys(names.values(), Change.OTHER),
            {new: schema.empty.dtype(old) for old, new in names.items()},
            tuple(names),
            # Which names need a number depends on the columns that earlier steps leave.
            open=schema.provisional and bool(names),
        )

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return Renamed(_new_names(schema))

    @property
    def names_(self) -> dict[Label, str]:
        return {old: new for t in self.learned(Renamed) for old, new in t.names.items()}
