"""Steps, the planner that fits them and the fit that it gives. Nothing here knows Dask."""
