"""Writing a file so that it is either whole or as it was."""

import os
import uuid
from pathlib import Path

from qase_sparql.errors import QaseError


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise QaseError(f"{path}: cannot write the file: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
