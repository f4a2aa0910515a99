"""Comparing new data with what a fit saw."""
