"""The class of each row."""

from __future__ import annotations

import numpy as np
import pandas as pd

from daskprep.stats.counts.distinct import Distinct, FewValues
from daskprep.support.limits import check_classes
from daskprep.table import Block, Label


def class_codes(block: Block, outcome: Label) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the classes that occur in this block; -1 for a gap."""

    def factorize() -> tuple[np.ndarray, pd.Index]:
        codes, classes = pd.factorize(block[outcome])
        check_classes(len(classes), outcome)
        return codes, pd.Index(np.asarray(classes, dtype=object), dtype=object)

    return block.memo(("classes", outcome), factorize)


def few_values(block: Block, outcome: Label, groups: int) -> FewValues:
    """What ``whole_classes`` takes, for one block."""
    distinct = Distinct((outcome,), groups + 1)
    return block.memo(distinct, lambda: distinct.finish(distinct.chunk(block))[outcome])


def whole_classes(few: FewValues, groups: int) -> bool:
    """Whether a numeric outcome is classes, given its ``Distinct((outcome,), groups + 1)``."""
    return 0 < len(few.values) <= groups and all(float(v).is_integer() for v in few.values)
