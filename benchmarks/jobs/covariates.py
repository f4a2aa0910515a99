"""Splits, text, levels, dates, derived columns and a whole recipe."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import daskprep as dp
from benchmarks import generators
from benchmarks.answers import close, equal
from benchmarks.features import Call, Fit, Script, fit_transform, fresh_path
from benchmarks.job import Job, Peer
from benchmarks.jobs.formulas import MIXED
from benchmarks.tables import FACTORS, GAPS, Files, Table

TEXT = Table(generators.text, 100_000, 30)
TRAIN_SHARE = 0.75
TOP_TERMS = 30
ZONE = "America/New_York"
DERIVED = {"ratio": "x0 / x1", "size": "log(x2) + sqrt(x3)", "large": "x0 > 1"}


def split_with_sklearn(files: Files) -> tuple[pd.DataFrame, ...]:
    frame = files.pandas()
    parts = train_test_split(frame, train_size=TRAIN_SHARE, stratify=frame["g1"], random_state=0)
    return tuple(parts)


def same_strata(ours: tuple[pd.DataFrame, ...], theirs: tuple[pd.DataFrame, ...]) -> None:
    counts = [train["g1"].value_counts().sort_index() for train, _ in (ours, theirs)]
    assert (counts[0] - counts[1]).abs().max(skipna=False) <= 1, "caret rounds each stratum up"
    outcomes = [np.sort(np.r_[train["y"], test["y"]]) for train, test in (ours, theirs)]
    assert np.array_equal(*outcomes), "each row belongs in exactly one part"


def counts_with_pandas(files: Files) -> pd.DataFrame:
    text = files.pandas()["text"]
    capitals = text.str.count("[A-ZÉ]") / text.str.count("[A-ZÉa-zé]")
    counts = [text.str.count(pattern) for pattern in (r"\$", "!", r"(?i)\byou\b")]
    return pd.concat([text.str.len(), capitals, *counts], axis=1)


def terms_with_sklearn(files: Files) -> pd.DataFrame:
    vectorizer = CountVectorizer(max_features=TOP_TERMS)
    counts = vectorizer.fit_transform(files.pandas()["text"])
    return pd.DataFrame(counts.toarray(), columns=vectorizer.get_feature_names_out())


def same_terms(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    theirs = theirs.add_prefix("text_term_")
    shared = theirs.columns.intersection(ours.columns)
    assert len(shared) >= TOP_TERMS - 1, "only a tie for the last place may go either way"
    close(ours[shared], theirs[shared])


def pool_with_sklearn(files: Files) -> np.ndarray:
    return OrdinalEncoder(min_frequency=0.01).fit_transform(files.pandas())


def same_groups(ours: pd.DataFrame, theirs: np.ndarray) -> None:
    """The same rows share a level, whatever it is called."""
    equal([x.factorize()[0] for _, x in ours.items()], [pd.factorize(x)[0] for x in theirs.T])


def modes_with_sklearn(files: Files) -> np.ndarray:
    return SimpleImputer(strategy="most_frequent").fit_transform(files.pandas())


def same_flags(ours: pd.DataFrame, theirs: np.ndarray) -> None:
    close(ours.filter(like="_missing"), theirs)


def date_parts_with_pandas(files: Files) -> pd.DataFrame:
    return _parts(files.pandas()["t0"].dt)


def zoned_date_parts_with_pandas(files: Files) -> pd.DataFrame:
    return _parts(in_utc(files.pandas())["t0"].dt.tz_convert(ZONE).dt)


def in_utc(frame: Any) -> Any:
    return frame.assign(t0=frame["t0"].dt.tz_localize("UTC"))


def _parts(dates: Any) -> pd.DataFrame:
    return pd.concat([dates.year, dates.month, dates.dayofweek, dates.hour], axis=1)


def same_table(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    assert list(ours) == list(theirs), "these names are clean already"
    close(ours["x0"], theirs["x0"])


def derive_with_pandas(files: Files) -> pd.DataFrame:
    return files.pandas().eval("\n".join(f"{name} = {text}" for name, text in DERIVED.items()))


def same_derived(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    close(ours[list(DERIVED)], theirs[list(DERIVED)])


def recipe_with_sklearn(files: Files) -> np.ndarray:
    encode = make_column_transformer(
        (SimpleImputer(strategy="median"), lambda frame: frame.columns.drop(["g0", "g1", "y"])),
        (OneHotEncoder(sparse_output=False), ["g0", "g1"]),
    )
    return encode.fit_transform(files.pandas())


def write_csv(data: Any) -> Path:
    dp.write(data, path := fresh_path(".csv"))
    return path


def write_csv_with_pandas(files: Files) -> Path:
    files.pandas().to_csv(path := fresh_path(".csv"), index=False)
    return path


RECIPE = {
    "Drop": {"columns": ["y"]},
    "PreProcess": {"method": "medianImpute"},
    "DummyVars": {},
}

JOBS = [
    Job(
        "create_data_partition",
        MIXED,
        Call("create_data_partition", {"y": "g1", "p": TRAIN_SHARE}),
        [Peer("scikit-learn", split_with_sklearn, same_strata)],
    ),
    Job(
        "TextFeatures, counts",
        replace(TEXT, rows=300_000),
        fit_transform("TextFeatures", column="text"),
        [Peer("pandas", counts_with_pandas)],
    ),
    Job(
        "TextFeatures, top terms",
        TEXT,
        fit_transform("TextFeatures", column="text", top_terms=TOP_TERMS),
        [Peer("scikit-learn", terms_with_sklearn, same_terms)],
    ),
    Job(
        "PoolRare",
        Table(generators.long_tails, 1_000_000, 3),
        fit_transform("PoolRare"),
        [Peer("scikit-learn", pool_with_sklearn, same_groups)],
    ),
    Job(
        "FillLevels",
        replace(FACTORS, rows=1_000_000, gappy_columns=6),
        fit_transform("FillLevels", strategy="mode"),
        [Peer("scikit-learn", modes_with_sklearn, equal)],
    ),
    Job(
        "FlagMissing",
        GAPS,
        fit_transform("FlagMissing"),
        [Peer("scikit-learn", lambda f: MissingIndicator().fit_transform(f.numpy()), same_flags)],
    ),
    Job(
        "DateParts",
        Table(generators.dates, 8_000_000, 1),
        fit_transform("DateParts", columns=["t0"]),
        [Peer("pandas", date_parts_with_pandas, goal=None)],
    ),
    Job(
        "DateParts, in a zone",
        Table(generators.dates, 4_000_000, 1),
        Script(lambda data: dp.DateParts(["t0"], tz=ZONE).fit_transform(in_utc(data))),
        [Peer("pandas", zoned_date_parts_with_pandas, goal=None)],
    ),
    Job(
        "CleanNames",
        MIXED,
        fit_transform("CleanNames"),
        [Peer("pandas", Files.pandas, same_table, goal=None)],
    ),
    Job(
        "Derive",
        MIXED,
        fit_transform("Derive", columns=DERIVED),
        [Peer("pandas", derive_with_pandas, same_derived, goal=None)],
    ),
    Job(
        "Drop",
        MIXED,
        fit_transform("Drop", columns=["g0", "g1"]),
        [Peer("pandas", lambda files: files.pandas().drop(columns=["g0", "g1"]), goal=None)],
    ),
    Job(
        "Recipe: drop, impute, dummies",
        replace(MIXED, rows=1_000_000, gappy_columns=2),
        Fit(RECIPE, transform=True),
        [Peer("scikit-learn", recipe_with_sklearn)],
    ),
    Job(
        "write CSV",
        replace(MIXED, rows=250_000),
        Script(write_csv),
        [Peer("pandas", write_csv_with_pandas, equal, goal=None)],
    ),
]
