"""`make verdict`: measures how often the verdict errs, and writes reports/verdict."""

from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from sklearn import config_context

from experiments.pages import markdown
from experiments.verdict.coverage import COVERAGE_SCENARIOS, measure_coverage
from experiments.verdict.scenarios import SCENARIOS, Scenario
from experiments.verdict.simulation import simulate

FOLDER = Path("reports/verdict")
TABLES = 1_000
SEED = 4_000
COVERAGE_REPEATS = 1_000
RATES = {
    "equal_called_behind": ("An equal is called `behind`", 0.0, 0.065),
    "worse_called_equivalent": ("Worse by twice the margin is called `equivalent`", 0.0, 0.05),
    "stated_gap_found": ("A gap of the stated detectable size is found", 0.7, 0.9),
}
"""Each rate's title, and the least and the most that it may be over all tables."""
CONTEXT = {
    "equals_called_equivalent": "Equals shown `equivalent`",
    "plain_test_calls_behind": "A plain t-test calls an equal behind",
    "share_of_gap_measured": "Mean CV gap over the planted gap",
}


def run(scenario: Scenario, seed: int) -> pd.DataFrame:
    """The records of one scenario's share of the tables."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return pd.DataFrame(simulate(scenario, TABLES // len(SCENARIOS), seed))


def report(records: pd.DataFrame) -> str:
    """The three rates over all tables, and then by scenario."""
    overall = [
        {
            "Rate": title,
            "Measured": f"{records[column].mean():.1%}",
            "Allowed": f"{least:.1%} to {most:.1%}",
        }
        for column, (title, least, most) in RATES.items()
    ]
    titles = {column: title for column, (title, *_) in RATES.items()} | CONTEXT
    detail = []
    for scenario in SCENARIOS:
        own = records[records["scenario"] == scenario.name]
        about = {
            "Scenario": scenario.name,
            "Rows": f"{scenario.rows:,}",
            "Families": str(scenario.families),
            "Metric": scenario.metric,
            "Median stated gap": f"{own['stated_gap'].median():.3f}",
        }
        detail.append(about | {title: f"{own[name].mean():.0%}" for name, title in titles.items()})
    return (
        "# How often the verdict errs\n\n"
        f"Written by `make verdict`, from {len(records):,} generated tables. `tables.csv` has a "
        "row for each, and [docs/verdict.md](../../docs/verdict.md) explains the method.\n\n"
        f"{markdown(overall)}\n\n"
        f"Each scenario has {len(records) // len(SCENARIOS)} tables, so its rates are rougher. "
        "The last column checks the simulation itself, and should be near 100%.\n\n"
        f"{markdown(detail)}\n"
    )


def render_coverage() -> str:
    """The section on the test interval, with a row for each coverage scenario."""
    summaries = Parallel(n_jobs=-1)(
        delayed(measure_coverage)(scenario, COVERAGE_REPEATS, seed)
        for seed, scenario in enumerate(COVERAGE_SCENARIOS, SEED)
    )
    rows = [
        {
            "Test set": scenario.name,
            "Rows": f"{scenario.rows:,}",
            "Metric": scenario.metric,
            "Has an interval": f"{summary['availability']:.1%}",
            "Coverage": f"{summary['coverage']:.1%}".replace("nan%", ""),
            "Relative width": f"{summary['relative_width']:.2f}".replace("nan", ""),
        }
        for scenario, summary in zip(COVERAGE_SCENARIOS, summaries, strict=True)
    ]
    return (
        "\n## Coverage of the test interval\n\n"
        f"Each row is {COVERAGE_REPEATS:,} generated test sets. Coverage is the fraction of their "
        "95% intervals that hold the true score; the target is at least 90%. The relative width "
        "is the median interval's, over the range of the central 95% of the test scores. `AR` is "
        "the lag-1 autocorrelation of the errors.\n\n"
        f"{markdown(rows)}\n"
    )


def main() -> None:
    """Writes the report, and fails if a rate is out of bounds."""
    jobs = (delayed(run)(scenario, seed) for seed, scenario in enumerate(SCENARIOS, SEED))
    records = pd.concat(Parallel(n_jobs=-1)(jobs))
    FOLDER.mkdir(parents=True, exist_ok=True)
    records.to_csv(FOLDER / "tables.csv", index=False, float_format="%.4g")
    text = report(records) + render_coverage()
    (FOLDER / "README.md").write_text(text, encoding="utf-8")
    print(text)
    for column, (title, least, most) in RATES.items():
        if not least <= records[column].mean() <= most:
            raise SystemExit(f"Out of bounds: {title}.")


if __name__ == "__main__":
    main()
