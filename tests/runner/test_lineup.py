import math
import threading

import pytest

from gbscratch.errors import InputError
from gbscratch.families.forest import Forest
from gbscratch.families.histgb import HistGB
from gbscratch.families.registry import BUILT_IN, DEFAULT_FAMILIES
from gbscratch.protocol.experiment import load_experiment
from gbscratch.protocol.protocol import Range

NEIGHBOURS = {"knn": {"estimator": "sklearn.neighbors:KNeighborsClassifier"}}


def test_settings_come_from_boosters_then_class_then_protocol_then_experiment(planned, tmp_path):
    class Mine(HistGB):
        name = "mine"

    Mine.start = {"max_depth": 1, "max_bins": 1, "min_samples_leaf": 1}
    rules = tmp_path / "rules.toml"
    rules.write_text(
        'extends = "standard"\n[family.mine.start]\nmax_bins = 2\nmin_samples_leaf = 2'
    )
    tuning = {"start": {"min_samples_leaf": 3}, "search": {"max_bins": [8, 16]}}
    [entrant] = planned(Mine, protocol=rules, family={"mine": tuning}).entrants
    expected = {"learning_rate": 0.05, "max_depth": 1, "max_bins": 2, "min_samples_leaf": 3}
    assert (entrant.start, entrant.search) == (expected, {"max_bins": [8, 16]})


def test_every_built_in_has_twelve_cells_or_else_a_space_and_a_rank_in_simplicity(planned):
    names = [name for name in BUILT_IN if name != "baseline"]
    for entrant in planned(*names).entrants:
        assert (math.prod(map(len, entrant.search.values())), entrant.space) == (12, {})
    *learners, baseline = planned(*names, "baseline", protocol="thorough").entrants
    assert all(entrant.space and not entrant.search for entrant in learners)
    assert baseline.search and not baseline.space
    assert min(learners, key=lambda entrant: entrant.family.simplicity).name == "linear"


def test_under_tpe_a_grid_is_walked_if_the_budget_covers_it_and_sampled_if_not(planned):
    family = {
        "few": NEIGHBOURS["knn"] | {"search": {"n_neighbors": [1, 5]}},
        "many": NEIGHBOURS["knn"] | {"search": {"n_neighbors": list(range(1, 60))}},
        "svm": {"search": {"C": [1, 2]}},
        "histgb": {"space": {"max_depth": {"low": 1, "high": 3}}},
    }
    few, many, svm, histgb = planned(*family, family=family, protocol="thorough").entrants
    assert (few.search, few.space) == ({"n_neighbors": [1, 5]}, {})
    assert (many.search, many.space) == ({}, family["many"]["search"])
    assert (svm.search, svm.space) == ({"C": [1, 2]}, {})
    assert histgb.space["max_depth"] == Range(low=1, high=3) and "learning_rate" in histgb.space


def test_a_new_family_is_the_least_simple_unless_it_says_otherwise(planned):
    family = NEIGHBOURS | {"plain": NEIGHBOURS["knn"] | {"simplicity": 15}}
    knn, plain = planned(*family, family=family).entrants
    assert knn.family.simplicity > max(kind.simplicity for kind in BUILT_IN.values())
    assert plain.family.simplicity == 15


def test_a_family_that_an_experiment_defines_joins_the_default_ones(planned):
    names = [entrant.name for entrant in planned(family=NEIGHBOURS).entrants]
    assert names == [*DEFAULT_FAMILIES, "knn"]


def test_an_estimator_is_standardised_unless_it_is_a_tree_or_told_not_to_be(planned):
    family = NEIGHBOURS | {
        "raw": NEIGHBOURS["knn"] | {"standardise": False},
        "tree": {"estimator": "sklearn.tree:DecisionTreeClassifier"},
    }
    entrants = planned(*family, family=family).entrants
    assert [entrant.family.standardise for entrant in entrants] == [True, False, False]


def test_a_family_is_skipped_if_it_cannot_do_the_task_or_take_the_weights(planned):
    family = NEIGHBOURS | {"ridge": {"estimator": "sklearn.linear_model:Ridge"}}
    knn, ridge, svm = planned(
        "knn", "ridge", "svm", family=family, weight="worst symmetry"
    ).entrants
    assert "weights" in knn.skipped and "binary" in ridge.skipped and svm.skipped is None
    with pytest.raises(InputError, match="No family can take"):
        planned("ridge", family=family)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('families = ["xgbost"]', r'"families".*"xgboost"'),
        ('families = ["svm", "svm"]', "two families"),
        ('families = ["absent.py"]', "no file"),
        ('metric = "acuracy"', r'"metric".*"accuracy"'),
        ('protocol = "quik"', r'"protocol".*"quick"'),
        ("family.forrest.start.n_estimators = 5", r'"family.forrest".*"forest"'),
        ("family.svm.search.kernal = ['rbf']", r'"family.svm.search.kernal".*"kernel"'),
        ("family.svm.space.gama = {low = 1, high = 2}", r'"family.svm.space.gama".*"gamma"'),
        ("family.svm.simplicity = 'very'", r'"family.svm.simplicity".*integer'),
        ("family.lightgbm.start.num_leafs = 5", '"num_leaves"'),
        ("family.catboost.start.l2_leaf_rg = 5", '"l2_leaf_reg"'),
        ("family.xgboost.start.subsampel = 0.5", '"subsample"'),
        (f"family.svm.search.C = {list(range(1001))}", "1,001 cells"),
        ('family.a.estimator = "sklearn.svm:SCV"', r'"family.a.estimator".*SCV'),
        ('family.a.estimator = "sklearn.cluster:KMeans"', "neither a classifier"),
        ('family.svm.estimator = "sklearn.svm:SVC"', "name of a built-in"),
        ('family."../a".estimator = "sklearn.svm:SVC"', "cannot name a family"),
    ],
    ids=lambda value: value[:40],
)
def test_a_fault_is_found_before_any_fit_and_names_the_file(planned, tmp_path, text, message):
    (tmp_path / "trial.toml").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        planned(base=load_experiment(tmp_path / "trial.toml"))
    assert "trial.toml" in str(caught.value)


def test_a_class_that_cannot_reach_a_worker_is_refused(planned):
    class Locked(Forest):
        name, lock = "locked", threading.Lock()

    with pytest.raises(InputError, match="cannot be sent to a worker"):
        planned(Locked)


def write_protocol_chain(directory, *documents):
    """Write protocols that each extend the previous one, from `thorough`. Return the last path."""
    parent = "thorough"
    for index, document in enumerate(documents):
        (directory / f"{index}.toml").write_text(f'extends = "{parent}"\n{document}')
        parent = f"{index}.toml"
    return directory / parent


@pytest.mark.parametrize("descendants", [[], ["seed = 1"]])
@pytest.mark.parametrize(
    ("table", "names"),
    [
        ("family.forest", ["forest"]),
        ("family.xgboost", ["xgboost"]),
        ("boosters", ["histgb", "xgboost"]),
    ],
)
def test_a_grid_replaces_the_inherited_space(planned, tmp_path, table, names, descendants):
    protocol = write_protocol_chain(tmp_path, f"{table}.search.max_depth = [2, 5]", *descendants)
    *entrants, svm = planned(*names, "svm", protocol=protocol).entrants
    for entrant in entrants:
        assert (entrant.search, entrant.space) == ({"max_depth": [2, 5]}, {})
    assert svm.space.keys() == {"kernel", "C", "gamma"}


@pytest.mark.parametrize("separate_files", [False, True])
def test_a_space_declared_with_or_after_the_boosters_grid_applies(
    planned, tmp_path, separate_files
):
    documents = [
        "boosters.search.max_depth = [2, 5]",
        "family.xgboost.space.subsample = { low = 0.1, high = 0.2 }",
    ]
    documents = documents if separate_files else ["\n".join(documents)]
    [entrant] = planned("xgboost", protocol=write_protocol_chain(tmp_path, *documents)).entrants
    assert entrant.space == {"subsample": Range(low=0.1, high=0.2)}


def test_the_search_method_overrides_the_inherited_one(planned, tmp_path):
    protocol = write_protocol_chain(tmp_path, 'search = "grid"\nfamily.svm.search.C = [1, 2]')
    svm, histgb = planned("svm", "histgb", protocol=protocol).entrants
    assert (svm.search, svm.space) == ({"C": [1, 2]}, {})
    assert histgb.search and not histgb.space
