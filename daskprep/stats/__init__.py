"""Statistics: small states that partitions compute and merge. Nothing here knows Dask."""
