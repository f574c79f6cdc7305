"""The largest table that is accepted."""

from gbscratch.errors import InputError

MAX_BYTES = 4 * 10**9
MAX_ROWS = 20_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000
MAX_CLASSES = 1_000
MAX_RECORD_BYTES = 16 * 10**6
MAX_UNVERIFIED_BYTES = 480 * 10**6
"""The most memory spent on a small file before it is known to hold a table of that size."""


def check_bytes(name: str, size: int) -> None:
    """Refuse a file that is too large to read."""
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {MAX_BYTES:,} bytes. Use a sample of its rows."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large to hold."""
    check_count(name, rows, MAX_ROWS, "rows")
    check_count(name, columns, MAX_COLUMNS, "columns")
    check_count(name, rows * columns, MAX_CELLS, "cells")


def check_count(name: str, count: int, limit: int, unit: str) -> None:
    """Refuse a table whose `count` of rows, columns or cells exceeds `limit`."""
    if count > limit:
        raise InputError(
            f"{name} has {count:,} {unit}, and the limit is {limit:,}. Use a part of the table."
        )
