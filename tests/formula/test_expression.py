"""The language that formulas and Derive share."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daskprep as dp

ROWS = pd.DataFrame(
    {
        "x": [-7, 2, np.nan],
        "n": pd.array([1, None, 3], "Int8"),
        "s": pd.array(["Ab ", "é", None], "string"),
        "g": pd.Categorical(["é", "é", "u"]),
        "b": pd.array([True, False, None]),
        "o": np.array([True, None, False], object),
        "day": pd.to_datetime(["2020-01-01", None, "2020-01-03"]),
    }
)


def derive(expression, data=ROWS):
    return dp.Derive({"z": expression}).fit_transform(data)["z"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-x^2", [-49, -4, None]),
        ("2^3^2 - 2**-1", [511.5] * 3),
        ("10 - n - 1 + 8 / 2 / 2", [10, None, 8]),
        ("n * 100L * n", [100, None, 900]),
        ("x %% 3 + x %/% 3", [-1, 2, None]),
        ("2 * x %% 3 - 2 * x % 3", [3, 3, None]),
        ("1 / (x - 2)", [-1 / 9, np.inf, None]),
        ("sqrt(x + 2)", [None, 2, None]),
        ("x > 0", [False, True, None]),
        ("!x > 0", [True, False, None]),
        ("x < 0 & n > 0", [True, False, None]),
        ("b or n == 3", [True, None, True]),
        ("not b and o", [False, None, False]),
        ("b + TRUE", [2, 1, None]),
        ("s == g", [False, True, None]),
        ("g != 'u'", [True, True, False]),
        ("s %in% c('é', 'q')", [False, True, None]),
        ("x %in% c(-7, 1)", [True, False, None]),
        ("is.na(s) | is.na(day)", [False, True, True]),
        ("ifelse(b, n, NA)", [1, None, None]),
        ("ifelse(no = s, yes = 'y', x > 0)", ["Ab ", "y", None]),
        ("ifelse(TRUE, 'it\\'s', g)", ["it's"] * 3),
        ("coalesce(x, n)", [-7, 2, 3]),
        ("coalesce(s, 'none')", ["Ab ", "é", "none"]),
        ("pmax(x, 0, n)", [1, None, None]),
        ("round(x / 3, 1) + round(2.5)", [-2.3 + 2, 2.7, None]),
        ("log(abs(x) * 2, base = 2) > 2.5", [True, False, None]),
        ("nchar(trimws(s))", [2, 1, None]),
        ("startsWith(toupper(s), 'É')", [False, True, None]),
    ],
)
def test_an_expression_means_what_it_does_in_r_and_gaps_propagate(expression, expected):
    assert derive(expression).to_numpy(object, na_value=None).tolist() == expected


def test_a_column_hides_the_constant_of_the_same_name():
    assert derive("T * pi", pd.DataFrame({"T": [2]})).tolist() == [2 * np.pi]


@pytest.mark.parametrize(
    ("expression", "message", "underlined"),
    [
        ("x - mean(x)", "aggregate", "mean(x)"),
        ("x - x.mean()", "aggregate", "x.mean()"),
        ("max(x, 0)", "pmax", "max(x, 0)"),
        ("np.log(x)", "Did you mean 'log'", "np.log(x)"),
        ("1 + s", "s is text", "s"),
        ("g == 1", "in quotes", "1"),
        ("day > 1", "DateParts", "day"),
        ("x = 1", "==", "="),
        ("0 < x < 5", "do not chain", "<"),
        ("x[0]", "no meaning", "["),
        ("ifelse(b, 1)", "lacks its argument 'no'", "ifelse(b, 1)"),
        ("abs(x, n)", "too many", "n"),
        ("x %in% n", "a constant", "n"),
    ],
)
def test_a_mistake_is_explained_and_underlined(expression, message, underlined):
    with pytest.raises(ValueError, match=f"column 'z'.*{message}") as raised:
        derive(expression)
    _, text, marks = str(raised.value).splitlines()
    assert text[marks.index("^") : len(marks)] == underlined


def test_an_error_spells_out_control_characters():
    with pytest.raises(ValueError) as raised:
        derive("x + `\x1b[2J`")
    assert "\x1b" not in str(raised.value)


@pytest.mark.parametrize("code", ["open({!r}, 'w')", "x.to_csv({!r})", "eval('open')({!r}, 'w')"])
def test_python_is_refused_and_not_run(code, tmp_path):
    code = code.format(str(tmp_path / "written"))
    for estimator in dp.Derive({"z": code}), dp.ModelMatrix(f"~ {code}"):
        with pytest.raises(ValueError, match=r"not an allowed function|Unexpected"):
            estimator.fit(ROWS)
    assert not list(tmp_path.iterdir())


ATOMS = [*ROWS, ".", "0", "1", "2", ".5", "1e999", "'é'", "NA", "TRUE", "`x`", "nothing"]
OPERATORS = "+ + - * / ^ : %in% %% // == != < & |".split()  # noqa: SIM905
CALLS = [
    *("I", "", "-", "!", "log", "round", "ifelse", "coalesce", "pmin", "is.na", "nchar"),
    *("contains", "c", "factor", "bs", "ns", "mean"),
]
well_formed = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds(
            "{}({})".format, st.sampled_from(CALLS), st.lists(inner, max_size=3).map(",".join)
        )
    ),
    max_leaves=6,
)
jumbled = st.lists(st.sampled_from([*ATOMS, *OPERATORS, *CALLS, *"(),=~`'\\ "])).map("".join)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=400)
@given(well_formed | jumbled | st.text(st.characters(codec=None)))
def test_any_text_gives_a_result_or_a_clear_error(text):
    for estimator in dp.Derive({"z": text}), dp.ModelMatrix(f"~ {text}"), dp.DummyVars(text):
        try:
            result = estimator.fit_transform(ROWS)
        except ValueError as error:
            # Subclasses come from NumPy or Arrow, and speak of their concerns, not the user's.
            assert type(error) is ValueError
            assert "^" in str(error) or "column" in str(error).lower()
        else:
            assert len(result) == len(ROWS)
            assert result.dtypes.equals(estimator.transform(ROWS[:0]).dtypes)


arithmetic = st.recursive(
    st.sampled_from(["x", "y"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner)
        | st.builds(str.format, st.sampled_from(["({})", "-{}", "abs({})"]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=100)
@given(arithmetic)
def test_arithmetic_groups_as_it_does_in_python(text):
    columns = {"x": np.array([1.5, -2, 0]), "y": np.array([0.7, 3, np.nan])}
    with np.errstate(all="ignore"):
        expected = eval(text, dict(columns))
    np.testing.assert_array_equal(derive(text, pd.DataFrame(columns)), expected)
