"""Undeclared entity columns stop a run; predictive categories and measurements do not."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gbscratch.errors import InputError


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def make_visits(rng, sizes=(8,) * 200, name="patient", is_regression=False):
    """Noise columns, and one random target value for each entity."""
    entity_ids = np.repeat(np.arange(len(sizes)), sizes)
    table = pd.DataFrame(rng.normal(size=(len(entity_ids), 3)), columns=["a", "b", "c"])
    if is_regression:
        y = rng.normal(size=len(sizes))[entity_ids] + rng.normal(0, 0.2, len(table))
    else:
        y = rng.integers(0, 2, len(sizes))[entity_ids]
    return table.assign(**{name: entity_ids, "y": y})


def add_attributes(table, rng, name="patient"):
    """Adds columns that are constant within an entity, and so identify it."""
    height, income = rng.normal(size=200), rng.integers(10_000, 90_000, 200)
    return table.assign(height=height[table[name]], income=income[table[name]])


def expect_stop(name="patient"):
    return pytest.raises(InputError, match=f'--group "{name}".*--keep "{name}"')


@pytest.mark.parametrize("is_regression", [False, True])
@pytest.mark.parametrize("name", ["patient", "x7"])
def test_an_entity_column_stops_the_run(load, rng, name, is_regression):
    table = make_visits(rng, name=name, is_regression=is_regression)
    with expect_stop(name):
        load(table)
    table = make_visits(rng, rng.geometric(0.2, 150), name, is_regression)
    table[name] = "k" + table[name].astype(str)
    with expect_stop(name):
        load(table.sample(frac=1, random_state=0).to_csv(index=False))


@pytest.mark.parametrize(("entity_count", "size"), [(30, 100), (500, 2), (20_000, 3)])
def test_entities_of_any_size_are_found(load, rng, entity_count, size):
    with expect_stop("x7"):
        load(make_visits(rng, [size] * entity_count, "x7"))


def test_the_error_names_the_id_rather_than_its_attributes(load, rng):
    table = add_attributes(make_visits(rng), rng)
    with expect_stop():
        load(table)
    for options in ({"group": "patient"}, {"keep": ["patient"]}, {"categorical": ["patient"]}):
        load(table, **options)


def test_a_categorical_dtype_declares_the_column(load, rng):
    table = make_visits(rng)
    dictionary = pd.arrays.ArrowExtensionArray(pa.array(table["patient"]).dictionary_encode())
    for column in (table["patient"].astype("category"), dictionary):
        assert load(table.assign(patient=column)).groups is None


def test_dropping_the_id_is_enough_unless_other_columns_identify_the_entity(load, rng):
    table = make_visits(rng)
    load(table, drop=["patient"])
    with expect_stop():
        load(add_attributes(table, rng), drop=["patient"])


def test_a_dropped_column_may_hold_anything(load, rng):
    table = add_attributes(make_visits(rng), rng).assign(tags=[[row] for row in range(1_600)])
    table.loc[::9, "y"] = None
    with expect_stop():
        load(table, drop=["tags", "patient"])


def test_another_group_column_is_enough_if_it_contains_whole_entities(load, rng):
    table = make_visits(rng)
    load(table.assign(site=table["patient"] // 5), group="site")
    with expect_stop():
        load(table.assign(site=rng.integers(0, 40, len(table))), group="site")


def test_a_time_split_is_enough_if_entities_do_not_recur(load, rng):
    table = make_visits(rng)
    load(table.assign(day=np.arange(len(table))), time="day")
    with expect_stop():
        load(table.assign(day=np.arange(len(table)) % 8), time="day")
    panel = make_visits(rng, is_regression=True)
    load(panel.assign(day=np.arange(len(table)) % 8), time="day")


def test_a_test_table_does_not_protect_the_folds(load, rng):
    table = make_visits(rng)
    with expect_stop():
        load(table[:1_280], table[1_280:])


def test_entities_do_not_matter_if_other_columns_predict_new_ones(load, rng):
    table = make_visits(rng)
    load(table.assign(a=table["a"] + 3 * table["y"]))


def test_keep_duplicates_allows_duplicated_rows_to_be_split(load, rng):
    table = pd.concat([make_visits(rng, [1] * 60)] * 20)
    assert load(table).groups is not None
    assert load(table, keep_duplicates=True).groups is None


@pytest.mark.parametrize(
    ("name", "category_count", "size", "noise"),
    [("shop", 60, 10, 0.17), ("PostCode", 300, 10, 0.3), ("x7", 30, 100, 0.2), ("x7", 200, 8, 0.5)],
)
def test_a_predictive_category_does_not_stop_the_run(load, rng, name, category_count, size, noise):
    table = make_visits(rng, [size] * category_count, name)
    table["y"] = rng.normal(size=category_count)[table[name]] + rng.normal(0, noise, len(table))
    load(table)
    load(table.assign(**{name: "k" + table[name].astype(str)}))


FUNCTIONS = {
    "smooth": np.sqrt,
    "sine": np.sin,
    "step": lambda x: x > 40,
    "single value": lambda x: x == 40,
    "periodic": lambda x: x % 7 == 0,
    "bands": lambda x: np.cos((x // 4) ** 2),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_function_of_a_numeric_feature_does_not_stop_the_run(load, rng, function):
    table = make_visits(rng, name="x7").assign(x7=rng.integers(0, 100, 1_600))
    load(table.assign(y=function(table["x7"])))


@pytest.mark.parametrize("name", ["customer_age", "week_no"])
def test_a_smooth_effect_does_not_stop_the_run_whatever_the_name(load, rng, name):
    table = make_visits(rng, [20] * 60, name)
    load(table.assign(y=np.sin(table[name] / 8) + rng.normal(0, 0.3, len(table))))


def test_a_column_that_is_mostly_one_value_does_not_stop_the_run(load, rng):
    table = make_visits(rng, [1_500] + [4] * 60, "x7")
    table.loc[table["x7"] == 0, "y"] = rng.integers(0, 2, 1_500)
    load(table)
