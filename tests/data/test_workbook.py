"""Hidden sheets and merged cells."""

import openpyxl
import pytest

from gbscratch.data.reading import read_table
from gbscratch.data.spec import ReadOptions

HEADER = ["region", "size", "y"]
ROWS = [[region, size + 0.5, size * 3 % 7] for region in ("north", "south") for size in range(6)]


@pytest.fixture
def read_sheet(tmp_path):
    """Write `rows` from cell B3 on, merge `ranges`, and return the names and rows that are read."""

    def read_sheet(rows, ranges, expected=()):
        workbook = openpyxl.Workbook()
        for row in [[], [], *rows]:
            workbook.active.append([None, *row])
        for cell_range in ranges:
            workbook.active.merge_cells(cell_range)
        workbook.save(tmp_path / "table.xlsx")
        frame = read_table(tmp_path / "table.xlsx", ReadOptions(), expected=expected)
        return [list(frame), *frame.fillna("").to_numpy().tolist()]

    return read_sheet


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
@pytest.mark.parametrize("expected", [["y"], [], ["absent"]])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state, expected):
    workbook = openpyxl.Workbook()
    hidden, visible = workbook.active, workbook.create_sheet("current")
    for sheet, rows in [(hidden, ROWS), (visible, ROWS[:3])]:
        for row in [HEADER, *rows]:
            sheet.append(row)
    hidden.sheet_state, workbook.active = state, visible
    workbook.save(path := tmp_path / "table.xlsx")
    assert len(read_table(path, ReadOptions(), expected=expected)) == 3
    assert len(read_table(path, ReadOptions(sheet=hidden.title))) == 12


@pytest.mark.parametrize("expected", [["y"], []])
@pytest.mark.parametrize("title_range", ["B3:D3", "B3:D4", "B3:K3"])
def test_merged_values_fill_their_range_and_a_title_is_no_header(read_sheet, title_range, expected):
    ranges = [title_range, "B6:B11", "B12:B17"]
    assert read_sheet([["Sales"], [], HEADER, *ROWS], ranges, expected) == [HEADER, *ROWS]


def test_a_merged_block_fills_both_directions(read_sheet):
    rows = read_sheet([HEADER, *ROWS], ["C4:D5"])
    assert rows[1:4] == [["north", 0.5, 0.5], ["north", 0.5, 0.5], ROWS[2]]


@pytest.mark.parametrize("expected", [["y"], []])
def test_a_heading_over_several_columns_is_not_their_name(read_sheet, expected):
    rows = [["region", "Measures"], [None, "size", "y"], *ROWS]
    assert read_sheet(rows, ["B3:B4", "C3:D3"], expected) == [HEADER, *ROWS]


def test_a_column_merged_into_its_neighbour_in_every_row_is_no_copy(read_sheet):
    rows = [[region, y, None, size] for region, size, y in [HEADER, *ROWS]]
    table = read_sheet(rows, [f"C{number}:D{number}" for number in range(3, 16)])
    assert {row[2] for row in table[1:]} == {""}


def test_a_merged_footnote_stays_in_one_cell(read_sheet):
    assert read_sheet([HEADER, *ROWS, ["Source: us"]], ["B16:D16"])[-1] == ["Source: us", "", ""]
