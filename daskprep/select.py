"""Choosing columns by kind or by name, wherever a step takes them.

A selector is resolved in fit, on the columns that reach its step and are of a kind that the step
takes. It never chooses the outcome or an id.

Examples
--------
>>> homes = pd.DataFrame({"lot_SF": [1, 3], "age": [2, 4], "town": ["Ely", "Bath"]})
>>> dp.PreProcess({"center": dp.select.numeric() - ["age"]}).fit_transform(homes)
   lot_SF  age  town
0    -1.0    2   Ely
1     1.0    4  Bath
"""

from daskprep.table import Label
from daskprep.table.selectors import Selector

__all__ = ["Selector", "booleans", "dates", "factors", "matches", "names", "numeric"]


def numeric() -> Selector:
    """Numbers, decimals included, but not booleans."""
    return Selector("numeric")


def factors() -> Selector:
    """Text and categoricals."""
    return Selector("factors")


def booleans() -> Selector:
    """Columns of True and False."""
    return Selector("booleans")


def dates() -> Selector:
    """Dates and times."""
    return Selector("dates")


def matches(pattern: str) -> Selector:
    """Columns with this regular expression anywhere in their name."""
    return Selector("matches", (pattern,))


def names(*labels: Label) -> Selector:
    """These columns. Beside another selector, a list does as well."""
    return Selector("names", labels)
