"""The engine: plans scans and runs them. Only this package computes with Dask."""
