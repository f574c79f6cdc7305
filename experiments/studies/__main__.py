"""`make studies`, or `python -m experiments.studies [NAME ...]`: rewrites reports/studies."""

import sys
from pathlib import Path

from experiments.studies.kit.running import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], Path(__file__).parents[2] / "reports/studies"))
