from pathlib import Path

import psutil
import pytest

from gbscratch.outputs.tracking.store import Store


@pytest.mark.parametrize(
    "uri",
    [
        "https://ann:s3cr%40t@mlflow.example/path",
        "https://s3cr%40t@mlflow.example",
        "postgresql://ann:s3cr@t@db.example/mlflow",
        "postgresql://db.example/mlflow?user=ann&password=s3cr%40t&sslmode=require",
    ],
)
def test_no_password_is_shown(uri):
    store = Store(uri)
    shown = [str(store), repr(store), store.address, store.reason(OSError(f"{uri}: s3cr@t?"))]
    assert "s3cr" not in str(shown)
    assert ".example" in str(store)
    assert store.file is None


def test_a_piece_of_a_password_is_hidden_too():
    store = Store("postgresql://ann:s3cr@more@db.example/mlflow")
    assert "more" not in store.reason(OSError('could not translate host name "more@db.example"'))


def test_the_default_store_is_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Store.from_environment().file == tmp_path / "mlflow.db"


def test_a_new_store_is_closed_before_it_is_renamed(tmp_path, monkeypatch):
    """Windows cannot rename or delete an open file."""
    open_paths, rename = [], Path.rename

    def record_open_paths(source, target):
        open_paths.append([Path(file.path) for file in psutil.Process().open_files()])
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", record_open_paths)
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOL_SIZE", "3")
    assert Store(f"sqlite:///{tmp_path}/mlflow.db").connect().search_experiments()
    [paths] = open_paths
    assert [path for path in paths if path.is_relative_to(tmp_path)] == [
        tmp_path / "mlflow.db.lock"
    ]
