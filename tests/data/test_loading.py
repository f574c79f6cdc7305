"""Test tables, weights and times; and real tables, as published."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gbscratch.errors import InputError


def test_a_test_file_follows_the_training_rows(load, save):
    test = save("y;plan;a\nYES;new;1.234\n;pro;2\n0;pro;3\n", "test.csv")
    dataset = load("a;plan;y\n1,5;pro;no\n2,5;basic;yes\n", test=str(test))
    assert dataset.X.to_dict("list") == {
        "x0": [1.5, 2.5, 1234, 3],
        "x1": ["pro", "basic", "new", "pro"],
    }
    assert list(dataset.X["x1"].cat.categories) == ["basic", "new", "pro"]
    assert dataset.y.tolist() == [0, 1, 1, 0]
    assert dataset.in_test_file.tolist() == [False, False, True, True]
    assert dataset.row_numbers.tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="plan"), '"plan" in the test table'),
        (lambda table: table.drop(columns="churn"), '"churn" in the test table'),
        (lambda table: table.assign(churn="maybe"), 'class "maybe"'),
    ],
)
def test_a_test_table_must_fit(load, customers, change, message):
    with pytest.raises(InputError, match=message):
        load(customers, change(customers), target="churn")


def test_weights_and_times_are_read_and_are_no_features(load, customers):
    before = customers.copy()
    dataset = load(customers, target="churn", weight="visits", time="joined")
    np.testing.assert_array_equal(dataset.weights, customers["visits"])
    assert dataset.times.tolist() == [day.timestamp() for day in customers["joined"]]
    assert list(dataset.dropped) == ["visits", "joined"]
    assert "joined" in load(customers, target="churn", time="joined", keep=["joined"]).schema.kinds
    pd.testing.assert_frame_equal(customers, before)


@pytest.mark.parametrize(
    ("option", "cells"),
    [
        ("weight", ["1", "-1"]),
        ("weight", ["1", ""]),
        ("weight", ["0", "0"]),
        ("time", ["2024-01-01", ""]),
        ("time", ["early", "late"]),
    ],
)
def test_bad_weights_and_times_are_refused(load_column, option, cells):
    with pytest.raises(InputError, match=f"--{option}"):
        load_column(cells, **{option: "c"})


@pytest.mark.skipif("GBSCRATCH_DATA" not in os.environ, reason="needs the real tables")
@pytest.mark.parametrize(
    ("name", "target", "rows", "understood", "dropped"),
    [
        ("adult", "income", 32_561, ("<=50K", ">50K"), []),
        ("telco_churn", "Churn", 7_043, ("No", "Yes"), ["customerID"]),
        ("titanic", "Survived", 891, (0, 1), ["PassengerId", "Name"]),
        ("german_credit", "default", 1_000, (1, 2), []),
        ("phoneme", None, 5_404, (0, 1), []),
        ("amazon_access", "ACTION", 32_769, (1, 0), []),
        ("wine_quality_white", "quality", 4_898, "multiclass", []),
        ("ecoli", None, 336, "multiclass", []),
        ("letter", "letter", 20_000, "multiclass", []),
        ("diamonds", "price", 53_940, "regression", []),
        ("ames_housing", "SalePrice", 1_460, "regression", ["Id"]),
        ("concrete", "strength", 1_030, "regression", []),
        ("california_housing", "median_house_value", 20_640, "regression", []),
    ],
)
def test_real_tables(load, name, target, rows, understood, dropped):
    path = Path(os.environ["GBSCRATCH_DATA"]) / f"{name}.csv"
    dataset = load(path, target=target, header=None if target else False)
    assert (dataset.classes if dataset.task == "binary" else dataset.task) == understood
    assert (len(dataset.X), list(dataset.dropped)) == (rows, dropped)
