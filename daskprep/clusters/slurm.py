"""SLURM jobs, through dask-jobqueue."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from daskprep.clusters.base import LOOPBACK, Launcher
from daskprep.clusters.settings import Section, count, list_of, matching, memory, switch, word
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
            "tls": switch,
        },
        required=("cores", "memory"),
    )

    def _job_options(self) -> dict[str, Any]:
        options = {k: v for k, v in self.settings.items() if k not in ("jobs", "tls")}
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
        cluster = self.library("dask_jobqueue").SLURMCluster(
            # Without TLS, any user of the machine could run code on the workers.
            security=self.settings.get("tls", True) or None,
            scheduler_options={"dashboard_address": f"{LOOPBACK}:0"},
            **self._job_options(),
        )
        return self.connect(stack, cluster, jobs=self.settings.get("jobs", 1))
