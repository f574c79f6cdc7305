"""What a time was measured on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path


def machine() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    processor = next(iter(re.findall(r"model name\s*: (.*)", text)), platform.processor())
    vectors = " with AVX-512" if "avx512bw" in text else ""
    return f"{processor}{vectors}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"


def engine_versions() -> dict[str, str]:
    import xgboost  # its distribution has two names

    others = {name: version(name) for name in ("numba", "scikit-learn", "lightgbm", "catboost")}
    return {"Python": platform.python_version(), "xgboost": xgboost.__version__} | others
