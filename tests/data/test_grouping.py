"""Entities and copied rows."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.errors import InputError


def varied(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return table.assign(y=random.integers(0, 2, rows))


def with_copies(table, copies):
    return pd.concat([table, table.head(copies)], ignore_index=True)


@pytest.mark.parametrize(("rows", "copies"), [(1_000, 11), (1_000, 1_000), (200_000, 2_100)])
def test_copies_share_a_group(load, rows, copies):
    table = with_copies(varied(rows), copies)
    dataset = load(table)
    np.testing.assert_array_equal(pd.factorize(dataset.groups)[0], pd.factorize(table["a"])[0])
    assert dataset.notices[0].startswith(f"{copies:,} rows")
    assert load(table, keep_duplicates=True).groups is None


def test_up_to_one_percent_of_copies_are_left_alone(load):
    assert load(with_copies(varied(990), 10)).groups is None


@pytest.mark.parametrize("decimals", [0, 1])
def test_repeats_by_chance_are_not_copies(load, decimals):
    table = varied(5_000).round(decimals) + 0.0
    assert table.duplicated().mean() > 0.01
    assert load(table).groups is None


def test_a_common_row_is_split_like_any_other(load):
    table = varied(1_000)
    table.iloc[-100:] = 0
    assert load(table).groups is None
    groups = load(with_copies(table, 50)).groups
    assert len(set(groups[900:1_000])) == 100
    np.testing.assert_array_equal(groups[:50], groups[1_000:])


def test_rows_at_different_times_are_not_copies(load):
    table = with_copies(varied(500), 100).assign(day=range(600))
    assert load(table, time="day").groups is None


def test_a_copy_ties_two_entities_together(load):
    table = with_copies(varied(100), 5).assign(who=[f"p{row // 5}" for row in range(105)])
    table.loc[50:51, "who"] = None
    dataset = load(table, group="who")
    assert "who" in dataset.dropped
    assert len({*dataset.groups[:5], *dataset.groups[100:]}) == 1
    assert len(set(dataset.groups)) == 20 + 2


def test_training_copies_of_test_rows_are_set_aside(load):
    table = varied(200).assign(w=1.0)
    test = pd.concat([varied(40, seed=1).assign(w=2.0), table.head(10)])
    dataset = load(table, test, weight="w")
    assert dataset.row_numbers[~dataset.in_test_file].tolist() == list(range(10, 200))
    assert dataset.X["x0"].tolist() == [*table["a"][10:], *test["a"]]
    assert len(dataset.weights) == len(dataset.y) == 240
    with pytest.raises(InputError, match="most of them"):
        load(table, table)


@pytest.mark.parametrize(("trained", "tested"), [("{:04}", "{}"), ("{}", "{:04}"), ("p{}", "P{}")])
def test_an_entity_is_found_in_the_test_table_however_it_is_written(load, trained, tested):
    table = varied(100).assign(who=[trained.format(row // 5) for row in range(100)])
    test = varied(10, seed=1).assign(who=[tested.format(who) for who in [0, 99] * 5])
    dataset = load(table, test, group="who")
    assert dataset.row_numbers[~dataset.in_test_file].tolist() == list(range(5, 100))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rare_row_count", [0, 3])
def test_common_feature_rows_are_not_duplicates_whatever_their_targets(load, seed, rare_row_count):
    rng = np.random.default_rng(seed)
    settings = varied(12, seed).iloc[np.arange(1_200) % 12]
    table = settings.assign(y=settings["a"] + rng.integers(0, 4, 1_200))
    dataset = load(pd.concat([table, *[varied(rare_row_count, seed + 10)] * 2]))
    assert dataset.groups is None and "repeat another" not in " ".join(dataset.notices)
