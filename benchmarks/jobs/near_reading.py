"""Single scans, which should cost little more than reading. Peers only check the answers."""

from dataclasses import replace

from benchmarks.features import Call, pre_process
from benchmarks.job import Job
from benchmarks.jobs.diagnostics import MEDIANS, NUMPY_UNIQUE, POLARS_MEDIANS
from benchmarks.jobs.main_job import POLARS_MOMENTS
from benchmarks.tables import TALL, WIDE

SCANS = {
    "center, scale": (pre_process(["center", "scale"]), POLARS_MOMENTS),
    "near_zero_var": (Call("near_zero_var"), replace(NUMPY_UNIQUE, goal=None)),
    "exact medians": (MEDIANS, POLARS_MEDIANS),
}
JOBS = [
    Job(f"{name}: one scan, {shape}", table, feature, [peer], most_reads=goal, headline=True)
    for shape, table, goal in [("tall", TALL, 1.4), ("wide", WIDE, 1.5)]
    for name, (feature, peer) in SCANS.items()
]
