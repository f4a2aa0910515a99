"""``apply`` reads a CSV as the model's was read."""

import random
from pathlib import Path

import pandas as pd
import pytest

import daskprep as dp
from daskprep.io.csv.spelling import Spelling
from tests.cli.test_cli import run, succeed

FEBRUARY_1 = pd.Timestamp("2024-02-01")
DAYS = pd.date_range(FEBRUARY_1, periods=2)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, content):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def fit(content, *flags):
    """A model that needs every column and changes none, so the output shows what was read."""
    put("train.csv", content)
    succeed("fit train.csv --method zv --save m.prep --overwrite", *flags)


def applied(content, *flags):
    put("new.csv", content)
    succeed("apply m.prep new.csv out --overwrite", *flags)
    return dp.read("out").compute().to_dict("list")


def refusal(content):
    put("new.csv", content)
    result = run("apply m.prep new.csv out")
    assert result.exit_code == 1, result.output
    return result.stderr


@pytest.mark.parametrize(
    ("train", "flags", "cell", "expected"),
    [
        (["01.31.2024", "01.30.2024"], [], "02.01.2024", FEBRUARY_1),
        (["31/01/2024", "30/01/2024"], [], "01/02/2024", FEBRUARY_1),
        (["31/01/2024", "30/01/2024"], [], "2024-02-01", FEBRUARY_1),
        (["31/01/2024", "30/01/2024"], [], "02/13/2024", pd.Timestamp("2024-02-13")),
        (["1/3/24", "2/3/24"], ["--date-format", "%d/%m/%y"], "1/2/24", FEBRUARY_1),
        (["45000", "45001"], ["--date-format=excel", "--type=x=M8[us]"], "45323", FEBRUARY_1),
        (["1,5", "2,5"], [], "1,250", 1.25),
        (["1,5", "2,5"], [], "1.250", 1250),
        (["1,5", "2,5"], [], "1.25", 1.25),
        (["2,310,500", "7"], [], "4,120", 4120),
        (["1", "2"], ["--decimal", ","], "1.250", 1250),
        (["1", "2"], ["--thousands", "'"], "1'250", 1250),
        (["1", "2"], [], "007", 7),
        (["$1.5", "$2"], ["--type", "x=float64"], "($3)", -3),
        (["1", "2"], ["--type", "x=str"], "1.10", "1.10"),
        (["a", "b"], ["--type", "x=category"], "1.10", "1.10"),
        (["US", "FR"], ["--na-values", "?"], "NA", "NA"),
        (["true", "false"], [], "1", True),
    ],
)
def test_a_cell_is_read_as_its_column_was(train, flags, cell, expected):
    fit(f"k;x\na;{train[0]}\nb;{train[1]}\n", *flags)
    assert applied(f"k;x\na;{cell}\n")["x"] == [expected]
    assert applied(f"Title\n\nx|k\n{cell}|a\n")["x"] == [expected]


def test_gaps_are_marked_as_they_were_and_flags_win():
    fit("k;x;day\na;1,5;31/01/2024\nb;2;30/01/2024\nc;-999;\n", "--na-values", "-999")
    assert pd.isna(applied("k;x;day\na;-999;\n")["x"][0])
    flags = ["--na-values", "?", "--decimal", ".", "--date-format", "%m/%d/%Y"]
    read = applied("k;x;day\na;-999;02/01/2024\nb;1,250;02/01/2024\n", *flags)
    assert (read["x"], read["day"]) == ([-999, 1250], [FEBRUARY_1] * 2)


@pytest.mark.parametrize(
    ("row", "parts"),
    [
        ("soon;1;;", ["'a'", "'soon'"]),
        ("12%;1;;", ["'a'", "--type 'a'='float64'"]),
        ("1;1;soon;", ["'c'", "'soon'"]),
        ("2.5;1.250;;", ["'b'", "--decimal"]),
        ("1;1;01/13/2024;01/02/2024", ["'d'", "--date-format"]),
        ("1;1;01.02.2024;", ["'c'", "--date-format"]),
    ],
)
def test_a_file_that_contradicts_the_model_is_refused_by_name(row, parts):
    fit("a;b;c;d\n1,5;2,5;31/01/2024;31/01/2024\n2;3;30/01/2024;30/01/2024\n")
    message = refusal(f"a;b;c;d\n{row}\n")
    assert all(part in message for part in parts), message


def test_a_date_that_reads_the_same_both_ways_teaches_no_order():
    fit("k,day\na,01/01/2024\nb,02/02/2024\n")
    assert "day or the month first" in refusal("k,day\na,01/02/2024\n")


def test_without_a_header_in_fit_there_is_none_in_apply():
    fit("cook,31,1\nclerk,45,0\n", "--no-header", "--y", "column_3")
    expected = {"column_1": ["nurse"], "column_2": [50]}
    assert applied("nurse,50\n") == expected
    assert applied("Monday\n\nnurse;50;1\n") == expected | {"column_3": [1]}
    assert applied("column_1,column_2\nnurse,50\n") == expected
    Path("out").rename("earlier")
    assert "4 columns and no header" in refusal("nurse,9,50,1\n")


@pytest.mark.parametrize(
    ("train", "flags"),
    [
        ("k x\nä 1\nb 2\n", ["--sep", " "]),
        ("made,by\nk,x\nä,1\nb,2\n", ["--skip-rows", "1"]),
        ("k,x\n,kg\nä,1\nb,2\n", ["--units"]),
        ("k,x\nä,1\nb,2\nTotal,3\n", ["--totals"]),
        ("k,x\nä,1\nb,2\nYhteensä,3\n", ["--totals"]),
        ("k,x\nä,1\nb,2\n".encode("cp1252"), ["--encoding", "cp1252"]),
    ],
)
def test_a_layout_carries_over_only_to_files_that_have_it(train, flags):
    fit(train, *flags)
    assert applied(train) == applied("k,x\nä,1\nb,2\n") == {"k": ["ä", "b"], "x": [1, 2]}


def test_other_units_and_totals_without_a_label_are_asked_about():
    fit("k,x\n,kg\na,1\nb,2\n,3\n", "--units", "--totals")
    assert "'lb', but the model's file had 'kg'" in refusal("k,x\n,lb\na,1\nb,2\n")
    assert "--no-totals" in refusal("k,x\na,1\nb,2\n")


@pytest.mark.parametrize(
    "cells",
    [
        ["+441234", "+15"],
        ["1.10", "1.1"],
        ["007", "8"],
        ["1e5", "2"],
        ["TRUE", "None"],
        ["01/02/2024", "1,250"],
        [1, 2**62],
        [1.5, -0.25],
    ],
    ids=str,
)
def test_ids_and_unknown_columns_come_out_as_they_went_in(cells):
    fit("id,x\n1,1\n2,2\n", "--id", "id")
    read = applied("id|x|extra\n" + "".join(f"{cell}|1|{cell}\n" for cell in cells))
    assert read["id"] == read["extra"] == cells


def test_an_id_is_no_predictor_whether_a_flag_or_the_recipe_names_it():
    put("train.csv", "a,b,x\n1.10,+1,1\n1.20,+2,3\n")
    put("r.yaml", "steps:\n- PreProcess: [center]\nids: [a]\n")
    for how in ("--method center --id a --id b", "--recipe r.yaml --id b"):
        succeed(f"fit train.csv {how} --save m.prep --overwrite")
        assert applied("a,b,x\n2,3,5\n") == {"a": ["2"], "b": ["3"], "x": [3]}
    assert "'c'" in run("fit train.csv --method center --id c --save n.prep").stderr


def test_a_model_from_pandas_knows_its_kinds_and_may_have_chosen_its_output():
    table = pd.DataFrame({"code": ["a", "b"], "x": [1.0, 3.0]})
    dp.PreProcess("center").set_output(transform="pandas").fit(table).save("m.prep")
    assert applied("code,x\n1.10,007\n") == {"code": ["1.10"], "x": [5]}


def test_a_model_from_an_array_takes_columns_by_position():
    dp.PreProcess("center").fit(pd.DataFrame({"x": [1.0, 3.0]}).to_numpy()).save("m.prep")
    assert list(applied("x\n2.50\n").values()) == [[0.5]]


def test_any_row_of_the_training_file_is_read_alone_as_it_was_among_the_others():
    draw = random.Random(0)
    for marks, day in [(",.", "%m/%d/%Y"), (".,", "%d.%m.%Y"), (",.", "%d-%m-%Y")]:
        sizes = [1234567.5, *(draw.randrange(1, 9999) / draw.choice([1, 1000]) for _ in range(4))]
        days = [pd.Timestamp(2024, 1, 31), *(FEBRUARY_1 + pd.Timedelta(days=n) for n in range(4))]
        spelled = [f"{size:,.10g}".translate(str.maketrans(",.", marks)) for size in sizes]
        rows = [f"{size};{when:{day}}\n" for size, when in zip(spelled, days, strict=True)]
        fit("x;day\n" + "".join(rows))
        for row, size, when in zip(rows, sizes, days, strict=True):
            assert applied("x;day\n" + row) == {"x": [size], "day": [when]}


@pytest.mark.parametrize(
    "spelling",
    [[], {"sep": ";;"}, {"na_values": [1]}, {"columns": {"x": 1}}, {"width": True}],
    ids=str,
)
def test_a_damaged_record_of_the_spelling_is_refused(spelling):
    with pytest.raises(ValueError, match="record of its CSV file is damaged"):
        Spelling.from_data(spelling)


@pytest.mark.parametrize("steps", [[dp.Expect()], [dp.DummyVars()], [dp.Expect(), dp.PoolRare()]])
def test_a_level_that_the_model_knows_is_neither_trimmed_nor_a_gap(steps):
    jobs = pd.DataFrame({"job": [" Private", "State ", "State", "NA"] * 50, "age": [1, 2] * 100})
    (model := dp.Recipe(steps).fit(jobs)).save("m.prep")
    strict = ["--strict"] if isinstance(steps[0], dp.Expect) else []
    assert applied(jobs.to_csv(index=False), *strict) == model.transform(jobs).to_dict("list")


def test_other_cells_are_still_trimmed_and_given_gaps_win():
    dp.Expect().fit(pd.DataFrame({"job": [" a", "NA"] * 9, "age": 1})).save("m.prep")
    jobs = applied("job,age\n a,1\n b,1\nNA,1\n", "--na-values", "NA")["job"]
    assert jobs[:2] == [" a", "b"]
    assert pd.isna(jobs[2])


def test_an_id_is_the_same_in_csv_output():
    fit("id,x\n1,1\n2,2\n", "--id", "id")
    put("new.csv", "id,x\n+441234,1\n1.10,2\n")
    succeed("apply m.prep new.csv out.csv")
    assert pd.read_csv("out.csv", dtype=str).id.tolist() == ["+441234", "1.10"]


@pytest.mark.parametrize(
    ("levels", "cell"),
    [([1, 2], "2"), ([0.5, 1.1], "1.10"), ([False, True], "TRUE"), (DAYS, "2024-02-02")],
)
def test_a_categorical_that_is_not_text_is_read_as_its_levels_are(levels, cell):
    dp.DummyVars().fit(pd.DataFrame({"c": pd.Categorical(levels)})).save("m.prep")
    assert list(applied(f"c\n{cell}\n").values()) == [[0], [1]]


def test_a_flag_adds_to_ids_that_the_recipe_selects():
    put("train.csv", "a_id,b,x\n1,1,1\n2,2,3\n")
    put("r.yaml", "steps:\n- PreProcess: [center]\nids: dp.select.matches('_id$')\n")
    succeed("fit train.csv --recipe r.yaml --id b --save m.prep")
    assert applied("a_id,b,x\n1.10,3,5\n") == {"a_id": ["1.10"], "b": [3], "x": [3]}


@pytest.mark.parametrize(
    ("train", "new"),
    [
        ("x;g\n1,5;a\n2,5;b\n", "x,g\n1.500,a\n"),
        ("x,g\n1.5,a\n2.5,b\n", "x;g\n1,500;a\n"),
    ],
)
def test_a_file_with_another_separator_is_not_given_thousands_on_the_models_word(train, new):
    fit(train)
    assert "decimals or thousands" in refusal(new)
    assert applied(new.replace("500", "50"))["x"] == [1.5]


def test_a_column_that_the_model_drops_may_hold_anything():
    fit("flat,x\n1,1\n1,2\n")
    assert applied("flat,x\nunknown,5\n") == {"x": [5]}
