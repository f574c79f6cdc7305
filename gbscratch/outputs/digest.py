"""What makes two runs the same."""

import hashlib
import json
from typing import Any

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite

ABOUT_THE_STORE = ("fits", "candidates_tested")
"""The parts of a summary that depend on what else has been run."""


def run_digest(results: Results | Suite) -> str:
    """Equal for two runs that judged the same fits in the same way, computed or reused."""
    summary: dict[str, Any]
    if isinstance(results, Suite):
        summary = {"name": results.name, "runs": list(map(run_digest, results.results))}
    else:
        summary = {k: v for k, v in results.summary().items() if k not in ABOUT_THE_STORE}
        summary["families"] = sorted(
            (family.name, family.key if family.status == "ok" else family.status)
            for family in results.families
        )
    return hashlib.sha256(json.dumps(summary, sort_keys=True).encode()).hexdigest()[:16]
