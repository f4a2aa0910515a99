import bz2
import csv
import gzip
import lzma
import os
import subprocess
import sys
import tempfile
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import daskprep as dp
from daskprep.io.csv import convert, rows
from tests.helpers import cut, every_layout

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PLAIN = "id,name,price,day\n007,Ann,1234.5,2024-01-15\n012,Zoë,,2024-02-03\n"
EXPECTED = pd.DataFrame(
    {
        "id": ["007", "012"],
        "name": ["Ann", "Zoë"],
        "price": [1234.5, None],
        "day": pd.to_datetime(["2024-01-15", "2024-02-03"]).as_unit("us"),
    }
)
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a file of a few hundred rows has a first block and a last."""
    monkeypatch.setattr(rows, "BLOCK_CHARS", 256)
    monkeypatch.setattr(rows, "_SAMPLE_CHARS", 64)
    monkeypatch.setattr(rows, "_MOST_BLOCKS", 2)
    monkeypatch.setattr(convert, "FILE_BYTES", 1024)


def read(content, path="in.csv", **options):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    frame = dp.read(path, **options)
    table = frame.compute()
    assert table.dtypes.to_dict() == frame.dtypes.to_dict()
    return table


def column(*cells, **options):
    return read("".join(f"k,{cell}\n" for cell in ("x", *cells)), **options).x


SPELLINGS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": PLAIN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN[:-1],
    "title": "Sales\n" + PLAIN,
    "title with a comma": "Sales, by day\n\n" + EUROPEAN,
    "padded title": "Sales,,,\n,,,\n" + PLAIN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": PLAIN.replace("\n", "\n\n  \n,,,\n,\n"),
    "separator at the end": PLAIN.replace("\n", ",\n"),
    "spaces": PLAIN.replace(",", " , "),
    "spaces before quotes": PLAIN.replace(",", ", ").replace("Ann", '"Ann"'),
    "all quoted": '"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "day first": PLAIN.replace("2024-01-15", "15/01/2024").replace("2024-02-03", "03/02/2024"),
    "month first": PLAIN.replace("2024-01-15", "1/15/2024").replace("2024-02-03", "2/3/2024"),
    "month names": PLAIN.replace("2024-01-15", "15 Jan 2024").replace("2024-02-03", "3 Feb 2024"),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert_frame_equal(read(content), EXPECTED)


@pytest.mark.parametrize(("ending", "library"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_cut_ones_refused(ending, library):
    packed = library.compress(PLAIN.encode())
    assert_frame_equal(read(packed, f"in.csv.{ending}"), EXPECTED)
    with pytest.raises(ValueError, match="damaged or cut short"):
        read(packed[:-12], f"cut.csv.{ending}")


@pytest.mark.parametrize(
    ("content", "cause", "options"),
    [
        (PLAIN.encode("cp1252"), "not UTF-8.*encoding=", {"encoding": "cp1252"}),
        (PLAIN.encode("utf-16"), "not UTF-8.*encoding=", {"encoding": "utf-16"}),
        ("a,b,c\n" + PLAIN, "where the header.*skip_rows=1", {"skip_rows": 1}),
        (
            PLAIN.replace("2024-01-15", "15/01/2024").replace("2024-02-03", "3/2/2024") + "1,x\n",
            "this row has 2 fields: '1,x'",
            None,
        ),
        (PLAIN + '1,x,2,"2024\n2,y,3,4\n', "never closes", None),
        (PLAIN + '1,"x,2,2024\n', "never closes", None),
        ("a,b\n1,2,3\n4,5,6\n", "where the header", None),
        ("name\nDoe, Jane\nRoe, Rick\n", "where the header", None),
        ("a,a\n1,2\n", "more than one column called 'a'", None),
        ("1.5,2\n3,4\n", "looks like data.*header=False", None),
        ("\n\n", "is empty", None),
    ],
)
def test_a_refusal_names_the_file_the_cause_and_the_way_out(content, cause, options):
    with pytest.raises(ValueError, match=cause) as caught:
        read(content)
    assert "in.csv" in str(caught.value)
    if options:
        assert_frame_equal(read(content, **options), EXPECTED)


def test_dates_that_could_be_either_way_round_need_a_format():
    with pytest.raises(ValueError, match=r"'01/02/2024' in data row 2.*date_format='%d/%m/%Y'"):
        column("01/01/2024", "01/02/2024")
    assert column("01/02/2024", date_format="%d/%m/%Y")[0] == pd.Timestamp("2024-02-01")
    with pytest.raises(ValueError, match=r"date_format='%d.%m.%Y' or date_format='%m.%d.%Y'"):
        column("02.01.2024", "02.03.2024")
    assert column("02.01.2024", "01.31.2024")[0] == pd.Timestamp("2024-02-01")
    assert column("01.02.2024", "31.01.2024")[0] == pd.Timestamp("2024-02-01")
    assert column("20240201", date_format="%Y%m%d")[0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize("mark", ".,")
def test_a_spreadsheets_serial_dates_are_numbers_until_named_as_dates(mark):
    content = f"day;pay;due\n45322{mark}72917;45000;31.01.2024\n;52000;\n9000;38000;01.02.2024\n"
    as_dates = {"dtype": {"day": "datetime64[us]"}}
    assert read(content).day[0] == 45322.72917
    with pytest.raises(ValueError, match=r"'day'.*data row 1.*date_format='excel'"):
        read(content, **as_dates)
    with pytest.raises(ValueError, match="Name their columns"):
        read(content, date_format="excel")
    expected = {
        "day": pd.to_datetime(["2024-01-31 17:30", None, "1924-08-21 00:00"]).as_unit("us"),
        "pay": [45000, 52000, 38000],
        "due": pd.to_datetime(["2024-01-31", None, "2024-02-01"]).as_unit("us"),
    }
    assert_frame_equal(read(content, date_format="excel", **as_dates), pd.DataFrame(expected))


@pytest.mark.parametrize("cell", ["20240131", "45,322", "-4000"])
def test_other_numbers_are_not_taken_for_serial_dates(cell):
    with pytest.raises(ValueError, match=f"'{cell}' in data row 2.*Correct it"):
        read(f"k;day\na;45322\nb;{cell}\n", dtype={"day": "datetime64[s]"}, date_format="excel")


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_that_could_be_decimal_or_thousands_is_not_guessed(mark):
    content, other = f"k;x\na;1{mark}250\nb;7\n", ".,".replace(mark, "")
    with pytest.raises(ValueError, match=r"could mark decimals or thousands.*decimal="):
        read(content)
    assert read(content, decimal=mark).x.tolist() == [1.25, 7]
    assert read(content, decimal=other).x.tolist() == [1250, 7]
    assert read(content.replace("a;", f"1{other}5;").replace("b;", "2;")).x[0] == 1250


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "NA", "n/a"], pd.array([1, None, None, None], "Int64")),
        ([str(2**53 + 1), ""], pd.array([2**53 + 1, None], "Int64")),
        (["1" * 25, "2"], pd.array(["1" * 25, "2"], "str")),
        (["+441234", "+15551234567"], pd.array(["+441234", "+15551234567"], "str")),
        (["+441234", "-2"], np.array([441234.0, -2])),
        (["0x1F", "0x20"], pd.array(["0x1F", "0x20"], "str")),
        (["0", "0.5", "-1e3", "inf"], np.array([0, 0.5, -1000, np.inf])),
        (["\u22121.5", "\uff11\uff12\uff0e5"], np.array([-1.5, 12.5])),
        (["10\u00b2", "\uff11a"], pd.array(["10\u00b2", "\uff11a"], "str")),
        (["TRUE", "false", ""], pd.array([True, False, None], "boolean")),
        (["None", "NA", "Some"], pd.array(["None", np.nan, "Some"], "str")),
        (["30/02/2024"], pd.array(["30/02/2024"], "str")),
        (["2024-01-01T12:00:00+02:00"], pd.to_datetime(["2024-01-01 10:00Z"]).as_unit("us")),
    ],
)
def test_cells_get_the_narrowest_type_that_changes_none(cells, expected):
    pd.testing.assert_series_equal(column(*cells), pd.Series(expected, name="x"))


def test_options_override_what_the_cells_suggest():
    assert column("007", dtype={"x": "int64"}).tolist() == [7]
    assert column("7", dtype={"x": "str"}).tolist() == ["7"]
    assert column("b", "a", dtype={"x": "category"}).cat.categories.tolist() == ["a", "b"]
    assert column("NA", "US", na_values=[]).tolist() == ["NA", "US"]
    assert column("-999", "1.5", na_values=[-999]).isna().tolist() == [True, False]
    assert column("1'200", thousands="'").tolist() == [1200]
    assert read("1,2\n", header=False).to_dict("list") == {"column_1": [1], "column_2": [2]}
    assert read(PLAIN, columns=["price", "id"]).columns.tolist() == ["price", "id"]
    with pytest.raises(ValueError, match="'soon' in data row 3 of"):
        column("1", "2", "soon", "4", dtype={"x": "float64"})


@pytest.mark.usefixtures("small_blocks")
def test_the_last_block_settles_types_without_changing_earlier_values():
    content = "n,code,late,word\n" + "1,1.50,,None\n" * 300 + "0.5,x,3,Some\n"
    with pytest.warns(UserWarning, match="'code' is read as text because of 'x' in data row 301"):
        table = read(content)
    assert table.iloc[[0, -1]].to_dict("list") == {
        "n": [1, 0.5],
        "code": ["1.50", "x"],
        "late": [None, 3],
        "word": ["None", "Some"],
    }


@pytest.mark.usefixtures("small_blocks")
def test_one_compressed_file_with_quoted_line_ends_becomes_many_partitions():
    table = pd.DataFrame({"n": range(400), "note": [f'a,"{n}"\n\n,\nb' for n in range(400)]})
    table.to_csv("in.csv.gz", index=False)
    frame = dp.read("in.csv.gz")
    assert frame.npartitions > 5
    assert_frame_equal(frame.compute(), table)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("last", "cause"), [(b"\xe9,1\n", "not UTF-8"), (b"1\n", "1 field"), (b'1,"2\n', "never close")]
)
def test_a_fault_deep_in_a_file_is_reported_and_leaves_no_copy(last, cause):
    with pytest.raises(ValueError, match=cause):
        read(b"a,b\n" + b"1,2\n" * 5000 + last + b"1,2\n" * 5000, temp_dir="scratch")
    assert os.listdir("scratch") == []


def test_row_names_from_r_do_not_shift_the_columns():
    table = read('"x"\t"g"\n"a"\t1.5\t"u"\n"b"\tNA\t"NA"\n')
    expected = pd.DataFrame({"column_1": ["a", "b"], "x": [1.5, None], "g": ["u", "NA"]})
    assert_frame_equal(table, expected)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("n_rows", [1, 300])
def test_a_row_of_totals_is_neither_dropped_nor_kept_unasked(n_rows):
    content = "id,shop,n\n" + "7,a,1\n" * n_rows + f",Total,{n_rows}\n\n"
    with pytest.raises(ValueError, match=r"in.csv starts with 'Total'.*totals=True"):
        read(content)
    assert read(content, totals=True).n.tolist() == [1] * n_rows
    assert read(content, totals=False).n.tolist() == [1] * n_rows + [n_rows]


def test_total_as_a_level_or_in_a_written_table_is_data():
    assert len(read("sex,n\n" + "Men,1\nTotal,2\n" * 2)) == 4
    dp.write(table := pd.DataFrame({"firm": ["Shell", "Total"], "n": [1, 2]}), "out.csv")
    with pytest.warns(UserWarning, match="starts with 'Total'"):
        assert_frame_equal(dp.read("out.csv").compute(), table)


@pytest.mark.parametrize("units", [",kg,cm", "text,kg,cm", ",,-", "who,(kg),NA"])
def test_a_row_of_units_does_not_turn_numbers_into_text(units):
    head, body = "name,mass,height\n", "a,1.5,170\nb,NA,180\nc,2,175\n"
    with pytest.raises(ValueError, match=r"in.csv looks like units.*units=True"):
        read(f"{head}{units}\n{body}")
    assert_frame_equal(read(f"{head}\n{units}\n{body}", units=True), read(head + body))
    with pytest.warns(UserWarning, match="read as text"):
        assert len(read(f"{head}{units}\n{body}", units=False)) == 4


def test_gaps_or_one_stray_cell_in_the_first_row_are_not_units():
    assert len(read("a,b\nNA,n/a\n1,2\n3,4\n")) == 3
    assert len(read("a,b\ninf,\u22121\n1,2\n3,4\n")) == 3
    assert len(read("a,b\n-,-\n1,2\n3,4\n", na_values=["-"])) == 3
    with pytest.warns(UserWarning, match="because of 'soon'"):
        assert column("soon", "1", "2").tolist() == ["soon", "1", "2"]


def test_no_column_of_numbers_becomes_text_unmentioned():
    with pytest.warns(UserWarning) as caught:
        read("a,b,c,d,e,f,g\n" + "1,1,1,1,1,1,1\n" * 2 + "?,?,?,?,?,?,?\n")
    assert "'f', 'g'" in str(caught[-1].message)


def test_amounts_stay_text_until_a_numeric_dtype_is_asked_for():
    cells = ['"$1,200.50"', "3 €", "12%", "(1.5)", "2.5-", "-$4", "$-4", "$(4)", "7"]
    with pytest.warns(UserWarning, match="an amount, pass dtype={'x': 'float64'}"):
        assert column(*cells).dtype == "str"
    expected = [1200.5, 3, 12, -1.5, -2.5, -4, -4, -4, 7]
    assert column(*cells, dtype={"x": "float64"}).tolist() == expected


def test_types_are_settled_across_files_in_natural_order():
    Path("p10.csv").write_text("x;code\n0,5;007\n")
    Path("p2.csv").write_text("code,x\n12,1\n")
    assert dp.read("p*.csv").compute().to_dict("list") == {"code": ["12", "007"], "x": [1, 0.5]}
    Path("p3.csv").write_text("x\n1\n")
    with pytest.raises(ValueError, match=r"p2.csv and .*p3.csv has the column 'code'"):
        dp.read(".")


def test_the_copy_is_private_reused_and_gone_at_exit():
    Path("in.csv").write_text(PLAIN)
    script = (
        "import os, daskprep as dp\n"
        "for _ in range(2): dp.read('in.csv', temp_dir='scratch')\n"
        "print([oct(entry.stat().st_mode)[-3:] for entry in os.scandir('scratch')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['700']\n"
    assert os.listdir("scratch") == []


def test_for_workers_that_cannot_see_the_temporary_folder_the_copy_is_beside_the_input(
    client, monkeypatch
):
    assert_frame_equal(read(PLAIN), EXPECTED)
    assert os.listdir() == ["in.csv"]
    monkeypatch.setattr(client, "run", lambda *_: {"elsewhere": False})
    dp.read("in.csv")
    assert len(os.listdir()) == 2


TRICKY = pd.DataFrame(
    {
        "=name": ["=1+1", "NA", "", ' a,"b"\r\n', "'-2", None],
        "digits": ["1", "2", "3", "4", "5", None],
        "whole": [1.0, 2.0, -3.0, 1e22, 0.0, None],
        "float": [0.1 + 0.2, -np.inf, 5e-324, 1.25, 1e15, None],
        "int": pd.array([2**62, -1, 0, 1, 2, None]),
        "flag": pd.array([True, False, True, True, True, None]),
        "time": pd.to_datetime([0, 1, 10**6, 10**12, 10**15, None], unit="us"),
    }
)


@every_layout
@pytest.mark.parametrize("path", ["out.csv", "out.tsv", "out.csv.gz", "out.csv.zip"])
def test_a_written_file_reads_back_the_same_with_its_row_of_gaps(layout, path):
    dp.write(layout(TRICKY), path)
    assert_frame_equal(dp.read(path).compute(), TRICKY, check_exact=True)


@pytest.mark.parametrize("label", TRICKY.columns)
def test_a_single_column_reads_back_the_same(label):
    dp.write(TRICKY[[label]], "out.csv")
    assert_frame_equal(dp.read("out.csv").compute(), TRICKY[[label]], check_exact=True)


@given(st.lists(st.tuples(st.text("=+-@'\",; \t\r\nNA07.é"), st.floats()), min_size=1))
def test_any_text_survives_and_none_becomes_a_formula(records):
    table = pd.DataFrame([*records, ("last", 0.0)], columns=["@text", "number"])
    with tempfile.TemporaryDirectory() as folder:
        dp.write(cut(table, [1]), path := f"{folder}/out.csv")
        assert_frame_equal(dp.read(path).compute(), table, check_exact=True)
        with open(path, newline="", encoding="utf-8") as file:
            cells = [row[0] for row in csv.reader(file)]
    active = [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert all(cell[0] in "+-" and set(cell[1:]) <= set("0123456789 .,()/-") for cell in active)


def test_other_programs_see_an_ordinary_file_with_the_index_as_a_column():
    table = pd.DataFrame(
        {"g": pd.Categorical(["-a", None]), 0: [1.0, None], "day": EXPECTED.day.array},
        pd.Index([7, 9], name="id"),
    )
    dp.write(table, "out.csv")
    assert Path("out.csv").read_text().splitlines() == [
        '"id","g","0","day"',
        '7,"\'-a",1.0,2024-01-15 00:00:00',
        "9,NA,NA,2024-02-03 00:00:00",
    ]


@pytest.mark.parametrize(
    "content",
    [
        "31, clerk, 5120, north, single, low\n45, cook, 0, south, wed, high\n",
        "31,clerk,low,low\n45,cook,high,low\n",
        "31,clerk\n",
        "Ann,NA\nBob,7\n",
        "1987,Ann\n1990,Bob\n",
        "Ann,2000\nBob,1450\nCy,3100\n",
        "0,1,cat\n1,0,dog\n0,1,eel\n",
        "0,1\n1,0\n0,1\n",
        "?,clerk,12\n45,cook,7\n",
        "NA,clerk,12\n45,cook,7\n",
        "red,round\nblue,flat\nred,flat\n",
        "Ann,15 Jan 2024\nBob,3 Feb 2024\n",
        "Ann,2024-01-15T10:00:00Z\nBob,2024-01-16T10:00:00Z\n",
        "Ann,true\nBob,false\n",
        "A001,Ann\nA002,Bob\n",
        '"31","clerk"\n"45","cook"\n',
        '"clerk",31\n"cook",45\n',
    ],
)
def test_a_first_row_of_data_is_never_taken_for_names(content):
    with pytest.raises(ValueError, match=r"looks like data.*header=False"):
        read(content, na_values=["?", "NA"])
    assert len(read(content, header=False, na_values=["?", "NA"])) == content.count("\n")


@pytest.mark.parametrize(
    "content",
    [
        "land,2019,2020\nChad,1500,2100\nPeru,7,9\n",
        "land,2020\nChad,16000000\nPeru,33000000\n",
        "id,10,20\n1,5,6\n2,7,8\n",
        "0,1,kind\n0.5,1.5,cat\n2.5,0.1,dog\n",
        "word,n\nword,1\nother,2\n",
        "name,town\nAnn,Cork\nBob,Cork\n",
    ],
)
def test_names_that_look_a_little_like_data_are_names(content):
    assert ",".join(read(content).columns) == content.split("\n")[0]


def test_a_title_above_rows_without_a_header_is_passed_over_only_if_set_apart():
    assert read("Sales\n\n1,a\n2,b\n", header=False).column_1.tolist() == [1, 2]
    with pytest.raises(ValueError, match="skip_rows"):
        read("Sales\n1,a\n2,b\n", header=False)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,x\n"2,310,500","4,120"\n', 4120),
        ('a,x\n2.5,"4,120"\n', 4120),
        ("a;x\n2.310.500;4.120\n", 4120),
        ("a;x\n2.310.500;4,120\n", 4.12),
        ("a;x\n2,310,500;4.120\n", 4.12),
        ("a,x\n31/01/2024,01/02/2024\n", pd.Timestamp("2024-02-01")),
        ("a,x\n01.31.2024,01.02.2024\n", pd.Timestamp("2024-01-02")),
    ],
)
def test_one_column_settles_how_another_is_written(content, expected):
    assert read(content).x[0] == expected


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "contents",
    [
        ["k,x\na,13/01/2024\n", "k,x\na,01/13/2024\n"],
        ["k,x\na,1.5\n", "k;x\na;1,5\n"],
        ["k,x\na,1.5\n", "k;x\na;1.250\n"],
        ["k;x\n1;1.5\n", "k;x\n2.310.500;1.250\n"],
        ["k;x\n1;2,310,500\n", "k;x\n0,5;4,120\n"],
        ["k,x\n,13/01/2024\n", "k,x\n01/13/2024,01/02/2024\n"],
    ],
)
def test_files_that_contradict_each_other_are_refused(contents, order):
    for number, content in enumerate(contents[::order]):
        Path(f"{number}.csv").write_text(content)
    with pytest.raises(ValueError, match=r"'x'.*[01]\.csv"):
        dp.read(".")


def test_a_file_that_shows_nothing_follows_the_others():
    Path("1.csv").write_text("day;x\n01.02.2024;1.250\n")
    Path("2.csv").write_text("day;x\n13.02.2024;0,5\n")
    table = dp.read(".").compute()
    assert (table.day.dt.month.tolist(), table.x.tolist()) == ([2, 2], [1250, 0.5])


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("first", ["01/13/2024", "2024-01-13"])
def test_dates_that_change_their_form_half_way_do_not_become_text_unmentioned(first):
    with pytest.warns(UserWarning, match="'x' is read as text"):
        assert column(*[first] * 200, *["13/01/2024"] * 200).dtype == "str"


@pytest.mark.parametrize(
    "content",
    [
        'a b c\n1 2 "x  y"\n30 NA z\n',
        '  a   b  c  \r\n  1   2  "x  y" \r\n\r\n 30  NA  z  ',
        'a b c\n1 2 "x  y"\n30  z\n',
        '"a" "b" "c"\n1 2 "x  y"\n30 NA "z"\n',
    ],
    ids=["single", "aligned", "pandas", "R"],
)
def test_spaces_can_separate_fields(content):
    expected = {"a": [1, 30], "b": [2, None], "c": ["x  y", "z"]}
    assert read(content, sep=" ").to_dict("list") == expected


def test_a_short_row_between_spaces_is_refused():
    assert read("a b c\n1 2 3", sep=" ").to_numpy().tolist() == [[1, 2, 3]]
    with pytest.raises(ValueError, match="this row has 2 fields"):
        read("a  b  c\n1  2  3\n4     6\n", sep=" ")


@pytest.mark.parametrize("code", ["81E7700", "81E77", "1e999", "0E123"])
def test_a_code_with_an_e_in_it_is_text(code):
    assert column(code, "12").tolist() == [code, "12"]
    assert column("1E5", "8.1E77", "1e+300").tolist() == [1e5, 8.1e77, 1e300]


@pytest.mark.parametrize("sep", ";,")
def test_numbers_in_quotes_among_bare_ones_are_pointed_out(sep):
    content = '"school";"age";"mark";"zip"\n"A";17;"5";"007"\n'.replace(";", sep)
    with pytest.warns(UserWarning, match=r"'mark'.*in quotes.*dtype={'mark': 'float64'}") as caught:
        assert read(content).mark.tolist() == ["5"]
    assert len(caught) == 1
    assert read(content, dtype={"mark": "float64"}).mark.tolist() == [5]
    assert read(content, dtype={"mark": "str"}).mark.tolist() == ["5"]


def objects(*cells):
    return pd.Series([*cells, None], dtype=object)


def arrow(cell, kind):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array([cell, None], kind)))


ODD_COLUMNS = {
    "1": objects(1, "a", 2.5),
    str(2**70): objects(2**70),
    "2024-01-01": objects(date(2024, 1, 1), datetime(2024, 1, 1, 12)),
    "10:30:00": objects(time(10, 30)),
    "1.10": objects(Decimal("1.10"), Decimal("Infinity")),
    "[1, 'a']": objects([1, "a"], []),
    str(list(range(2000))): objects(np.arange(2000)),
    "{'a': 1}": objects({"a": 1}, {2: "b"}),
    "b'\\xff'": objects(b"\xff"),
    "text": objects("text", b"\xff"),
    "(1+2j)": pd.Series([1 + 2j, np.nan]),
    "0.5": pd.Series([0.5, None], dtype="float16"),
    "1.5": pd.Series([1.5, None], dtype="Sparse[float]"),
    "1 days 00:00:00": pd.Series(pd.to_timedelta(["1D", None])),
    "2024-01": pd.Series(pd.PeriodIndex(["2024-01", None], freq="M")),
    "(0, 1]": pd.cut(pd.Series([0.5, None]), [0, 1]),
    "(0.0, 1.0]": pd.Series(pd.arrays.IntervalArray.from_tuples([(0, 1), None])),
    "a": objects("a", 1).astype("category"),
    "NA": objects(None).astype("category"),
    "2024-01-01 00:00:00Z": pd.Series(pd.to_datetime(["2024-01-01", None], utc=True)),
    "[1, 2]": arrow([1, 2], pa.list_(pa.int8())),
    "coded": arrow("coded", pa.dictionary(pa.int8(), pa.string())),
}


@pytest.mark.parametrize("first", ODD_COLUMNS, ids=lambda text: text[:20])
def test_any_column_can_be_written_with_a_partition_of_gaps_and_an_empty_one(first):
    table = ODD_COLUMNS[first].to_frame("x")
    pieces = [table[:-1], table[:0], table[-1:]]
    with dask.config.set({"dataframe.convert-string": False}):
        dp.write(dd.from_map(lambda n: pieces[n], range(3), meta=table[:0]), "out.csv")
    cells = pd.read_csv("out.csv", dtype=str, keep_default_na=False).x.tolist()
    assert (cells[0], cells[-1], len(cells)) == (first, "NA", len(table))


def test_text_that_is_not_unicode_is_refused_by_name():
    with pytest.raises(ValueError, match="Cannot write column 'x'"):
        dp.write(objects("\ud800").to_frame("x"), "out.csv")


def test_signed_numbers_and_phone_numbers_are_written_unchanged_and_formulas_are_not():
    harmless = ["+441234", "+44 (0)20-7946", "-1,234.5", "-.5"]
    risky = ["-", "=12", "+A1", "-1+SUM(1)", "+1|x!A0", "@12", "+1\n=2", "\t+1", "'+1"]
    table = pd.DataFrame({"cell": harmless + risky, "n": 1})
    dp.write(table, "out.csv")
    assert pd.read_csv("out.csv").cell.tolist() == harmless + ["'" + cell for cell in risky]
    assert_frame_equal(dp.read("out.csv").compute(), table)
