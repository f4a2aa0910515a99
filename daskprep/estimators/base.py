"""What every estimator has in common: the scikit-learn protocol, summaries and saving."""

from __future__ import annotations

import html
import inspect
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from operator import and_
from typing import Any, ClassVar, Self, TypedDict, TypeVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_html_repr

from daskprep.core.execution import Execution
from daskprep.core.explain import Plan, explain
from daskprep.core.planner import Learned
from daskprep.core.replay import BlockMap, Replay
from daskprep.core.step import Step, Transform
from daskprep.engine.outputs.sparse import sparse_transform
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data, Source
from daskprep.engine.sources.fitted_table import map_recognising
from daskprep.engine.sources.inputs import open_source
from daskprep.engine.sources.partition_starts import are_positions_known
from daskprep.estimators.fold_fits import fit_folds
from daskprep.io.files import Path, StorageOptions
from daskprep.io.model import read_model, write_model
from daskprep.support.options import check_choice
from daskprep.support.saveable import Saveable
from daskprep.support.wording import counted, plain
from daskprep.table import Schema
from daskprep.table.containers import OUTPUTS

T = TypeVar("T", bound=Transform)


class Options(TypedDict, total=False):
    """What every estimator takes."""

    dtype: Any
    allow_parallel: bool
    foreach: bool


# scikit-learn's own wrapping of transform would load a whole Dask frame; hence the keyword,
# which holds for one class only.
class Estimator(Step, Saveable, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):
    """A step that users can fit, apply, print and save.

    A subclass stores its options in ``__init__`` and implements ``Step``. All that it learns
    lives in its transforms, so attributes such as ``mean_`` are properties over ``learned``.

    Attributes
    ----------
    n_scans_ : int
        How many times the fit read the data.
    n_features_in_ : int
    feature_names_in_ : ndarray
        Only after a fit on a frame.
    """

    dtype: Any = "float64"
    allow_parallel: bool = True
    foreach: bool = False

    is_step: ClassVar[bool] = True
    """Whether a Recipe may hold it."""
    needs_outcome: ClassVar[bool] = False

    replay_: Replay
    n_scans_: int
    _output: str | None = None

    def __init__(
        self, *, dtype: Any = "float64", allow_parallel: bool = True, foreach: bool = False
    ) -> None:
        self.dtype = dtype
        self.allow_parallel = allow_parallel
        self.foreach = foreach

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**{"auto_wrap_output_keys": None, **options})
        # scikit-learn and help() find the options in the signature, so spell out ``**options``.
        *own, last = inspect.signature(cls.__init__).parameters.values()
        if last.annotation == "Unpack[Options]":
            _, *shared = inspect.signature(Estimator.__init__).parameters.values()
            vars(cls.__init__)["__signature__"] = inspect.Signature([*own, *shared])

    def fit(self, X: Data, y: Any = None) -> Self:
        """Learn from ``X``. ``y`` is best the name of the outcome's column."""
        return self._fit(self._open(X, y))

    def _open(self, X: Data, y: Any) -> Source:
        source = open_source(X, y)
        source.schema = self._with_roles(source.schema)
        return source

    def _with_roles(self, schema: Schema) -> Schema:
        return schema

    def fit_folds(self, folds: Iterable[tuple[Data, Data]], y: Any = None) -> list[Self]:
        """A fitted copy for each fold, equal to ``fit(train, y)``, in the scans of one fit.

        ``folds`` is best what ``create_folds``, ``create_time_slices`` or ``create_resample``
        returned; other pairs of (train, test) are fitted one by one. ``y`` is the name of the
        outcome's column, or its values for the whole table. Memory grows with the folds.

        Examples
        --------
        >>> sales = pd.DataFrame({"year": range(2020, 2025), "sold": [1, 3, 5, 7, 9]})
        >>> fits = dp.PreProcess("center").fit_folds(dp.create_time_slices(sales, "year", 2, 1))
        >>> [float(fit.mean_["sold"]) for fit in fits]
        [2.0, 4.0, 6.0]
        """
        return fit_folds(self, folds, y)

    def _fit(self, source: Source) -> Self:
        steps = self._checked_steps()
        scanner = Scanner(source, self._execution(steps))
        self._adopt(steps, scanner.fit(steps), scanner)
        return self

    def _checked_steps(self) -> Sequence[Estimator]:
        steps = self._steps()
        involved: list[Estimator] = [self, *steps]
        for estimator in involved:
            check_choice("dtype", estimator._dtype_name, ("float64", "float32"))
        return steps

    def _steps(self) -> Sequence[Estimator]:
        return [self]

    def _adopt(self, steps: Sequence[Estimator], learned: list[Learned], scanner: Scanner) -> None:
        halve = ["float32" in (self._dtype_name, step._dtype_name) for step in steps]
        keep_outcome = steps[0] is not self
        self.replay_ = Replay.of(learned, halve, keep_outcome)
        self.n_scans_ = scanner.n_scans

    def _fitted_steps(self) -> Sequence[Estimator]:
        return [self]

    def _execution(self, steps: Sequence[Estimator]) -> Execution:
        return reduce(and_, (Execution(s.allow_parallel, s.foreach) for s in (self, *steps)))

    @property
    def _dtype_name(self) -> str:
        return getattr(self.dtype, "__name__", str(self.dtype))

    def transform(self, X: Data) -> Data:
        """Apply the fit. Returns the kind it was given; for Dask, lazily."""
        return self._transform(open_source(X, needed=self._fitted().needed))

    def fit_transform(self, X: Data, y: Any = None) -> Data:
        source = self._open(X, y)
        return self._fit(source)._transform(source)

    def _transform(self, source: Source) -> Data:
        replay, schema = self._fitted(), source.schema
        are_arrays = not (schema.has_names or replay.contract.has_names)
        if are_arrays and len(source.labels) != len(replay.inputs):
            raise ValueError(
                f"X has {len(source.labels)} features, but {self.title} is expecting "
                f"{len(replay.inputs)} features as input."
            )
        output = self._output or get_config()["transform_output"]
        if output == "sparse":
            with self._threads(source):
                return sparse_transform(source, replay, self._dtype_name)
        is_unnamed = are_arrays or replay.is_by_position(schema)
        names = tuple(self.get_feature_names_out()) if is_unnamed else None
        return self._map(source, replay.forward(schema, names), output)

    def _map(self, source: Source, work: BlockMap, output: str = "default") -> Data:
        with self._threads(source):
            return map_recognising(source, work, output)

    def _threads(self, source: Source) -> AbstractContextManager[None]:
        return source.threads(all(step.allow_parallel for step in (self, *self._fitted_steps())))

    def inverse_transform(self, X: Data) -> Data:
        """Undo the transform. Dropped columns stay dropped, and filled gaps stay filled."""
        source = open_source(X, needed=())
        return self._map(source, self._fitted().backward(source.schema))

    def explain(self, X: Data, y: Any = None) -> Plan:
        """The scans that ``fit`` would take, worked out without reading anything."""
        source = self._open(X, y)
        return explain(source.schema, self._steps(), are_positions_known(source))

    def save(
        self, path: Path, overwrite: bool = False, *, storage_options: StorageOptions = None
    ) -> None:
        """Write the fit to one file, which ``daskprep.load`` opens without running any code."""
        self._fitted()
        write_model(self, path, overwrite, storage_options)

    # What was learned

    def _fitted(self) -> Replay:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {self.title} is not fitted yet. Call fit first.")
        return self.replay_

    def learned(self, kind: type[T]) -> list[T]:
        """The fitted transforms of one class, in order."""
        return [transform for transform in self._fitted().transforms if isinstance(transform, kind)]

    def _heading(self) -> str:
        replay = self._fitted()
        columns = f"{counted(len(replay.inputs), 'column')} in, {len(replay.outputs):,} out"
        outcome = "" if replay.outcome is None else f", outcome {plain(replay.outcome)}"
        return f"{self.title}: {columns}{outcome}, fitted in {counted(self.n_scans_, 'scan')}"

    def _lines(self) -> list[tuple[str, str]]:
        lines = [line for transform in self._fitted().transforms for line in transform.describe()]
        return [(plain(heading), plain(text)) for heading, text in lines]

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        if not self.__sklearn_is_fitted__():
            return super().__repr__(N_CHAR_MAX)
        lines = self._lines()
        width = max((len(heading) for heading, _ in lines), default=0)
        return "\n".join([self._heading(), *(f"  {h:<{width}}  {text}" for h, text in lines)])

    def _repr_html_(self) -> str | None:
        if get_config()["display"] == "text":
            return None
        if not self.__sklearn_is_fitted__():
            return estimator_html_repr(self)
        cell = '<td style="text-align:left">{}</td>'.format
        rows = "".join(
            f"<tr>{''.join(cell(html.escape(t)) for t in line)}</tr>" for line in self._lines()
        )
        return f"<p><b>{html.escape(self._heading())}</b></p><table>{rows}</table>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        page = self._repr_html_()
        return {"text/plain": repr(self), **({"text/html": page} if page else {})}

    # The rest of scikit-learn's protocol

    def __sklearn_is_fitted__(self) -> bool:
        return "replay_" in vars(self)

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=self._output)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = self.needs_outcome
        return tags

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().inputs)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted().contract.has_names:
            raise AttributeError("feature_names_in_ needs a fit on a frame.")
        return np.fromiter(self.replay_.inputs, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns that ``transform`` returns for the data seen in fit."""
        replay = self._fitted()
        has_names = replay.contract.has_names
        names = replay.inputs if has_names else [f"x{label}" for label in replay.inputs]
        if input_features is not None:
            if len(input_features) != len(names):
                raise ValueError(f"input_features should have length equal to {len(names)}.")
            # To scikit-learn only text is a name, so for other labels it makes up its own.
            is_text = has_names and all(isinstance(name, str) for name in names)
            if is_text and list(input_features) != list(names):
                raise ValueError("input_features is not equal to feature_names_in_.")
            names = list(input_features)
        renamed = dict(zip(replay.inputs, names, strict=True))
        outputs = replay.features if self._output == "sparse" else replay.outputs
        return np.fromiter((renamed.get(label, label) for label in outputs), dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """``"pandas"`` or ``"polars"`` frames, whatever goes in. Dask input stays a Dask frame.

        ``"sparse"`` gives a SciPy CSR matrix of the predictors; for Dask, a lazy array of them.
        """
        if transform is not None:
            check_choice("transform", transform, (*OUTPUTS, "sparse"))
            self._output = transform
        return self


def load(path: Path, *, storage_options: StorageOptions = None) -> Any:
    """Open an estimator written by ``save``. Nothing in the file is run as code."""
    return read_model(path, storage_options)
