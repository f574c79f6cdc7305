"""Updates an experiment's description and saved view, unless someone else wrote or edited them.

A checksum tag records each value that gbscratch writes. Version 0.1.0 wrote no checksums, so its
values are recognised by comparing them with what else it logged.
"""

from __future__ import annotations

import html
import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gbscratch.outputs.escaping import for_markdown
from gbscratch.outputs.tracking.pagination import fetch_all_pages
from gbscratch.outputs.tracking.view import DIGEST_TAG, NOTE_TAG, VIEW_TAG
from gbscratch.runner.fingerprint import digest

if TYPE_CHECKING:
    from mlflow import MlflowClient

_CHECKSUM_PREFIX = "gbscratch.checksum."
_LEGACY_EMPTY_VERDICT = "No family finished, so there is no verdict."  # logged without a report
_LEGACY_VIEW = re.compile(
    rf"""\{{"searchFilter": "tags\.`{DIGEST_TAG}` = '(?P<digest>\w+)'", """
    r""""orderByKey": "metrics\.`rank`", "orderByAsc": true, """
    r""""selectedColumns": (?P<columns>\[.*\]), "columnOrder": (?P=columns)\}"""
)


def update_editable_tags(client: MlflowClient, experiment_id: str, values: dict[str, str]) -> None:
    """Set each tag in `values` that never existed, or still has the value that gbscratch wrote."""
    tags = client.get_experiment(experiment_id).tags
    for key, value in values.items():
        checksum = tags.get(_CHECKSUM_PREFIX + key)
        is_unedited = key not in tags if checksum is None else checksum == digest(tags.get(key))
        # The values are equal after an interruption between the two writes.
        if is_unedited or tags.get(key) == value:
            client.set_experiment_tag(experiment_id, key, value)
            _write_checksum(client, experiment_id, key, value)


def migrate_legacy_tags(client: MlflowClient, experiment_id: str) -> None:
    """Add checksums for the description and saved view, if they are as 0.1.0 wrote them."""
    tags = client.get_experiment(experiment_id).tags
    if legacy_view := _LEGACY_VIEW.fullmatch(tags.get(VIEW_TAG, "")):
        descriptions = _read_legacy_descriptions(client, experiment_id, legacy_view["digest"])
        if tags.get(NOTE_TAG) in descriptions:
            _write_checksum(client, experiment_id, NOTE_TAG, tags[NOTE_TAG])
        _write_checksum(client, experiment_id, VIEW_TAG, tags[VIEW_TAG])


def _write_checksum(client: MlflowClient, experiment_id: str, key: str, value: str) -> None:
    client.set_experiment_tag(experiment_id, _CHECKSUM_PREFIX + key, digest(value))


def _read_legacy_descriptions(
    client: MlflowClient, experiment_id: str, comparison_digest: str
) -> list[str]:
    """The descriptions that 0.1.0 can have written for a comparison: its report's verdict."""
    from mlflow.exceptions import MlflowException

    descriptions = [_LEGACY_EMPTY_VERDICT]
    query = f"tags.`{DIGEST_TAG}` = '{comparison_digest}' and metrics.`rank` = 1"
    for run in fetch_all_pages(client.search_runs, [experiment_id], query):
        with TemporaryDirectory() as directory, suppress(MlflowException, OSError):
            artifact_path = f"comparison/{comparison_digest}/report.html"
            report = Path(client.download_artifacts(run.info.run_id, artifact_path, directory))
            section = report.read_text("utf-8").partition('<section class="verdict">')[2]
            sentences = re.findall("<p>(.*?)</p>", section.partition("</section>")[0])
            verdict = html.unescape(re.sub("<.*?>", "", " ".join(sentences)))
            descriptions.append(for_markdown(verdict))
    return descriptions
