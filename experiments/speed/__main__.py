"""Measures the booster, the harness and every feature, and writes reports/speed.

    python -m experiments.speed [PART ...]

Use a quiet machine. A part that is not named keeps its earlier figures.
"""

import argparse
import json
import os
from pathlib import Path

from experiments.machine import machine
from experiments.speed import (
    booster_page,
    features,
    features_page,
    harness,
    harness_page,
    interfaces,
    reading,
    resources,
    timing,
)

FOLDER = Path("reports/speed")
PARTS = {
    "engines": lambda: timing.time_cases(FOLDER / "times.csv"),
    "memory": lambda: list(resources.memory()),
    "start_up": resources.start_up,
    "reading": reading.measure,
    "against_script": harness.against_script,
    "pruning": harness.pruning,
    "busy_workers": harness.busy_workers,
    "help": harness.idle_command,
    "scale": harness.scale,
    "features": features.measure,
    "interfaces": interfaces.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parts, file = parser.parse_args().parts or list(PARTS), FOLDER / "run.json"
    if unknown := set(parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}. Choose from: {', '.join(PARTS)}")
    figures = json.loads(file.read_text())
    if figures["machine"] != machine() and set(parts) != PARTS.keys():
        parser.error("the other parts were measured on another machine. Name no part.")
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name in parts:
        print(f"Measuring {name}", flush=True)
        figures |= {"machine": machine(), name: PARTS[name]()}
        file.write_text(json.dumps(figures, indent=1) + "\n")
    for page in (booster_page, harness_page, features_page):
        page.write(figures, FOLDER)


main()
