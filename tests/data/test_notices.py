import numpy as np
import pandas as pd
import pytest

ROWS = 2_000


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def notices(load, random):
    """The notices, as one text, about some columns beside a harmless one."""

    def notices(options=None, **columns):
        table = pd.DataFrame({"a": random.normal(size=ROWS), "y": np.arange(ROWS) % 2} | columns)
        return " ".join(load(table, **(options or {})).notices)

    return notices


def test_an_ordinary_table_has_none(notices, random):
    plan, price = random.choice(["u", "v"], ROWS), random.integers(50, 300, ROWS) * 1_000
    assert notices(plan=plan, price=price, age=random.integers(18, 90, ROWS)) == ""


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, noise: noise - 10 * y,
        lambda y, noise: np.where(y, "closed", "open"),
        lambda y, noise: np.where(y, noise, np.nan),
        lambda y, noise: np.where(y, noise, noise + 20 * np.sign(noise)),
    ],
    ids=["falling", "level", "gaps", "middle range"],
)
def test_a_column_that_gives_a_class_away(notices, random, leak):
    y = random.random(ROWS) < 0.2
    assert '"tell" alone nearly' in notices(y=y, tell=leak(y, random.normal(size=ROWS)))


@pytest.mark.parametrize(("noise", "is_suspect"), [(0.25, True), (0.45, False)])
def test_a_column_that_gives_a_number_away(notices, random, noise, is_suspect):
    tell = random.normal(size=ROWS)  # R² is 1 / (1 + noise²): 0.94 and 0.83
    assert ("R²" in notices(tell=tell, y=tell + random.normal(0, noise, ROWS))) == is_suspect


def test_many_levels_suggest_a_group_and_are_no_leak(notices, random):
    who = [f"p{number}" for number in random.integers(0, 1_500, ROWS)]
    assert "--group" in notices(who=who)
    assert "alone" not in notices(who=who)
    assert notices({"group": "who"}, who=who) == ""


def test_dates_suggest_time(notices):
    days = pd.date_range("2020-01-01", periods=ROWS)
    assert "--time" in notices(day=days)
    assert "--time" in notices(seen=1_700_000_000 + np.arange(ROWS))
    assert "spreadsheet" in notices(day=45_000 + np.arange(ROWS) // 7)
    assert notices({"time": "day"}, day=days) == ""


def test_whole_numbers_that_look_like_codes(notices, random):
    role = random.choice(random.integers(117_000, 119_000, 15), ROWS)
    assert '"role" look like codes' in notices(role=role)
    assert notices({"categorical": ["role"]}, role=role) == ""


def test_levels_that_look_like_slips(notices):
    assert '"Pro", "pro"' in notices(plan=np.resize(["Pro", "basic", "pro"], ROWS))
    assert '"4+"' in notices(rooms=np.resize(["1", "2", "3", "4+", "1"], ROWS))


def test_rare_classes_and_few_rows(load):
    dataset = load(pd.DataFrame({"a": np.arange(41) / 7, "y": ["a", "b"] * 20 + ["c"]}))
    assert dataset.classes == ("a", "b", "c")
    assert "only 41 rows" in dataset.notices[0]
    assert '"c" (1 row)' in dataset.notices[1]


def make_noise_table(seed, row_count=60):
    """Noise columns in text, integer and float form, with a label that none of them predicts."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "a": rng.normal(size=row_count),
            "b": rng.integers(10_000, 90_000, row_count),
            "c": [f"level {code}" for code in rng.integers(0, 50, row_count)],
            "y": np.arange(row_count) % 2,
        }
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_regression", [False, True])
def test_duplicating_rows_adds_only_the_warning_about_duplicates(load, seed, is_regression):
    table = make_noise_table(seed)
    if is_regression:
        table["y"] = np.random.default_rng(seed + 10).normal(size=60)
    duplicated = pd.concat([table] * 50).sample(frac=1, random_state=seed)
    about_duplicates, *other_warnings = load(duplicated).notices
    assert "repeat another" in about_duplicates
    expected = [text.replace("60 rows", "60 independent groups") for text in load(table).notices]
    assert other_warnings == expected and "only 60 independent groups" in expected[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_column_that_is_constant_within_groups_is_no_leak(load, seed):
    rng = np.random.default_rng(seed)
    table = pd.concat([make_noise_table(seed).assign(who=range(60))] * 30)
    table["visit"] = rng.normal(size=len(table))
    jittered_target = rng.normal(size=60)[table["who"]] + rng.normal(0, 0.01, len(table))
    for target in (table["y"], jittered_target):
        assert "gives the target" not in " ".join(load(table.assign(y=target), group="who").notices)


@pytest.mark.parametrize("group_count", [8, 200])
def test_a_leak_is_found_in_a_grouped_table(notices, random, group_count):
    who, y = random.integers(0, group_count, ROWS), random.integers(0, 2, ROWS)
    text = notices({"group": "who"}, who=who, y=y, tell=np.where(y, "closed", "open"))
    assert '"tell" alone nearly' in text and "rare" not in text


def test_a_leak_is_found_among_duplicated_rows(load):
    table = make_noise_table(0).assign(tell=lambda table: table["y"] + table["a"] / 100)
    assert '"tell" alone nearly' in " ".join(load(pd.concat([table] * 50)).notices)


def test_rare_classes_are_counted_in_groups(load):
    table = make_noise_table(0, 200).assign(y=["a", "b"] * 96 + ["c"] * 8)
    assert '"c" (8 independent groups)' in " ".join(load(pd.concat([table] * 20)).notices)
