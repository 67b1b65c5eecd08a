"""The model file: safetensors, with one JSON document as its metadata. Nothing in it is executed."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qase_sparql.errors import ModelError
from qase_sparql.models.storage.migrations import migrated
from qase_sparql.output import write_atomically

FORMAT_VERSION = 3
_KEY = "qase-sparql"
_BLANK_CHECKSUM = b"0" * 64  # the checksum is of the whole file, with this in its own place
_HEAD = 256  # bytes, among which the key and the checksum stand

Metadata = dict[str, Any]
Arrays = dict[str, np.ndarray]


def write_file(path: Path, metadata: Metadata, arrays: Arrays) -> None:
    text = json.dumps({"sha256": _BLANK_CHECKSUM.decode(), "format": FORMAT_VERSION, **metadata})
    narrow = {
        name: np.asarray(each, np.int32 if each.dtype == np.int64 else None, order="C") for name, each in arrays.items()
    }
    data = save(narrow, {_KEY: text})
    write_atomically(path, data.replace(_BLANK_CHECKSUM, hashlib.sha256(data).hexdigest().encode(), 1))


def read_file(path: Path) -> tuple[Metadata, Arrays]:
    """In the present format, whichever the file has."""
    try:
        with path.open("rb") as raw:
            if _KEY.encode() not in raw.read(_HEAD):
                raise ModelError(f"{path}: this is not a qase-sparql model. `qase-sparql train` makes one.")
        with safe_open(path, "numpy") as file:
            metadata = json.loads(file.metadata()[_KEY])
            if (version := metadata.pop("format")) > FORMAT_VERSION:
                raise ModelError(
                    f"{path}: this model has format {version}, from a newer version. "
                    f"This one reads up to format {FORMAT_VERSION}: upgrade qase-sparql."
                )
            if version == FORMAT_VERSION or "sha256" in metadata:
                _check_whole(path, str(metadata.pop("sha256")))
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        arrays = {name: each.astype(np.int64) if each.dtype == np.int32 else each for name, each in arrays.items()}
        return (metadata, arrays) if version == FORMAT_VERSION else migrated(metadata, arrays)
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror or error}.") from None
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, error: Exception) -> ModelError:
    return ModelError(f"{path}: the model file is truncated or damaged ({error}).")


def _check_whole(path: Path, checksum: str) -> None:
    with path.open("rb") as file:
        head = file.read(_HEAD).replace(checksum.encode(), _BLANK_CHECKSUM, 1)
        if hashlib.file_digest(file, lambda: hashlib.sha256(head)).hexdigest() != checksum:
            raise ValueError("its checksum does not match")
