"""Identifies a file's format from its suffix and signature, and names unsupported formats."""

import re

from gbscratch.errors import InputError

DELIMITED, WORKBOOK, JSON_LINES = "delimited text", "workbook", "JSON Lines"
PARQUET, FEATHER, ARFF, STATA = "Parquet", "Feather", "ARFF", "Stata"

FORMAT_BY_SUFFIX = {
    suffix: file_format
    for file_format, suffixes in {
        DELIMITED: ".csv .tsv .tab .data",
        WORKBOOK: ".xlsx .xlsm .xlsb .xls .ods",
        JSON_LINES: ".jsonl .ndjson .json",
        PARQUET: ".parquet .pq",
        FEATHER: ".feather .arrow .ipc",
        ARFF: ".arff",
        STATA: ".dta",
    }.items()
    for suffix in suffixes.split()
}

# Description -> (suffixes, a pattern for the first bytes). Either identifies the format.
_UNSUPPORTED_FORMATS = {
    "an SPSS file": (".sav .zsav .por", rb"\$FL[23]@\(#\)"),
    "a SAS file": (".sas7bdat .xpt", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}"),
    "a pickle": (".pkl .pickle .joblib", rb"\x80[\x02-\x05]"),
    "an HDF5 file": (".h5 .hdf5 .hdf", rb"\x89HDF"),
    "a NetCDF file": (".nc", rb"CDF[\x01\x02\x05]"),
    "an SQLite database": (".sqlite .sqlite3", rb"SQLite format 3\0"),
    "a DuckDB database": (".duckdb", rb".{8}DUCK.\0"),
    "an Access database": (".mdb .accdb", rb"\0\x01\0\0Standard "),
    "a dBase file": (".dbf", rb"(?!)"),
    "a PDF document": (".pdf", rb"%PDF-"),
    "an RData or RDS file": (".rdata .rda .rds", rb"RD[ABX][23]\n|X\n\0\0\0"),
    "a MATLAB file": (".mat", rb"MATLAB \d\.\d MAT-file"),
    "a NumPy file": (".npy .npz", rb"\x93NUMPY"),
    "an ORC file": (".orc", rb"ORC[\0-\x08\x11]"),
    "an Avro file": (".avro", rb"Obj\x01"),
    "an HTML or XML document": (".html .htm .xml", rb"(?i)\s*<(\?xml |!doctype html|html[ >])"),
    "an image": (".png .jpg .jpeg .gif", rb"\x89PNG|\xff\xd8\xff"),
    "a tar archive": (".tar .tgz", rb".{257}ustar(\0| {2}\0)"),
    "a 7z or RAR archive": (".7z .rar", rb"7z\xbc\xaf|Rar!\x1a"),
    "a Zstandard archive": (".zst", rb"\x28\xb5\x2f\xfd"),
}
_BINARY_SIGNATURES = {
    PARQUET: rb"PAR1\x15",
    FEATHER: rb"ARROW1\0|FEA1\0",
    STATA: rb"<stata_dta>",
    WORKBOOK: rb"\xd0\xcf\x11\xe0",
}


def check_supported(content: memoryview, suffix: str, name: str) -> None:
    """Raise if `suffix` or the first bytes of `content` belong to an unsupported format."""
    for description, (suffixes, signature) in _UNSUPPORTED_FORMATS.items():
        if suffix in suffixes.split() or re.match(signature, content, re.DOTALL):
            raise InputError(
                f"{name} is {description}, a format that gbscratch does not read. "
                "Export the table as CSV or Parquet."
            )


def identify_format(content: memoryview, suffix: str, name: str) -> str:
    """Return the format of decompressed `content`, by default DELIMITED."""
    check_supported(content, suffix, name)
    for file_format, signature in _BINARY_SIGNATURES.items():
        if re.match(signature, content):
            return file_format
    return FORMAT_BY_SUFFIX.get(suffix, DELIMITED)
