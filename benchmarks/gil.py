"""The share of a fit's CPU time that holds the GIL."""

from __future__ import annotations

import argparse
import ctypes
import gc
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import dask

from benchmarks import markdown
from benchmarks.features import MAIN_JOB, Call, Fit, pre_process
from benchmarks.job import Job, matches
from benchmarks.jobs import diagnostics, orders
from benchmarks.tables import GAPS, ORDERS, TALL, WIDE

SECONDS = 2
# Python would run a handler only once it had the GIL, so this one is in C.
SAMPLER = """
#include <signal.h>
#include <sys/time.h>
extern int PyGILState_Check(void);
volatile long n_samples, n_held;
static void sample(int signal) { n_samples++; n_held += PyGILState_Check(); }
void sample_every(long microseconds) {
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    sigaction(SIGPROF, &action, 0);
    setitimer(ITIMER_PROF, &timer, 0);
}
"""
FITS = [
    (Job("main job, tall", TALL, MAIN_JOB, []), 0.07),
    (Job("main job, gaps", GAPS, MAIN_JOB, []), 0.10),
    (Job("main job, wide", WIDE, MAIN_JOB, []), 0.10),
    (Job("center, scale, tall", TALL, pre_process(["center", "scale"]), []), 0.10),
    (Job("center, scale, wide", WIDE, pre_process(["center", "scale"]), []), 0.10),
    (Job("near_zero_var, tall", TALL, Call("near_zero_var"), []), 0.10),
    (Job("exact medians, gaps", GAPS, diagnostics.MEDIANS, []), 0.10),
    (Job("YeoJohnson, tall", TALL, pre_process("YeoJohnson"), []), 0.10),
    (Job("dummies, orders", ORDERS, Fit({"DummyVars": {}}), [], orders.FEW_LEVELS), 0.10),
    (orders.JOBS[0], 0.10),
]


@cache
def _sampler() -> ctypes.CDLL:
    with TemporaryDirectory() as folder:
        library = Path(folder) / "sampler.so"
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
        subprocess.run(command, input=SAMPLER, text=True, check=True)
        return ctypes.CDLL(str(library))


def share_held(call: Callable[[], object]) -> float:
    sampler = _sampler()
    n_samples, n_held = (ctypes.c_long.in_dll(sampler, name) for name in ("n_samples", "n_held"))
    call()
    gc.collect()  # or the full collection that imports have made due would fall in the sample
    n_samples.value = n_held.value = 0
    end = time.process_time() + SECONDS
    sampler.sample_every(1000)
    try:
        while time.process_time() < end:
            call()
    finally:
        sampler.sample_every(0)
    return n_held.value / n_samples.value


def _share_of(job: Job) -> float:
    with job.opened() as (files, feature), dask.config.set(scheduler="sync"):
        return share_held(lambda: feature.run(files.daskprep()))


def measure(options: argparse.Namespace) -> list[str]:
    results = []
    markdown.header("Fit", "Under the GIL", "Goal", "Result")
    for job, goal in FITS:
        if matches(job.name, options.patterns):
            share = _share_of(job.sized(options))
            results.append(markdown.verdict(share <= goal))
            markdown.row(job.name, f"{share:.1%}", f"at most {goal:.0%}", results[-1])
    return results
