"""Checking new data against a fit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import daskprep as dp
from benchmarks.features import Feature, Fit
from benchmarks.job import Job
from benchmarks.tables import GAPS, ORDERS, WIDE, Files


@dataclass(frozen=True)
class Check(Feature):
    """Against an ``Expect`` that was fitted beforehand, on the same files."""

    fitted: Any = None

    def prepared(self, files: Files) -> Check:
        return replace(self, fitted=dp.Expect().fit(files.daskprep()))

    def run(self, data: Any) -> Any:
        found = self.fitted.check(data)
        if not found.ok:
            raise ValueError(found)
        return found.problems


JOBS = [
    Job("check, gaps", GAPS, Check(), [], most_reads=2, headline=True),
    Job("check, wide", WIDE, Check(), [], most_reads=2),
    Job("check, orders", ORDERS, Check(), [], most_reads=2),
    Job("Expect, fit", GAPS, Fit({"Expect": {}}), []),
]
