import html
import json
import re
from base64 import b64encode
from dataclasses import replace

import pytest

from gbscratch.analysis.results import analyse
from gbscratch.outputs.figures import make_figures
from gbscratch.outputs.folder import write_run_folder
from gbscratch.outputs.report import render_report


def text_of(page):
    body = page.partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def test_the_page_opens_with_the_verdict_and_ends_with_how_to_repeat_it(churn_results):
    text = text_of((churn_results.folder / "report.html").read_text())
    leader = churn_results.leaderboard.iloc[0]
    # Other tests score more candidates and rewrite this directory, so the count is read from it.
    summary = json.loads((churn_results.folder / "run.json").read_text())
    in_order = [
        str(churn_results.verdict),
        f"{leader.test:.4f} {leader.test_low:.4f} to {leader.test_high:.4f}",
        f"have scored {summary['candidates_tested']} candidates",
        "brier_score",
        "net gain",
        "broken failed: ",
        "scikit-learn " + churn_results.summary()["versions"]["scikit-learn"],
    ]
    places = [text.index(fact) for fact in in_order]
    assert places == sorted(places)


def test_the_native_parameters_of_each_row_can_be_copied(churn_results):
    page = (churn_results.folder / "report.html").read_text()
    _, *blocks = (json.loads(html.unescape(each)) for each in re.findall(r"(?s)<pre>(.*?)</", page))
    assert blocks == [each.native_params for each in churn_results.families if each.rank]


def test_the_copy_for_a_remote_server_shows_no_row_and_quotes_no_cell(suite):
    whole, remote = (render_report(suite, suite.figures, with_rows) for with_rows in (True, False))

    def kinds_missing_from(page):
        missing = (each for each in suite.figures if b64encode(each.png).decode() not in page)
        return {each.name.partition("_")[0] for each in missing}

    assert kinds_missing_from(whole) == set()
    assert kinds_missing_from(remote) == {"residuals", "shap"}
    assert "Ada Byron" in text_of(whole) and "Byron" not in text_of(remote)
    assert "1 notice quoting the table" in text_of(remote)


def test_a_suite_adds_ranks_and_wins_to_the_verdict_on_each_data_set(suite):
    text = text_of((suite.folder / "report.html").read_text())
    for verdict in (suite.verdict, suite["prices"].verdict, suite["letters"].verdict):
        assert str(verdict) in text
    assert "baseline 3.00 0–0–2 0–0–2" in text


@pytest.mark.parametrize("names", [["broken"], ["baseline"], ["broken", "svm"]])
def test_a_run_with_nothing_to_compare_still_has_a_report(churn_results, names, tmp_path):
    outcome = churn_results.outcome
    kept = tuple(search for search in outcome.searches if search.entrant.name in names)
    results = analyse(replace(outcome, searches=kept))
    write_run_folder(results, tmp_path / "run", make_figures(results, tmp_path))
    text = text_of((tmp_path / "run" / "report.html").read_text())
    assert str(results.verdict) in text
    assert not re.search(r"\b(nan|None)\b", text.partition("To repeat it Table")[0])
