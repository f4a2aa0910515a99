"""Reading and writing tables and models."""

__all__: list[str] = []
