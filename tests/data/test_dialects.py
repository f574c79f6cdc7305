"""R's row names, backslash escapes and inch marks are read as meant; look-alikes are unchanged."""

import csv

import numpy as np
import pandas as pd
import pytest

from gbscratch.data.reading import read_table
from gbscratch.data.spec import ReadOptions
from gbscratch.errors import InputError

SEPARATORS = [",", "\t", ";"]


@pytest.fixture
def read_text(save):
    return lambda text, **options: read_table(save(text), ReadOptions(**options), expected=["y"])


def make_parts(seed, names=("bolt", "nut", "long pipe")):
    random = np.random.default_rng(seed)
    columns = {
        "part": random.choice(names, 150),
        "size": random.gamma(9, 6, 150).round(2),
        "y": random.choice(["no", "yes"], 150),
    }
    return pd.DataFrame(columns).astype("str")


def join_cells(table, separator):
    return "".join(separator.join(row) + "\n" for row in [table.columns, *table.to_numpy()])


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("row_name", ["{}", "Mazda RX{}"])
def test_row_names_become_an_unnamed_column(read_text, separator, quoting, row_name):
    table = make_parts(0).rename(index=lambda index: row_name.format(index + 1))
    frame = read_text(table.to_csv(sep=separator, quoting=quoting, index_label=False))
    pd.testing.assert_frame_equal(frame, table.reset_index(names="Unnamed: 0"))
    assert "row names" in frame.attrs["notices"][0]


@pytest.mark.parametrize(
    "row", ["{0},5.5,no,", "{0}7,25,5.5,no", "north,{0},5.5,no", "{0}.5,3,5.5,no"]
)
def test_other_extra_cells_are_not_row_names(read_text, row):
    with pytest.raises(InputError, match=r"Line 2 of table\.csv has 4 cells"):
        read_text("a,b,y\n" + "".join(row.format(index + 1) + "\n" for index in range(20)))


@pytest.mark.parametrize("seed", range(6))
def test_backslash_escapes_are_decoded(read_text, seed):
    separator = SEPARATORS[seed % 3]
    table = make_parts(seed, ["nut", f"nut{separator} steel", "a\\b", "two\nlines"])
    text = table.to_csv(sep=separator, index=False, quoting=csv.QUOTE_NONE, escapechar="\\")
    pd.testing.assert_frame_equal(read_text(text), table)


def test_an_escaped_quote_is_decoded_and_a_null_marker_is_kept(read_text):
    frame = read_text('part,size,y\n"5\\" pipe, steel",\\N,no\n"nut",2,yes\n')
    assert frame.iloc[0].tolist() == ['5" pipe, steel', "\\N", "no"]


def test_a_path_that_ends_in_a_backslash_is_not_an_escape(read_text):
    table = make_parts(0, ["C:\\temp\\", "D:\\"])
    pd.testing.assert_frame_equal(read_text(join_cells(table, ",")), table)
    pd.testing.assert_frame_equal(read_text(join_cells(table, ",") + "Source: x\n")[:-1], table)


@pytest.mark.parametrize("seed", range(12))
def test_inch_marks_are_ordinary_characters(read_text, seed):
    table, random = make_parts(seed), np.random.default_rng(seed)
    rows = random.choice(150, 1 + seed, replace=False)
    table.loc[rows, "part"] = random.choice(['"5 inch', 'pipe 5"', '2" x 4" board'], len(rows))
    pd.testing.assert_frame_equal(read_text(join_cells(table, SEPARATORS[seed % 3])), table)


def test_a_quoted_line_break_between_separators_stays_one_cell(read_text):
    frame = read_text("size,part,y\n" + "1.5,nut,no\n" * 9 + '2.5,"Leeds, UK\nYork, UK",yes\n')
    assert frame["part"].tolist()[9:] == ["Leeds, UK\nYork, UK"]


def test_the_quotes_option_overrides_detection(read_text):
    text = "part,size,y\n" + "nut,1.5,no\n" * 9 + '"a,2.5,no\nb",3.5,yes\n'
    assert (len(read_text(text)), len(read_text(text, quotes=True))) == (11, 10)
    assert read_text('part,y\n"a,no\n"b",yes\n', quotes=False)["part"].tolist() == ['"a', '"b"']


@pytest.mark.parametrize("row_index", [0, 140])
@pytest.mark.parametrize("size", [200_000, 5_000_000])
def test_a_long_quoted_cell_with_a_line_break_is_read(read_text, size, row_index):
    table, field_limit = make_parts(0), csv.field_size_limit()
    table.loc[row_index, "part"] = "a" * size + "\nb"
    pd.testing.assert_frame_equal(read_text(table.to_csv(index=False)), table)
    assert csv.field_size_limit() == field_limit


def test_a_footer_in_another_encoding_names_the_option(read_text):
    with pytest.raises(InputError, match="--encoding"):
        read_text((join_cells(make_parts(0), ",") + "© Acme\n").encode("cp1252"))
