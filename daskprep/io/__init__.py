"""Reading and writing tables and models."""

from daskprep.io.reading import read
from daskprep.io.writing import write

__all__ = ["read", "write"]
