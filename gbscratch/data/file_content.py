"""Loads a file's bytes: memory-mapped, decompressed within the size limits, and decoded."""

import bz2
import codecs
import gzip
import lzma
import mmap
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
import pyarrow as pa

from gbscratch.data import limits
from gbscratch.data.formats import FORMAT_BY_SUFFIX, WORKBOOK, check_supported
from gbscratch.data.sources import strip_compression_suffix
from gbscratch.data.wording import listing
from gbscratch.errors import InputError

LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_DECOMPRESSION_ERRORS = (
    *(EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    RuntimeError,  # zipfile: an encrypted member, or an unsupported compression method
)
_BLOCK_BYTES = 2**18


def load_content(path: Path, name: str) -> tuple[memoryview, str]:
    """Return the decompressed bytes of `path`, and the lowercase suffix of the file they form."""
    size = path.stat().st_size
    limits.check_bytes(name, size)
    with path.open("rb") as file:  # an empty file or a pipe has size 0, and cannot be mapped
        content = memoryview(
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else file.read()
        )
    suffix = _get_suffix(strip_compression_suffix(name))
    check_supported(content, suffix, name)  # some formats are zip archives
    try:
        if content[:4] == b"PK\x03\x04" and FORMAT_BY_SUFFIX.get(suffix) != WORKBOOK:
            with zipfile.ZipFile(pa.BufferReader(content)) as archive:
                member = _select_member(archive, name)
                limits.check_bytes(name, archive.getinfo(member).file_size)
                return _read_stream(archive.open(member), name), _get_suffix(member)
        for signature, open_stream in _DECOMPRESSORS.items():
            if re.match(signature, content):
                return _read_stream(open_stream(pa.BufferReader(content)), name), suffix
    except _DECOMPRESSION_ERRORS as error:
        raise InputError(
            f"{name} is a truncated, damaged or encrypted archive ({error}). "
            "Copy or download it again, or extract the table from it."
        ) from error
    return content, suffix


def decode_to_utf8(content: memoryview, name: str, encoding: str | None) -> memoryview:
    """Return `content` as valid UTF-8 with no byte-order mark, copied only if it is transcoded."""
    try:
        if encoding is not None:
            content = memoryview(str(content, encoding).encode())
        if 0 in content[:2]:  # UTF-16 with no byte-order mark is valid UTF-8
            raise UnicodeError
        # Arrow validates the buffer as one string, without the copy that decoding makes.
        offsets = pa.py_buffer(np.array([0, len(content)], np.int64))
        string = pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(content))
        string.validate(full=True)
    except LookupError as error:
        raise InputError(
            f'--encoding "{encoding}" is not known. Common ones are cp1252, latin-1 and utf-16.'
        ) from error
    except (UnicodeError, pa.ArrowInvalid) as error:
        raise InputError(
            f"{name} is not {encoding or 'UTF-8'} text. Give its --encoding, such as "
            "cp1252 or utf-16. Other formats need their file extension, such as .parquet or .xlsx."
        ) from error
    return content[3 if content[:3] == codecs.BOM_UTF8 else 0 :]


def split_blocks(content: memoryview) -> Iterator[memoryview]:
    """Yield `content` in slices that fit the processor's cache."""
    return (content[i : i + _BLOCK_BYTES] for i in range(0, len(content), _BLOCK_BYTES))


def count_character(text: memoryview, character: str) -> int:
    """Return how often an ASCII character occurs in UTF-8 `text`."""
    if text.obj.find(character.encode(), 0) < 0:  # type: ignore[attr-defined]
        return 0  # searching the underlying buffer is much faster than counting
    blocks = (np.frombuffer(block, np.uint8) for block in split_blocks(text))
    return int(sum(np.count_nonzero(block == ord(character)) for block in blocks))


def iterate_lines(text: memoryview) -> Iterator[str]:
    """Yield the lines of UTF-8 `text`, with their line endings."""
    return (line[0].decode() for line in LINE.finditer(text))


def _get_suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _select_member(archive: zipfile.ZipFile, name: str) -> str:
    """Return the name of the one table in `archive`, ignoring hidden files and a README."""
    members = [
        member
        for member in archive.namelist()
        if not re.search(r"(?i)(^|/)(\.[^./]|__MACOSX/|readme|licen[cs]e(\.txt|\.md)?$)|/$", member)
    ]
    if {"[Content_Types].xml", "mimetype"} & set(members):
        raise InputError(
            f"{name} is an office document. If it is a workbook, rename it to .xlsx or .ods."
        )
    tables = [member for member in members if _get_suffix(member) in FORMAT_BY_SUFFIX] or members
    if len(tables) != 1:
        raise InputError(
            f"{name} must contain exactly one table, but contains {listing(tables) or 'none'}. "
            "Extract the table and give its path."
        )
    return tables[0]


def _read_stream(stream: IO[bytes], name: str) -> memoryview:
    """Read all of `stream`. A large one is first measured, so that refusing it takes no memory."""
    with stream:
        content = bytearray()
        while len(content) <= limits.MAX_UNVERIFIED_BYTES:
            if not (block := stream.read(_BLOCK_BYTES)):
                limits.check_bytes(name, len(content))
                return memoryview(content)
            content += block
        size, line_count = len(content), content.count(b"\n")
        while block := stream.read(_BLOCK_BYTES):
            size, line_count = (
                size + len(block),
                line_count + count_character(memoryview(block), "\n"),
            )
            limits.check_bytes(name, size)
        limits.check_shape(name, line_count - 1, 1)
        stream.seek(len(content))
        while block := stream.read(_BLOCK_BYTES):
            content += block
        return memoryview(content)
