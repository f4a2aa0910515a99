"""formula."""

__all__: list[str] = []
