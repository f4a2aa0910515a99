"""Dask frames: what their expressions show, and mapping them within the budget."""
