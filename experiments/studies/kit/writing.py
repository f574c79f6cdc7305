"""Writes reports/studies. A study replaces its own files and rows, and leaves the others."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.pages import markdown
from experiments.studies.kit.finding import Finding, Published

FIGURES = ["study", "figure", "published", "computed"]
INDEX = """# Studies

`make studies` writes this folder from the scripts in `experiments/studies/`.
[figures.csv](figures.csv) has every published figure beside the computed one.
[The textbook booster](../../docs/textbook.md) takes the studies in order.
"""


def write_finding(name: str, finding: Finding, folder: Path) -> list[Path]:
    """Writes the study's page, table and figure, and returns their paths."""
    page, table, figure = (folder / f"{name}.{kind}" for kind in ("md", "csv", "png"))
    title = finding.figure.get_suptitle()
    parts = [f"# {title}", f"![{title}]({figure.name})", *finding.reading, _markdown(finding.table)]
    if finding.published:
        beside = pd.DataFrame(map(_beside, finding.published))
        parts += ["## Published and computed", _markdown(beside)]
    folder.mkdir(parents=True, exist_ok=True)
    finding.figure.savefig(figure, dpi=130, metadata={"Software": None})
    finding.table.to_csv(table, index=False, float_format="%.6g")
    page.write_text("\n\n".join(filter(None, [*parts, finding.credit])) + "\n", encoding="utf-8")
    return [page, table, figure]


def update_index(name: str, finding: Finding, folder: Path, order: Sequence[str]) -> None:
    """Brings figures.csv and README.md up to date with one study."""
    path = folder / "figures.csv"
    earlier = pd.read_csv(path, dtype=str).to_numpy().tolist() if path.exists() else []
    own = [[name, row.figure, row.published, f"{row.computed:.9g}"] for row in finding.published]
    rows = [row for row in earlier if row[0] != name] + own
    ordered = [row for study in order for row in rows if row[0] == study]
    pd.DataFrame(ordered, columns=FIGURES).to_csv(path, index=False)

    pages = filter(Path.exists, (folder / f"{study}.md" for study in order))
    index = pd.DataFrame(
        {
            "Study": f"[{page.stem}]({page.name})",
            "Finding": page.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# "),
        }
        for page in pages
    )
    (folder / "README.md").write_text(f"{INDEX}\n{_markdown(index)}\n", encoding="utf-8")


def _beside(row: Published) -> dict[str, str]:
    return {
        "figure": row.figure,
        "published": row.published,
        "computed": f"{row.computed:.{row.decimals if row.agrees else row.decimals + 1}f}",
        "agree": "yes" if row.agrees else f"**no**: {row.excuse}",
    }


def _markdown(table: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)

    return markdown(table.astype(object).map(cell).rename(columns=str).to_dict("records"))
