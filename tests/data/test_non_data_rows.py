"""A clean table written with totals, notes or description rows is read back as the clean table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gbscratch.data import totals
from gbscratch.data.non_data_rows import find_non_data_rows
from gbscratch.data.reading import read_table
from gbscratch.data.spec import ReadOptions
from gbscratch.data.sums import PrefixSums
from gbscratch.data.table import Table
from gbscratch.errors import InputError

INPUT_DIRECTORY = Path(__file__).parent / "inputs"
SEEDS = range(4)
AMOUNTS = ["size", "y"]


def make_sales(seed, row_count=90):
    """Rows sorted by region and shop, with a signed and a positive amount."""
    random = np.random.default_rng(seed)
    shops = np.sort(random.integers(0, 9, row_count))
    return pd.DataFrame(
        {
            "region": np.array(["north", "south", "east"])[shops // 3],
            "shop": np.array(list("ABCDEFGHJ"))[shops],
            "size": random.gamma(9, 6, row_count).round(1),
            "y": random.normal(40, 100, row_count).round(2),
        }
    )


def sum_rows(rows, **cells):
    return pd.DataFrame([rows[AMOUNTS].sum().round(2).to_dict() | cells], columns=rows.columns)


def join_rows(*parts):
    return pd.concat(parts, ignore_index=True)


def add_subtotals(table, label, key="region", is_above=False):
    parts = []
    for name, rows in table.groupby(key, sort=False):
        pair = [rows, sum_rows(rows, **{key: label and label.format(name)})]
        parts += pair[::-1] if is_above else pair
    return join_rows(*parts)


def add_nested_totals(table, label):
    parts = []
    for name, rows in table.groupby("region", sort=False):
        parts += [add_subtotals(rows, label, "shop"), sum_rows(rows, region=label.format(name))]
    return join_rows(*parts, sum_rows(table, region=label.format("Grand")))


def round_totals(table):
    messy = add_subtotals(table, "Subtotal")
    is_total = messy["region"] == "Subtotal"
    messy.loc[is_total, AMOUNTS] = messy.loc[is_total, AMOUNTS].round()
    return messy


def add_summary_block(table):
    totals = [sum_rows(rows, region=f"Total {name}") for name, rows in table.groupby("region")]
    return join_rows(table, *totals, sum_rows(table, region="Total"))


def add_statistics(table):
    rows = table[AMOUNTS].agg(["sum", "mean", "median", "max"]).round(2)
    return join_rows(table, rows.assign(region=rows.index.str.title()))


TOTAL_FORMS = {
    **{
        f"{label} {'above' if is_above else 'below'}": lambda t, label=label, is_above=is_above: (
            add_subtotals(t, label, is_above=is_above)
        )
        for label in ("{} Total", "Subtotal", "Summe", "Jumlah", "{}", None)
        for is_above in (False, True)
    },
    "nested": lambda t: add_nested_totals(t, "{} Total"),
    "nested, in an unknown language": lambda t: add_nested_totals(t, "Jumlah"),
    "nested, above": lambda t: add_nested_totals(t[::-1], "Total {}")[::-1],
    "grand total first": lambda t: join_rows(sum_rows(t), add_subtotals(t, "Subtotal")),
    "grand total last": lambda t: join_rows(add_subtotals(t, None, is_above=True), sum_rows(t)),
    "one subtotal": lambda t: join_rows(
        t[t["region"] == "north"],
        add_subtotals(t[t["region"] == "south"], "Subtotal"),
        t[t["region"] == "east"],
    ),
    "empty cells": lambda t: add_subtotals(t, "Total").pipe(
        lambda messy: messy.assign(size=messy["size"].mask(messy["region"] == "Total"))
    ),
    "rounded": round_totals,
    "out of date": lambda t: join_rows(t, sum_rows(t[5:], region="Total", shop="all")),
    "summary block": add_summary_block,
    "statistics": add_statistics,
}


def find_indices(frame):
    return np.flatnonzero(find_non_data_rows(Table(frame)).mask).tolist()


def assert_same_rows(actual, expected):
    pd.testing.assert_frame_equal(actual.X, expected.X)
    np.testing.assert_array_equal(actual.y, expected.y)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", TOTAL_FORMS)
def test_totals_are_set_aside_and_counted(load, tmp_path, form, seed):
    clean = make_sales(seed)
    messy = source = TOTAL_FORMS[form](clean).reset_index(drop=True)
    if seed == 1:
        source = messy.to_csv(index=False)
    elif seed == 2:
        source = messy.to_csv(index=False, sep=";", decimal=",")
    elif seed == 3:
        messy.to_excel(source := tmp_path / "table.xlsx", index=False)
    dataset = load(source)
    assert_same_rows(dataset, load(clean))
    assert f"Set aside {len(messy) - len(clean)} total" in dataset.notices[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_totals_of_unrounded_values_are_found(seed):
    exact = make_sales(seed).assign(size=np.random.default_rng(seed).gamma(9, 6, 90))
    messy = add_subtotals(exact, None).drop(columns="y").round()
    assert find_indices(messy) == messy.index[messy["region"].isna()].tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_unlabelled_totals_are_found_in_a_table_of_numbers(seed):
    messy = add_subtotals(make_sales(seed), None)
    assert find_indices(messy[AMOUNTS]) == messy.index[messy["region"].isna()].tolist()


@pytest.mark.parametrize("label", ["{} Total", "Jumlah", None])
def test_totals_are_found_in_a_long_table(label):
    messy = add_subtotals(make_sales(0, 30_000), label)
    assert find_indices(messy) == messy.index[messy["shop"].isna()].tolist()


def test_one_subtotal_is_found_in_the_middle_of_a_long_table():
    table = make_sales(0, 30_000)
    messy = TOTAL_FORMS["one subtotal"](table)
    assert find_indices(messy) == messy.index[messy["shop"].isna()].tolist()


def test_a_long_table_with_a_brand_named_total_is_only_sampled(monkeypatch):
    row_counts = []
    monkeypatch.setattr(
        totals, "PrefixSums", lambda values: row_counts.append(len(values)) or PrefixSums(values)
    )
    assert find_indices(make_fuel_table(np.random.default_rng(0), 50_000)) == []
    assert max(row_counts) <= 2_000


def test_a_total_label_may_stand_in_a_numeric_column(load):
    clean = make_sales(0).assign(region=np.arange(90) // 30 + 2020)
    assert_same_rows(load(add_subtotals(clean, "{} Total").to_csv(index=False)), load(clean))


def make_fuel_table(random, row_count):
    return pd.DataFrame(
        {
            "brand": random.choice(["Shell", "Total", "Total Access", "Esso"], row_count),
            "pumps": random.integers(1, 7, row_count),
            "price": np.where(random.random(row_count) < 0.1, np.nan, random.normal(1.5, 0.05)),
        }
    )


NEAR_MISSES = {
    "a brand": make_fuel_table,
    "a sorted brand": lambda r, n: make_fuel_table(r, n).sort_values("brand"),
    "a brand in the last row only": lambda r, n: pd.DataFrame(
        {"brand": ["Shell"] * (n - 1) + ["Total"], "litres": r.gamma(9, 6, n).round(1)}
    ),
    "a brand that copies its rival": lambda r, n: pd.DataFrame(
        {"brand": ["Shell", "Total"] * n, "price": r.normal(2, 1, n).round(3).repeat(2)}
    ),
    "names that are summary words": lambda r, n: pd.DataFrame(
        {
            "name": r.permutation(["Max", "SD", *(f"Ann{i}" for i in range(n))]),
            "score": r.integers(1, 4, n + 2),
        }
    ),
    "a company with an empty cell": lambda r, n: pd.DataFrame(
        {"name": ["BP", "Total", *(f"Oil{i}" for i in range(n))], "staff": r.gamma(9, 99, n + 2)}
    ).assign(sales=lambda t: (3 * t["staff"]).mask(t["name"] == "Total")),
    "ratings": lambda r, n: pd.DataFrame(
        {"rating": r.choice(["Average", "Max", "All"], n), "day": np.arange(n) // 4}
    ),
    "small counts with gaps": lambda r, n: pd.DataFrame(r.poisson(1, (n, 3))).mask(
        r.random((n, 3)) < 0.1
    ),
    "heavy tails": lambda r, n: pd.DataFrame(r.lognormal(0, 2, (n, 1)).round() * [1, 2, 3]),
    "counters": lambda r, n: pd.DataFrame(np.arange(n)[:, None] * r.uniform(1, 9, 3).round(2)),
    "doubling": lambda r, n: pd.DataFrame(2.0 ** (np.arange(n)[:, None] % 14) * [1, 1.5]),
    "running totals": lambda r, n: pd.DataFrame(r.gamma(2, 9, n).round(2)).assign(
        balance=lambda t: t[0].cumsum()
    ),
    "names only": lambda r, n: pd.DataFrame(
        {"name": [f"Ann Lee{i}" for i in range(n)], "age": np.where(r.random(n) < 0.5, 30, np.nan)}
    ),
}


@pytest.mark.parametrize("form", NEAR_MISSES)
def test_rows_that_only_resemble_totals_are_kept(form):
    for seed in range(24):
        table = NEAR_MISSES[form](np.random.default_rng(seed), [4, 12, 60, 300][seed % 4])
        assert find_indices(table.rename(columns="c{}".format).reset_index(drop=True)) == [], seed


def test_a_total_is_told_from_a_brand_of_the_same_name():
    clean = make_sales(0).assign(shop=np.random.default_rng(0).choice(["Total", "Esso"], 90))
    assert find_indices(join_rows(clean, sum_rows(clean, region="north", shop="Total"))) == [90]


def test_a_last_row_that_only_says_total_is_kept_with_a_notice(load):
    table = make_sales(0)
    table.loc[89, "shop"] = "Total"
    dataset = load(table)
    assert len(dataset.y) == 90 and "--drop-rows" in dataset.notices[0]


def write_csv(table):
    return table.to_csv(index=False, lineterminator="\n")


FOOTERS = [
    "\n\nSum lent under policy A: 1234567\n",
    "Source: ONS, 2020, table 4, page 2, revised\n",
    "* provisional\n(1) Excludes the islands.\n",
    "(90 rows affected)\n",
    ",,,\nFigures are rounded to the nearest pound,,,\n",
    "Exported by:,Ann\nGenerated on,2024-05-01\n",
    "\nProvisional\nRows,90\n",
    ",,,\nEND,,,\n",
    "Total,99\n",
    "© 2024 Acme\n",
]


@pytest.mark.parametrize("first_column", ["region", "size"])
@pytest.mark.parametrize("footer", FOOTERS)
def test_a_footer_is_set_aside(load, footer, first_column):
    clean = make_sales(0).set_index(first_column).reset_index()
    dataset = load(write_csv(clean) + footer)
    assert_same_rows(dataset, load(clean))
    assert re.match(r"Set aside \d (note|total)", dataset.notices[0])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("first_column", ["region", "size", "name", "review"])
def test_a_truncated_last_row_is_an_error(save, first_column, seed):
    random = np.random.default_rng(seed)
    words = ["good", "but", "late!", "no", "refund:", "5/5"]
    table = make_sales(seed).assign(
        name=[f"Ann Lee-{i}" for i in range(90)],
        review=[" ".join(random.choice(words, random.integers(1, 9))) for _ in range(90)],
    )
    text = write_csv(table.set_index(first_column).reset_index().iloc[:, :4])
    start = text.rindex("\n", 0, -1) + 2
    for stop in range(start, text.rindex(",") + 1):
        with pytest.raises(InputError, match=r"Line 91 of table\.csv has \d cell"):
            read_table(save(text[:stop]), ReadOptions())


def test_a_truncated_row_after_a_blank_line_is_an_error(load):
    with pytest.raises(InputError, match="Line 93"):
        load(write_csv(make_sales(0)) + "\nnorth,A")


def test_bytes_and_huge_numbers_are_examined_without_errors(recwarn):
    assert find_indices(pd.DataFrame({"a": [b"\xff"] * 9, "b": 1e308})) == []
    identifiers = pd.array([2**60 + 1] * 9, "int64[pyarrow]")
    assert (
        find_indices(pd.DataFrame({"a": identifiers, "b": pd.array([0.5] * 9, "double[pyarrow]")}))
        == []
    )
    assert not recwarn


def test_a_row_split_by_a_line_break_is_an_error(load):
    rows = "1.5,0,fine\n2.5,1,good\n" * 20
    with pytest.raises(InputError, match=r"Line 43 .*--drop-rows"):
        load(f"x,y,note\n{rows}3.5,0,late and\nalso broken\n{rows}")


@pytest.mark.parametrize("source", ["text", "frame", "workbook"])
@pytest.mark.parametrize(
    "descriptions",
    [
        [[None, None, "m²", "%"]],
        [["text", "-", "1/s", "kg"]],
        [["Where?", "Which shop?", "How big?", "How much?"], ['{"ImportId":"QID1"}'] * 4],
    ],
)
def test_description_rows_are_set_aside(load, tmp_path, descriptions, source):
    clean = make_sales(0)
    messy = join_rows(pd.DataFrame(descriptions, columns=clean.columns), clean)
    messy.to_excel(tmp_path / "table.xlsx", index=False)
    sources = {"text": write_csv(messy), "frame": messy, "workbook": tmp_path / "table.xlsx"}
    dataset = load(sources[source])
    assert_same_rows(dataset, load(clean))
    assert f"Set aside {len(descriptions)} description row" in dataset.notices[0]


def test_a_description_row_may_have_a_row_number_and_a_constant(load):
    clean = make_sales(0)
    messy = join_rows(pd.DataFrame([[None, None, "m", "kg"]], columns=clean.columns), clean)
    assert_same_rows(load(messy.assign(file="a.csv").to_csv()), load(clean))


def test_questions_above_text_answers_are_set_aside():
    answers = make_sales(0)[["region", "shop"]]
    questions = pd.DataFrame({"region": ["Where do you live?"], "shop": ["Which shop?"]})
    assert find_indices(join_rows(questions, answers)) == [0]


@pytest.mark.parametrize(
    "row", ["north,A,pending,", "west,K,n/a,?", "west,K,<0.1,<0.1", "west,K,12 kg,", "west,K,abc,5"]
)
def test_an_unusual_first_row_is_data(save, row):
    header, body = write_csv(make_sales(0)).split("\n", 1)
    assert find_indices(read_table(save(f"{header}\n{row}\n{body}"), ReadOptions())) == []


@pytest.mark.parametrize(
    "between", ["", "\n\n", "\ufeff", "\nSecond half\n", ",,,\nTable 2: 2024,,,\n,,,\n", "2024\n"]
)
@pytest.mark.parametrize("has_extras", [False, True])
def test_stacked_tables_are_joined(load, between, has_extras):
    clean = make_sales(0)
    parts = [clean[:30], clean[30:60], clean[60:]]
    if has_extras:
        units = pd.DataFrame([[None, None, "m", "EUR"]], columns=clean.columns)
        parts = [join_rows(units, part, sum_rows(part, region="Total")) for part in parts]
    assert_same_rows(load(between.join(map(write_csv, parts))), load(clean))


def test_options_drop_and_keep_rows(load):
    clean = make_sales(0)
    text = write_csv(clean[:40]) + "carried over,7\n" + write_csv(clean[40:]) + "west,Z,1,0.125\n"
    with pytest.raises(InputError, match="--drop-rows"):
        load(text)
    dataset = load(text, drop_rows=["carried*", "shop=Z", "absent"])
    assert_same_rows(dataset, load(clean))
    assert '--drop-rows "absent" matches no row of table.csv.' in dataset.notices

    messy = add_subtotals(clean, "{} Total")
    assert len(load(messy, keep_rows=["*"]).y) == 93
    assert len(load(messy, keep_rows=["region=south Total"]).y) == 91
    with pytest.raises(InputError, match="not the row number"):
        load(clean, drop_rows=["41"])
    with pytest.raises(InputError, match="No row"):
        load(clean, drop_rows=["*"])


@pytest.mark.parametrize(
    ("name", "target", "kinds"),
    [
        ("subtotals.csv", "price", {"region": "categorical", "size": "numeric"}),
        ("footer.csv", "status", {"rate": "numeric", "term": "numeric"}),
        ("units_row.csv", "pressure", {"depth": "numeric"}),
        ("survey.csv", "Q3", {"Q1": "numeric", "Q2": "numeric"}),
        ("row_names.tsv", "sold", {"size": "numeric"}),
        ("stray_quotes.tsv", "sold", {"part": "categorical", "size": "numeric"}),
        ("hidden_and_merged.xlsx", "price", {"region": "categorical", "size": "numeric"}),
    ],
)
def test_exported_files_have_their_data_rows(load, name, target, kinds):
    dataset = load(INPUT_DIRECTORY / name, target=target)
    assert (len(dataset.X.dropna()), len(dataset.y), dataset.schema.kinds) == (120, 120, kinds)
