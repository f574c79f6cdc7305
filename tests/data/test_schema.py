"""A Schema gives next month's table the columns that the model was trained on."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.data.reading import read_table
from gbscratch.data.schema import Schema
from gbscratch.data.spec import ReadOptions
from gbscratch.errors import InputError


@pytest.fixture
def dataset(load, customers):
    customers["zip"] = np.resize(["007", "012", "345", None], len(customers))
    customers["shop"] = np.resize([7, 8, np.nan], len(customers))
    return load(customers, target="churn", categorical=["shop"])


def test_every_form_of_a_table_gives_the_same_features(dataset, customers, save, tmp_path):
    schema = Schema.model_validate_json(dataset.schema.model_dump_json())
    assert schema == dataset.schema
    new = customers.drop(columns="churn").iloc[:, ::-1].assign(extra="1,5")
    new.to_parquet(tmp_path / "new.parquet")
    path = save(new.to_csv(index=False))
    forms = [
        new.set_axis(["same"] * len(new)),
        new.astype(dict.fromkeys(new.select_dtypes("str"), "category")),
        pd.read_csv(path),  # makes 7.0 of "007"
        read_table(path, ReadOptions(), expected=schema.sources),
        read_table(tmp_path / "new.parquet", ReadOptions()),
    ]
    for form in forms:
        pd.testing.assert_frame_equal(pd.DataFrame(schema.transform(form)), dataset.X)


def test_features_map_to_the_users_names(dataset):
    schema = dataset.schema
    assert list(schema.feature_names) == list(schema.feature_sources) == list(dataset.X)
    assert (schema.feature_names["x5"], schema.feature_sources["x5"]) == (
        "joined (month)",
        "joined",
    )


@pytest.mark.parametrize("gap", [None, np.nan, ""])
def test_a_row_of_gaps_gives_a_row_of_missing_values(dataset, gap):
    row = pd.DataFrame(dict.fromkeys(dataset.schema.sources, (gap,)))
    features = pd.DataFrame(dataset.schema.transform(row))
    assert features.shape == (1, dataset.X.shape[1])
    assert features.isna().all(axis=None)


def test_no_rows_give_no_rows(dataset, customers):
    features = pd.DataFrame(dataset.schema.transform(customers.head(0)))
    assert features.shape == (0, dataset.X.shape[1])


def test_a_new_level_stays_new(load_column):
    schema = load_column(["F", "M"]).schema
    features = schema.transform(pd.DataFrame({"c": ["N", "0", "m"], "other": 1}))
    assert features["x0"].tolist() == ["N", "0", "M"]


def test_new_levels_are_named_but_gaps_and_respelt_ones_are_not(dataset, customers):
    def notices(table):
        return dataset.schema.about_new_levels(dataset.schema.transform(table), "new.csv")

    assert notices(customers) == []
    table = customers.head(5).assign(zip=[7, 12, 999, 999, None], plan="BASIC")
    (notice,) = notices(table)
    assert 'In 2 rows of new.csv, "zip" has a level that training never saw: "999".' in notice


def test_a_new_level_in_the_test_table_is_named(load, customers):
    dataset = load(customers, customers.head(30).assign(plan="Basis"), target="churn")
    assert any('30 rows of the test table, "plan"' in notice for notice in dataset.notices)


def test_a_schema_is_the_same_after_it_has_been_used(load_column):
    schema = load_column(["F", "M"]).schema
    before = schema.model_dump_json()
    schema.transform(pd.DataFrame({"c": ["m"], "other": 1}))
    assert schema.model_dump_json(warnings="error") == before
    assert schema == Schema.model_validate_json(before)


def test_an_extra_column_has_no_say_in_how_a_number_is_read(load):
    schema = load("n;y\n1,5;0\n2,5;1\n").schema
    assert schema.transform(pd.DataFrame({"n": ["1,234"], "extra": ["0.25"]}))["x0"] == [1.234]


def test_missing_columns_are_named(dataset, customers):
    renamed = customers.rename(columns={"spend": "Spend"}).drop(columns="plan")
    with pytest.raises(InputError, match=r'"spend", "plan".*Did you mean "Spend"'):
        dataset.schema.transform(renamed)


@pytest.mark.parametrize("name", ["spend", "joined", "active"])
def test_an_unreadable_value_is_an_error(dataset, customers, name):
    with pytest.raises(InputError, match=f'row 1 .*"{name}" is "lots"'):
        dataset.schema.transform(customers.assign(**{name: "lots"}))


def test_conventions_are_learned_and_a_new_file_may_overrule_them(load, save):
    schema = load("n;d;y\n1,5;31/01/2024;0\n2,5;01/02/2024;1\n").schema

    def number_and_month(row, **options):
        table = read_table(save(f"n;d\n{row}\n"), ReadOptions(**options), expected=schema.sources)
        return pd.DataFrame(schema.transform(table)).loc[0, ["x0", "x2"]].tolist()

    assert number_and_month("1.234;03/04/2024") == [1234, 4]
    assert number_and_month("1.25;03/24/2024") == [1.25, 3]
    assert number_and_month("1.234;03/04/2024", decimal=".", date_order="mdy") == [1.234, 3]


@pytest.mark.parametrize(
    ("trained", "given"),
    [("n;y\n1,5;0\n2,5;1\n", "n,k\n2.500,1\n"), ("n,y\n1.5,0\n2.5,1\n", "n;k\n2,500;1\n")],
)
def test_a_learned_mark_does_not_settle_a_file_of_the_other_kind(load, save, trained, given):
    schema = load(trained).schema
    with pytest.raises(InputError, match="can be read in two ways"):
        schema.transform(read_table(save(given), ReadOptions(), expected=["n"]))


@pytest.mark.parametrize("level", ["NA", "None", "n/a"])
def test_a_level_that_pandas_took_for_a_gap_is_restored(load, save, level):
    path = save(f"region,y\nEU,0\n{level},1\nEU,1\n")
    schema, frame = load(path).schema, pd.read_csv(path)
    assert frame["region"].isna().any()
    assert list(schema.transform(frame)["x0"]) == ["EU", level, "EU"]
    assert list(schema.transform(frame[1:2].astype(float))["x0"]) == [level]

    with_gaps = load(f"region,y\nEU,0\n{level},1\n,1\n").schema
    assert with_gaps.transform(frame)["x0"].isna().tolist() == [False, True, False]
