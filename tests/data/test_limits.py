"""Small files that describe huge tables are read or refused with little memory and work."""

import gzip
import itertools
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from gbscratch.data import layout, limits
from gbscratch.data.reading import read_table
from gbscratch.data.spec import ReadOptions

MAX_RESIDENT_BYTES = 10**9
# RLIMIT_DATA stops a regression early. It is generous, since allocators reserve unused memory.
LOAD_SCRIPT = """
import re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9,) * 2)
import pyarrow
pyarrow.set_cpu_count(2)
from gbscratch.data.loading import load_dataset
from gbscratch.data.spec import DataSpec
from gbscratch.errors import InputError
try:
    print(len(load_dataset(DataSpec(source=sys.argv[1], target="y")).y), "rows loaded")
except InputError as error:
    print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def write_wide_csv(path):
    path.write_text(",".join(map(str, range(60_000))) + "\n" + ("0,1," * 29_999 + "0,1\n") * 20)


def write_bomb(path, block, count):
    path.write_bytes(gzip.compress(b"a,y\n") + gzip.compress(block) * count)


def write_zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", "a,y\n1,0\n")
        archive.infolist()[0].file_size = 9 * 10**9


def create_repeated_strings():
    """9,000 references to one string of 1 MB."""
    return pa.table({"y": pa.DictionaryArray.from_arrays(np.zeros(9_000, "i4"), ["x" * 10**6])})


def write_delta_parquet(path):
    """Each string is stored as a prefix of the one before it."""
    strings = pa.chunked_array([pa.array(["x" * 10**6] * 50)] * 90)
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pyarrow.parquet.write_table(pa.table({"y": strings}), path, **options)


def write_workbook(path, width, stray_column):
    workbook = openpyxl.Workbook()
    workbook.active.append([*(f"c{index}" for index in range(1, width)), "y"])
    for row in np.random.default_rng(0).random((200, width)).tolist():
        workbook.active.append(row)
    workbook.active.cell(1_048_576, stray_column, "x")
    workbook.save(path)


CASES = {
    "wide.csv": (write_wide_csv, "60,000 columns"),
    "line.csv": (lambda path: path.write_text("10," * 17_000_000), "a line longer than"),
    "rows.csv.gz": (lambda path: write_bomb(path, b"1.5,0\n" * 10**6, 90), "90,000,000 rows"),
    "bytes.csv.gz": (lambda path: write_bomb(path, b"1" * 10**7 + b",0\n", 410), "the limit"),
    "bytes.zip": (write_zip_bomb, "the limit"),
    "strings.parquet": (
        lambda path: pyarrow.parquet.write_table(
            create_repeated_strings(), path, store_schema=False, dictionary_pagesize_limit=10**7
        ),
        "the limit",
    ),
    "delta.parquet": (write_delta_parquet, "the limit"),
    "strings.feather": (
        lambda path: pyarrow.feather.write_feather(create_repeated_strings(), path),
        "the limit",
    ),
    "sparse.arff": (
        lambda path: path.write_text(
            "@relation r\n"
            + "".join(f"@attribute a{index} real\n" for index in range(10_000))
            + "@data\n"
            + "{0 1}\n" * 60_000
        ),
        "600,000,000 cells",
    ),
    "narrow.xlsx": (lambda path: write_workbook(path, 14, 1), "200 rows loaded"),
    "wide.xlsx": (lambda path: write_workbook(path, 40, 1), "reach row 1,048,576"),
    "corner.xlsx": (lambda path: write_workbook(path, 3, 16_384), "column XFD"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")
@pytest.mark.parametrize("name", CASES)
def test_a_huge_table_is_read_or_refused_within_1_gb(tmp_path, name):
    write_file, expected = CASES[name]
    write_file(tmp_path / name)
    command = [sys.executable, "-c", LOAD_SCRIPT, tmp_path / name]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    message, peak_kilobytes = process.stdout.splitlines()
    assert expected in message
    assert int(peak_kilobytes) * 1024 < MAX_RESIDENT_BYTES


def test_a_large_archive_within_the_limits_is_read_whole(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNVERIFIED_BYTES", 1_000)
    numbers = list(map(str, range(100_000)))
    path = save(gzip.compress("\n".join(["y", *numbers]).encode()))
    assert read_table(path, ReadOptions())["y"].tolist() == numbers


def test_header_detection_is_linear_in_the_column_count(save, monkeypatch):
    steps = []

    def count_steps(start):
        return (steps.append(value) or value for value in itertools.count(start))

    monkeypatch.setattr(layout, "count", count_steps)
    rows = np.random.default_rng(0).choice(["0", "1"], (20, 1_000))
    read_table(save("\n".join(map(",".join, rows))), ReadOptions(header=True), expected=["y"])
    assert 0 < len(steps) < 20 * 1_000
