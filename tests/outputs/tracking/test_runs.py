import json
from base64 import b64encode

import pytest
from sklearn.datasets import load_iris

from gbscratch import Model, benchmark
from gbscratch.outputs.tracking import view
from gbscratch.outputs.tracking.boards import make_boards
from gbscratch.outputs.tracking.entries import FAMILY_TAG
from gbscratch.outputs.tracking.experiments import end_abandoned_runs, open_experiment
from gbscratch.outputs.tracking.runs import PARENT_TAG


def runs_of(store, search="", experiment="churn", order_by="start_time"):
    client = store.connect()
    experiment_id = client.get_experiment_by_name(experiment).experiment_id
    return client.search_runs([experiment_id], search, order_by=[order_by])


def saved_view(store, experiment="churn"):
    state = json.loads(store.connect().get_experiment_by_name(experiment).tags[view.VIEW_TAG])
    return runs_of(store, state["searchFilter"], experiment, state["orderByKey"])


def test_the_saved_view_lists_the_families_in_rank_order_with_their_verdicts(store, logged):
    runs, board = saved_view(store), logged.leaderboard
    assert [run.info.run_name for run in runs] == list(board["family"])
    assert [run.info.status for run in runs] == ["FINISHED"] * 3 + ["FAILED"]
    assert [run.data.tags["verdict"] for run in runs] == [*board["verdict"][:3], "failed"]
    assert "n_neighbors" in runs[-1].data.tags["reason"]


def test_the_leader_has_the_report_of_the_run_folder(store, logged):
    [report] = store.artifacts.glob(f"churn/{saved_view(store)[0].info.run_id}/**/report.html")
    assert report.read_bytes() == (logged.folder / "report.html").read_bytes()


def test_a_family_has_its_scores_curve_heatmap_and_trials(store, logged):
    client, family = store.connect(), logged["histgb"]
    [run] = runs_of(store, "run_name = 'histgb'")
    metrics, run_id = run.data.metrics, run.info.run_id
    assert metrics["cv_f1_mean"] == family.best.mean
    assert (metrics["test_f1"], metrics["trees"]) == (family.test, family.trees)
    further = logged.metrics.set_index(["family", "metric"]).loc["histgb", "roc_auc"]
    assert (metrics["cv_roc_auc_mean"], metrics["test_roc_auc"]) == (further.cv, further.test)
    assert run.data.params["max_depth"] == str(family.best.setting["max_depth"])
    assert {"protocol", "data_hash", "version.gbscratch"} <= run.data.tags.keys()
    curve = sorted(client.get_metric_history(run_id, "validation_loss"), key=lambda m: m.step)
    assert [point.value for point in curve] == list(family.curves.validation)
    assert "heatmap.png" in [file.path for file in client.list_artifacts(run_id)]
    trials = runs_of(store, f"tags.`{PARENT_TAG}` = '{run_id}'")
    assert [t.data.metrics["cv_f1_mean"] for t in trials] == [t.mean for t in family.trials]


@pytest.mark.usefixtures("no_figures")
def test_only_a_family_that_changed_is_logged_again(own_store, run_churn, tmp_path):
    def run_ids(**options):
        results = run_churn(mlflow=True, quiet=True, out=tmp_path / "run", **options)
        return {run.info.run_id for run in runs_of(own_store)}, results.model_uri

    first = run_ids(families=["svm"])
    own_store.file.touch()  # voids the receipt
    assert run_ids(families=["svm"]) == first

    ids, model_uri = run_ids(families=["baseline", "svm"], margin=0.2)
    added = runs_of(own_store, f"tags.`{FAMILY_TAG}` = 'baseline'")
    assert (ids - first[0], model_uri) == ({run.info.run_id for run in added}, first[1])
    assert [run.info.run_name for run in saved_view(own_store)] == ["svm", "baseline"]


def test_a_suite_has_an_experiment_for_each_table_and_one_of_ranks(own_store, tmp_path):
    (tmp_path / "two.toml").write_text(
        'protocol = "quick"\nfamilies = ["baseline", "linear"]\n'
        'datasets = [{ source = "sklearn:iris" }, { source = "sklearn:diabetes" }]'
    )
    places = {"out": tmp_path / "run", "store": tmp_path / "fits"}
    suite = benchmark(tmp_path / "two.toml", jobs=1, quiet=True, **places)
    ranks = [run.data.metrics["mean_rank"] for run in saved_view(own_store, "two")]
    assert ranks == [1, 2]
    assert "cv_rmse_mean" in saved_view(own_store, "two/diabetes")[0].data.metrics
    assert len(list(own_store.artifacts.glob("**/report.html"))) == 3

    iris = suite["iris"]
    assert iris.model_uri != suite["diabetes"].model_uri
    flowers = load_iris(as_frame=True).data
    saved = Model.load(iris.folder / "models/recommended")
    assert iris.predict(flowers).equals(saved.predict(flowers))
    assert "iris" in repr(suite) and "iris" in suite._repr_html_()

    [residuals] = [figure.png for figure in suite.figures if figure.name.startswith("residuals")]
    for rows, copies in [(False, 0), (True, 3)]:  # a file, and one in each of two reports
        standings = [each for b in make_boards(suite, suite.figures) for each in b.standings]
        files = [file for each in standings for file in each.build_files(rows).values()]
        assert sum(file == residuals or b64encode(residuals) in file for file in files) == copies


@pytest.mark.usefixtures("no_figures")
def test_a_pruned_trial_is_logged_apart_from_the_complete_ones(own_store, run_churn, tmp_path):
    (tmp_path / "short.toml").write_text(
        'extends = "thorough"\nsplits = { repeats = 1 }\ntpe = { trials = 14, random_trials = 4 }'
    )
    options = {"protocol": str(tmp_path / "short.toml"), "families": ["linear"]}
    results = run_churn(mlflow=True, quiet=True, out=tmp_path / "run", **options)
    trials = results["linear"].trials
    assert {trial.pruned for trial in trials} == {True, False}
    for trial, run in zip(trials, runs_of(own_store, "tags.state != ''"), strict=True):
        scores = {key: value for key, value in run.data.metrics.items() if key.endswith("_mean")}
        assert scores == {"partial_cv_f1_mean" if trial.pruned else "cv_f1_mean": trial.mean}


def test_a_run_of_another_machine_is_left_running(own_store):
    client = own_store.connect()
    experiment_id = open_experiment(client, own_store, "shared")
    runs = [
        client.create_run(experiment_id, tags=tags).info.run_id
        for tags in [{view.WRITER_TAG: own_store.writer()}, {view.WRITER_TAG: "elsewhere"}, {}]
    ]
    end_abandoned_runs(client, own_store)
    assert [client.get_run(run).info.status for run in runs] == ["KILLED", "RUNNING", "RUNNING"]


@pytest.mark.usefixtures("no_figures")
def test_a_broken_store_costs_only_a_warning(run_churn, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonesuch://ann:s3cret@localhost/db")
    results = run_churn(mlflow=True, out=tmp_path / "run", families=["baseline"])
    out, err = capsys.readouterr()
    assert "Warning: Not logged to MLflow at nonesuch://ann:***@localhost/db" in err
    assert "s3cret" not in out + err
    assert (results.folder / "leaderboard.csv").exists()
