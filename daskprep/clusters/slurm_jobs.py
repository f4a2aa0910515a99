"""What SLURM has done with a cluster's jobs. dask-jobqueue submits them and never asks."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

from dask_jobqueue.slurm import SLURMJob
from distributed import Future
from distributed.deploy.spec import ProcessInterface

from daskprep.clusters.base import LOG_LINES, last_words
from daskprep.support.wording import counted, plain, warn

LONGEST_PAUSE = 30
"""Seconds between questions to SLURM, whose controller serves a whole site."""

_FORGOTTEN = "no longer listed"
_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT", _FORGOTTEN),
}


class Job(SLURMJob):
    """Keeps sbatch's refusal, which would be raised where no caller can catch it."""

    refusal = ""

    async def start(self) -> None:
        try:
            await super().start()
        except (OSError, RuntimeError, ValueError) as error:
            self.refusal = plain(" ".join(str(error).rpartition("stderr:")[2].split()))
            await ProcessInterface.start(self)

    async def close(self) -> None:
        await super().close()
        await ProcessInterface.close(self)


class Jobs:
    """The jobs of a cluster, submitted. Raises if SLURM takes none of them."""

    def __init__(self, cluster: Any, client: Any, count: int) -> None:
        self._client = client
        cluster.scale(jobs=count)
        cluster.sync(lambda: cluster)  # Awaiting a cluster waits for its submissions.
        jobs = list(cluster.workers.values())
        self._states = {job.job_id: ("", "") for job in jobs if not job.refusal}
        refusals = [job.refusal for job in jobs if job.refusal]
        if not self._states:
            raise ConnectionError(f"Cannot submit a job to SLURM: {refusals[0]}")
        if refusals:
            warn(f"SLURM refused {len(refusals)} of {counted(count, 'job')}: {refusals[0]}")

    def wait_for_worker(self) -> None:
        told: set[str] = set()
        for pause in _pauses():
            deadline = time.monotonic() + pause
            while time.monotonic() < deadline:
                if self._client.nthreads():
                    return
                time.sleep(0.1)
            self._refresh()
            if self._in({"RUNNING"}):
                continue
            # The jobs share one script, so those still queued would end as this one did.
            if ended := self._in(_ENDED):
                raise ConnectionError(self._obituary(ended[0], "before a worker had joined"))
            for job in self._in({"PENDING"}):
                reason = self._states[job][1]
                # Every job is pending with no reason until SLURM first looks at it.
                if reason not in told and (reason != "None" or pause > 4):
                    told.add(reason)
                    warn(f"SLURM job {job} is queued ({plain(reason)}). Waiting for it to start.")

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Fail the block's work once every job has ended, or it would wait for ever."""
        done = Event()
        watcher = Thread(target=self._cancel_stranded_work, args=[done], daemon=True)
        watcher.start()
        try:
            yield
        except CancelledError:
            if not self._all_ended():
                raise
            job = next(iter(self._states))
            raise ConnectionError(self._obituary(job, "and no worker is left")) from None
        finally:
            done.set()
            watcher.join()

    def _cancel_stranded_work(self, done: Event) -> None:
        client, pauses = self._client, _pauses()
        while not done.wait(next(pauses)) and client.status == "running":
            if client.nthreads():
                pauses = _pauses()
            elif not self._all_ended():
                self._refresh()
            else:
                pauses = _pauses()
                client.cancel([Future(key, client) for key in list(client.futures)])

    def _refresh(self) -> None:
        listing = _ask(
            *("squeue", "--noheader", "--all", "--states=all", "--format=%F %T %r"),
            f"--user={os.getuid()}",
        )
        if listing is None:
            return
        found: dict[str, tuple[str, str]] = {}
        for job, state, reason in re.findall(r"(?m)^(\d+) (\S+) (.*)$", listing):
            # An array of jobs lives while any of its members does.
            if job not in found or found[job][0] in _ENDED:
                found[job] = state, reason
        for job, (state, _) in self._states.items():
            if job in found:
                self._states[job] = found[job]
            elif state and state not in _ENDED:
                self._states[job] = _FORGOTTEN, "None"

    def _in(self, states: set[str]) -> list[str]:
        return [job for job, (state, _) in self._states.items() if state in states]

    def _all_ended(self) -> bool:
        return len(self._in(_ENDED)) == len(self._states)

    def _obituary(self, job: str, when: str) -> str:
        state, reason = self._states[job]
        why = state if reason == "None" else f"{state}, {reason}"
        message = f"SLURM job {job} ended ({plain(why)}) {when}."
        found = re.search(r"StdErr=(.+)", _ask("scontrol", "show", "job", job) or "")
        if not found:
            return message
        log = Path(found[1].replace("%J", job))
        try:
            with log.open(errors="replace") as lines:
                return f"{message} Its log is {log}.{last_words(deque(lines, LOG_LINES))}"
        except OSError:
            return f"{message} There is no log at {log}. Check that the nodes can write there."


def _pauses() -> Iterator[float]:
    pause = 0.5
    while True:
        yield pause
        pause = min(pause * 1.3, LONGEST_PAUSE)


def _ask(*command: str) -> str | None:
    """None if SLURM does not answer, as happens for a while when it is busy."""
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return None if result.returncode else result.stdout
