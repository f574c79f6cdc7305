"""--na-values, and markers in a target that was given none."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.data.schema import Schema
from gbscratch.errors import InputError

ROW_COUNT = 200
SEEDS = range(3)


def build_frame(y):
    return pd.DataFrame({"x": np.arange(len(y)) + 0.5, "y": y})


@pytest.mark.parametrize("marker", [-200, -999.9, 9999])
@pytest.mark.parametrize(
    ("seed", "convert"),
    list(
        enumerate(
            [
                lambda frame: frame,
                lambda frame: frame.astype("float32"),
                lambda frame: frame.astype("Float64"),
                lambda frame: frame.astype(object),
                lambda frame: frame.to_csv(index=False),
                lambda frame: frame.to_csv(index=False, float_format="%.4f"),
                lambda frame: frame.to_csv(index=False, sep=";", decimal=",", float_format="%.2f"),
            ]
        )
    ),
)
def test_markers_are_missing_in_features_and_target(load, marker, seed, convert):
    random = np.random.default_rng(seed)
    clean = pd.DataFrame(random.integers(1, 400, (ROW_COUNT, 2)) / 4, columns=["x", "y"])
    clean = clean.mask(random.random(clean.shape) < 0.1)
    marked = clean.fillna(marker)
    dataset = load(convert(marked), na_values=[str(marker)], keep_duplicates=True)
    labelled = clean.dropna(subset="y")
    np.testing.assert_array_equal(dataset.X["x0"], labelled["x"])
    np.testing.assert_array_equal(dataset.y, labelled["y"])
    stored = Schema.model_validate_json(dataset.schema.model_dump_json())
    for table in (marked, marked.astype(str)):
        np.testing.assert_array_equal(stored.transform(table)["x0"], clean["x"])


@pytest.mark.parametrize(
    ("cells", "marker", "kind"),
    [
        (["1.5", "refused", "2.5"], "refused", "numeric"),
        (["a", " refused ", "b"], "refused", "categorical"),
        (["a", "-200,0", "b"], "-200", "categorical"),
        (["yes", "9", "no"], "9", "boolean"),
        (["$5", "$(200)", "$6"], "-200", "numeric"),
        (pd.array([1, -200, 3], "Int64"), "-200.0", "numeric"),
        (pd.Categorical([1, -200, 3]), "-200", "categorical"),
        (["13/01/2024", "01/01/1900", "14/01/2024"], "1900-01-01", "date"),
        (pd.to_datetime(["2024-01-13", "1900-01-01", "2024-01-14"]), "1900-01-01", "date"),
    ],
)
def test_markers_apply_to_every_kind_of_column(load, cells, marker, kind):
    frame = pd.DataFrame({"c": cells, "y": [0, 1, 0]})
    dataset = load(frame, frame, na_values=[marker], keep_duplicates=True)
    assert dataset.schema.kinds == {"c": kind}
    assert dataset.X["x0"].isna().tolist() == [False, True, False] * 2
    assert pd.isna(dataset.schema.transform(frame[1:2])["x0"]).all()


@pytest.mark.parametrize(
    ("cells", "marker"),
    [
        (["-200,000", "1,000,000"], "-200"),
        (["200", "-2000", "-200.5"], "-200"),
        (["-100%", "5%"], "-1"),
        (["100000000", "5"], "99999999"),
    ],
)
def test_values_that_resemble_a_marker_are_kept(load_column, cells, marker):
    assert load_column(cells, na_values=[marker]).X["x0"].notna().all()


def test_marker_in_the_time_column_names_the_option(load_column):
    with pytest.raises(InputError, match=r'"999".*--na-values.*--time'):
        load_column(["998", "999"], time="c", na_values=["999"])


@pytest.mark.parametrize(
    ("generate", "markers"),
    [
        (lambda random: random.gamma(2, 1, ROW_COUNT), [-200]),
        (lambda random: random.gamma(2, 150, ROW_COUNT), [-200]),
        (lambda random: random.normal(0, 10, ROW_COUNT), [-999]),
        (lambda random: random.normal(0, 10, ROW_COUNT), [-999.9]),
        (lambda random: random.normal(0, 10, ROW_COUNT), [-999, -998]),
        (lambda random: random.lognormal(12, 1, ROW_COUNT), [-9999]),
        (lambda random: random.uniform(18, 80, ROW_COUNT), [-1]),
        (lambda random: random.uniform(0, 500, ROW_COUNT), [9999]),
        (lambda random: random.normal(0, 10, ROW_COUNT), [-32768]),
        (lambda random: random.integers(1, 6, ROW_COUNT), [99]),
        (lambda random: random.choice([-1, 1], ROW_COUNT), [-999]),
    ],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_marker_in_the_target_stops_until_the_option_is_given(load, generate, markers, seed):
    y = generate(np.random.default_rng(seed)).astype(float)
    y[:6] = np.resize(markers, 6)
    with pytest.raises(InputError, match=f'"y" is {markers[0]} .*--na-values={markers[0]}'):
        load(build_frame(y))
    assert len(load(build_frame(y), na_values=[]).y) == ROW_COUNT
    assert len(load(build_frame(y), na_values=list(map(str, markers))).y) == ROW_COUNT - 6


@pytest.mark.parametrize(
    "generate",
    [
        lambda random: random.lognormal(8, 0.2, ROW_COUNT) * (random.random(ROW_COUNT) < 0.3),
        lambda random: random.lognormal(12.5, 0.6, ROW_COUNT).clip(max=500_001),
        lambda random: random.lognormal(6, 0.8, ROW_COUNT).clip(max=999),
        lambda random: random.normal(0, 150, ROW_COUNT).clip(min=-200),
        lambda random: random.choice([-1, 1], ROW_COUNT),
        lambda random: random.choice([-1, 0, 1], ROW_COUNT),
        lambda random: random.choice([0, 999], ROW_COUNT),
        lambda random: random.choice([-200, -100, 0, 100, 200], ROW_COUNT),
        lambda random: random.choice([9, 19, 29, 99], ROW_COUNT),
        lambda random: random.integers(-1, 40, ROW_COUNT),
        lambda random: np.append(random.normal(size=ROW_COUNT), -999),
        lambda random: np.append(random.normal(size=ROW_COUNT), [-137.2, -137.2]),
        lambda random: pd.Categorical(random.choice([1, 2, 3, 99], ROW_COUNT)),
    ],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_ordinary_extreme_in_the_target_is_kept(load, generate, seed):
    y = generate(np.random.default_rng(seed))
    assert len(load(build_frame(y)).y) == len(y)
