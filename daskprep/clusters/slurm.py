"""SLURM jobs, through dask-jobqueue."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import Any

import dask

from daskprep.clusters.base import LOOPBACK, Launcher
from daskprep.clusters.settings import (
    Section,
    count,
    list_of,
    listening,
    matching,
    memory,
    port,
    switch,
    word,
)
from daskprep.support.wording import counted


class Slurm(Launcher):
    name = "slurm"
    keys = Section(
        {
            "jobs": count,
            "cores": count,
            "processes": count,
            "memory": memory,
            "queue": word,
            "account": word,
            # Not a number: other YAML readers make 5400 of 1:30:00, and SLURM would take minutes.
            "walltime": matching(r"(\d+-)?\d+(:\d\d){0,2}", 'a time in quotes, such as "01:30:00"'),
            "interface": word,
            "local_directory": word,
            "python": word,
            "modules": list_of(word),
            "job_extra_directives": list_of(matching(r"-.+", "one sbatch option")),
            "scheduler_options": listening(port=port),
            "tls": switch,
        },
        required=("cores", "memory"),
    )

    def _job_options(self) -> dict[str, Any]:
        ours = ("jobs", "scheduler_options", "tls")
        options = {key: value for key, value in self.settings.items() if key not in ours}
        if "modules" in options:
            options["job_script_prologue"] = [f"module load {m}" for m in options.pop("modules")]
        return options

    def rehearse(self) -> str:
        if self.settings.get("processes", 1) > self.settings["cores"]:
            raise ValueError("processes cannot be more than cores.")
        if self.settings.get("tls", True):
            self.library("cryptography")
        job = self.library("dask_jobqueue.slurm").SLURMJob(
            "SCHEDULER", name="NAME", **self._job_options()
        )
        jobs = counted(self.settings.get("jobs", 1), "job")
        return f"It would submit {jobs} like this:\n\n{job.job_script()}"

    def start(self, stack: ExitStack) -> Any:
        from daskprep.clusters.slurm_jobs import Job, Jobs

        scheduler = self.settings.get("scheduler_options", {})
        shared = dask.config.get("jobqueue.slurm.shared-temp-directory", None) or os.getcwd()
        try:
            cluster = self.library("dask_jobqueue").SLURMCluster(
                job_cls=Job,
                # Without TLS, any user of the machine could run code on the workers.
                security=self.settings.get("tls", True) or None,
                shared_temp_directory=shared,
                scheduler_options={**scheduler, "dashboard_address": f"{LOOPBACK}:0"},
                **self._job_options(),
            )
        except RuntimeError as error:
            raise ConnectionError(
                f"The scheduler failed to start on this machine: {error.__cause__ or error}. "
                "Check interface and scheduler_options."
            ) from None
        stack.enter_context(cluster)
        client = stack.enter_context(cluster.get_client())
        jobs = Jobs(cluster, client, self.settings.get("jobs", 1))
        jobs.wait_for_worker()
        stack.enter_context(jobs.watched())
        return client
