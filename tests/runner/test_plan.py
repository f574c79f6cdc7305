import platform
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

import gbscratch
from gbscratch import marks
from gbscratch.data.loading import load_dataset
from gbscratch.errors import InputError
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.plan import make_plan

PLUG_IN = """
from gbscratch.families.forest import Forest

class Mine(Forest):
    name = "mine"

    def fit(self, training):
        import plan_test_helper
"""
LAZY_IMPORT = "from gbscratch import GBScratchClassifier"


def key(plan, setting=None):
    entrant = plan.entrants[0]
    return plan.request(entrant, setting or entrant.start, plan.splits.folds[0]).key


def test_a_key_ignores_the_metric_the_names_and_the_other_families(planned, cancer):
    renamed = cancer.rename(columns={"worst symmetry": "other"})
    assert key(planned("histgb")) == key(planned("histgb", "svm", frame=renamed, metric="roc_auc"))


def test_a_key_changes_with_anything_that_could_change_the_fit(planned, cancer):
    row = np.arange(len(cancer))
    frame = cancer.assign(code=row % 30)
    edited, relabelled = frame.copy(), frame.copy()
    edited.iloc[-1, 0] += 1e-9
    relabelled.loc[row[-1], "target"] ^= 1
    changes = [
        {},
        {"frame": edited},
        {"frame": relabelled},
        {"frame": frame.drop(columns="code")},
        {"frame": frame.assign(target=row % 2)},
        {"frame": frame.assign(w=row % 3 + 1), "weight": "w"},
        {"frame": frame.assign(w=row % 3 + 1 + (row == row[-1])), "weight": "w"},
        {"frame": frame.assign(g=row // 2), "group": "g"},
        {"categorical": ["code"]},
        {"task": "regression"},
        {"positive": "0"},
        {"seed": 1},
        {"protocol": "reference"},
        {"protocol": "untuned"},
        {"family": {"histgb": {"start": {"max_depth": 5}}}},
        {"family": {"histgb": {"standardise": True}}},
    ]
    keys = [key(planned("histgb", **{"frame": frame} | change)) for change in changes]
    keys.append(key(planned("lightgbm", frame=frame)))
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("side", ["train", "inner", "validation", "held_out"])
def test_a_key_follows_the_order_of_each_side_of_the_split(planned, side):
    plan = planned("histgb")
    [entrant], fold = plan.entrants, plan.splits.folds[0]
    turned = replace(fold, **{side: getattr(fold, side)[::-1]})
    assert plan.request(entrant, entrant.start, turned).key != key(plan)


def test_a_key_ignores_the_files_name(cancer, tmp_path):
    keys = set()
    for name in ("one.csv", "other.csv"):
        cancer.to_csv(tmp_path / name, index=False)
        experiment = make_experiment(source=str(tmp_path / name), target="target", families=["svm"])
        keys.add(key(make_plan(experiment, load_dataset(experiment.data))))
    assert len(keys) == 1


@pytest.fixture
def rekeyed(planned, tmp_path):
    """Names the families whose keys differ once a change has been made."""
    plug_in = tmp_path / "ours.py"
    plug_in.write_text(PLUG_IN.replace("import plan_test_helper", LAZY_IMPORT))

    def keys():
        plan = planned("gbscratch", "lightgbm", "svm", plug_in)
        fold = plan.splits.folds[0]
        return {(each.name, plan.request(each, each.start, fold).key) for each in plan.entrants}

    before = keys()
    return lambda: {name for name, _ in keys() - before}


@pytest.mark.parametrize(
    ("file", "affected"),
    [
        ("boosting/histogram.py", {"gbscratch", "mine"}),
        ("families/lightgbm.py", {"lightgbm"}),
        ("families/encoder.py", {"gbscratch", "lightgbm", "svm", "mine"}),
        ("protocol/metrics.py", set()),
    ],
)
def test_an_edit_rekeys_the_families_that_run_that_code(rekeyed, monkeypatch, file, affected):
    read, edited = Path.read_bytes, Path(gbscratch.__file__).parent / file
    assert edited.is_file()
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path == edited))
    assert rekeyed() == affected


@pytest.mark.parametrize(
    ("module", "affected"),
    [("lightgbm", {"lightgbm"}), ("sklearn", {"gbscratch", "lightgbm", "svm", "mine"})],
)
def test_a_new_version_rekeys_the_families_that_use_it(
    rekeyed, monkeypatch, tmp_path, module, affected
):
    site = tmp_path / "site-packages"
    info = site / f"{module}-99.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 99\n")
    (info / "RECORD").write_text(f"{module}/__init__.py,,\n")
    locate = marks._locate
    monkeypatch.setattr(marks, "_locate", lambda top: site / top if top == module else locate(top))
    assert rekeyed() == affected


def test_the_stopping_rule_is_no_part_of_a_forests_key(planned):
    assert key(planned("forest")) == key(planned("forest", protocol="reference"))


def test_a_key_follows_a_plug_ins_source_and_what_it_imports(planned, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    plug_in, helper = tmp_path / "mine.py", tmp_path / "plan_test_helper.py"
    keys = []
    for comment, value in (("", 1), ("", 2), ("# edited", 2), ("", 1)):
        plug_in.write_text(PLUG_IN + comment)
        helper.write_text(f"VALUE = {value}")
        keys.append(key(planned(plug_in)))
    assert len(set(keys)) == 3 and keys[0] == keys[3]


def test_libraries_are_found_as_the_standard_library_finds_them():
    modules = ["sklearn", "xgboost", "lightgbm", "catboost", "numba", "yaml", "six"]
    providers = metadata.packages_distributions()
    expected = {name: metadata.version(name) for each in modules for name in providers[each]}
    assert marks.trace(modules) == expected | {"python": platform.python_version()}


@pytest.mark.parametrize(
    ("every", "metric", "tuned"), [(2, "f1", False), (5, "f1", True), (5, "recall", False)]
)
def test_thresholds_are_chosen_only_for_uneven_classes(planned, cancer, every, metric, tuned):
    frame = cancer.assign(target=np.arange(len(cancer)) % every == 0)
    plan = planned("svm", "baseline", frame=frame, metric=metric)
    assert [plan.judge(entrant).tunes_threshold for entrant in plan.entrants] == [tuned, False]


def test_a_metric_that_a_fold_cannot_have_is_refused(planned, cancer):
    row = np.arange(len(cancer))
    frame = cancer.assign(t=row, target=(row % 2 == 0) & (row < 400))
    with pytest.raises(InputError, match="all of one class"):
        planned("svm", frame=frame, time="t", metric="roc_auc")


@pytest.mark.parametrize(("protocol", "notices"), [("standard", 1), ("thorough", 0)])
def test_a_space_that_is_not_searched_is_pointed_out(planned, protocol, notices):
    plan = planned("linear", protocol=protocol, family={"linear": {"space": {"C": [1, 2]}}})
    assert sum("No `space` is searched" in notice for notice in plan.notices) == notices
