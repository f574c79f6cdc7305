import hashlib
import logging
import threading
import traceback
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest
from sklearn import datasets

from gbscratch.data.loading import load_dataset
from gbscratch.data.sources import dataset_name, locate, public_name
from gbscratch.data.spec import DataSpec
from gbscratch.errors import InputError

CONTENT = b"a,y\n1.5,0\n2.5,1\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
SECRET = "hunter2"


@pytest.fixture
def site(tmp_path, save, monkeypatch):
    """The address, with a password, of a local server that holds table.csv."""
    save(CONTENT)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GBSCRATCH_DATA", raising=False)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://me:{SECRET}@127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_is_downloaded_without_logging_its_password(site, caplog, monkeypatch):
    monkeypatch.setattr(pooch.get_logger(), "handlers", [caplog.handler])
    caplog.set_level(logging.INFO)
    spec = DataSpec(source=f"{site}/table.csv?token={SECRET}", sha256=SHA256, target="y")
    dataset = load_dataset(spec)
    assert (dataset.name, dataset.X["x0"].tolist()) == ("table", [1.5, 2.5])
    assert "table.csv" in caplog.text
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    ("file", "sha256", "message"),
    [
        ("table.csv", None, "needs --sha256"),
        ("table.csv", "0" * 64, "does not have the SHA-256"),
        ("absent.csv", SHA256, "HTTP 404"),
    ],
)
def test_a_failed_download_names_its_cause_and_no_password(site, file, sha256, message):
    with pytest.raises(InputError, match=message) as caught:
        locate(f"{site}/{file}", sha256)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_local_copy_is_used_first(site, tmp_path, monkeypatch):
    monkeypatch.setenv("GBSCRATCH_DATA", str(tmp_path))
    assert locate(f"{site}/absent.csv", SHA256) == tmp_path / "table.csv"


@pytest.mark.parametrize("login", ["", "token@", "me:p@", "me:p@ss@", "me:p/a?s#s@"])
def test_public_name_hides_the_login_and_query(login):
    assert public_name(f"https://{login}example.org/a.csv?key=1") == "https://example.org/a.csv"


def test_a_path_is_checked(save, tmp_path):
    path = save(CONTENT)
    assert locate(path, SHA256.upper()) == path
    with pytest.raises(InputError, match=SHA256):
        locate(path, "0" * 64)
    with pytest.raises(InputError, match=r'Did you mean "table\.csv"'):
        locate(tmp_path / "tabel.csv", None)
    with pytest.raises(InputError, match="folder"):
        locate(tmp_path, None)


def test_a_data_set_is_named_after_its_file():
    assert dataset_name("data/churn.v2.csv.gz") == "churn.v2"


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("breast_cancer", "binary"),
        ("iris", "multiclass"),
        ("wine", "multiclass"),
        ("diabetes", "regression"),
    ],
)
def test_bundled_tables_equal_scikit_learns(name, task):
    dataset = load_dataset(DataSpec(source=f"sklearn:{name}"))
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert (dataset.name, dataset.task, dataset.groups) == (name, task, None)
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, y)


def test_a_misspelt_bundled_table_gets_a_suggestion():
    with pytest.raises(InputError, match='Did you mean "digits"'):
        load_dataset(DataSpec(source="sklearn:digit"))
