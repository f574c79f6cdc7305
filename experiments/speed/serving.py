"""Serves a logged model as users do, with `mlflow models serve`."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from gbscratch.outputs.tracking.environment import build_server_environment


@contextmanager
def served(model_uri: str, tracking_uri: str, folder: Path) -> Iterator[str]:
    """The address at which the model answers, until the block ends."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", model_uri, "--env-manager", "local"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        env=build_server_environment() | {"MLFLOW_TRACKING_URI": tracking_uri, "PATH": path},
        cwd=folder,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as server:
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/ping")
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/invocations"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
