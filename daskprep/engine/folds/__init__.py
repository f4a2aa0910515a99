"""Splits of a table: taking their rows, and fitting on all of them in the same reads."""
