"""Where MLflow keeps its runs: `mlflow.db` in the working folder, or MLFLOW_TRACKING_URI."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from filelock import FileLock
from platformdirs import user_state_path

from gbscratch.outputs.tracking.environment import isolate_mlflow, override_environment

if TYPE_CHECKING:
    from mlflow import MlflowClient

PATIENCE_SECONDS = 5
"""How long a remote store has to answer at first contact."""
_SQLITE = "sqlite:///"
_NO_CONNECTION_POOL = {
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
    "MLFLOW_SQLALCHEMYSTORE_POOL_SIZE": None,  # NullPool rejects these two
    "MLFLOW_SQLALCHEMYSTORE_MAX_OVERFLOW": None,
}
_SECRETS = (
    re.compile(r"://[^/:]*:(.+)@"),  # user:password@host
    re.compile(r"://([^/:@]+)@"),  # token@host
    re.compile(r"[?&](?:password|pwd|token)=([^&]+)", re.IGNORECASE),
)


@dataclass(frozen=True)
class Store:
    """A tracking store. Its `str` is safe to show."""

    uri: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Store:
        """The store that MLFLOW_TRACKING_URI names, or else the default."""
        return cls(os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db")

    @property
    def file(self) -> Path | None:
        """The SQLite file. Any other store counts as remote."""
        if not self.uri.startswith(_SQLITE):
            return None
        return Path(unquote(self.uri.removeprefix(_SQLITE).partition("?")[0])).absolute()

    @property
    def artifacts(self) -> Path | None:
        """The folder of a SQLite store's figures and models."""
        return self.file and self.file.parent / "mlruns"

    @property
    def address(self) -> str | None:
        """The web address of a tracking server, without its credentials."""
        if not self.uri.startswith(("http://", "https://")):
            return None
        return re.sub(r"://.*@", "://", self.uri).partition("?")[0]

    @property
    def absolute_uri(self) -> str:
        """A URI that means the same from any working folder."""
        return _sqlite_uri(self.file) if self.file else self.uri

    def is_local_location(self, artifact_uri: str) -> bool:
        """Whether artifacts logged to `artifact_uri` stay on this machine.

        A path that a tracking server assigns is on that server, or on a volume shared with it.
        """
        uri = urlsplit(artifact_uri.replace("\\", "/"))
        is_path = uri.scheme == "file" or len(uri.scheme) <= 1  # no scheme, or a drive letter
        is_network_path = uri.netloc not in ("", "localhost") or uri.path.startswith("//")
        return is_path and not is_network_path and self.file is not None

    def __str__(self) -> str:
        return self.redact(self.uri)

    def redact(self, text: str) -> str:
        """`text` without any password that the URI holds."""
        for pattern in _SECRETS:
            for secret in pattern.findall(self.uri):
                # A parser that cuts a password at a delimiter may quote just a piece of it.
                pieces = [piece for piece in re.split(r"[@/?#:]", secret) if len(piece) > 2]
                for form in (secret, unquote(secret), *pieces):
                    text = text.replace(form, "***")
        return text

    def reason(self, error: Exception) -> str:
        """What went wrong with the store, as a sentence that is safe to show."""
        text = " ".join(self.redact(str(error)).split()) or type(error).__name__
        return shorten(text, 400, placeholder="...").rstrip(".") + "."

    def lock(self) -> FileLock:
        """Held by whoever has a run open: beside a SQLite file, or else for this user."""
        return FileLock(f"{self.file}.lock" if self.file else _state_folder() / "mlflow.lock")

    def writer(self) -> str:
        """A name shared by exactly the processes that share `lock`. Hold the lock to ask."""
        if self.file:
            return "local"
        path = _state_folder() / "mlflow-writer"
        if not (path.exists() and path.read_text()):
            path.write_text(uuid.uuid4().hex)
        return path.read_text()

    def connect(self) -> MlflowClient:
        """Import MLflow and open the store, creating it if need be. This takes seconds."""
        with isolate_mlflow():
            from mlflow import MlflowClient

            self._knock()
            with self.lock():
                if self.file and not self.file.exists():
                    _create(self.file)
                return MlflowClient(self.absolute_uri)

    def _knock(self) -> None:
        """Raise soon if nobody answers. MLflow itself would keep trying for minutes."""
        if self.address:
            import requests

            with suppress(requests.exceptions.SSLError):  # an answer; MLflow knows whom to trust
                requests.head(self.address, timeout=PATIENCE_SECONDS)
        elif self.uri.startswith(("postgresql", "mysql")):
            from sqlalchemy import NullPool, create_engine

            patience = {
                "timeout" if "+pg8000:" in self.uri else "connect_timeout": PATIENCE_SECONDS
            }
            create_engine(self.uri, poolclass=NullPool, connect_args=patience).connect().close()


def _create(file: Path) -> None:
    """Build a store aside: MLflow uses no transaction, and half a store never opens again."""
    from mlflow import MlflowClient

    scratch = Path(f"{file}.new")
    shutil.rmtree(scratch, ignore_errors=True)
    staged = scratch / uuid.uuid4().hex  # MLflow caches an engine for each URI
    try:
        # Windows cannot rename an open file, and a pooled connection would keep it open.
        with override_environment(_NO_CONNECTION_POOL):
            MlflowClient(_sqlite_uri(staged)).search_experiments(max_results=1)
        Path(f"{file}-journal").unlink(missing_ok=True)  # a deleted store's would corrupt this one
        staged.rename(file)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _state_folder() -> Path:
    return user_state_path("gbscratch", ensure_exists=True)


def _sqlite_uri(file: Path) -> str:
    return _SQLITE + file.as_posix().replace("%", "%25").replace("?", "%3F")
