"""What an update changed, exactly: it can be applied to the data before it, and taken back from the data after it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import pyoxigraph as ox

from qase_sparql.store.embedded import EmbeddedStore, graph_named
from qase_sparql.store.updating.source_graphs import SourceGraphs

Triple = tuple[str, ...]  # its three terms, as they stand in a row from the store


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """Quads are in N-Quads, with the store's own labels for blank nodes."""

    removed: str = ""
    added: str = ""
    dropped_graphs: tuple[str, ...] = ()
    created_graphs: tuple[str, ...] = ()
    also_in_default: dict[str, bool] = msgspec.field(default_factory=dict)  # see `SourceGraphs`

    @property
    def inverse(self) -> Change:
        """Of the quads and graphs alone, which is all that a reader needs."""
        return Change(self.added, self.removed, self.created_graphs, self.dropped_graphs)

    @property
    def is_empty(self) -> bool:
        return self == Change()

    @property
    def size(self) -> int:
        """About how many quads it has."""
        return 1 + self.removed.count("\n") + self.added.count("\n")


class TripleChange(msgspec.Struct, frozen=True):
    """The triples that have left the default graph, and those that have come."""

    removed: Sequence[Triple]
    added: Sequence[Triple]

    @classmethod
    def of(cls, removed: Iterable[ox.Quad], added: Iterable[ox.Quad]) -> TripleChange:
        return cls(_as_rows(removed), _as_rows(added))


def _as_rows(quads: Iterable[ox.Quad]) -> list[Triple]:
    (store := ox.Store()).extend(quads)
    return [tuple(line.split("\t")) for piece in EmbeddedStore(store).triples() for line in piece.split("\n")[:-1]]


def parse_quads(text: Any) -> Iterator[ox.Quad]:
    """From text or a file that the store wrote itself."""
    return ox.parse(text, ox.RdfFormat.N_QUADS, lenient=True)


@dataclass(frozen=True)
class UpdatableStore(EmbeddedStore):
    """The quads of a `--store`, with the record of its sources' graphs."""

    graphs: SourceGraphs = field(default_factory=SourceGraphs)

    def apply(self, change: Change) -> None:
        for quad in parse_quads(change.removed):
            self.quads.remove(quad)
        for name in change.dropped_graphs:
            self.quads.remove_graph(graph_named(name))
        for name in change.created_graphs:
            self.quads.add_graph(graph_named(name))
        self.quads.extend(parse_quads(change.added))
        self.graphs.names.difference_update(change.dropped_graphs)
        for triple, is_own in change.also_in_default.items():
            (self.graphs.also_in_default.add if is_own else self.graphs.also_in_default.discard)(triple)

    def rebuilt(self) -> UpdatableStore:
        """Without the deleted quads, whose memory pyoxigraph never gives back."""
        (quads := ox.Store()).bulk_extend(self.quads)
        for graph in self.quads.named_graphs():
            quads.add_graph(graph)
        return replace(self, quads=quads)


class ChangeRecorder:
    """Is told of each quad and graph before it may change, and finds out in the end which of them did."""

    def __init__(self, store: UpdatableStore) -> None:
        self._quads, self._sources = store.quads, store.graphs
        self._had_quad: dict[ox.Quad, bool] = {}
        self._had_graph: dict[str, bool] = {}
        self._was_also_in_default: dict[str, bool] = {}

    def watch_graph(self, name: str) -> None:
        if name not in self._had_graph:
            self._had_graph[name] = self._quads.contains_named_graph(graph_named(name))

    def watch(self, quads: Iterable[ox.Quad]) -> None:
        """With their copies in the default graph."""
        merged = self._sources.merged
        for quad in quads:
            self._had_quad.setdefault(quad, quad in self._quads)
            if not (is_default := quad.graph_name == ox.DefaultGraph()):
                self.watch_graph(str(quad.graph_name))
            if merged and (is_default or str(quad.graph_name) in merged):
                self._had_quad.setdefault(copy := ox.Quad(*quad.triple), copy in self._quads)
                self._was_also_in_default.setdefault(text := str(quad.triple), text in self._sources.also_in_default)

    def changes(self) -> tuple[Change, TripleChange]:
        store, own = self._quads, self._sources.also_in_default
        removed, added = (
            [quad for quad, had in self._had_quad.items() if had == before and (quad in store) != before]
            for before in (True, False)
        )
        dropped, created = (
            tuple(
                name
                for name, had in self._had_graph.items()
                if had == before and store.contains_named_graph(graph_named(name)) != before
            )
            for before in (True, False)
        )
        flipped = {triple: not was for triple, was in self._was_also_in_default.items() if (triple in own) != was}
        return Change(_written(removed), _written(added), dropped, created, flipped), TripleChange.of(removed, added)


def _written(quads: list[ox.Quad]) -> str:
    return (ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b"").decode()
