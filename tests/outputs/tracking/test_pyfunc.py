import json

import numpy as np
import pandas as pd
import pytest
import requests
from typer.testing import CliRunner

from experiments.speed.serving import served
from gbscratch.cli import app


@pytest.fixture
def invocations(store, logged, tmp_path):
    with served(logged.model_uri, store.uri, tmp_path) as address:
        yield address


def test_the_command_line_python_and_a_server_agree(logged, churn, invocations, tmp_path):
    new = churn.head(40).iloc[:, ::-1].drop(columns="left").assign(extra=1)
    new.loc[0, "plan"] = "a new level"
    new.loc[1, ["plan", "[red]spend", "joined", "paperless"]] = None
    new.to_csv(tmp_path / "new.csv", index=False)
    expected = logged.predict(new)
    assert set(expected["prediction"]) == {"=1+1", "stayed"}

    arguments = [logged.folder, tmp_path / "new.csv", "--out", tmp_path / "scored.parquet"]
    assert CliRunner().invoke(app, ["predict", *map(str, arguments)]).exit_code == 0
    records = json.loads(new.to_json(orient="records"))
    reply = requests.post(invocations, json={"dataframe_records": records}).json()

    for answer in [
        pd.read_parquet(tmp_path / "scored.parquet"),
        logged.predict(tmp_path / "new.csv"),
        pd.DataFrame(reply["predictions"]),
    ]:
        assert list(answer) == ["prediction", "probability_stayed", "probability_=1+1"]
        assert list(answer["prediction"]) == list(expected["prediction"])
        np.testing.assert_allclose(answer.iloc[:, 1:], expected.iloc[:, 1:], rtol=1e-12)

    refused = requests.post(invocations, json={"dataframe_records": [{"plan": "007"}]})
    assert refused.status_code == 400 and "paperless" in refused.text

    refused = requests.post(invocations, json={"dataframe_records": [records[0] | {"joined": "x"}]})
    assert refused.status_code == 400 and "which is not a date" in refused.json()["message"]

    coded = new.drop(columns="extra").assign(plan="007")
    for sent in [
        {"json": {"dataframe_records": json.loads(coded.assign(plan=7).to_json(orient="records"))}},
        {"data": coded.to_csv(index=False), "headers": {"Content-Type": "text/csv"}},
    ]:
        answer = pd.DataFrame(requests.post(invocations, **sent).json()["predictions"])
        np.testing.assert_allclose(answer.iloc[:, 1:], logged.predict(coded).iloc[:, 1:])
