"""Logging changes nothing in a store that someone else wrote."""

import json
import re
from pathlib import Path

import pytest

from gbscratch.outputs.escaping import for_markdown
from gbscratch.outputs.tracking.view import DIGEST_TAG, NOTE_TAG, VIEW_TAG

# The experiment's tags and the report's verdict section, as version 0.1.0 logged them.
LEGACY_EXPERIMENT = Path(__file__).with_name("legacy_experiment")


@pytest.fixture
def client(own_store):
    return own_store.connect()


def get_tags(client):
    return client.get_experiment_by_name("churn").tags


def get_family_run(client):
    [run] = client.search_runs(["1"], "run_name = 'baseline'")
    return run


def test_an_existing_experiment_keeps_its_tags(client, log_churn, tmp_path):
    tags = {NOTE_TAG: "Owned by the retention team.", VIEW_TAG: "{}", "team": "retention"}
    client.create_experiment("churn", str(tmp_path / "artifacts"), tags)
    assert log_churn().model_uri
    assert tags.items() <= get_tags(client).items()


@pytest.mark.parametrize("edit", [lambda text: f"{text} Reviewed.", lambda text: ""])
def test_our_description_is_updated_until_the_user_edits_it(client, log_churn, edit):
    log_churn()
    description = for_markdown(log_churn(families=["svm"]).verdict)
    assert get_tags(client)[NOTE_TAG] == description
    client.set_experiment_tag("1", NOTE_TAG, edit(description))
    log_churn()
    assert get_tags(client)[NOTE_TAG] == edit(description)


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_legacy_description_is_updated_unless_it_was_edited(
    client, log_churn, tmp_path, is_edited
):
    tags = json.loads((LEGACY_EXPERIMENT / "tags.json").read_text())
    if is_edited:
        tags[NOTE_TAG] = tags[NOTE_TAG].replace("Ship linear", "Ship forest")
    digest = re.search(r"'(\w+)'", tags[VIEW_TAG])[1]
    experiment_id = client.create_experiment("churn", str(tmp_path / "artifacts"), tags)
    run_id = client.create_run(experiment_id, tags={DIGEST_TAG: digest}).info.run_id
    client.log_metric(run_id, "rank", 1)
    client.log_artifact(run_id, LEGACY_EXPERIMENT / "report.html", f"comparison/{digest}")

    description = for_markdown(log_churn().verdict)
    assert get_tags(client)[NOTE_TAG] == (tags[NOTE_TAG] if is_edited else description)
    assert get_tags(client)[VIEW_TAG] != tags[VIEW_TAG]


def test_what_the_user_adds_to_our_run_is_kept(client, log_churn):
    model_uri = log_churn().model_uri
    run_id = get_family_run(client).info.run_id
    model_id = client.create_logged_model("1", "recommended", run_id).model_id
    client.set_tag(run_id, "mlflow.runColor", "#123456")
    assert log_churn().model_uri == model_uri
    assert model_id in [model.model_id for model in client.search_logged_models(["1"])]
    assert get_family_run(client).data.tags["mlflow.runColor"] == "#123456"

    child_id = client.create_run("1", tags={"mlflow.parentRunId": run_id}).info.run_id
    client.set_terminated(run_id, "KILLED")
    log_churn()
    stages = [client.get_run(each).info.lifecycle_stage for each in (run_id, child_id)]
    assert stages == ["deleted", "active"]


def test_a_run_that_the_user_resumed_is_not_killed(client, log_churn):
    log_churn()
    run_id = get_family_run(client).info.run_id
    client.update_run(run_id, "RUNNING")
    log_churn()
    run_info = client.get_run(run_id).info
    assert (run_info.status, run_info.lifecycle_stage) == ("RUNNING", "active")


def test_the_run_of_another_writer_is_not_modified(client, log_churn):
    log_churn()
    run_id = get_family_run(client).info.run_id
    client.set_tag(run_id, "gbscratch.writer", "colleague")
    expected = client.get_run(run_id).data.to_dictionary()
    log_churn(families=["svm", "baseline"])
    assert client.get_run(run_id).data.to_dictionary() == expected
