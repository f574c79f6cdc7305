"""A column that was complete in training is imputed with a typical value, with a warning."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.data.loading import load_dataset
from gbscratch.families.model import Model
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.plan import make_plan

FAMILIES = ["gbscratch", "histgb", "xgboost", "lightgbm", "catboost", "forest", "svm", "linear"]
FAST = {"learning_rate": 0.3}
EFFECTS = {"a": -200, "b": 200, "c": 0, "d": 100, "e": -100}


def make_table(seed, row_count=800):
    rng = np.random.default_rng(seed)
    size, other = rng.uniform(size=(2, row_count))
    region = rng.choice(list(EFFECTS), row_count)
    y = 1000 * size + pd.Series(region).map(EFFECTS) + 50 * other
    return pd.DataFrame({"size": size, "region": region, "other": other, "y": y})


@pytest.mark.parametrize(("seed", "missing_row_count"), [(0, 0), (1, 2)])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_blank_column_is_read_as_a_typical_value(
    final_model, tmp_path, family, seed, missing_row_count
):
    table = make_table(seed)
    table.loc[table["y"].nlargest(missing_row_count).index, ["size", "region"]] = None
    start = FAST if family in FAMILIES[:5] else None
    final_model(family, table, start)[1].save(tmp_path)
    model, new = Model.load(tmp_path), make_table(seed + 10)
    for column in ("size", "region"):
        with pytest.warns(UserWarning, match=f'"{column}" is missing in 800 rows') as caught:
            predictions = model.predict(new.assign(**{column: None}))["prediction"]
        assert len(caught) == 1
        assert predictions.mean() == pytest.approx(table["y"].mean(), abs=50)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", ["lightgbm", "linear"])
def test_missing_values_that_training_had_keep_their_learned_meaning(final_model, family):
    table = make_table(0)
    table.loc[:99, ["size", "y"]] = np.nan, 5000.0
    model = final_model(family, table, FAST if family == "lightgbm" else None)[1]
    assert model.predict(table[:100])["prediction"].mean() == pytest.approx(5000, rel=0.05)


def test_a_blank_column_of_the_test_table_is_named():
    experiment = make_experiment(families=["linear"], target="y")
    test_table = make_table(1, 50).assign(size=np.nan)
    plan = make_plan(experiment, load_dataset(experiment.data, make_table(0), test_table))
    [notice] = [notice for notice in plan.notices if "is missing" in notice]
    assert notice.startswith('"size" is missing in 50 rows of the test table')
