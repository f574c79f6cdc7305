"""Reads Parquet and Feather files, checking their decoded size before it is allocated."""

from collections.abc import Iterable
from itertools import chain

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
import pyarrow.parquet
from pyarrow.parquet import ColumnChunkMetaData

from gbscratch.data import limits
from gbscratch.data.frames import convert_arrow_table

_MEASURING_BATCH_BYTES = 2**26
_MIN_BATCH_ROWS = 16


def read_parquet(content: memoryview, name: str) -> pd.DataFrame:
    """Return the table in a Parquet file."""
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
    limits.check_shape(name, file.metadata.num_rows, len(file.schema_arrow))
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = [[group.column(i) for i in range(group.num_columns)] for group in groups]
    encoded_bytes = sum(chunk.total_uncompressed_size for chunk in chain(*chunks))
    limits.check_bytes(name, encoded_bytes)
    cell_count = sum(chunk.num_values for chunk in chain(*chunks))  # includes those within lists
    limits.check_count(name, cell_count, limits.MAX_CELLS, "cells")

    # In the encoded size a repeated string counts once. If the strings might exceed the limit,
    # they are measured in small batches first.
    lengths = _bound_repeated_string_lengths(content, chunks, set(file.schema_arrow.names))
    if encoded_bytes + sum(chunk.num_values * size for chunk, size in lengths) > limits.MAX_BYTES:
        paths = {chunk.path_in_schema for chunk, _ in lengths}
        row_bytes = len(paths) * max(size for _, size in lengths)
        batch_rows = max(_MEASURING_BATCH_BYTES // row_bytes, _MIN_BATCH_ROWS)
        _check_batches(file.iter_batches(batch_rows, columns=[*paths]), name)
    return convert_arrow_table(file.read())


def _bound_repeated_string_lengths(
    content: memoryview, chunks: list[list[ColumnChunkMetaData]], flat_paths: set[str]
) -> list[tuple[ColumnChunkMetaData, int]]:
    """Pair each chunk whose encoding can repeat strings with a bound on a string's length."""
    result = []
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=[*flat_paths])
    for group_index, group in enumerate(chunks):
        for chunk in group:
            if chunk.physical_type != "BYTE_ARRAY" or not chunk.num_values:
                continue
            path, is_delta = chunk.path_in_schema, "DELTA_BYTE_ARRAY" in chunk.encodings
            if is_delta or path not in flat_paths:
                result.append((chunk, chunk.total_uncompressed_size))
            elif chunk.has_dictionary_page:  # the first row comes with the whole dictionary
                first_row = next(file.iter_batches(1, [group_index], [path])).column(0)
                if pa.types.is_dictionary(first_row.type):  # decimals are not
                    longest = pc.max(pc.binary_length(first_row.dictionary)).as_py()
                    result.append((chunk, longest or 0))
    return result


def read_feather(content: memoryview, name: str) -> pd.DataFrame:
    """Return the table in a Feather (Arrow IPC) file."""
    if content[:6] == b"ARROW1":  # version 1 has no compression, so its file size is checked
        reader = pa.ipc.open_file(pa.BufferReader(content))
        _check_batches(map(reader.get_batch, range(reader.num_record_batches)), name)
    table = pyarrow.feather.read_table(pa.BufferReader(content))
    limits.check_shape(name, *table.shape)
    return convert_arrow_table(table)


def _check_batches(batches: Iterable[pa.RecordBatch], name: str) -> None:
    """Raise as soon as the running totals of `batches` exceed a limit."""
    size = row_count = 0
    for batch in batches:
        size += sum(map(_measure_decoded_bytes, batch.columns))
        row_count += batch.num_rows
        limits.check_bytes(name, size)
        limits.check_shape(name, row_count, batch.num_columns)


def _measure_decoded_bytes(array: pa.Array) -> int:
    text_types = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    if pa.types.is_dictionary(array.type) and array.type.value_type in text_types:
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return array.nbytes
