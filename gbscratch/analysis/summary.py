"""A Summary says what a run was and what it found. It is stored as run.json."""

from collections.abc import Mapping
from typing import Any

FORMAT = 3
READABLE_FORMATS = (2, 3)
"""Format 2 has no `models/recommended/`."""

Summary = Mapping[str, Any]
"""What `Results.summary` or `Suite.summary` gave."""
