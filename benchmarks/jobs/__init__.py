"""Every job, with its peers and their goals."""

from benchmarks.jobs import association, covariates, diagnostics, formulas, main_job, methods

JOBS = [*main_job.JOBS, *diagnostics.JOBS, *methods.JOBS, *formulas.JOBS, *covariates.JOBS]
JOBS += association.JOBS
PEER_PACKAGES = ("polars", "duckdb", "dask-ml", "formulaic")
