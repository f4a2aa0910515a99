"""Numbers from free text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.base import clone

from daskprep.core.step import Outline, Step, Transform
from daskprep.estimators.base import Estimator, Options
from daskprep.stats.counts.terms import (
    CAPITAL,
    LETTER,
    WORD_CHARACTER,
    CommonestTerms,
    Passage,
    Terms,
    ngrams,
    passage_rows,
)
from daskprep.support.options import check_number
from daskprep.support.wording import counted, quoted
from daskprep.table import Block, Floats, Kind, Label, Labels, Schema
from daskprep.table.columns import as_labels
from daskprep.table.text import as_text, positions_in
from daskprep.table.threads import map_each

MAX_TERMS = 10_000
MAX_TERM_WORDS = 8


def _fenced(text: pa.Array) -> pa.Array:
    """With a mark at each end of every word, since Arrow's ``\\b`` knows only ASCII."""
    return pc.replace_substring_regex(text, f"{WORD_CHARACTER}+", "\x02\\0\x03")


def _count_phrase(text: pa.Array, phrase: str) -> np.ndarray:
    """Occurrences in lower-case text that neither start nor end inside a word."""
    counts = np.zeros(len(text))
    rows = pc.indices_nonzero(pc.match_substring(text, phrase)).to_numpy()
    counts[rows] = pc.count_substring(_fenced(text.take(rows)), _fenced(pa.scalar(phrase)).as_py())
    return counts


@dataclass(frozen=True, eq=False)
class CountedText(Transform):
    column: Label
    chars: tuple[str, ...]
    words: tuple[str, ...]
    terms: tuple[str, ...]

    @property
    def reads(self) -> Labels:
        return (self.column,)

    @cached_property
    def writes(self) -> Labels:
        counted_as = {"char": self.chars, "word": self.words, "term": self.terms}
        names = [f"{kind}_{item}" for kind, items in counted_as.items() for item in items]
        return tuple(f"{self.column}_{name}" for name in ("length", "capitals", *names))

    def apply(self, block: Block) -> Block:
        text = as_text(block[self.column])
        features = np.zeros((len(self.writes), block.n_rows))
        measures, of_chars, of_words, of_terms = np.split(
            features, np.cumsum([2, len(self.chars), len(self.words)])
        )

        def fill(rows: slice) -> None:
            passage = Passage(text[rows])
            measures[0, rows] = pc.utf8_length(passage.text)
            measures[1, rows] = passage.count(CAPITAL) / np.maximum(passage.count(LETTER), 1)
            for counts, char in zip(of_chars, self.chars, strict=True):
                counts[rows] = pc.count_substring(passage.text, char)
            if self.words or self.terms:
                words = passage.words()
                self._count_words(passage.text, words, of_words[:, rows])
                self._count_terms(words, of_terms, rows.start)

        map_each(fill, passage_rows(text))
        features[:, pc.indices_nonzero(text.is_null()).to_numpy()] = np.nan
        return block.expand({self.column: zip(self.writes, features, strict=True)})

    def _count_words(self, text: pa.Array, words: Terms, out: Floats) -> None:
        wanted = pc.utf8_lower(as_text(self.words))
        is_one_word = pc.match_substring_regex(wanted, f"^{WORD_CHARACTER}+$").to_pylist()
        lower = None if all(is_one_word) else pc.utf8_lower(text)
        for i, code in enumerate(positions_in(wanted, words.distinct)):
            if is_one_word[i]:
                out[i] = np.bincount(words.rows[words.codes == code], minlength=len(text))
            else:
                out[i] = _count_phrase(lower, wanted[i].as_py())

    def _count_terms(self, words: Terms, out: Floats, first_row: int) -> None:
        if not self.terms:
            return
        wanted = as_text(self.terms)
        split = pc.split_pattern(wanted, " ")
        lengths = set(split.value_lengths().to_pylist())
        for rows, codes, distinct in ngrams(words, lengths, split.flatten().unique()):
            which = positions_in(distinct, wanted).take(codes)
            cells = which * np.int64(out.shape[1]) + rows + first_row
            # ufunc.at is fast only in one dimension.
            np.add.at(out.reshape(-1), cells[which >= 0], 1.0)

    def describe(self) -> list[tuple[str, str]]:
        counted_as = {"character": self.chars, "word": self.words, "term": self.terms}
        return [("text", f"{self.column}: length and share of capitals")] + [
            ("text", f"{self.column}: {counted(len(items), noun)}: {quoted(items)}")
            for noun, items in counted_as.items()
            if items
        ]


class TextFeatures(Estimator):
    """Replace a text column ``c`` by its length, its share of capitals, and counts.

    The new columns are ``c_length`` (in code points), ``c_capitals`` (as a share of the letters),
    ``c_char_$``, ``c_word_you`` and ``c_term_...``. A word is a run of letters, marks, digits and
    underscores, in any script and either case. A gap gives NaN throughout.

    No scan without ``top_terms``. With it one, or two if the choice is close; it is exact, in
    bounded memory.

    Parameters
    ----------
    column : label, list or selector
        Each column is counted on its own.
    chars : str or list
        Count each of these characters. A list may hold longer pieces, such as ``"://"``.
    words : str or list
        Count each of these as a whole word or phrase. Like ``chars``, they are never patterns.
    top_terms : int
        Also count this many terms: the commonest in fit, ties going by code point.
    ngrams : (int, int)
        The fewest and the most words in a term.

    Attributes
    ----------
    terms_ : list
        The terms learned, sorted by code point.

    Examples
    --------
    >>> mail = pd.DataFrame({"s": ["WIN $$, you win", "Are you young?"]})
    >>> dp.TextFeatures("s", chars="$", top_terms=1).fit_transform(mail).round(2)
       s_length  s_capitals  s_char_$  s_word_you  s_term_win
    0      15.0        0.33       2.0         1.0         2.0
    1      14.0        0.09       0.0         1.0         0.0
    """

    def __init__(
        self,
        column: Label,
        *,
        chars: str | Sequence[str] = "$!",
        words: str | Sequence[str] = ("you",),
        top_terms: int = 0,
        ngrams: tuple[int, int] = (1, 1),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.column = column
        self.chars = chars
        self.words = words
        self.top_terms = top_terms
        self.ngrams = ngrams

    def _columns(self, schema: Schema) -> Labels:
        return schema.select(as_labels(self.column), Kind.FACTOR, user=self.title)

    def expand(self, schema: Schema) -> list[Step] | None:
        if len(columns := self._columns(schema)) == 1:
            return None
        return [clone(self).set_params(column=[label]) for label in columns]

    def _plan(self, schema: Schema, terms: tuple[str, ...] = ()) -> CountedText:
        [column] = self._columns(schema)
        chars = list(self.chars) if isinstance(self.chars, str) else self.chars
        return CountedText(column, _literals("chars", chars), _literals("words", self.words), terms)

    def needs(self, schema: Schema) -> list[CommonestTerms]:
        check_number("top_terms", self.top_terms, 0, MAX_TERMS, whole=True)
        if np.shape(self.ngrams) != (2,):
            raise ValueError(f"ngrams must be (fewest, most), not {self.ngrams!r}.")
        fewest, most = self.ngrams
        check_number("The first of ngrams", fewest, 1, MAX_TERM_WORDS, whole=True)
        check_number("The second of ngrams", most, fewest, MAX_TERM_WORDS, whole=True)
        columns, lengths = self._plan(schema).reads, range(fewest, most + 1)
        return [CommonestTerms(columns, self.top_terms, lengths=lengths)] if self.top_terms else []

    def outline(self, schema: Schema) -> Outline:
        plan = self._plan(schema)
        return Outline({}, dict.fromkeys(plan.writes, float), plan.reads, open=self.top_terms > 0)

    def learn(self, schema: Schema, *results: Any) -> Transform:
        return self._plan(schema, *(terms for found in results for terms in found.values()))

    @property
    def terms_(self) -> list[str]:
        return [term for transform in self.learned(CountedText) for term in transform.terms]


def _literals(option: str, given: Any) -> tuple[str, ...]:
    items = () if given is None else as_labels(given)
    if bad := [item for item in items if not (isinstance(item, str) and item)]:
        raise ValueError(f"{option} must hold text that is not empty, not {quoted(bad)}.")
    return tuple(map(str, items))
