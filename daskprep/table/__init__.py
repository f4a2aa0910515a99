"""Columns, blocks and schemas: what every other layer works on."""

from daskprep.table.block import Block
from daskprep.table.columns import Column, Floats, Kind, Label, Labels, Mask
from daskprep.table.frames import from_frame, to_frame
from daskprep.table.reader import BlockReader
from daskprep.table.schema import Schema

__all__ = [
    "Block",
    "BlockReader",
    "Column",
    "Floats",
    "Kind",
    "Label",
    "Labels",
    "Mask",
    "Schema",
    "from_frame",
    "to_frame",
]
