"""How the work is run, as opposed to what it finds."""

from __future__ import annotations

from dataclasses import dataclass

from daskprep.support.options import check_choice


@dataclass(frozen=True)
class Execution:
    """The options of everything that scans."""

    allow_parallel: bool = True
    """If False, run one task at a time."""
    foreach: bool = False
    """If True, read a few columns at a time where the statistics allow."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_choice(name, value, (False, True))

    def __and__(self, other: Execution) -> Execution:
        """The more frugal choice of each."""
        return Execution(
            self.allow_parallel and other.allow_parallel, self.foreach or other.foreach
        )
