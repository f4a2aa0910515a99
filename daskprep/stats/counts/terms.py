"""The letters, words and n-grams of text.

A regular expression costs far more by the match than by the byte. So Arrow classifies each
distinct character once, and the rest is arithmetic on bytes and on the words' codes.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from daskprep.stats.counts.commonest import Commonest
from daskprep.stats.counts.counter import Tally
from daskprep.stats.counts.values import Counts
from daskprep.table import Block, Label
from daskprep.table.text import as_text, positions_in

WORD_CHARACTER = r"[\pL\pM\pN_]"
PASSAGE_BYTES = 2**22

IN_WORD, LETTER, CAPITAL = 1, 2, 4
_PATTERNS = {IN_WORD: WORD_CHARACTER, LETTER: r"\pL", CAPITAL: r"[\p{Lu}\p{Lt}]"}
_FIRST_WIDE_BYTE, _FIRST_LEAD_BYTE = 0x80, 0xC0


def _flags_of(characters: pa.Array) -> np.ndarray:
    flags = np.zeros(len(characters), np.uint8)
    for flag, pattern in _PATTERNS.items():
        flags[pc.match_substring_regex(characters, pattern).to_numpy(zero_copy_only=False)] |= flag
    return flags


def _strings(offsets: np.ndarray, content: np.ndarray) -> pa.Array:
    return pa.LargeStringArray.from_buffers(
        len(offsets) - 1, *map(pa.py_buffer, (offsets, content))
    )


class Terms(NamedTuple):
    """Occurrences of terms, in reading order."""

    rows: np.ndarray
    codes: np.ndarray
    distinct: pa.Array


class Passage:
    """Consecutive rows of text. Gaps are read as empty."""

    def __init__(self, text: pa.LargeStringArray) -> None:
        self.text = text = text.fill_null("")
        _, offsets, content = text.buffers()
        edges = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
        self._bytes = np.frombuffer(content, np.uint8)[edges[0] : edges[-1]]
        self._edges = edges - edges[0]
        self._flags = self._classify()

    def _classify(self) -> np.ndarray:
        """The flags of each byte. A character's later bytes carry only IN_WORD."""
        ascii_flags = _flags_of(pa.array(map(chr, range(_FIRST_WIDE_BYTE))))
        flags = ascii_flags.take(self._bytes, mode="clip")
        wide = np.flatnonzero(self._bytes >= _FIRST_WIDE_BYTE)
        content = self._bytes[wide]
        edges = np.r_[np.flatnonzero(content >= _FIRST_LEAD_BYTE), len(wide)]
        characters = _strings(edges, content).dictionary_encode()
        found = _flags_of(characters.dictionary)[characters.indices.to_numpy()]
        flags[wide] = np.repeat(found & IN_WORD, np.diff(edges))
        flags[wide[edges[:-1]]] = found
        return flags

    def count(self, flag: int) -> np.ndarray:
        """By row, the characters that are a LETTER, or a CAPITAL."""
        counts = np.zeros(len(self.text))
        filled = np.flatnonzero(np.diff(self._edges))
        counts[filled] = np.add.reduceat(self._flags & flag, self._edges[filled], dtype=np.uint32)
        return counts / flag

    def words(self) -> Terms:
        """In lower case."""
        in_word = (self._flags & IN_WORD).view(bool)
        is_edge = np.diff(in_word, prepend=False, append=False)
        is_edge[self._edges] = True
        edges = np.flatnonzero(is_edge)
        # Between the edges lie words, and the stretches that part them.
        kept = np.flatnonzero(in_word.take(edges[:-1]))
        spelled = _strings(edges, self._bytes).take(kept).dictionary_encode()
        lower = pc.utf8_lower(spelled.dictionary).dictionary_encode()
        codes = lower.indices.to_numpy().take(spelled.indices.to_numpy())
        per_row = np.diff(edges.take(kept).searchsorted(self._edges))
        return Terms(
            np.arange(len(per_row), dtype=np.int32).repeat(per_row), codes, lower.dictionary
        )


def passage_rows(text: pa.LargeStringArray) -> list[slice]:
    """At least one run, each short enough to bound the working memory."""
    ends = np.cumsum(pc.binary_length(text).fill_null(0).to_numpy() + 1)
    cuts = np.flatnonzero(np.diff(ends // PASSAGE_BYTES)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(text)])]


def ngrams(
    words: Terms, lengths: Collection[int], vocabulary: pa.Array | None = None
) -> Iterator[Terms]:
    """For each length, the runs of so many words in a row; only of ``vocabulary`` if given."""
    rows, codes, distinct = words
    if vocabulary is not None:
        codes, distinct = positions_in(distinct, vocabulary).take(codes), vocabulary
    ends = np.flatnonzero(codes >= 0)
    terms = words if vocabulary is None else Terms(rows[ends], codes[ends], distinct)
    for length in range(1, max(lengths) + 1):
        if length > 1:
            continues = np.r_[(rows[1:] == rows[:-1]) & (codes[1:] >= 0), False][ends]
            ends = ends[continues] + 1
            longer, pairs = pd.factorize(
                terms.codes[continues] * np.int64(len(distinct)) + codes[ends]
            )
            start, last = np.divmod(pairs, max(len(distinct), 1))
            space = pa.scalar(" ", distinct.type)
            joined = pc.binary_join_element_wise(
                terms.distinct.take(start), distinct.take(last), space
            )
            terms = Terms(rows[ends], longer, joined)
        if length in lengths:
            yield terms


@dataclass(frozen=True)
class CommonestTerms(Commonest):
    lengths: range = range(1, 2)
    """In words."""

    name = "commonest terms"

    def count(self, block: Block, label: Label) -> Iterator[Tally]:
        text = as_text(block[label])
        for passage in (Passage(text[rows]) for rows in passage_rows(text)):
            by_length = ngrams(passage.words(), self.lengths)
            values, counts = zip(
                *(Tally.of_codes(t.codes, t.distinct).kept for t in by_length), strict=True
            )
            # Terms of different lengths never coincide, so there is nothing to add up.
            yield Tally.of(Counts(pa.concat_arrays(values), np.concatenate(counts)))
