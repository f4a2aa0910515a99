"""What ``interfaces`` times beyond the jobs: their other interfaces, and features with no peer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import daskprep as dp
from benchmarks.features import Call, Script, command_line, fit_transform, fresh_path
from benchmarks.job import Job
from benchmarks.jobs.formulas import MIXED, TERMS
from benchmarks.jobs.new_data import Check


@dataclass(frozen=True)
class Split(Call):
    def command(self, source: Path, where: list[str]) -> tuple[Path, Path]:
        sides, flags = (fresh_path(), fresh_path()), (f"--{k}={v}" for k, v in self.options.items())
        command_line("split", source, *sides, *flags, *where)
        return sides


@dataclass(frozen=True)
class CheckCommand(Check):
    def command(self, source: Path, where: list[str]) -> str:
        self.fitted.save(model := fresh_path(".model"))
        return command_line("check", model, source, *where)


@dataclass(frozen=True)
class FirstSplit(Call):
    """Of a function that makes many, lazily."""

    def run(self, data: Any) -> Any:
        return super().run(data)[0]

    def accessor(self, data: Any) -> Any:
        return super().accessor(data)[0]


def _of_formula(name: str, formula: str) -> Script:
    return Script(
        lambda data: getattr(dp, name)(formula, data),
        lambda data: getattr(data.prep, name)(formula),
    )


WITHOUT_PEERS = {
    "create_folds": FirstSplit("create_folds", {"y": "g1"}),
    "create_resample": FirstSplit("create_resample"),
    "create_time_slices": FirstSplit(
        "create_time_slices", {"time": "x0", "initial_window": 1.0, "horizon": 1.0}
    ),
    "down_sample": Call("down_sample", {"y": "g0"}),
    "up_sample": Call("up_sample", {"y": "g0"}),
    "model_matrix": _of_formula("model_matrix", f"~ {TERMS}"),
    "AsFactor": fit_transform("AsFactor", columns="g0"),
}


def extend(jobs: dict[str, Job]) -> Iterable[Job]:
    split = jobs["create_data_partition"].feature
    richer = {
        "create_data_partition": Split(split.name, split.options),
        "lm": _of_formula("lm", f"y ~ {TERMS}"),
    }
    richer |= {name: CheckCommand() for name, job in jobs.items() if isinstance(job.feature, Check)}
    yield from (replace(job, feature=richer.get(name, job.feature)) for name, job in jobs.items())
    yield from (Job(name, MIXED, feature, []) for name, feature in WITHOUT_PEERS.items())
