"""Writing a file so that it is either whole or as it was."""

import contextlib
import os
import uuid
from pathlib import Path

from qase_sparql.errors import WriteError


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise WriteError(f"{path}: cannot write the file: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Makes a new name in it last. Not every system can."""
    with contextlib.suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
