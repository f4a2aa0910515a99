"""The bounded counter: exact for the commoner values, with a bound on what it has let go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from daskprep.stats.counts.sketch import Sketch
from daskprep.stats.counts.values import Counts, add_counts
from daskprep.table.text import count_codes


class Tally(NamedTuple):
    """No value's true count is over its count here, or 0, plus ``slack``."""

    kept: Counts
    """In no set order."""
    n_rows: int
    most_distinct: int
    slack: int = 0
    sketch: Sketch | None = None
    """Of all the distinct values, if some were dropped and their number matters."""

    @classmethod
    def of(cls, kept: Counts, n_rows: int | None = None) -> Tally:
        """Of exact counts. Gaps are among the rows only if ``n_rows`` says so."""
        return cls(kept, int(kept.counts.sum()) if n_rows is None else n_rows, len(kept.counts))

    @classmethod
    def of_codes(cls, codes: np.ndarray, values: pa.Array) -> Tally:
        """From positions among ``values``, with -1 for a gap."""
        return cls.of(Counts(values, count_codes(codes, len(values))))

    @classmethod
    def merged(cls, parts: Sequence[Tally]) -> Tally:
        kept, n_rows = add_counts([part.kept for part in parts]), sum(p.n_rows for p in parts)
        n_dropped = sum(part.most_distinct - len(part.kept.counts) for part in parts)
        is_sketched = any(part.sketch for part in parts)
        sketch = Sketch.union([part.sketched() for part in parts]) if is_sketched else None
        return cls(kept, n_rows, len(kept.counts) + n_dropped, sum(p.slack for p in parts), sketch)

    def sketched(self) -> Sketch:
        return self.sketch or Sketch.of(self.kept.values)

    def take(self, rows: np.ndarray) -> Tally:
        return self._replace(kept=Counts(self.kept.values.take(rows), self.kept.counts[rows]))

    def capped(self, cap: int) -> Tally:
        counts = self.kept.counts
        if len(counts) <= cap:
            return self
        cut = int(np.sort(counts)[-cap - 1])
        return self.take(np.flatnonzero(counts > cut))._replace(slack=self.slack + cut)

    def sketched_past(self, cap: int) -> Tally:
        """Past the cap, a sketch and the commonest quarter, as the kernel leaves numbers."""
        is_full = len(self.kept.counts) > cap
        return self._replace(sketch=self.sketched()).capped(cap // 4) if is_full else self
