"""The model file: safetensors, with one JSON document as its metadata. Nothing in it is executed."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qase_sparql.errors import ModelError
from qase_sparql.models.calibration import Calibration
from qase_sparql.models.cones.design import ConeDesign, Cones
from qase_sparql.models.effort import Effort
from qase_sparql.models.embedding import Embedding
from qase_sparql.models.model import Model
from qase_sparql.models.report import Report
from qase_sparql.models.settings import SearchSettings
from qase_sparql.models.table import LinkTable
from qase_sparql.output import write_atomically

FORMAT_VERSION = 2
_KEY = "qase-sparql"
_BLANK_CHECKSUM = b"0" * 64
_FIELDS = {
    "sha256",
    "format",
    "fingerprint",
    "predicates",
    "floor",
    "cues",
    "report",
    "search",
    "cones",
    "left_out",
    "effort",
}


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    table = dict(vars(model.table))
    metadata = {
        "sha256": _BLANK_CHECKSUM.decode(),
        "format": FORMAT_VERSION,
        "fingerprint": model.fingerprint,
        "predicates": model.predicates,
        "floor": table.pop("floor"),
        "cues": table.pop("cues"),
        "report": asdict(model.report),
        "search": asdict(model.search),
        "cones": model.cones and asdict(model.cones.design),
        "left_out": model.left_out,
        "effort": model.effort.share,
    }
    groups: dict[str, Mapping[str, np.ndarray]] = {
        "graph": {"iris": np.frombuffer("\n".join(model.iris).encode(), np.uint8), "links": model.fitted_links},
        "embedding": model.embedding.tables,
        "adapter": model.adapter,
        "calibration": vars(model.calibration),
        "table": table,
        "cones": model.cones.weights if model.cones else {},
        "apertures": model.cones.apertures if model.cones else {},
    }
    tensors = {
        f"{group}.{name}": np.asarray(array, np.int32 if array.dtype == np.int64 else None, order="C")
        for group, arrays in groups.items()
        for name, array in arrays.items()
    }
    data = save(tensors, {_KEY: json.dumps(metadata)})
    write_atomically(Path(path), data.replace(_BLANK_CHECKSUM, hashlib.sha256(data).hexdigest().encode(), 1))


def _check_whole(path: Path, metadata: dict[str, Any]) -> None:
    """The checksum is of the whole file, with zeros in its own place. Older files have none."""
    if unknown := metadata.keys() - _FIELDS:
        raise ValueError(f"it has the unknown field {min(unknown)}")
    if "sha256" in metadata:
        with path.open("rb") as file:
            start = file.read(256).replace(str(metadata["sha256"]).encode(), _BLANK_CHECKSUM, 1)
            if hashlib.file_digest(file, lambda: hashlib.sha256(start)).hexdigest() != metadata["sha256"]:
                raise ValueError("its checksum does not match")


def read_model(path: str | os.PathLike[str]) -> Model:
    try:
        with Path(path).open("rb") as raw:
            start = raw.read(64)
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}.") from None
    if _KEY.encode() not in start:
        raise ModelError(f"{path}: this is not a qase-sparql model. `qase-sparql train` makes one.")
    try:
        with safe_open(path, "numpy") as file:
            metadata = json.loads(file.metadata()[_KEY])
            if metadata["format"] > FORMAT_VERSION:
                raise ModelError(
                    f"{path}: this model has format {metadata['format']}, from a newer version. "
                    f"This one reads up to format {FORMAT_VERSION}: upgrade qase-sparql."
                )
            _check_whole(Path(path), metadata)
            return _model(metadata, {name: file.get_tensor(name) for name in file.offset_keys()})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: the model file is truncated or damaged ({error}).") from None


def _model(metadata: dict[str, Any], tensors: dict[str, Any]) -> Model:
    def group(prefix: str) -> dict[str, Any]:
        return {
            name.removeprefix(prefix): array.astype(np.int64) if array.dtype == np.int32 else array
            for name, array in tensors.items()
            if name.startswith(prefix)
        }

    graph = group("graph.")
    return Model(
        fingerprint=metadata["fingerprint"],
        iris=list(filter(None, graph["iris"].tobytes().decode().split("\n"))),
        predicates=metadata["predicates"],
        fitted_links=graph["links"],
        embedding=Embedding(**group("embedding.")),
        adapter=group("adapter."),
        calibration=Calibration(**group("calibration.")),
        table=LinkTable(floor=metadata["floor"], cues=metadata["cues"], **group("table.")),
        report=Report.from_json(metadata["report"]),
        search=SearchSettings(**metadata["search"]),
        cones=metadata["cones"] and Cones(ConeDesign(**metadata["cones"]), group("cones."), group("apertures.")),
        left_out=tuple(metadata["left_out"]),
        effort=Effort(metadata.get("effort", 1)),  # format 1 knew only the full effort
    )
