"""A use of daskprep, described once and run through any interface."""

from __future__ import annotations

import io
import uuid
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

import daskprep as dp
from benchmarks.tables import Files


class Feature:
    """``run`` is the function or estimator. The other interfaces are None if it has none."""

    accessor: Callable[[Any], Any] | None = None
    command: Callable[[Path, list[str]], Any] | None = None

    def run(self, data: Any) -> Any:
        raise NotImplementedError

    def prepared(self, files: Files) -> Feature:
        """Ready to run on these files, with any work done that is not to be timed."""
        return self


def fresh_path(suffix: str = "") -> Path:
    """In the working directory, which is a temporary one while a job runs."""
    return Path(uuid.uuid4().hex + suffix).absolute()


def command_line(*arguments: object) -> str:
    """Run the command line in this process, so that Python's start is not timed each time."""
    from daskprep.cli import main

    with redirect_stdout(io.StringIO()) as printed:
        main([str(argument) for argument in arguments], standalone_mode=False)
    return printed.getvalue()


def _apply(model: Path, source: Path, where: list[str]) -> Path:
    command_line("apply", model, source, output := fresh_path(), *where)
    return output


@dataclass(frozen=True)
class Call(Feature):
    """A function of the data, and of the same name on the accessor."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    def run(self, data: Any) -> Any:
        return getattr(dp, self.name)(data, **self.options)

    def accessor(self, data: Any) -> Any:
        return getattr(data.prep, self.name)(**self.options)


@dataclass(frozen=True)
class Report(Call):
    name: str = "report"

    def command(self, source: Path, where: list[str]) -> str:
        return command_line("report", source, *where)


@dataclass(frozen=True)
class Script(Feature):
    """Several calls in a row."""

    function: Callable[[Any], Any]
    accessor: Callable[[Any], Any] | None = None

    def run(self, data: Any) -> Any:
        return self.function(data)


@dataclass(frozen=True)
class Fit(Feature):
    """Estimators by name, with their options; several make a Recipe."""

    steps: dict[str, dict[str, Any]]
    y: str | None = None
    transform: bool = False

    def run(self, data: Any) -> Any:
        steps = [getattr(dp, name)(**options) for name, options in self.steps.items()]
        estimator = steps[0] if len(steps) == 1 else dp.Recipe(steps)
        return (estimator.fit_transform if self.transform else estimator.fit)(data, self.y)

    @property
    def accessor(self) -> Callable[[Any], Any] | None:
        methods = {("PreProcess",): "pre_process", ("DummyVars",): "dummy_vars"}
        method = methods.get(tuple(self.steps))
        return partial(self._through_accessor, method) if method else None

    def _through_accessor(self, method: str, data: Any) -> Any:
        [options] = self.steps.values()
        outcome = {"y": self.y} if self.y else {}
        fitted = getattr(data.prep, method)(**options, **outcome)
        return fitted.transform(data) if self.transform else fitted

    def command(self, source: Path, where: list[str]) -> Any:
        recipe, model = fresh_path(".yaml"), fresh_path(".model")
        steps = [{name: options} for name, options in self.steps.items()]
        recipe.write_text(yaml.safe_dump({"steps": steps}, sort_keys=False))
        outcome = ["--y", self.y] if self.y else []
        # By default the command also fits an Expect, which has a job of its own.
        flags = ["--recipe", recipe, "--save", model, "--no-expect", *outcome, *where]
        command_line("fit", source, *flags)
        if self.transform:
            return _apply(model, source, where)
        return dp.load(model)[0] if len(steps) == 1 else dp.load(model)


def pre_process(method: Any, transform: bool = False, y: str | None = None, **options: Any) -> Fit:
    return Fit({"PreProcess": {"method": method, **options}}, y, transform)


def fit_transform(name: str, y: str | None = None, **options: Any) -> Fit:
    return Fit({name: options}, y, transform=True)


@dataclass(frozen=True)
class Apply(Feature):
    """Transform with a fit made beforehand, and write the result."""

    fit: Fit
    fitted: Any = None

    def prepared(self, files: Files) -> Apply:
        return replace(self, fitted=self.fit.run(files.daskprep()))

    def run(self, data: Any) -> Path:
        dp.write(self.fitted.transform(data), output := fresh_path())
        return output

    def command(self, source: Path, where: list[str]) -> Path:
        self.fitted.save(model := fresh_path(".model"))
        return _apply(model, source, where)


MAIN_JOB = pre_process(["zv", "nzv", "corr", "center", "scale", "pca"])
