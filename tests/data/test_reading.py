"""A file as people really save it gives the clean file's Dataset, or a message with the cause."""

import csv
import gzip
import re

import numpy as np
import pandas as pd
import pytest

from gbscratch.data import limits
from gbscratch.data.reading import read_table
from gbscratch.data.spec import ReadOptions
from gbscratch.errors import InputError


def as_csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def with_line(table, position, line):
    lines = as_csv(table).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]]) + "\n"


def with_thousands(table, thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    written = table[["spend", "visits"]].map(lambda number: f"{number:,}".translate(marks))
    return as_csv(table.assign(**written), sep=";")


SAVED_FORMS = {
    "plain": as_csv,
    "semicolons and decimal commas": lambda t: as_csv(t, sep=";", decimal=","),
    "tabs": lambda t: as_csv(t, sep="\t"),
    "bars": lambda t: as_csv(t, sep="|"),
    "quoted decimal commas": lambda t: as_csv(t, decimal=","),
    "thousands commas": lambda t: with_thousands(t, ",", "."),
    "thousands points": lambda t: with_thousands(t, ".", ","),
    "thousands spaces": lambda t: with_thousands(t, "\u202f", ","),
    "all quoted": lambda t: as_csv(t, quoting=csv.QUOTE_ALL),
    "spaces before quotes": lambda t: as_csv(t, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded cells": lambda t: as_csv(t, sep=";").replace(";", " ; "),
    "byte-order mark": lambda t: "\ufeff" + as_csv(t),
    "CRLF": lambda t: as_csv(t).replace("\n", "\r\n"),
    "CR": lambda t: as_csv(t).replace("\n", "\r"),
    "no last line end": lambda t: as_csv(t).rstrip(),
    "gzip": lambda t: gzip.compress(as_csv(t).encode()),
    "title": lambda t: "Customers, 2024\n\n" + as_csv(t),
    "padded title": lambda t: "Customers,,,,,\nExported,today,,,,\n,,,,,\n" + as_csv(t),
    "sep line": lambda t: "sep=;\n" + as_csv(t, sep=";"),
    "blank line": lambda t: with_line(t, 5, "  "),
    "empty row": lambda t: with_line(t, 5, ",,,,,"),
    "empty rows below": lambda t: as_csv(t) + ",,,,,\n , ,,,,\n\n",
    "header twice": lambda t: with_line(t, 50, ",".join(t)),
    "totals": lambda t: as_csv(t) + "Total,99,,,,\n",
    "trailing separators": lambda t: as_csv(t).replace("\n", ",\n"),
    "row numbers": lambda t: t.to_csv(),
    "separate accents": lambda t: as_csv(t).replace("é", "e\u0301", 3),
    "yes and no": lambda t: as_csv(t).replace("True", "YES").replace("False", "no"),
    **{
        layout: lambda t, layout=layout: as_csv(t, date_format=layout)
        for layout in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y")
    },
}


def assert_same(actual, expected):
    assert (actual.schema.kinds, actual.classes) == (expected.schema.kinds, expected.classes)
    pd.testing.assert_frame_equal(actual.X, expected.X, check_exact=True)
    np.testing.assert_array_equal(actual.y, expected.y)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_equal_the_typed_frame(load, customers, form):
    saved = load(SAVED_FORMS[form](customers), target="churn")
    assert_same(saved, load(customers, target="churn"))
    np.testing.assert_array_equal(saved.X["x0"], customers["spend"])


def test_parquet_equals_the_typed_frame(load, customers, tmp_path):
    customers.set_axis(np.random.default_rng(0).permutation(150)).to_parquet(
        tmp_path / "table.parquet"
    )
    saved = load(tmp_path / "table.parquet", target="churn")
    assert_same(saved, load(customers, target="churn"))
    assert saved.dropped == {}


def test_a_workbook_is_read_from_the_sheet_with_the_target(load, customers, tmp_path):
    customers.loc[1:, "joined"] += pd.Timedelta(hours=6)  # the first is a plain date
    path = tmp_path / "table.XLSX"
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
        customers.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["B2"] = "Customers"
    saved = load(path, target="churn")
    assert_same(saved, load(customers, target="churn"))
    assert 'sheet "Data"' in saved.notices[0]
    assert_same(load(path, target="churn", sheet="Data", skip_rows=3), saved)
    with pytest.raises(InputError, match='Did you mean "Data"'):
        load(path, sheet="data")
    with pytest.raises(InputError, match='Did you mean "churn"'):
        load(path, target="Churn")
    with pytest.raises(InputError, match=r'Give --target.*"churn"'):
        load(path, target=None)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_other_encodings_need_their_option(load, customers, encoding):
    content = as_csv(customers).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        load(content, target="churn")
    assert_same(load(content, target="churn", encoding=encoding), load(customers, target="churn"))


LONG = "a,b,y\n" + "1.5,x,0\n2.5,z,1\n" * 200


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        ("a,b,y\n", "no rows"),
        ("a,b,y\n,,\n", "no rows"),
        (LONG + "3.5,x\n", "Line 402 of table.csv has 2 cells"),
        (LONG + "3.5,x,1,1\n", "Line 402 of table.csv has 4 cells"),
        ("a,y\n1,2,0\n2,3,1\n3,4,0\n", "Line 2 of table.csv has 3 cells"),
        (LONG + '3.5,"x,1\n4.5,x,0\n', "line 402 of table.csv is not closed"),
        (LONG + '3.5,x,"1\n4.5,x,0\n', "line 402 of table.csv is not closed"),
        (LONG + '3.5,x,"1\n4.5,x,"0\n', "line 402 of table.csv is not closed"),
        (LONG + '3.5,x,"1', "line 402 of table.csv is not closed"),
        (LONG.encode() + b"3.5,caf\xe9,1\n", "--encoding"),
        (gzip.compress(LONG.encode())[:-10], "truncated"),
        ("1.5,x,0\n2.5,z,1\n", "--no-header"),
        ("red,big,no\nred,small,yes\nblue,big,no\n", "--no-header"),
        ("a b y\nu v w\n", "--separator"),
        (LONG.replace("y", "Y"), 'Did you mean "Y"'),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_file_is_refused_with_its_cause(load, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(content)


@pytest.mark.parametrize("name", ["table.parquet", "table.xlsx"])
def test_a_damaged_binary_file_is_refused(load, save, name):
    with pytest.raises(InputError, match=name):
        load(save(LONG, name))


@pytest.mark.parametrize("option", [{"encoding": "klingon"}, {"separator": "::"}])
def test_a_bad_option_is_named(load, option):
    with pytest.raises(InputError, match=f"--{next(iter(option))}"):
        load(LONG, **option)


def test_rows_joined_by_a_pair_of_stray_quotes_are_reported(load):
    assert "Lines 402 to 403" in load(LONG + '3.5,"x,1\n4.5,z",0\n').notices[0]


def test_without_a_header_the_last_column_is_the_target(load):
    dataset = load("1.5,x,0\n2.5,z,1\n", header=False, target=None)
    assert (dataset.target, dataset.schema.sources, len(dataset.y)) == ("2", ["0", "1"], 2)


def test_years_as_column_names_are_a_header_when_the_target_is_there(load):
    dataset = load("2020,2021,y\n1.5,2.5,a\n3.5,0.5,b\n")
    assert dataset.schema.sources == ["2020", "2021"]


def test_a_model_trained_without_a_header_reads_a_file_without_one(save):
    table = read_table(save("1.5,x\n2.5,z\n"), ReadOptions(), expected=["0", "1"])
    assert table.to_dict("list") == {"0": ["1.5", "2.5"], "1": ["x", "z"]}


@pytest.mark.parametrize("content", ["a,b\n1,2\n,\n3,4\n", "a\n1\n\n3\n"])
def test_an_empty_row_keeps_its_place_for_predicting(save, content):
    table = read_table(save(content), ReadOptions(), expected=["a"])
    assert table["a"].fillna("").tolist() == ["1", "", "3"]


def test_awkward_names_are_kept_and_repeats_numbered_as_by_pandas(save):
    path = save('size [m²],"a,b",x:y,a b,a_b,=1+1,<script>,a,a,,a\n' + "1," * 10 + "1\n")
    assert list(read_table(path, ReadOptions())) == list(pd.read_csv(path))


@pytest.mark.parametrize("seed", range(20))
def test_cells_survive_any_quoting(save, seed):
    random = np.random.default_rng(seed)
    pieces = ["a", "b c", ",", ";", "\t", '"', ', "', "\n", "é", "'"]
    cells = [[f"<{''.join(random.choice(pieces, 3))}>" for _ in range(3)] for _ in range(30)]
    text = as_csv(pd.DataFrame(cells, columns=["p", "q", "r"]), sep=",;\t"[seed % 3])
    assert read_table(save(text), ReadOptions(), expected=["p"]).to_numpy().tolist() == cells


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_a_table_past_a_limit_is_refused(load, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=r"limit (is|of) 2"):
        load(LONG)
