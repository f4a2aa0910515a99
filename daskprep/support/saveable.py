"""The classes that a model file may name."""

from __future__ import annotations

from typing import Any, ClassVar


class Saveable:
    """Subclasses can be saved. Loading looks names up here, and never imports anything."""

    known: ClassVar[dict[str, type[Saveable]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Saveable.known[cls.saved_name()] = cls

    @classmethod
    def saved_name(cls) -> str:
        """Our own classes go by their bare name, so that they can move between modules."""
        is_ours = cls.__module__.startswith("daskprep.")
        return cls.__name__ if is_ours else f"{cls.__module__}.{cls.__qualname__}"
