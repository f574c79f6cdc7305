"""The fit store: one file for each finished task, named by its key.

A file is a checksum, a line of JSON and some .npy arrays. It holds no pickle, and the checksum
covers the key and every byte after it.
"""

import hashlib
import io
import json
import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gbscratch.errors import InputError
from gbscratch.families.adapter import Adapter
from gbscratch.families.reference_outputs import ReferenceOutputs
from gbscratch.protocol.predictions import Predictions
from gbscratch.runner.fit import Fit
from gbscratch.runner.task import Record
from gbscratch.runner.upkeep import DRAFT, RECORD, records_folder

CHECKSUM_BYTES = 32
PLAIN = ("rounds", "best_round", "loss_name", "fit_seconds", "predict_seconds", "native_params")
CURVES = ("validation_loss", "training_loss")
SECTIONS: dict[str, Any] = {"adapter": Adapter, "reference_outputs": ReferenceOutputs}


class Store:
    """One run's view of the store. If `fresh`, it sees only the records that it has put there."""

    def __init__(self, folder: Path, fresh: bool = False) -> None:
        self.folder = records_folder(folder)
        self.damaged: set[str] = set()
        """The keys whose records were there, but could not be trusted."""
        self._fresh = fresh
        self._written: set[str] = set()

    def get(self, key: str) -> Record | None:
        """The stored record, or None if there is none that can be trusted."""
        if self._fresh and key not in self._written:
            return None
        path = self._path(key)
        try:
            with path.open("rb", buffering=0) as file:
                checksum, body = file.read(CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        if checksum != _checksum(key, body):
            self.damaged.add(key)
            return None
        with suppress(OSError):  # a store that is only lent for reading still serves
            os.utime(path)  # pruning goes by the last use
        return _decode(key, io.BytesIO(body))

    def put(self, record: Record) -> None:
        """Stores a record whole or not at all. A failure is not stored, so it is tried again."""
        if record.status != "ok":
            return
        path, body = self._path(record.key), _encode(record)
        draft = path.with_suffix(f".{uuid.uuid4().hex}{DRAFT}")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.writelines([_checksum(record.key, body), body])
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write to the fit store {self.folder.parent}: {error.strerror}. Make room, "
                "or give --store a folder that you can write to. The fits stored so far are kept."
            ) from error
        self._written.add(record.key)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}{RECORD}"


def _checksum(key: str, body: bytes) -> bytes:
    total = hashlib.sha256(key.encode())
    total.update(body)
    return total.digest()


def _encode(record: Record) -> bytes:
    head: dict[str, Any] = {"facts": record.facts}
    arrays = {}
    if isinstance(record, Fit):
        head["fit"] = {name: getattr(record, name) for name in (*PLAIN, "warned")}
        head |= {
            name: value.model_dump(mode="json")
            for name in SECTIONS
            if (value := getattr(record, name))
        }
        arrays = {name: getattr(record, name) for name in CURVES}
        arrays |= vars(record.predictions) if record.predictions else {}
        if record.saved_estimator is not None:
            arrays["estimator"] = np.frombuffer(record.saved_estimator, np.uint8)
    head["arrays"] = [name for name, array in arrays.items() if array is not None]
    body = io.BytesIO()
    body.write(f"{json.dumps(head)}\n".encode())
    for name in head["arrays"]:
        np.save(body, arrays[name], allow_pickle=False)
    return body.getvalue()


def _decode(key: str, body: io.BytesIO) -> Record:
    head = json.loads(body.readline())
    if "fit" not in head:
        return Record(key, facts=head["facts"])
    arrays = {name: np.load(body) for name in head["arrays"]}
    predictions = None
    if "labels" in arrays:
        predictions = Predictions(
            arrays["labels"], arrays.get("probabilities"), arrays.get("scores")
        )
    return Fit(
        key,
        facts=head["facts"],
        **{name: head["fit"][name] for name in PLAIN if name in head["fit"]},
        predictions=predictions,
        validation_loss=arrays.get("validation_loss"),
        training_loss=arrays.get("training_loss"),
        warned=tuple(head["fit"]["warned"]),
        **{
            name: section.model_validate(head[name])
            for name, section in SECTIONS.items()
            if head.get(name)
        },
        saved_estimator=arrays["estimator"].tobytes() if "estimator" in arrays else None,
    )
