"""Each supported format gives the Dataset of the frame that was saved; others are named."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import zipfile

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gbscratch.data import limits
from gbscratch.data.loading import load_dataset
from gbscratch.data.reading import read_table
from gbscratch.data.sources import dataset_name
from gbscratch.data.spec import DataSpec, ReadOptions
from gbscratch.errors import InputError


def make_table(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "spend": random.normal(500, 2000, 80).round(2),
            "visits": random.integers(0, 30, 80),
            "plan": random.choice(["basic", "it's", "café", "a, b"], 80),
            "y": random.choice(["no", "yes"], 80),
        }
    )
    return table.assign(spend=table["spend"].mask(random.random(80) < 0.1))


def create_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_binary(method, **options):
    def write_table(table):
        getattr(table, method)(buffer := io.BytesIO(), **options)
        return buffer.getvalue()

    return write_table


def write_csv(table):
    return table.to_csv(index=False).encode()


def write_arff(table):
    types = ["REAL", "INTEGER", "STRING", ["no", "yes"]]
    attributes = list(zip(table, types, strict=True))
    document = {"relation": "r", "attributes": attributes, "data": table.to_numpy().tolist()}
    return arff.dumps(document).encode()


WRITERS = {
    "table.arff": write_arff,
    "table.arff.gz": lambda t: gzip.compress(write_arff(t)),
    "table.zip": lambda t: create_zip(
        {"d/t.csv": write_csv(t), "README.txt": "x", "__MACOSX/d/._t.csv": "x", "d/t.names": "x"}
    ),
    "table.arff.zip": lambda t: create_zip({"t.arff": write_arff(t)}),
    "table.csv.bz2": lambda t: bz2.compress(write_csv(t)),
    "table.csv.xz": lambda t: lzma.compress(write_csv(t)),
    "table.jsonl": write_binary("to_json", orient="records", lines=True),
    "table.feather": write_binary("to_feather"),
    "table.dta": write_binary("to_stata", write_index=False, version=118),
    "table.DTA": write_binary("to_stata", write_index=False, version=114),
    "table.parquet": write_binary("to_parquet"),
}


@pytest.fixture
def read_file(save):
    return lambda content, name: read_table(save(content, name), ReadOptions())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", WRITERS)
def test_a_saved_table_equals_its_frame(load, save, name, seed):
    table = make_table(seed)
    actual, expected = load(save(WRITERS[name](table), name)), load(table)
    pd.testing.assert_frame_equal(actual.X, expected.X)
    np.testing.assert_array_equal(actual.y, expected.y)
    assert (actual.classes, dataset_name(name)) == (expected.classes, "table")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
@pytest.mark.parametrize("name", WRITERS)
def test_limits_hold_in_every_format(read_file, monkeypatch, name, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=r"limit (is|of) 3"):
        read_file(WRITERS[name](make_table(0)), name)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused(read_file, name):
    content = WRITERS[name](make_table(0))
    for size in (150, len(content) * 3 // 4, len(content) * 9 // 10):
        with pytest.raises(InputError, match=name):
            read_file(content[:size].rstrip(b"}noyes,\n"), name)  # never at the end of a row


def test_declared_categories_keep_their_type(read_file):
    table = pd.DataFrame({"shop": pd.Categorical(["7", "9"]), "name": ["a", "b"]})
    stata = read_file(WRITERS["table.dta"](table), "table.dta")
    assert stata["shop"].dtype == "category" and stata["name"].dtype != "category"
    for name in ("table.feather", "table.parquet"):
        dtypes = read_file(WRITERS[name](table), name).dtypes
        assert [pa.types.is_dictionary(dtype.pyarrow_dtype) for dtype in dtypes] == [True, False]


def test_a_partly_labelled_stata_variable_is_not_categorical(read_file):
    write = write_binary("to_stata", write_index=False, value_labels={"age": {99: "refused"}})
    ages = read_file(write(pd.DataFrame({"age": [31, 99, 45]})), "table.dta")["age"]
    assert (ages.dtype, ages.tolist()) == (object, [31, "refused", 45])


ARFF_HEADER = """% a comment
@RELATION\t'my table'
@ATTRIBUTE\t'shop code'\t{10, 20}
@attribute seen date "yyyy-MM-dd"
@attribute count integer [0, 9]
@attribute size real
@DATA
"""


def test_arff_has_dates_sparse_rows_and_a_description(read_file):
    rows = (
        "the shop, last visit, items, floor area\n20,2024-01-31,2.5,?\n% x\n{1 2024-02-01, 3 7}\n"
    )
    frame = read_file(ARFF_HEADER + rows, "table.arff")
    assert frame["shop code"].dtype == "category"
    assert frame.fillna({"size": -1}).to_numpy().tolist() == [
        ["20", "2024-01-31", 2.5, -1],
        ["10", "2024-02-01", 0, 7],
    ]
    assert "1 description row" in frame.attrs["notices"][0]


@pytest.mark.parametrize("row", ["30,2024-01-31,2,1", "10,2024-01-31,2", "10,'2024,2,1", "{9 1}"])
def test_an_invalid_arff_row_is_located(read_file, row):
    with pytest.raises(InputError, match=r"Line 9 of table\.arff"):
        read_file(f"{ARFF_HEADER}10,?,1,1\n{row}\n", "table.arff")


def test_json_lines_keep_their_values(read_file):
    lines = '{"id": 9007199254740993, "a": {"b": "007"}}\n\n{"c": [1], "a": {"b": 7}}\n'
    assert read_file(lines, "table.ndjson").to_dict("list") == {
        "id": [9007199254740993, None],
        "a.b": ["007", 7],
        "c": [None, "[1]"],
    }


def create_database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (a)")
    content = connection.serialize()
    connection.close()
    return content


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"$FL2@(#) IBM SPSS\xff", "table.csv", "an SPSS file"),
        (b"\xff\0\1", "table.sas7bdat", "a SAS file"),
        (pickle.dumps({"a": 1}), "table.bin", "a pickle"),
        (b"\x89HDF\r\n\x1a\n", "table.dat", "an HDF5 file"),
        (create_database(), "table.db", "an SQLite database"),
        (b"%PDF-1.7\n", "table.csv", "a PDF document"),
        (gzip.compress(b"RDX3\nX\n\0\0"), "table", "an RData or RDS file"),
        (b"<html><table>", "table.xls", "an HTML or XML document"),
        (b'[{"a": 1}, {"a": 2}]', "table.json", "no other JSON"),
        (create_zip({"a.csv": "", "b.csv": ""}), "table.zip", '"a.csv", "b.csv"'),
        (create_zip({"a.sav": "x"}), "table.zip", "an SPSS file"),
        (create_zip({"a.npy": "x", "b.npy": "x"}), "table.npz", "a NumPy file"),
        (create_zip({"[Content_Types].xml": ""}), "table.docx", "an office document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsupported_file_is_named(read_file, content, name, message):
    with pytest.raises(InputError, match=message) as error:
        read_file(content, name)
    assert "--encoding" not in str(error.value)


@pytest.mark.parametrize("header", ["PAR1,y", "ORC,y", "X", "BZh9,y", "RDX2,y", "<1,y"])
def test_a_header_that_resembles_a_signature_is_text(read_file, header):
    names = header.split(",")
    assert list(read_file(f"{header}\n{','.join('1' * len(names))}\n", "table.db")) == names


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_a_saved_category_of_numbers_stays_categorical(tmp_path, suffix):
    codes = pd.Series([30, 10, 20, 40] * 15)
    table = pd.DataFrame({"shop": codes.astype("category"), "size": codes, "y": range(60)})
    getattr(table, f"to_{suffix}")(path := tmp_path / f"shops.{suffix}")
    dataset = load_dataset(DataSpec(source=str(path), target="y", task="regression"))
    assert dataset.schema.kinds == {"shop": "categorical", "size": "numeric"}
