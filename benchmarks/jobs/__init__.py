"""Every job, with its peers and their goals. Each file here has a list ``JOBS``."""

from importlib import import_module
from pkgutil import iter_modules

_FILES = sorted((file.name for file in iter_modules(__path__)), key=lambda n: n != "main_job")
JOBS = [job for name in _FILES for job in import_module(f"{__name__}.{name}").JOBS]
PEER_PACKAGES = ("polars", "polars-ds", "duckdb", "dask-ml", "formulaic")
