"""A `data-*` folder: all quads as they once were, and a journal of the changes since."""

import os
from compression import zstd
from pathlib import Path
from typing import IO, cast

import msgspec
import pyoxigraph as ox

from qase_sparql.errors import StoreError
from qase_sparql.output import write_atomically
from qase_sparql.store.disk.journal import read_journal
from qase_sparql.store.embedded import graph_named
from qase_sparql.store.updating.change import UpdatableStore, parse_quads
from qase_sparql.store.updating.source_graphs import SourceGraphs

QUADS, JOURNAL = "quads.nq.zst", "journal"
_SOURCE_GRAPHS, _NAMED_GRAPHS = "qase-graphs.json", "named-graphs.json"  # N-Quads cannot show an empty graph


def write_snapshot(store: UpdatableStore, folder: Path) -> None:
    """Into a new folder, with an empty journal. It is on disk when this returns."""
    folder.mkdir()
    with (folder / QUADS).open("xb") as file:
        with zstd.open(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1}) as packed:
            store.quads.dump(cast(IO[bytes], packed), ox.RdfFormat.N_QUADS)
        file.flush()
        os.fsync(file.fileno())
    write_atomically(folder / _SOURCE_GRAPHS, msgspec.json.encode(store.graphs))
    write_atomically(folder / _NAMED_GRAPHS, msgspec.json.encode(list(map(str, store.quads.named_graphs()))))
    write_atomically(folder / JOURNAL, b"")


def read_source_graphs(folder: Path) -> SourceGraphs:
    """As they were before the journal."""
    return msgspec.json.decode((folder / _SOURCE_GRAPHS).read_bytes(), type=SourceGraphs)


def read_data(folder: Path) -> UpdatableStore:
    """With every change in the journal."""
    try:
        store = UpdatableStore(ox.Store(), graphs=read_source_graphs(folder))
        with zstd.open(folder / QUADS) as packed:
            store.quads.bulk_extend(parse_quads(packed))
        for name in msgspec.json.decode((folder / _NAMED_GRAPHS).read_bytes(), type=list[str]):
            store.quads.add_graph(graph_named(name))
        for change in read_journal(folder / JOURNAL):
            store.apply(change)
    except (OSError, EOFError, SyntaxError, zstd.ZstdError, msgspec.DecodeError) as error:
        raise StoreError(f"{folder}: the store's data is damaged, and nothing was changed ({error}).") from None
    return store
