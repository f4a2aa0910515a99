"""Several estimators, fitted in shared scans."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Self, Unpack

from sklearn.base import clone

from daskprep.core.planner import Learned
from daskprep.engine.scans.scanner import Scanner
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.drop import Drop
from daskprep.estimators.expect import Checks
from daskprep.estimators.outcome import inverse_outcome
from daskprep.support.wording import quoted
from daskprep.table import Labels, Schema
from daskprep.table.columns import as_labels


class Recipe(Checks, Estimator):
    """Steps that run as listed, each learning from the output of those before it.

    The result equals fitting and applying them one by one, but a single scan serves every step
    that does not depend on what an earlier one has yet to learn. An outcome named by ``y``
    passes through all of them.

    Parameters
    ----------
    steps : list of daskprep estimators
        They are copied, not fitted in place. Each is named after its class, as in
        ``make_pipeline``, unless given as ``(name, step)``.
    ids : label, list or selector, optional
        Columns that are never predictors, and pass through unchanged. New data may lack them.

    Attributes
    ----------
    steps_ : list
        The fitted copies; ``recipe[i]`` and ``recipe[name]`` give one.

    Examples
    --------
    >>> cars = pd.DataFrame({"age": [1, 2, 3], "doors": [4, 4, 4]})
    >>> dp.Recipe([dp.PreProcess("zv"), dp.PreProcess("range")]).fit(cars)
    Recipe: 2 columns in, 1 out, fitted in 1 scan
      drop   doors (zv: always 4)
      range  1 column: age
    """

    steps_: list[Estimator]

    def __init__(
        self, steps: Sequence[Any], *, ids: Any = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(**options)
        self.steps = steps
        self.ids = ids

    def _named(self) -> dict[str, Any]:
        """Checks nothing, since scikit-learn asks for the options of any estimator at all."""
        entries = self.steps if isinstance(self.steps, list | tuple) else []
        kinds = [None if _is_pair(entry) else type(entry).__name__.lower() for entry in entries]
        named = {}
        for i, (kind, entry) in enumerate(zip(kinds, entries, strict=True)):
            number = f"-{kinds[: i + 1].count(kind)}" if kinds.count(kind) > 1 else ""
            name, step = entry if kind is None else (kind + number, entry)
            named[name] = step
        return named

    def _check(self) -> None:
        if not isinstance(self.steps, list | tuple) or not self.steps:
            raise ValueError("Recipe needs a list of steps, such as [PreProcess('nzv')].")
        named, options = self._named(), self.get_params(deep=False)
        if len(named) < len(self.steps) or any("__" in n or n in options for n in named):
            raise ValueError(
                f"Recipe: the steps' names must differ from each other and from {quoted(options)}, "
                f"and hold no '__'. They are {quoted(named)}."
            )
        for step in filter(_is_active, named.values()):
            if not isinstance(step, Estimator):
                raise ValueError(
                    f"A Recipe holds daskprep estimators, not {step!r}. "
                    "To mix in others, put the Recipe in a scikit-learn Pipeline."
                )
            if not step.is_step:
                raise ValueError("lm cannot be a step of a Recipe. Fit it on the recipe's output.")

    def _leaves(self) -> Iterator[tuple[str, Estimator]]:
        """Copies of the steps. Those of a nested recipe take on its options."""
        self._check()
        for name, step in self._named().items():
            if isinstance(step, Recipe):
                for inner, leaf in step._leaves():
                    leaf.dtype = step.dtype if step._dtype_name == "float32" else leaf.dtype
                    leaf.allow_parallel &= step.allow_parallel
                    leaf.foreach |= step.foreach
                    yield f"{name}__{inner}", leaf
            elif _is_active(step):
                yield name, clone(step)

    def _steps(self) -> list[Estimator]:
        return [step for _, step in self._leaves()] or [Drop([])]

    def _ids(self) -> Labels:
        inner = (step._ids() for step in self._named().values() if isinstance(step, Recipe))
        return tuple(chain(() if self.ids is None else as_labels(self.ids), *inner))

    def _with_roles(self, schema: Schema) -> Schema:
        ids = schema.select(self._ids(), user="Recipe (ids)")
        return replace(schema, ids=(*schema.ids, *ids))

    def _adopt(self, steps: Sequence[Estimator], learned: list[Learned], scanner: Scanner) -> None:
        super()._adopt(steps, learned, scanner)
        for step, own in zip(steps, learned, strict=True):
            step._adopt([step], [own], scanner)
        self.steps_ = list(steps)

    def _fitted_steps(self) -> Sequence[Estimator]:
        return self.steps_

    @property
    def named_steps(self) -> dict[str, Any]:
        """By name: the fitted copies after a fit, and before it the steps as given."""
        if not self.__sklearn_is_fitted__():
            return self._named()
        return dict(zip((name for name, _ in self._leaves()), self.steps_, strict=False))

    def __getitem__(self, key: int | str) -> Estimator:
        if isinstance(key, str):
            return self.named_steps[key]
        return (self.steps_ if self.__sklearn_is_fitted__() else [*self._named().values()])[key]

    def inverse_outcome(self, predictions: Any) -> Any:
        """Predictions on the outcome's own scale; see ``TransformOutcome.inverse_outcome``."""
        return inverse_outcome(self, predictions)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, also each step by its name, and its options as ``name__option``."""
        options = super().get_params(deep=False)
        for name, step in self._named().items() if deep else ():
            own = step.get_params() if isinstance(step, Estimator) else {}
            options |= {name: step, **{f"{name}__{key}": value for key, value in own.items()}}
        return options

    def set_params(self, **options: Any) -> Self:
        """Any of ``get_params``. A step set to ``"passthrough"`` is skipped."""
        self.steps = options.pop("steps", self.steps)
        named = self._named()
        if replaced := {name: options.pop(name) for name in named if name in options}:
            # With their names written out, or a step of another class would change them.
            self.steps = list((named | replaced).items())
        return super().set_params(**options)


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[0], str)


def _is_active(step: Any) -> bool:
    return not (step is None or (isinstance(step, str) and step == "passthrough"))
