"""The suggested recipe, from first step to last."""

from __future__ import annotations

import numpy as np

from daskprep.estimators.clean_names import CleanNames
from daskprep.estimators.encoders import OrdinalEncode
from daskprep.estimators.expect import Expect
from daskprep.reporting.findings import Findings
from daskprep.reporting.sample import Rows
from daskprep.reporting.suggestion import common
from daskprep.reporting.suggestion.advice import Advice
from daskprep.reporting.suggestion.draft import Draft
from daskprep.reporting.suggestion.linear import for_linear_model
from daskprep.reporting.suggestion.unfit import NO_KIND, unfit_columns


def for_trees(draft: Draft) -> None:
    common.encode_large_factors(draft)
    common.fill_levels(draft)
    draft.add(
        "Trees can split levels by their codes; a new one is -1", OrdinalEncode, draft.factors
    )
    common.fill_numbers(draft)
    draft.add("Names that XGBoost and LightGBM accept", CleanNames)


MODELS = {"linear": for_linear_model, "trees": for_trees}


@np.errstate(all="ignore")
def advise(found: Findings, rows: Rows, model: str) -> list[Advice]:
    """Steps from the table to a numeric one without gaps; none if no predictor is of use."""
    draft = Draft(found, rows)
    unfit = unfit_columns(found, rows, draft.outcome)
    usable = [c.name for c in found.predictors if c.name not in unfit.get(NO_KIND, ())]
    reason = "Remember the columns, so that new data can be checked"
    draft.add(reason, Expect, usable if NO_KIND in unfit else None)
    for reason, labels in unfit.items():
        draft.drop(reason, labels)
    common.flag_gaps(draft)
    common.convert_to_numbers(draft)
    if not draft.rows:
        return []
    MODELS[model](draft)
    return draft.steps
