"""Finding out, as cheaply as a source allows, whether it is the table that a fit learned from."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any
from weakref import WeakKeyDictionary, ref

from daskprep.core.recognition import POSITION, EitherWay
from daskprep.core.replay import BlockMap
from daskprep.engine.sources.base import Data, Source
from daskprep.engine.sources.dask_source import DaskSource
from daskprep.engine.sources.memory_source import MemorySource
from daskprep.engine.sources.partition_starts import file_versions, known_lengths
from daskprep.engine.sources.row_positions import Placing
from daskprep.stats.rows.fingerprint import Fingerprint

_just_fitted: WeakKeyDictionary[Fingerprint, tuple[ref[Any], object]] = WeakKeyDictionary()


def _identity(source: Source) -> tuple[Any, object]:
    """What cannot have changed its rows. A Dask frame that is assigned to takes a new name."""
    if isinstance(source, DaskSource):
        return source.frame, source.frame.__dask_tokenize__()
    return source, None


def signed(state: Any, source: Source) -> Any:
    """A state of a fit's scan. A fingerprint gains what only the source knows."""
    if not isinstance(state, Fingerprint):
        return state
    starts = accumulate(source.lengths or (), initial=0)
    versions = file_versions(source)
    files = {v: start for v, start in zip(versions, starts, strict=False) if v is not None}
    # A file that was read twice stands in two places.
    state = replace(state, files=files if len(files) == len(versions) else {})
    table, name = _identity(source)
    _just_fitted[state] = ref(table), name
    return state


def map_recognising(source: Source, work: BlockMap, output: str = "default") -> Data:
    """``source.map``, also for work that must know whether the rows are those of the fit."""
    either = work.function
    if not isinstance(either, EitherWay):
        return source.map(work, output)
    probe, as_new = either.probe, work._replace(function=either.new)
    table, name = _identity(source)
    then, name_then = _just_fitted.get(probe.first, (lambda: None, None))
    is_just_fitted = then() is table and name_then == name
    lengths = known_lengths(source)
    may_be_fitted = lengths is None or sum(lengths) == probe.first.n_rows
    if isinstance(source, MemorySource):
        if (start := 0 if is_just_fitted else probe.start_of(source.block)) is None:
            return source.map(as_new, output)
        return source.map(work._replace(function=partial(either.fitted_from, start)), output)

    assert isinstance(source, DaskSource)
    has_keys = all(own.key in (None, *source.labels) for own in probe.fitted.values())
    starts = [probe.first.files.get(v or "") for v in file_versions(source)] if has_keys else []
    may_be_part = lengths and len(lengths) == 1 and probe.first.parts_of(lengths[0])
    if not (may_be_fitted or may_be_part) and all(start is None for start in starts):
        return source.map(as_new, output)
    placing = Placing(source, work.columns, work.codable)
    if starts and (None not in starts or not (may_be_fitted or may_be_part)):
        placed = placing.at(starts)
    elif is_just_fitted and placing.is_stable:
        parts = (probe.first.parts.get(n, (0,))[0] for n in range(placing.n_partitions))
        placed = placing.at(list(accumulate(parts, initial=0)), probe)
    elif placing.n_partitions == 1:
        placed = placing.alone(probe)
    else:
        placed = placing.if_recognised(probe, starts)
    return placed.map(work._replace(columns={*work.columns, POSITION}), output)
