"""A saved model opens for as long as it reproduces its predictions."""

import json
import shutil
import sys
from importlib import invalidate_caches
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.base

from gbscratch import InputError, Model, benchmark
from gbscratch.marks import trace

RELEASE = Path(__file__).parents[1] / "release_0_1_0"
HELPER = "def shrink(values):\n    return 0.9 * values\n"


@pytest.fixture(scope="module")
def table():
    return pd.read_csv(RELEASE / "inputs/shops.csv")


@pytest.fixture(scope="module")
def results(table, tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved_models")
    (directory / "shrinkage.py").write_text(HELPER)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        patch.chdir(directory)
        patch.delitem(sys.modules, "shrinkage", raising=False)
        patch.setattr("gbscratch.api.make_figures", lambda *_: ())
        return benchmark(
            table,
            "sales",
            families=[str(RELEASE / "inputs/plug_in.py"), "svm", "forest", "histgb", "linear"],
            family={"forest": {"start": {"n_estimators": 5}}},
            **{"protocol": "quick", "jobs": 1, "mlflow": False, "quiet": True},
        )


@pytest.fixture
def install_helper(tmp_path, monkeypatch):
    """Makes the plug-in's module `shrinkage` importable with a given source."""

    def install(source, as_distribution=False):
        (tmp_path / "shrinkage.py").write_text(source)
        if as_distribution:  # the files of `pip install --target`
            (info := tmp_path / "shrinkage-1.0.dist-info").mkdir()
            (info / "METADATA").write_text("Name: shrinkage\nVersion: 1.0\n")
            (info / "RECORD").write_text("shrinkage.py,,\n")
        monkeypatch.syspath_prepend(tmp_path)
        sys.modules.pop("shrinkage", None)
        invalidate_caches()

    yield install
    sys.modules.pop("shrinkage", None)


def copy_model(source, destination, **dependencies):
    path = shutil.copytree(source, destination / "model") / "model.json"
    metadata = json.loads(path.read_text())
    metadata["dependencies"] |= dependencies
    path.write_text(json.dumps(metadata))
    return path.parent


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", ["svm", "forest", "histgb", "linear"])
def test_a_model_opens_after_an_upgrade_of_scikit_learn(results, table, family, monkeypatch):
    expected = results[family].model.predict(table)
    monkeypatch.setattr(sklearn, "__version__", "1.99.0")
    monkeypatch.setattr(sklearn.base, "__version__", "1.99.0")
    model = Model.load(results.folder / "models/tested" / family)
    pd.testing.assert_frame_equal(model.predict(table), expected)
    assert len(Model.load(RELEASE / "binary/models/leader").predict(table)) == len(table)


def test_a_changed_comment_in_a_helper_module_is_harmless(results, table, install_helper):
    install_helper(f"# a comment\n{HELPER}")
    assert len(Model.load(results.folder / "models/tested/plug_in").predict(table)) == len(table)


@pytest.mark.parametrize("factor", ["0.91", "np.nan"])
def test_a_helper_module_that_changes_predictions_is_named(results, install_helper, factor):
    install_helper(f"import numpy as np\n{HELPER.replace('0.9', factor)}")
    with pytest.raises(InputError, match="other code in shrinkage"):
        Model.load(results.folder / "models/tested/plug_in")


def test_a_library_that_changes_predictions_is_named(results, tmp_path, monkeypatch):
    directory = copy_model(results.folder / "models/tested/svm", tmp_path, scipy="0.1")
    predict = sklearn.svm.SVR.predict
    monkeypatch.setattr(sklearn.svm.SVR, "predict", lambda self, X: 1.01 * predict(self, X))
    with pytest.raises(InputError, match=r"no longer reproduces .* scipy \S+ instead of 0\.1"):
        Model.load(directory)


def test_bytecode_of_another_python_is_not_run(results, tmp_path):
    directory = copy_model(results.folder / "models/tested/plug_in", tmp_path, python="3.9.1")
    with pytest.raises(InputError, match=r"Python that saved it, 3\.9\.1"):
        Model.load(directory)


def test_the_reference_rows_are_no_training_rows(results, table):
    features = results["svm"].model.reference_outputs.features
    size = features[list(results.dataset.schema.feature_sources.values()).index("size")]
    assert np.isin(size[:-1], table["size"]).sum() == 0 < np.ptp(size[:-1])


def test_a_released_model_needs_the_users_modules_unchanged(install_helper):
    install_helper(f"# a comment\n{HELPER}")
    with pytest.raises(InputError, match="other code in shrinkage"):
        Model.load(RELEASE / "regression/models/leader")


def test_a_library_outside_site_packages_is_known_by_its_version(install_helper):
    install_helper(f"# a comment\n{HELPER}", as_distribution=True)
    assert trace(["shrinkage"])["shrinkage"] == "1.0"
    if sys.version_info[:2] == (3, 11):  # the sample's plug-in is bytecode
        assert Model.load(RELEASE / "regression/models/leader").family_name == "plug_in"


def test_a_source_checkout_with_an_egg_info_is_known_by_its_source(install_helper, tmp_path):
    (info := tmp_path / "shrinkage.egg-info").mkdir()
    (info / "PKG-INFO").write_text("Name: shrinkage\nVersion: 1.0\n")
    (info / "top_level.txt").write_text("shrinkage\n")
    install_helper(HELPER)
    assert trace(["shrinkage"])["shrinkage"].startswith("source ")
