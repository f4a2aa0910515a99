"""Learning what the data looks like, and checking new data against that."""

from __future__ import annotations

from dataclasses import replace
from operator import methodcaller
from typing import Any, Unpack

from daskprep.checking.expectations import Expectations, statistics_for
from daskprep.checking.findings import Check
from daskprep.checking.inspection import Inspection
from daskprep.checking.limits import Limits
from daskprep.core.execution import Execution
from daskprep.core.replay import BlockMap
from daskprep.core.step import Outline, Transform
from daskprep.engine.scans.scanner import Scanner
from daskprep.engine.sources.base import Data
from daskprep.engine.sources.inputs import open_source
from daskprep.estimators.base import Estimator, Options
from daskprep.estimators.drop import Drop
from daskprep.estimators.preprocess.filters import DropColumns
from daskprep.stats.base import Statistic
from daskprep.support.wording import warn
from daskprep.table import Kind, Label, Schema
from daskprep.table.columns import as_labels
from daskprep.table.schema import Placeholder


class Checks:
    """Gives ``check`` to an estimator that may hold expectations."""

    def check(
        self: Any,
        X: Data,
        *,
        ignore: Any = (),
        max_shift: float = Limits.max_shift,
        max_gaps: float = Limits.max_gaps,
        max_unseen: float = Limits.max_unseen,
        false_alarms: float = Limits.false_alarms,
        allow_parallel: bool = True,
        foreach: bool = False,
    ) -> Check:
        """How new data differs from what reached ``Expect`` in fit.

        One scan. A difference is a problem if it is over its limit, and also more than chance
        would give in a batch of this size. Dates and running numbers may move on.

        Parameters
        ----------
        X : DataFrame or 2-D array
        ignore : label or list
            Columns to leave unchecked.
        max_shift : float
            The share of a column's values that may have moved to other values or levels.
        max_gaps : float
            How far its share of gaps may grow; a fifth of that if it had none.
        max_unseen : float
            The share that may be of new levels or out of range, or of a level that has vanished.
        false_alarms : float
            The chance, at most, of a problem in a batch drawn as the fit's rows were.

        Returns
        -------
        Check
            With ``ok``, and a frame of ``problems``.

        Examples
        --------
        >>> trips = pd.DataFrame({"port": ["Dover", "Calais"] * 50, "miles": range(100)})
        >>> fit = dp.Expect().fit(trips)
        >>> fit.check(trips[::2].assign(port="dover"))
        1 problem in 50 rows of 2 columns
          port has changed case
            expected  'Dover'
            found     'dover', in 100% of rows
        """
        execution = Execution(allow_parallel, foreach)
        limits = Limits(max_shift, max_gaps, max_unseen, false_alarms)
        return check(self, X, limits, ignore, execution)


def check(fit: Estimator, data: Data, limits: Limits, ignore: Any, execution: Execution) -> Check:
    source = open_source(data, needed=())
    if (replay := fit._fitted()).is_by_position(source.schema):
        warn("Columns are matched by position: only one of fit and check had names.")
        names = dict(zip(source.labels, replay.inputs, strict=True))
        renamed = source.map(BlockMap(methodcaller("rename", names), set(names)), "pandas")
        source = open_source(renamed, needed=())
    inspection = inspection_of(fit, source.schema, limits, ignore)
    scanner = Scanner(source, execution & fit._execution(fit._fitted_steps()))
    states = scanner.scan(inspection.scan)
    return replace(inspection.conclude(states, sum(source.lengths or ())), n_scans_=scanner.n_scans)


def inspection_of(fit: Estimator, schema: Schema, limits: Limits, ignore: Any) -> Inspection:
    replay = fit._fitted()
    drops = (step for step in fit._fitted_steps() if isinstance(step, Drop))
    unwanted = {c for step in drops for t in step.learned(DropColumns) for c in t.reasons}
    ignored = () if ignore is None else as_labels(ignore)
    return Inspection(replay, schema, limits, ignored, tuple(unwanted - {*replay.needed}))


class Expect(Checks, Estimator):
    """Change nothing, but learn what the columns look like, so that ``check`` can judge new data.

    It learns each column's kind, share of gaps, range, and distribution or levels, in a scan
    that the recipe makes anyway. What it keeps does not grow with the rows.

    Parameters
    ----------
    columns : label, list or selector, optional
        By default every column but the outcome and ids.

    Examples
    --------
    >>> trips = pd.DataFrame({"port": ["Dover", "Calais"] * 50, "miles": range(100)})
    >>> dp.Expect().fit(trips)
    Expect: 2 columns in, 2 out, fitted in 1 scan
      expect  2 columns: port, miles
    """

    only_watches = True

    def __init__(self, columns: Any = None, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.columns = columns

    def _kinds(self, schema: Schema) -> dict[Label, Kind]:
        labels = schema.select(self.columns, user=self.title)
        return {c: schema.kind(c) for c in labels if c is not Placeholder.UNKNOWN}

    def needs(self, schema: Schema) -> list[Statistic[Any]]:
        return statistics_for(self._kinds(schema))

    def outline(self, schema: Schema) -> Outline:
        return Outline()

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return Expectations.of(self._kinds(schema), results)
