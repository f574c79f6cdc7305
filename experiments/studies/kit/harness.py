"""Comparisons through the harness, which keeps the fits and logs each run to MLflow."""

from pathlib import Path
from typing import Any

import pandas as pd

from experiments.studies.kit.finding import Unsupported
from gbscratch.api import Results, benchmark

PROTOCOLS = Path(__file__).parents[1] / "protocols"


def compare(name: str, data: pd.DataFrame | str, target: str | None, **options: Any) -> Results:
    """One benchmark, written to runs/studies/NAME. Every family in it must finish."""
    results = benchmark(
        data, target, name=f"study_{name}", out=Path("runs/studies", name), quiet=True, **options
    )
    for family in results.families:
        if family.reason:
            raise Unsupported(f"{family.name} has no full result. {family.reason}")
    return results


def compare_on_published_folds(name: str, districts: pd.DataFrame, families: list[type]) -> Results:
    """Five folds over all of California housing, as published.

    That leaves no rows to test on. The harness needs some, so it gets training rows again, and the
    test scores of these runs mean nothing.
    """
    protocol = PROTOCOLS / "published_folds.toml"
    return compare(
        f"{name}_folds_only",
        districts,
        "value",
        test=districts.head(100),
        protocol=protocol,
        families=families,
    )
