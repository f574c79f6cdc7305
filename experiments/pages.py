"""The Markdown that the pages in reports/ are made of."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def markdown(rows: Sequence[Mapping[str, str]]) -> str:
    """A table with a column for each key of its rows."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def outcome(is_met: bool) -> str:
    """The word that stands beside a target."""
    return "met" if is_met else "**missed**"


def write_page(path: Path, blocks: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join(block.strip() for block in blocks) + "\n", encoding="utf-8")
    print(f"Wrote {path}")
