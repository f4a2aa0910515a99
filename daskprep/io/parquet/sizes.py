"""How large row groups are once decoded. A footer counts repeated text only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

from daskprep.io.parquet.footers import Footer, RowGroup, Text
from daskprep.io.parquet.opening import BUFFER_BYTES, open_file, parquet_file, read_metadata
from daskprep.io.parquet.pages import Window, start_of
from daskprep.io.stores import is_local

_SAMPLE_ROWS = 64


def with_text_counted(
    filesystem: Any, footers: Sequence[Footer], left_out: Set[str]
) -> list[Footer]:
    """Of the chunks that look alike in the footers, one is measured.

    ``left_out`` are the columns that are not read, or stay codes.
    """
    examples: dict[Text, tuple[int, int]] = {}
    for number, footer in enumerate(footers):
        for group, row_group in enumerate(footer.row_groups):
            for text, _ in row_group.texts:
                if text.path not in left_out:
                    examples.setdefault(text, (number, group))
    by_file = defaultdict(list)
    for text, (number, group) in examples.items():
        by_file[number].append((group, text))
    widths: dict[Text, float] = {}
    for number, chunks in by_file.items():
        widths |= _widths(filesystem, footers[number], chunks)

    def counted(group: RowGroup) -> RowGroup:
        more = sum(n_values * widths.get(text, 0) for text, n_values in group.texts)
        return RowGroup(group.n_rows, group.n_bytes + int(more))

    return [replace(footer, row_groups=list(map(counted, footer.row_groups))) for footer in footers]


def _widths(filesystem: Any, footer: Footer, chunks: list[tuple[int, Text]]) -> dict[Text, float]:
    """The bytes that each value adds to those that the file holds for it."""
    widths = {}
    with open_file(filesystem, footer.file) as source:
        metadata = read_metadata(filesystem, footer.file, source)
        parquet = parquet_file(source, metadata, frozenset(), BUFFER_BYTES)
        for group, text in chunks:
            chunk = metadata.row_group(group).column(text.position)
            first = Window(source, chunk).page_at(start_of(chunk))
            width = first.decompressed_bytes / max(first.n_values, 1) if first.is_dictionary else 0
            # The commonest value may be far longer than the mean. On a store, looking would cost
            # whole pages of a column that may never be used.
            if is_local(filesystem) and text.path in footer.layout.schema.names:
                rows = parquet.iter_batches(_SAMPLE_ROWS, [group], [text.path], use_threads=False)
                sample = next(rows)[text.path]
                sample = sample.dictionary_decode() if hasattr(sample, "dictionary") else sample
                width = max(width, sample.nbytes / len(sample))
            widths[text] = max(0, width - max(8, chunk.total_uncompressed_size / chunk.num_values))
    return widths
