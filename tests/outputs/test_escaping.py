import csv
import html
import io
import random

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from gbscratch.outputs.escaping import for_file_name, for_markdown, for_terminal, write_csv


def written(table):
    text = io.StringIO()
    write_csv(table, text)
    return list(csv.reader(io.StringIO(text.getvalue())))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-1\n+A1"])
def test_a_formula_stays_text_in_cells_and_headers(formula, dtype):
    table = pd.DataFrame({formula: pd.Series([formula], dtype=dtype)})
    assert written(table) == [[f"'{formula}"], [f"'{formula}"]]


def test_numbers_signs_and_ordinary_labels_are_unchanged():
    labels = ["-1", "+1.5", "-", "+", "<=50K", "a=b", "007"]
    rows = written(pd.DataFrame({"label": labels, "score": -0.5}))
    assert rows[1:] == [[label, "-0.5"] for label in labels]


def test_any_text_renders_as_written_in_a_markdown_table():
    pieces = [*"\\`*_[]()<>|&$~#!a1 ", "<script>", "&amp;", "http://x.y", "__", "**"]
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=6)).strip() or "a"
        page = parser.render(f"| h |\n| - |\n| {for_markdown(text)} |")
        assert f"<td>{html.escape(text)}</td>" in page


def test_control_characters_cannot_reach_the_terminal():
    assert for_terminal("m²\x1b[2J\n") == r"m²\x1b[2J\n"


@pytest.mark.parametrize(
    ("text", "name"),
    [("../../etc", "etc"), ("a b/c", "a_b_c"), ("..", "table"), ("größe", "größe")],
)
def test_a_name_is_one_component_of_a_path(text, name):
    assert for_file_name(text) == name
