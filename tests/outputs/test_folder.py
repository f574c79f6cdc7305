import json
import re
from types import SimpleNamespace

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from gbscratch.errors import InputError
from gbscratch.families.model import Model
from gbscratch.outputs.layout import dataset_folders
from gbscratch.outputs.reopening import model_folder, read_run


def test_the_tables_on_disk_are_those_of_the_results(churn_results):
    folder = churn_results.folder
    columns = ["family", "status", "cv_mean", "cv_std", "test"]
    pd.testing.assert_frame_equal(read_run(folder)[0][columns], churn_results.leaderboard[columns])
    assert len(pd.read_csv(folder / "trials.csv")) == len(churn_results.trials)
    assert set(pd.read_parquet(folder / "predictions.parquet")["actual"]) == {"=1+1", "stayed"}
    assert "<b>calls" in set(pd.read_csv(folder / "importance.csv")["column"])
    summary = json.loads((folder / "run.json").read_text())
    assert (summary["positive"], list(summary["dropped"])) == ("=1+1", ["customer_id"])


def test_no_text_file_holds_a_path_of_this_machine(churn_results):
    home = str(churn_results.folder.parent)
    files = [path for path in churn_results.folder.iterdir() if path.is_file()]
    assert len(files) == 8
    assert [path.name for path in files if home.encode() in path.read_bytes()] == []


def test_the_readme_shows_names_as_text_and_links_figures_that_exist(churn_results):
    folder = churn_results.folder
    page = MarkdownIt("commonmark").enable("table").render((folder / "README.md").read_text())
    assert "&lt;script&gt;" in page and "&lt;b&gt;calls" in page
    assert "<script>" not in page and "<b>" not in page
    assert "broken failed" in page
    assert page.index(churn_results.verdict.sentences[0][:20]) < page.index("<table>")
    assert '<td style="text-align:left">leader</td>' in page
    linked = {folder / source for source in re.findall(r'src="(.*?)"', page)}
    assert linked == set(folder.glob("figures/*.png"))


def test_a_suite_holds_a_whole_run_folder_for_each_data_set(suite):
    leaderboard, summary = read_run(suite.folder)
    assert list(leaderboard["dataset"].unique()) == list(summary["datasets"]) == list(suite.by_name)
    links = re.findall(r"\]\((.*?)\)", (suite.folder / "README.md").read_text())
    tasks = [Model.load(model_folder((suite.folder / link).parent)).task for link in links]
    assert tasks == ["regression", "multiclass"]
    with pytest.raises(InputError, match=r"several data sets.*datasets.letters"):
        model_folder(suite.folder)


def test_data_sets_with_like_names_get_folders_of_their_own(tmp_path):
    places = dataset_folders(SimpleNamespace(by_name=["a b", "A/b", "../a_b"]), tmp_path)
    assert [*places.values()] == [tmp_path / "datasets" / n for n in ("a_b", "A_b_2", "a_b_3")]


@pytest.mark.parametrize("summary", ["", "[]", "{}", '{"format": 99}'])
def test_a_summary_that_is_not_ours_is_refused(churn_results, tmp_path, summary):
    churn_results.leaderboard.to_csv(tmp_path / "leaderboard.csv")
    (tmp_path / "run.json").write_text(summary)
    with pytest.raises(InputError, match=r"run\.json"):
        read_run(tmp_path)


def test_the_default_model_is_trained_on_all_rows_and_the_tested_one_is_kept(churn_results):
    leader = Model.load(model_folder(churn_results.folder))
    assert (leader.family_name, leader.rows) == (churn_results.leader.name, 240)
    assert Model.load(model_folder(churn_results.folder, leader.family_name)).rows == 240
    assert Model.load(churn_results.folder / "models/tested" / leader.family_name).rows == 192


@pytest.mark.parametrize("family", ["broken", "svn", "../leader"])
def test_a_family_without_a_model_is_refused(churn_results, family):
    with pytest.raises(InputError, match="No model of"):
        model_folder(churn_results.folder, family)


def test_a_wrong_path_to_a_model_names_the_right_one(churn_results):
    folder = churn_results.folder
    with pytest.raises(InputError, match=f'no folder .* Did you mean "{folder.name}"'):
        model_folder(folder.with_name(f"{folder.name}s"))
    with pytest.raises(InputError, match=r"is a run folder.*leader$"):
        Model.load(folder)
