"""The engine: runs scans and maps tables. Only this package computes with Dask."""
