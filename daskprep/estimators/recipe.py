"""Several estimators, fitted in shared scans."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from sklearn.base import clone

from daskprep.core.planner import Learned
from daskprep.engine.scan import Scanner
from daskprep.estimators.base import Estimator, Options


class Recipe(Estimator):
    """Steps that run as listed, each learning from the output of those before it.

    The result equals fitting and applying them one by one, but a single scan serves every step
    that does not depend on what an earlier one has yet to learn. An outcome named by ``y``
    passes through all of them.

    Parameters
    ----------
    steps : list of daskprep estimators
        They are copied, not fitted in place.

    Attributes
    ----------
    steps_ : list
        The fitted copies; ``recipe[i]`` is short for ``recipe.steps_[i]``.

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
        self,
        steps: Sequence[Estimator],
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.steps = steps

    def _steps(self) -> list[Estimator]:
        if not isinstance(self.steps, Sequence) or not self.steps:
            raise ValueError("Recipe needs a list of steps, such as [PreProcess('nzv')].")
        leaves: list[Estimator] = []
        for step in self.steps:
            if not isinstance(step, Estimator):
                raise ValueError(
                    f"A Recipe holds daskprep estimators, not {step!r}. "
                    "To mix in others, put the Recipe in a scikit-learn Pipeline."
                )
            if not step.is_step:
                raise ValueError("lm cannot be a step of a Recipe. Fit it on the recipe's output.")
            for leaf in clone(step)._steps():
                # A nested recipe's options hold for each of its steps.
                leaf.dtype = step.dtype if step._dtype_name == "float32" else leaf.dtype
                leaf.allow_parallel &= step.allow_parallel
                leaf.foreach |= step.foreach
                leaves.append(leaf)
        return leaves

    def _adopt(self, steps: Sequence[Estimator], learned: list[Learned], scanner: Scanner) -> None:
        super()._adopt(steps, learned, scanner)
        for step, own in zip(steps, learned, strict=True):
            step._adopt([step], [own], scanner)
        self.steps_ = list(steps)

    def _fitted_steps(self) -> Sequence[Estimator]:
        return self.steps_

    def __getitem__(self, position: int) -> Estimator:
        return (self.steps_ if self.__sklearn_is_fitted__() else self.steps)[position]
