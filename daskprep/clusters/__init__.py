"""Dask clusters described in YAML."""

from daskprep.clusters.config import cluster

__all__ = ["cluster"]
