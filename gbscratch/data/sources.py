"""Where a table comes from: a path, a URL, or scikit-learn."""

import hashlib
import os
import re
from pathlib import Path, PurePosixPath

import pandas as pd

from gbscratch.data.spec import DataSpec
from gbscratch.errors import InputError, suggest

BUNDLED_PREFIX = "sklearn:"
_BUNDLED_TASKS = {
    "breast_cancer": "binary",
    "iris": "multiclass",
    "wine": "multiclass",
    "digits": "multiclass",
    "diabetes": "regression",
}


def load_bundled(spec: DataSpec) -> tuple[DataSpec, pd.DataFrame]:
    """One of scikit-learn's tables, and `spec` with its target and task filled in."""
    from sklearn import datasets  # takes a second, which other sources need not wait for

    name = str(spec.source).removeprefix(BUNDLED_PREFIX)
    if name not in _BUNDLED_TASKS:
        raise InputError(f'scikit-learn has no data set "{name}". {suggest(name, _BUNDLED_TASKS)}')
    if spec.target in (None, "target"):
        known = {"target": "target", "task": spec.task or _BUNDLED_TASKS[name]}
        spec = spec.model_copy(update=known)
    return spec, getattr(datasets, f"load_{name}")(as_frame=True).frame


def is_url(source: str | Path) -> bool:
    """Whether a source is a URL and not a path."""
    return re.match(r"[A-Za-z][A-Za-z0-9+]+://", str(source)) is not None


def public_name(source: str | Path) -> str:
    """A source as it may be shown or stored: a URL loses its user, password and query."""
    if not is_url(source):
        return str(source)
    # Not urlsplit: a password with a bare "/", "?" or "#" in it would pass for the host.
    without_login = re.sub(r"://(?:[^/@]*:.*|[^/]*)@", "://", str(source), count=1)
    return re.split(r"[?#]", without_login)[0]


def without_logins(text: str) -> str:
    """`text` with each URL in it as it may be shown."""
    return re.sub(r"""\w+://[^\s'"]+""", lambda url: public_name(url[0]), text)


def file_name(source: str | Path) -> str:
    """The last part of a path or URL."""
    name = PurePosixPath(public_name(source)).name if is_url(source) else Path(source).name
    return name.encode(errors="surrogateescape").decode(errors="replace")  # as in the C locale


def dataset_name(source: str) -> str:
    """The short name of a source: "churn" for data/churn.csv.gz."""
    name = file_name(source.removeprefix(BUNDLED_PREFIX))
    return Path(strip_compression_suffix(name)).stem


def strip_compression_suffix(name: str) -> str:
    """Return "churn.csv" for "churn.csv.gz"."""
    return re.sub(r"(?i)\.(gz|bz2|xz|zip)$", "", name)


def locate(source: str | Path, sha256: str | None) -> Path:
    """The local file for a path or a URL, checked against `sha256`."""
    if sha256 is not None:
        sha256 = sha256.lower()
        if not re.fullmatch(r"[0-9a-f]{64}", sha256):
            raise InputError(f'--sha256 takes 64 hexadecimal digits, not "{sha256}".')
    if is_url(source):
        return _fetch(str(source), sha256)
    path = Path(source).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file in it that holds the table.")
    if not path.exists():
        nearby = sorted(other.name for other in path.parent.glob("*.*"))
        remedy = suggest(path.name, nearby) if nearby else "Check the path."
        raise InputError(f"There is no file {path}. {remedy}")
    if sha256 is not None and (found := _sha256(path)) != sha256:
        raise InputError(
            f"{path} has the SHA-256 {found}, not {sha256}. Get it again, or correct --sha256."
        )
    return path


def _fetch(url: str, sha256: str | None) -> Path:
    shown = public_name(url)
    if sha256 is None:
        raise InputError(
            f"{shown} needs --sha256, so that a changed file cannot pass for the same data. "
            "Give it, or download the file and name its path."
        )
    if copy := _local_copy(sha256):
        return copy

    import pooch  # which a local file need not wait for

    def download(_shown: str, destination: str, _pooch: None) -> None:
        pooch.HTTPDownloader()(url, destination, None)

    try:
        # pooch logs the URL that it is given, so only `download` sees the real one.
        return Path(
            pooch.retrieve(shown, sha256, path=pooch.os_cache("gbscratch"), downloader=download)
        )
    except OSError as error:
        # The error's own text, and so its traceback, may hold the password.
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise InputError(
            f"Could not download {shown} ({cause}). Check the URL, or put a copy of the file "
            "in the folder that GBSCRATCH_DATA names."
        ) from None
    except ValueError:
        raise InputError(
            f"The file at {shown} does not have the SHA-256 {sha256}. Check the URL and --sha256."
        ) from None


def _local_copy(sha256: str) -> Path | None:
    """The file with this content in GBSCRATCH_DATA, whatever it is called there."""
    folder = os.environ.get("GBSCRATCH_DATA")
    files = [path for path in Path(folder).glob("*") if path.is_file()] if folder else []
    files.sort(key=lambda path: path.stat().st_size)
    return next((path for path in files if _sha256(path) == sha256), None)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
