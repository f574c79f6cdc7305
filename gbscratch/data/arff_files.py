"""Reads ARFF, the format of Weka and OpenML. Nominal attributes become `category` columns."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import arff
import pandas as pd

from gbscratch.data import limits
from gbscratch.data.file_content import iterate_lines
from gbscratch.data.layout import unique_names
from gbscratch.data.wording import quote
from gbscratch.errors import InputError

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""")
_BATCH_CELLS = 1_000_000


def read_arff(text: memoryview, name: str) -> pd.DataFrame:
    """Return the instances of a dense or sparse ARFF file, given as UTF-8."""
    current_line: deque[tuple[int, str]] = deque([(1, "")], maxlen=1)
    types: Sequence[str | list[str]] = ()
    notices = []

    def feed_parser() -> Iterator[str]:
        is_first_instance = True
        for line_number, line in _iterate_statements(text):
            current_line.append((line_number, line))
            if not types:
                yield _normalize_declaration(line)
            elif is_first_instance and _is_description(line, types):
                notices.append(f"Skipped 1 description row of {name}: {quote(line)}.")
            else:
                is_first_instance = False
                yield line

    batches = []
    try:
        document = arff.load(feed_parser(), return_type=arff.DENSE_GEN)  # reads up to @data
        names, types = zip(*document["attributes"], strict=True)
        row_count = sum(not line.startswith("@") for _, line in _iterate_statements(text))
        limits.check_shape(name, row_count, len(names))
        while rows := list(islice(document["data"], _BATCH_CELLS // len(names))):
            batches.append(pd.DataFrame(rows))
    except InputError:
        raise
    except (arff.ArffException, ValueError) as error:
        line_number, line = current_line[0]
        raise InputError(
            f"Line {line_number} of {name} is not valid ARFF ({type(error).__name__}): "
            f"{quote(line)}. Correct or remove that line."
        ) from error
    frame = pd.concat(batches or [pd.DataFrame(columns=range(len(names)))], ignore_index=True)
    frame = frame.infer_objects()
    frame = frame.astype({i: "category" for i, kind in enumerate(types) if isinstance(kind, list)})
    frame.columns = unique_names(names)
    frame.attrs = {"notices": notices}
    return frame


def _iterate_statements(text: memoryview) -> Iterator[tuple[int, str]]:
    """Yield each line that is neither blank nor a comment, with its number."""
    lines = enumerate(map(str.strip, iterate_lines(text)), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("%"))


def _normalize_declaration(line: str) -> str:
    """Adapt a header line to liac-arff, which rejects tabs and dates, and truncates integers."""
    if not (match := _ATTRIBUTE.fullmatch(line)):
        return " ".join(line.split())
    kind = re.sub(r"(?i)^date\b.*", "string", match[2])
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", kind)
    return f"@attribute {match[1]} {kind}"


def _is_description(line: str, types: Sequence[str | list[str]]) -> bool:
    """Whether `line` has a word for every attribute, although several are numeric."""
    cells = line.split(",")
    return (
        len(cells) == len(types)
        and types.count("NUMERIC") > 1
        and all(re.search(r"(?i)(?!nan|inf)\b[a-z]{2}", cell) for cell in cells)
    )
