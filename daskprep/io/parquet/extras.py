"""What ``write`` adds to a footer because Parquet loses it: numeric labels, and categories."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from daskprep.table import Label


@dataclass(frozen=True)
class Extras:
    """Both are keyed by the column's name in the file."""

    labels: dict[str, Label] = field(default_factory=dict)
    categories: dict[str, pa.Array] = field(default_factory=dict)

    def encode(self) -> bytes:
        categories = {name: _to_text(levels) for name, levels in self.categories.items()}
        return json.dumps({"labels": self.labels, "categories": categories}).encode()

    @classmethod
    def decode(cls, content: bytes | None) -> Extras:
        if content is None:
            return cls()
        document = json.loads(content)
        categories = {name: _from_text(text) for name, text in document["categories"].items()}
        return cls(document["labels"], categories)

    @classmethod
    def shared(cls, pieces: list[Extras]) -> Extras:
        """Of a file made of these pieces: only the categories on which they all agree."""
        first = pieces[0]
        agreed = {
            name: levels
            for name, levels in first.categories.items()
            if all(piece.categories.get(name) == levels for piece in pieces)
        }
        return cls(first.labels, agreed)


def can_record(label: Any) -> bool:
    return isinstance(label, int | float) and not pd.isna(label)


def _to_text(levels: pa.Array) -> str:
    sink = pa.BufferOutputStream()
    table = pa.table({"levels": levels})
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return base64.b64encode(sink.getvalue()).decode()


def _from_text(text: str) -> pa.Array:
    table = pa.ipc.open_stream(base64.b64decode(text)).read_all()
    table.validate(full=True)
    return table["levels"].combine_chunks()
