"""Numbers and dates in unsupported formats are told apart from IDs."""

import uuid

import numpy as np
import pandas as pd
import pytest

FRENCH_MONTHS = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."


def generate_numbers(seed, low=1, high=9_999):
    return np.random.default_rng(seed).choice(np.arange(low, high), 60, replace=False).tolist()


@pytest.mark.parametrize(
    "template",
    ["{0}.5 kg", "{0}kg", "{0},5 m²", "{0} sq ft", "{0}.1°C", "~{0}", "<{0}.5", "{0}.5K",
     "{0} km/h", "BTC 0.{0}", "{0}h {1}m", "{0}' {1}\"", "{0} 1/2", "{0}.5 ± 0.{1}", "1.{0}D+03",
     "${0}.5M", "R {0},50"],
)  # fmt: skip
@pytest.mark.parametrize("seed", range(2))
def test_unparsed_numbers_are_not_called_ids(load_column, template, seed):
    cells = [template.format(number, number % 12) for number in generate_numbers(seed)]
    reason = load_column(cells).dropped["c"]
    assert reason.startswith("looks like numbers") and "ID" not in reason


@pytest.mark.parametrize(
    "layout",
    ["%G-W%V-%u", "%GW%V%u", "%Y-%j", "%-d {} %Y", "%-d {} %Y à %Hh%M", "%d de {} de %Y",
     "%Y年%m月%d日", "%a %b %d %H:%M:%S %Y", "%A, %B %dth, %Y", "%Y-%m-%d %H:%M EST", "%Y_%m_%d",
     "%Y-%m-%d-%H.%M.%S", "%H:%M:%S", "%H:%M %d/%m/%Y", "%d%m%Y"],
)  # fmt: skip
@pytest.mark.parametrize("seed", range(2))
def test_unparsed_dates_are_not_called_ids(load_column, layout, seed):
    times = pd.to_datetime(np.array(generate_numbers(seed)) * 90_001 + 10**9, unit="s")
    months = FRENCH_MONTHS.split()
    cells = [time.strftime(layout).format(months[time.month - 1]) for time in times]
    reason = load_column(cells).dropped["c"]
    assert reason.startswith("looks like dates") and "ID" not in reason and "ISO 8601" in reason


@pytest.mark.parametrize(
    "template",
    ["C{0}", "{0}-VHVEG", "ABC {0}", "Customer {0}", "{0}X", "{0} {2}", "555-{1}-{0}", "00{0}",
     "+44 20 7946 {0}", "({1}) 555-{0}", "555.{1}.{0}", "06 12 {3} {1}", "10.0.{1}.{3}", "{4}",
     "INV-2020-01-03-{0}", "2020-{0}", "{0}@mail.com", "{0}.jpg", "{0} Main St", "v1.{0}",
     "{1}-{3}-{0}", "00:1A:{3}:{3}:{0}", "{4.hex}"],
)  # fmt: skip
@pytest.mark.parametrize("seed", range(2))
def test_ids_are_still_called_ids(load_column, template, seed):
    random = np.random.default_rng(seed)
    cells = [
        template.format(
            number,
            100 + number % 150,
            "".join(random.choice(list("ABCDEFGH"), 2)),
            10 + number % 80,
            uuid.UUID(bytes=random.bytes(16)),
        )
        for number in generate_numbers(seed, low=1_000)
    ]
    assert load_column(cells).dropped["c"].startswith("an ID")


def test_integers_among_unparsed_numbers_are_not_called_ids(load_column):
    cells = [f"{'<' * (number % 2)}{number}" for number in range(60)]
    assert load_column(cells).dropped["c"].startswith("looks like numbers")


def test_date_key_is_not_called_an_id(load_column):
    days = pd.date_range("2020-01-01", periods=60).strftime("%Y%m%d")
    assert load_column(days, "date_key").dropped["date_key"].startswith("looks like dates")


def test_reason_shows_the_format_but_no_value(load_column):
    reason = load_column([f"{number}.5 kg" for number in range(10, 70)]).dropped["c"]
    assert '"##.# kg"' in reason


def test_category_of_measurements_names_its_dtype(load):
    frame = pd.DataFrame({"c": pd.Categorical(np.arange(60) / 8), "x": np.arange(60) % 7})
    assert "category dtype" in load(frame.assign(y=np.arange(60) % 2)).dropped["c"]
