import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gbscratch.errors import InputError
from gbscratch.families.base import Family
from gbscratch.families.forest import Forest
from gbscratch.families.model import Model
from gbscratch.protocol.decision import Decision

SAMPLE = Path(__file__).with_name("model_format_1")
NEW = pd.DataFrame(
    {"extra": 1, "colour": ["red", "never seen", None], "x": [-3.0, 3.0, 2.0]}, index=[9, 4, 4]
)


@pytest.fixture
def saved(final_model, tmp_path):
    def save(name):
        rng = np.random.default_rng(0)
        x, colour = rng.normal(size=300), rng.choice(["red", "blue"], 300)
        frame = pd.DataFrame({"x": x, "colour": colour, "y": np.where(x > 0.7, "churn", "stay")})
        final_model(name, frame, decision=Decision(threshold=0.4))[1].save(tmp_path)
        return tmp_path

    return save


@pytest.mark.parametrize(
    "name", ["gbscratch", "histgb", "xgboost", "lightgbm", "catboost", "forest"]
)
def test_a_loaded_model_answers_row_for_row_in_the_users_labels(saved, name):
    model = Model.load(saved(name))
    answer = model.predict(NEW)
    assert list(answer) == ["prediction", "probability_stay", "probability_churn"]
    assert list(answer.index) == [9, 4, 4]
    assert list(answer["prediction"]) == ["stay", "churn", "churn"]
    assert list(answer["probability_churn"] > 0.4) == [False, True, True]
    assert model.predict(NEW[:0]).shape == (0, 3)


def test_a_model_in_a_later_format_names_it(saved):
    card = saved("forest") / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="has format 99"):
        Model.load(card.parent)


def test_a_model_in_format_1_opens():
    """The sample is `saved("lightgbm")` at three rounds. It is never written again."""
    answer = Model.load(SAMPLE).predict(NEW)
    assert list(answer["prediction"]) == ["stay", "churn", "churn"]
    np.testing.assert_allclose(
        answer["probability_churn"], [0.095148, 0.754585, 0.754585], atol=1e-6
    )


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_a_saved_forest_predicts_to_the_last_bit_from_a_fraction_of_the_bytes(
    mixed_table, tmp_path, task
):
    frame = mixed_table(task, rows=1500)
    X, family = frame[["gaps", "noise", "a"]].to_numpy(), Forest(task, 1500)
    forest = family._engine(n_estimators=5, random_state=0).fit(X, frame["y"])
    family.save(forest, tmp_path / "packed")
    Family.save(family, forest, tmp_path / "whole")
    cuts = forest.estimators_[0].tree_.threshold
    on_the_cuts = cuts[np.isfinite(cuts)][:, None].repeat(3, axis=1)
    before, after = (
        family.predict(model, np.r_[X, on_the_cuts])
        for model in (forest, family.load(tmp_path / "packed"))
    )
    np.testing.assert_equal(vars(before), vars(after))
    assert (tmp_path / "packed").stat().st_size < 0.5 * (tmp_path / "whole").stat().st_size


def test_a_damaged_or_absent_model_is_an_input_error(saved):
    folder = saved("forest")
    (folder / "model.pkl.zst").write_bytes(b"damaged")
    for place in (folder, folder / "absent"):
        with pytest.raises(InputError, match="Cannot open the model"):
            Model.load(place)
