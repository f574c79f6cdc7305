import json
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRanker, GBScratchRegressor


@pytest.fixture
def saved(mixed, tmp_path):
    GBScratchRegressor(n_estimators=3).fit(*mixed(0, 500)).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, **changes):
    with np.load(path) as file:
        arrays = dict(file)
    with path.open("wb") as file:
        np.savez(file, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


@pytest.mark.parametrize(
    ("model", "target", "extra"),
    [
        (GBScratchRegressor(loss="gamma", monotonic_cst={"size": 1}), np.exp, {}),
        (GBScratchRegressor(max_depth=None, min_samples_leaf=2, n_estimators=3), np.abs, {}),
        (GBScratchClassifier(class_weight={True: 2.0}), lambda y: y > 0, {}),
        (GBScratchClassifier(), lambda y: pd.cut(y, 3, labels=["é", "b", "c"]).astype(str), {}),
        (GBScratchRanker(n_estimators=5), lambda y: y > 0, {"group": [30] * 50}),
    ],
)
def test_a_model_comes_back_whole(mixed, tmp_path, model, target, extra):
    (X, y), (new, _) = mixed(0, 1500), mixed(1, 100)
    model.fit(X, target(y), **extra).save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    for copy in (type(model).load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert copy.chosen_params_ == model.chosen_params_
        assert copy.predict(new).dtype == model.predict(new).dtype
        for method in ("predict", "apply", "shap_values"):
            np.testing.assert_array_equal(getattr(copy, method)(new), getattr(model, method)(new))
        for name in ("validation_loss_", "feature_importances_", "feature_names_in_"):
            np.testing.assert_array_equal(getattr(copy, name), getattr(model, name))


def test_a_loaded_model_trains_on(mixed, saved):
    X, y = mixed(0, 500)
    model = GBScratchRegressor.load(saved).set_params(warm_start=True, n_estimators=6).fit(X, y)
    expected = GBScratchRegressor(n_estimators=6).fit(X, y).predict(X)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_a_file_of_format_1_opens():
    """A stump on `x`, then one on `kind`, each at rate 1, for y = 10 (x > 49) + (kind is "b")."""
    model = GBScratchRegressor.load(Path(__file__).parent / "format_1.npz")
    frame = pd.DataFrame({"x": [0, 99, 0, 99], "kind": list("aabb")})
    np.testing.assert_allclose(model.predict(frame), [0, 10, 1, 11], atol=1e-6)


def test_a_file_of_format_2_opens():
    """Two boosters with a pair, for y = 10 where `a` and `b` are both even or both odd."""
    model = GBScratchRegressor.load(Path(__file__).parent / "format_2.npz")
    frame = pd.DataFrame({"a": [0, 0, 33, 33], "b": [0, 1, 0, 1]})
    np.testing.assert_allclose(model.predict(frame), [10, 0, 0, 10], atol=0.5)
    assert model.chosen_params_["n_boosters"] == model.apply(frame).shape[2] == 2


def test_a_file_of_format_3_opens():
    """The sample was fitted on y = 10 (`id` is odd) + (`day` is after 2020)."""
    model = GBScratchRegressor.load(Path(__file__).parent / "format_3.npz")
    days = pd.to_datetime(["2020-01-01", "2020-01-01", "2022-01-01", "2022-01-01"])
    X = pd.DataFrame({"id": [2**60, 2**60 + 1] * 2, "day": days})
    np.testing.assert_allclose(model.predict(X), [0, 10, 1, 11], atol=1e-6)


def test_a_cut_or_foreign_file_is_refused(saved):
    whole = saved.read_bytes()
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for content in (b"", whole[:-30], whole[:100], flipped, pickle.dumps({}), b"x,y\n1,2\n"):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="not a gbscratch model, or is cut short or damaged"):
            GBScratchRegressor.load(saved)


@pytest.mark.parametrize(
    "changes",
    [
        {"feature": lambda a: a + 1000},
        {"leaf": lambda a: a + 1},
        {"column": lambda a: a - 1},
        {"starts": lambda a: a * 2},
        {"n_averaged": lambda a: a + 1},
        {"lookup": lambda a: a[:-1]},
        {"values": lambda a: a[:-1]},
        {"values": lambda a: a.astype(object)},
    ],
)
def test_inconsistent_arrays_never_reach_a_kernel(saved, changes):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match="damaged"):
        GBScratchRegressor.load(saved)


def test_a_later_format_or_another_estimator_is_named(saved):
    with pytest.raises(ValueError, match=r"Open it with GBScratchRegressor\.load"):
        GBScratchClassifier.load(saved)

    def later(description):
        text = json.dumps(json.loads(description.tobytes()) | {"version": 99})
        return np.frombuffer(text.encode(), np.uint8)

    rewrite(saved, description=later)
    with pytest.raises(ValueError, match="format version 99"):
        GBScratchRegressor.load(saved)


def test_skops_round_trip_in_a_new_process(mixed, tmp_path):
    """The first call of a kernel in a process fixes its argument types for all later models."""
    X, y = mixed(0, 500)
    model = GBScratchRegressor(n_estimators=5, n_boosters=2).fit(X, y)
    (tmp_path / "data").write_bytes(pickle.dumps((X, model, model.predict(X))))
    skops.io.dump(model, tmp_path / "model")
    script = """if True:
        import pickle, skops.io
        X, pickled, expected = pickle.load(open("data", "rb"))
        loaded = skops.io.load("model", trusted=skops.io.get_untrusted_types(file="model"))
        for model in (loaded, pickled):
            assert (model.predict(X) == expected).all() and model.predict(X[:1]) == expected[0]
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def copy_with_skops(model, directory):
    data = skops.io.dumps(model)
    return skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))


def copy_with_unaligned_buffers(model, directory):
    buffers = []
    data = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[memoryview(b"\0" + bytes(b.raw()))[1:] for b in buffers])


def copy_with_memory_map(model, directory):
    joblib.dump(model, directory / "model.joblib")
    return joblib.load(directory / "model.joblib", mmap_mode="r")


@pytest.mark.parametrize(
    "copy_model", [copy_with_skops, copy_with_unaligned_buffers, copy_with_memory_map]
)
def test_a_deserialized_model_predicts_and_resumes_training(mixed, tmp_path, copy_model):
    X, y = mixed(0, 500)
    X["time"] = pd.to_datetime(y, unit="D")
    X["code"] = pd.Categorical(np.digitize(y, [-1, 0, 1]))
    model = GBScratchRegressor(n_estimators=3, warm_start=True).fit(X, y)
    expected = model.predict(X), model.shap_values(X[:3])
    restored = copy_model(model, tmp_path)
    np.testing.assert_array_equal(restored.predict(X), expected[0])
    np.testing.assert_array_equal(restored.shap_values(X[:3]), expected[1])
    np.testing.assert_array_equal(
        *(each.set_params(n_estimators=6).fit(X, y).predict(X) for each in (restored, model))
    )


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, sparse.csr_array, sparse.csc_array])
def test_unaligned_read_only_inputs_are_accepted(coarse, tmp_path, convert):
    X, y = coarse(0, 300)
    inputs = convert(X), y, np.linspace(1, 2, 300)
    expected = GBScratchRegressor(n_estimators=3).fit(*inputs).predict(X)
    inputs = copy_with_unaligned_buffers(inputs, tmp_path)
    actual = GBScratchRegressor(n_estimators=3).fit(*inputs).predict(inputs[0])
    np.testing.assert_array_equal(actual, expected)


def test_object_columns_of_format_2_keep_their_categories(tmp_path):
    """The samples were fitted on y = row index, with 10 and "10" as different categories."""
    path = Path(__file__).parent / "format_2_object_columns"
    days = pd.to_datetime(["2020-01-01"] * 4 + ["2020-01-02"] * 4).as_unit("ns")
    prices = [Decimal("1.50"), Decimal("1.50"), 0, 0] * 2
    X = pd.DataFrame({"code": [10, "10"] * 4, "price": prices, "day": pd.Categorical(days)})
    loaded = GBScratchRegressor.load(path.with_suffix(".npz"))
    loaded.save(tmp_path / "model")
    unpickled = pickle.loads(path.with_suffix(".pickle").read_bytes())
    for model in (loaded, unpickled, GBScratchRegressor.load(tmp_path / "model")):
        np.testing.assert_allclose(model.predict(X), range(8), atol=1e-6)
        np.testing.assert_allclose(model.predict(X[7:]), [7], atol=1e-6)
