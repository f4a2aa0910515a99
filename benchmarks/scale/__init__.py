"""Checks of memory, graph size, scaling and lost workers. Each has ``measure`` and ``main``."""
