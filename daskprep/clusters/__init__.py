"""clusters."""

__all__: list[str] = []
