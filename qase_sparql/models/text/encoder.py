"""Entities' texts as dense vectors, from a pretrained sentence encoder. Each text is encoded once, and then cached."""

import contextlib
import hashlib
import sqlite3
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from platformdirs import user_cache_path

from qase_sparql.arrays import Floats, Ints, chunks, rank_in_group
from qase_sparql.errors import OptionError
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.text.documents import Documents
from qase_sparql.models.text.vectors import Neighbours, SparseVectors, without_selves

_LONGEST_TEXT = 96  # tokens; a definition says most in its first sentences
_MOST_NAMES = 3
_BATCH = 64
_SHORTLIST = 5  # in a large pool, look-alikes are picked among this many times as many that share words


@dataclass(frozen=True)
class DenseVectors:
    """Compared exactly with a small pool. In a large one, only with the entities that have similar words."""

    matrix: torch.Tensor  # [entities, width]
    by_words: SparseVectors

    def nearest(self, entities: Ints, pool: Ints, count: int, effort: Effort) -> Neighbours:
        if len(pool) > effort.pool or not len(pool) or not len(entities):
            owners, others, _ = self.by_words.nearest(entities, pool, _SHORTLIST * count, effort)
            similarities = self.between(owners, others)
            order = np.lexsort((-similarities, owners))
            order = order[rank_in_group(owners[order], similarities[order]) < count]
            return without_selves(owners[order], others[order], similarities[order])
        vectors, count = self.matrix[pool].T, min(count + 1, len(pool))
        found = [(self.matrix[some] @ vectors).topk(count) for some in chunks(entities, 1024)]
        similarities, places = (torch.cat(column).cpu().numpy().ravel() for column in zip(*found, strict=True))
        return without_selves(np.repeat(entities, count), pool[places], similarities)

    def between(self, entities: Ints, others: Ints) -> Floats:
        parts = [
            (self.matrix[entities[rows]] * self.matrix[others[rows]]).sum(1) for rows in chunks(np.arange(len(others)))
        ]
        return torch.cat([self.matrix.new_empty(0), *parts]).cpu().numpy()


def encode(documents: Documents, entity_count: int, text_model: str, device: torch.device) -> DenseVectors:
    texts = {
        entity: ": ".join(
            filter(None, (", ".join(names[:_MOST_NAMES]), " ".join(documents.descriptions.get(entity, ()))))
        )
        for entity in sorted(documents.names.keys() | documents.descriptions.keys())
        for names in [documents.names.get(entity, [])]
    }
    vectors = _cached_vectors(set(texts.values()), text_model, device)
    matrix = np.zeros((entity_count, max(map(len, vectors.values()), default=1)), np.float32)
    for entity, text in texts.items():
        matrix[entity] = vectors[text]
    return DenseVectors(torch.from_numpy(matrix).to(device), documents.word_vectors)


def _cached_vectors(texts: set[str], text_model: str, device: torch.device) -> dict[str, Floats]:
    """The cache only saves time, so one that cannot be used is passed over."""
    folder = Path(text_model)
    identity = repr([text_model, *(file.stat().st_mtime_ns for file in sorted(folder.glob("*.safetensors")))])
    keys = {text: hashlib.sha256((identity + text).encode()).digest() for text in texts}
    found: dict[str, Floats] = {}
    with contextlib.suppress(OSError, sqlite3.Error), contextlib.closing(_open_cache()) as database:
        for text, key in keys.items():
            for (vector,) in database.execute("SELECT vector FROM vectors WHERE key = ?", [key]):
                found[text] = np.frombuffer(vector, np.float32)
    if new := sorted(texts - found.keys()):
        encoded = load_encoder(text_model, str(device)).encode(new, batch_size=_BATCH, normalize_embeddings=True)
        found |= zip(new, np.asarray(encoded, np.float32), strict=True)
        with contextlib.suppress(OSError, sqlite3.Error), contextlib.closing(_open_cache()) as database, database:
            database.executemany(
                "REPLACE INTO vectors VALUES (?, ?)", ((keys[text], found[text].tobytes()) for text in new)
            )
    return found


def _open_cache() -> sqlite3.Connection:
    (folder := user_cache_path("qase-sparql", appauthor=False) / "texts").mkdir(mode=0o700, parents=True, exist_ok=True)
    database = sqlite3.connect(folder / "vectors.sqlite")
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return database


@cache
def load_encoder(text_model: str, device: str) -> Any:
    """From a folder, or by its name from the model hub. No code that comes with it is run."""
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging
    except ImportError:
        raise OptionError("A text model needs this package's extra: pip install '.[text]'") from None
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        encoder = SentenceTransformer(text_model, device=device, trust_remote_code=False)
    except Exception as error:  # the hub, the file formats and the network each have errors of their own
        cause = str(error).strip().partition("\n")[0]
        raise OptionError(f"The text model {text_model} cannot be loaded from a folder or the hub: {cause}") from None
    with contextlib.suppress(AttributeError):  # an encoder of static word vectors has no limit to set
        encoder.max_seq_length = min(encoder.max_seq_length or _LONGEST_TEXT, _LONGEST_TEXT)
    return encoder
