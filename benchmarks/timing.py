"""Contenders timed in turns."""

from __future__ import annotations

import gc
import math
import statistics
import time
import traceback
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dask
import distributed
import numpy as np

from benchmarks.answers import condense
from daskprep.engine.runtime.execute import active_client

ROUNDS = 5
# A contender that has used this long is not run again, so a slow peer runs once.
BUDGET_SECONDS = 30.0
# A turn repeats a job of milliseconds until it has lasted this long.
SHORTEST_TURN_SECONDS = 0.05


class SelfTimed(NamedTuple):
    """From another process, whose start is not to count."""

    answer: Any
    seconds: float


class Held(NamedTuple):
    """The computed partitions of a lazy answer, and that answer."""

    partitions: list[Any]
    lazy: Any


@dataclass
class Contender:
    run: Callable[[], Any]
    scheduler: Callable[[], AbstractContextManager[Any]] = nullcontext
    turns: list[float] = field(default_factory=list)
    """The seconds of each, starting with the one that warms up."""
    spent: float = 0.0
    answer: Any = None
    error: str | None = None

    @property
    def counted(self) -> list[float]:
        """All turns but the first, unless there was no other."""
        return self.turns[1:] or self.turns or [math.inf]

    @property
    def median(self) -> float:
        return statistics.median(self.counted)

    @property
    def best(self) -> float:
        return min(self.counted)

    def take_turn(self) -> None:
        gc.collect()
        times: list[float] = []
        try:
            with self.scheduler():
                while sum(times) < SHORTEST_TURN_SECONDS:
                    times.append(self._time_once())
            self.turns.append(statistics.median(times))
        except Exception as error:  # one broken job must not cost the rest of a long run
            traceback.print_exc()
            self.error = type(error).__name__

    def _time_once(self) -> float:
        start = time.perf_counter()
        answer = _materialise(self.run())
        seconds = time.perf_counter() - start
        if isinstance(answer, SelfTimed):
            answer, seconds = answer
        if isinstance(answer, Held):
            answer = answer.lazy
        if not self.spent:
            self.answer = condense(answer)
        self.spent += seconds
        return seconds


def _materialise(answer: Any) -> Any:
    """Compute all of a lazy result, and hold it in memory as an eager library would."""
    parts = answer if isinstance(answer, tuple) else (answer,)
    if not all(map(dask.is_dask_collection, parts)):
        return answer
    if not active_client():
        # On threads persist would hash every value, on one core, which no peer is made to do.
        return Held([dask.compute(*_pieces(part)) for part in parts], answer)
    # Optimised first, or persist loses track of the Parquet files that Dask merges.
    parts = dask.persist(*(p.optimize() if hasattr(p, "optimize") else p for p in parts))
    distributed.wait(distributed.futures_of(parts))
    return parts if isinstance(answer, tuple) else parts[0]


def _pieces(lazy: Any) -> list[Any]:
    pieces = lazy.to_delayed()
    return pieces.ravel().tolist() if isinstance(pieces, np.ndarray) else pieces


def race(
    contenders: Collection[Contender], rounds: int = ROUNDS, budget: float = BUDGET_SECONDS
) -> None:
    gc.collect()
    gc.freeze()  # so that collecting before each turn is quick
    for _ in range(1 + rounds):
        for contender in contenders:
            if contender.error is None and contender.spent < budget:
                contender.take_turn()
    gc.unfreeze()
