"""Accounting formats and currencies."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.data.schema import Schema
from gbscratch.errors import InputError

SEEDS = range(3)
# (positive, negative, zero)
FORMATS = [
    (" ${} ", " $({})", " $ -   "),
    ("$   {}", "$  ({})", "$-"),
    ("${}", "(${})", "$0.00"),
    ("{} €", "({}) €", "- €"),
    ("{}", "{}-", "0"),
    ("${}", "${}-", "$0"),
    ("{} EUR", "{}- EUR", "0 EUR"),
    ("{} DR", "{} CR", "0.00"),
    ("{}Dr", "{}Cr", "0.00"),
    ("£{}", "£{} CR", "£ -"),
    ("USD {}", "USD -{}", "USD 0"),
    ("USD{}", "-USD{}", "USD0.00"),
    ("{} CHF", "({} CHF)", "0 CHF"),
    ("SEK {}", "SEK ({})", "SEK -"),
    ("R$ {}", "-R$ {}", "R$ 0"),
    ("US${}", "US$−{}", "USD 0"),
    ("${} CAD", "-${} CAD", "$0 CAD"),
    ("{} zł", "-{} zł", "0 zł"),
    ("Rs. {}", "Rs. -{}", "Rs. 0"),
    ("₩{}", "-₩{}", "₩0"),
]


def generate_amounts(seed):
    amounts = np.random.default_rng(seed).normal(0, 5_000, 60).round(2)
    amounts[::20] = 0
    return amounts


def predict_column(schema, cells):
    stored = Schema.model_validate_json(schema.model_dump_json())
    return stored.transform(pd.DataFrame({"c": cells, "other": 1}))["x0"].tolist()


@pytest.mark.parametrize("formats", FORMATS, ids=lambda formats: formats[1])
@pytest.mark.parametrize(("seed", "marks"), list(enumerate([",.", ".,", " ,"])))
def test_formatted_amounts_round_trip(load_column, formats, seed, marks):
    amounts, translation = generate_amounts(seed), str.maketrans(",.", marks)
    positive, negative, zero = formats
    cells = [
        (positive if amount > 0 else negative).format(f"{abs(amount):,.2f}".translate(translation))
        if amount
        else zero.translate(translation).replace("Rs,", "Rs.")
        for amount in amounts
    ]
    dataset = load_column([*cells, "n/a"])
    np.testing.assert_array_equal(dataset.X["x0"], [*amounts, np.nan])
    for row in range(3):
        assert predict_column(dataset.schema, [cells[row]]) == [amounts[row]]


@pytest.mark.parametrize("cells", [["€ 12,-", "€ 7,50"], ["CHF 12.-", "CHF 7.50"]])
def test_dash_in_place_of_cents_is_not_a_minus_sign(load_column, cells):
    assert load_column(cells).X["x0"].tolist() == [12, 7.5]


@pytest.mark.parametrize("template", ["JPY {}", "{} JPY", "JPY{}", "PHP {:,}"])
def test_integer_amounts_are_numbers(load_column, template):
    amounts = [37 * index**2 + 5 for index in range(20)]
    dataset = load_column([template.format(amount) for amount in amounts], decimal=".")
    assert dataset.X["x0"].tolist() == amounts


@pytest.mark.parametrize(
    "cells",
    [
        [f"ABC {number}" for number in range(100, 130)],
        [f"{prefix} {number}" for number in range(100, 115) for prefix in ("PEN", "CUP")],
        [*(f"CAD {number}" for number in range(100, 130)), "BIO 101", "ENG 200"],
        [f"USD {number:04}" for number in range(30)],
        [f"CAD{number}" for number in range(1000, 1030)],
        [f"PHP-{number}" for number in range(5, 130, 5)],
        ["TOP 10", "TOP 50", "TOP 100"],
        ["2 DR", "4 DR", "5DR"],
        ["1.25 Cr", "2.5 Cr", "85"],
        ["USD 9.99", "EUR 9.99", "USD 19.99"],
        ["$", "$$", "$$$"],
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_that_resemble_amounts_are_categories(load_column, cells):
    assert load_column(cells * 3, keep=["c"]).X["x0"].tolist() == cells * 3


@pytest.mark.parametrize("cell", ["$(12", "12)", "-$(12)", "-12 CR", "-12 DR", "$12 $ $", "USD"])
def test_malformed_amount_is_refused(load_column, cell):
    with pytest.raises(InputError, match="which is not a number"):
        load_column([*(f"${number}.25" for number in range(20)), cell])


@pytest.mark.parametrize(
    ("usual", "other"),
    [("${}", "€{}"), ("USD {}", "EUR {}"), ("{} USD", "{} CAD"), ("${}", "R${}")],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_mixed_or_changed_currency_is_refused(load, load_column, usual, other, seed):
    cells = [usual.format(f"{abs(amount):.2f}") for amount in generate_amounts(seed)]
    row = int(np.random.default_rng(seed).integers(1, len(cells)))
    mixed = [*cells[:row], other.format("5.25"), *cells[row:]]
    with pytest.raises(InputError, match=f"row {row + 1} .*another currency.*--drop"):
        load_column(mixed)
    with pytest.raises(InputError, match="another currency"):
        load(pd.DataFrame({"x": np.arange(len(mixed)) + 0.5, "y": mixed}))
    with pytest.raises(InputError, match="another currency"):
        load_column(mixed, weight="c")
    schema = load_column(cells).schema
    with pytest.raises(InputError, match="training table held amounts in"):
        predict_column(schema, [other.format("5.25")])
    assert predict_column(schema, ["5.25", usual.format("1.50")]) == [5.25, 1.5]


def test_symbol_and_code_of_one_currency_agree(load_column):
    schema = load_column(["€1.50", "2.50 EUR"]).schema
    assert predict_column(schema, ["EUR 3.50", "4.50 €"]) == [3.5, 4.5]


def test_model_of_plain_numbers_accepts_one_currency(load_column):
    schema = load_column(["1.50", "2.50"]).schema
    assert predict_column(schema, ["USD 3.50"]) == [3.5]
    with pytest.raises(InputError, match="another currency"):
        predict_column(schema, ["$3.50", "€3.50"])


def test_debits_among_unmarked_amounts_have_no_known_sign(load_column):
    cells = [f"{number}.25{' DR' * (number % 2)}" for number in range(30)]
    with pytest.raises(InputError, match=r'"1.25 DR".*minus sign'):
        load_column(cells)


def test_schema_of_version_0_1_reads_amounts_as_it_did():
    schema = Schema.model_validate({"columns": [{"kind": "numeric", "name": "c"}]})
    assert predict_column(schema, ["$1.5", "€2.5", "3.-"]) == [1.5, 2.5, -3]
    with pytest.raises(InputError, match="another currency"):
        predict_column(schema, ["USD 1.5", "EUR 2.5"])
