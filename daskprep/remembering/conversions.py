"""Keeping the Parquet copy of each CSV file, so that only those that change are parsed again.

How a file is parsed depends on what the files before it showed of each column. So a copy is named
by its file and by the state of the parsers before it, and it holds their state after it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from daskprep.io.csv.columns import ColumnParser
from daskprep.io.csv.convert import Conversion
from daskprep.io.csv.dialect import Dialect
from daskprep.io.csv.evidence import Evidence
from daskprep.io.files import File, open_binary
from daskprep.io.stores import details_of, version_of
from daskprep.remembering.entries import Entries
from daskprep.stats.base import UNKNOWN
from daskprep.table.fingerprint import fingerprint


def convert_once(
    entries: Entries, conversion: Conversion, file: File, convert: Callable[[], Dialect]
) -> None:
    """Leaves the conversion as ``convert`` would."""
    before = {label: parser.evidence for label, parser in conversion.parsers.items()}
    name = _name(entries, conversion, file)
    if name is None:
        convert()
        return
    first = len(conversion.written)
    if _restored(entries, name, conversion, file):
        _name_copies(conversion, first, name)
        return
    dialect = convert()
    details = details_of(conversion.listing.filesystem, file.path)
    if details is None or version_of(details) != file.version:
        return
    copies = _name_copies(conversion, first, name)
    # Otherwise the last copies would push the first out, and the statistics with them.
    if sum(copy.size for copy in conversion.written) > entries.store.max_bytes // 2:
        return
    for copy in copies:
        with open_binary(conversion.stage.filesystem, copy.path) as content:
            entries.put(copy.content, np.frombuffer(content.read(), np.uint8))
    states = {
        label: (_own_state(parser, file), parser.evidence is before.get(label))
        for label, parser in conversion.parsers.items()
    }
    entries.put(name, (dialect, states, conversion.totals.label, len(copies)))


def _name(entries: Entries, conversion: Conversion, file: File) -> str | None:
    if not file.version:
        return None
    # Whether cells have been tidy so far only says what to try first.
    states = [
        {**vars(parser), "_is_tidy": None, "evidence": parser.evidence and _gist(parser.evidence)}
        for parser in conversion.parsers.values()
    ]
    dtypes = {label: repr(dtype) for label, dtype in conversion.dtype.items()}
    asked = conversion.columns, dtypes, conversion.options, conversion.expected
    protocol = conversion.listing.filesystem.protocol
    return entries.name(protocol, file, asked, states, conversion.totals.label)


def _gist(evidence: Evidence) -> tuple[Any, ...]:
    """All that bears on the next file. Which files gave it does not."""
    return replace(evidence, proofs={}, doubts={}), bool(evidence.proofs)


def _own_state(parser: ColumnParser, file: File) -> dict[str, Any]:
    """Without what other files have shown."""
    if found := parser.evidence:
        proofs = {path: where for path, where in found.proofs.items() if path == file.path}
        doubts = {path: cell for path, cell in found.doubts.items() if path == file.path}
        found = replace(found, proofs=proofs, doubts=doubts)
    return {**vars(parser), "evidence": found}


def _copy_name(name: str, number: int) -> str:
    return fingerprint([name, number]) or ""


def _name_copies(conversion: Conversion, first: int, name: str) -> list[File]:
    """Their paths differ from run to run, so their statistics go by these names."""
    conversion.written[first:] = copies = [
        copy._replace(content=_copy_name(name, number))
        for number, copy in enumerate(conversion.written[first:])
    ]
    return copies


def _restored(entries: Entries, name: str, conversion: Conversion, file: File) -> bool:
    if (entry := entries.get(name)) is UNKNOWN:
        return False
    dialect, states, totals_label, n_copies = entry
    first = len(conversion.written)
    for number in range(n_copies):
        if (content := entries.get(_copy_name(name, number))) is UNKNOWN:
            del conversion.written[first:]
            return False
        with conversion.adding(file) as path, conversion.stage.create(path) as copy:
            copy.write(content.data)
    conversion.meet(file, dialect)
    conversion.totals.label = totals_label
    for label, (state, goes_on) in states.items():
        parser = conversion.parsers[label]
        if goes_on and (so_far := parser.evidence):
            so_far.proofs |= state["evidence"].proofs
            so_far.doubts |= state["evidence"].doubts
            state["evidence"] = so_far
        vars(parser).update(state)
    return True
