import itertools
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

import daskprep as dp
from daskprep.stats.counts import commonest, terms
from tests.helpers import shuffled_cuts


def mail(*texts):
    return pd.DataFrame({"s": pd.Series(texts, dtype="str")})


def terms_in(text):
    runs = itertools.groupby(
        text.lower(), lambda c: unicodedata.category(c)[0] in "LMN" or c == "_"
    )
    words = ["".join(run) for is_word, run in runs if is_word]
    return [" ".join(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1)]


PIECES = [*"aAbéÉЖж中7_$.\n\0 —😀\u00a0\u0301", "  ", " a ", " b ", " You "]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(st.lists(texts | st.none(), min_size=1, max_size=25), st.integers(0, 99))
def test_every_feature_matches_plain_python_in_any_script(values, seed):
    totals = Counter(term for text in values for term in terms_in(text or ""))
    top = sorted(sorted(totals, key=lambda term: (-totals[term], term))[:4])
    step = dp.TextFeatures("s", chars="$.😀", words=["YOU", "ж"], top_terms=4, ngrams=(1, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(terms, "PASSAGE_BYTES", 40)
        patch.setattr(commonest, "KEPT_VALUES", 4)
        found = step.fit_transform(shuffled_cuts(mail(*values), seed)).compute()
    assert step.terms_ == top
    for text, row in zip(values, found.to_numpy(), strict=True):
        if text is None:
            assert np.isnan(row).all()
            continue
        capitals = sum(map(str.isupper, text)) / max(sum(map(str.isalpha, text)), 1)
        counts = [*map(text.count, "$.😀"), *map(terms_in(text).count, ["you", "ж", *top])]
        assert row.tolist() == [len(text), capitals, *counts]


@pytest.mark.parametrize("lengths", [(1, 1), (1, 2), (2, 3)])
def test_term_counts_match_scikit_learn(lengths):
    rng = np.random.default_rng(0)
    frame = mail(*(" ".join(f"W{w}," for w in rng.zipf(1.5, 20)) for _ in range(300)))
    step = dp.TextFeatures("s", top_terms=20, ngrams=lengths)
    found = step.fit_transform(frame).filter(like="_term_")
    vectorizer = CountVectorizer(ngram_range=lengths)
    counts = vectorizer.fit_transform(frame["s"])
    columns = [vectorizer.vocabulary_[term] for term in step.terms_]
    np.testing.assert_array_equal(found, counts[:, columns].toarray())
    assert sorted(found.sum()) == sorted(counts.sum(axis=0).flat)[-20:]


def test_words_and_characters_are_never_patterns():
    words = ["c++", "a.b", "don't", "free money", "(", "é"]
    frame = mail("C++ c++ abc++ a.b axb", "Don't! FREE money, carefree money ((", "é café [.*] ://")
    found = dp.TextFeatures("s", chars=["[", ".*", "://"], words=words).fit_transform(frame)
    assert found.iloc[:, 2:].to_numpy().tolist() == [
        [0, 0, 0, 2, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 1, 2, 0],
        [1, 1, 1, 0, 0, 0, 0, 0, 1],
    ]


def test_one_word_given_as_text_is_not_split_into_letters():
    names = dp.TextFeatures("s", chars="", words="win").fit(mail("a")).get_feature_names_out()
    assert names.tolist() == ["s_length", "s_capitals", "s_word_win"]


def test_terms_never_span_rows_and_new_words_break_them():
    fit = dp.TextFeatures("s", top_terms=9, ngrams=(2, 2)).fit(mail("a b", "c"))
    assert fit.terms_ == ["a b"]
    assert fit.transform(mail("a new b a", "b a b"))["s_term_a b"].tolist() == [0, 1]


def test_bytes_are_read_as_utf8():
    found = dp.TextFeatures("s").fit_transform(pd.DataFrame({"s": ["é".encode()]}))
    assert found["s_length"].tolist() == [1]


def test_a_categorical_is_read_as_its_text():
    frame, step = mail("Hi you", None, "Hi you", ""), dp.TextFeatures("s", top_terms=2)
    pd.testing.assert_frame_equal(
        step.fit_transform(frame.astype("category")), step.fit_transform(frame)
    )
