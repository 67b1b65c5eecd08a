"""Opening a store of format 1 or 2, whose data is in pyoxigraph's own files. No triple is added or removed.

Format 1 did not record which of its named graphs came from sources. That is read from the sources where they are
still at hand, and else inferred.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import pyoxigraph as ox

from qase_sparql.errors import SourceError, StoreError
from qase_sparql.store.disk.manifest import Format1Manifest, LoadedFile, Manifest
from qase_sparql.store.disk.snapshot import read_data, read_source_graphs, write_snapshot
from qase_sparql.store.sources import load
from qase_sparql.store.sources.files import SourceFile, extension
from qase_sparql.store.updating.change import UpdatableStore
from qase_sparql.store.updating.source_graphs import SourceGraphs, triples_also_in_default, triples_in
from qase_sparql.wording import some_of

_WITH_GRAPHS = (".nq", ".trig", ".jsonld", ".json")


def migrated_data(
    data: Path, old: Manifest | Format1Manifest, named: Mapping[SourceFile, LoadedFile], draft: Path
) -> list[str]:
    """Writes it to the draft, and gives notes. `named` are the sources that were given at this start."""
    store = ox.Store(data)
    graphs, notes = (
        _find_source_graphs(store, old, named) if isinstance(old, Format1Manifest) else (read_source_graphs(data), [])
    )
    write_snapshot(UpdatableStore(store, graphs=graphs), draft)
    if len(read_data(draft).quads) != len(store):
        raise StoreError(f"{data}: the store's triples cannot all be carried over, so nothing was changed.")
    return notes


def _find_source_graphs(
    store: ox.Store, old: Format1Manifest, named: Mapping[SourceFile, LoadedFile]
) -> tuple[SourceGraphs, list[str]]:
    """With a note, if they had to be inferred."""
    paths = {digest: Path(path) for digest, path in old.sources.items() if extension(Path(path)) in _WITH_GRAPHS}
    if not paths:
        return SourceGraphs(), []
    triples = {str(graph): set(triples_in(store, graph)) for graph in store.named_graphs()}
    copied = {name for name, own in triples.items() if 2 * sum(ox.Quad(*each) in store for each in own) > len(own)}
    files = [file for digest, path in paths.items() if (file := _find(digest, path, named))]
    sources = load(files, merge_graphs=False)
    # No update can name a blank node, and its label is new at each load, so those graphs go by their copies.
    names = (sources.graphs & triples.keys()) | {name for name in copied if name.startswith("_:")}
    inferred = set[str]()
    if len(files) < len(paths):
        # One that holds all of another was more likely made by an update, as a copy of the default graph.
        inferred = {name for name in copied if not any(triples[other] < triples[name] for other in copied)}
        inferred = (inferred if old.was_updated else triples.keys()) - names
    own = triples_also_in_default(sources.quads, sources.graphs)
    in_default = {str(triple) for name in names | inferred for triple in triples[name] if ox.Quad(*triple) in store}
    # If the default graph has none of their triples but its own, the store was made with --no-merge-graphs.
    are_merged = bool(in_default - own) or all(str(each) in own for name in names | inferred for each in triples[name])
    graphs = SourceGraphs(are_merged, set(names | inferred), own & in_default if are_merged else set())
    note = (
        "This store does not say which named graphs came from its sources, and those are not at hand. "
        f"By their triples, these did: {some_of(sorted(inferred))}."
    )
    return graphs, [note] if inferred else []


def _find(digest: str, path: Path, named: Mapping[SourceFile, LoadedFile]) -> SourceFile | None:
    """A file with this content: one that was named, or else the one at its old path."""
    if found := next((file for file, record in named.items() if record.sha256 == digest), None):
        return found
    with contextlib.suppress(SourceError):
        if LoadedFile.of(file := SourceFile(path, extension(path))).sha256 == digest:
            return file
    return None
