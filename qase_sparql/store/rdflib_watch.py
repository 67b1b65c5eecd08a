"""Noticing that an rdflib graph has changed, and making the same change to the store that it was loaded into."""

from typing import Any

import pyoxigraph as ox
import rdflib
from rdflib.store import Store, StoreCreatedEvent, TripleAddedEvent, TripleRemovedEvent

from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.guess_graphs import PREDICTED_GRAPH
from qase_sparql.store.rdflib_terms import from_rdflib
from qase_sparql.store.sources import Sources
from qase_sparql.store.updating.change import TripleChange

_MOST_FOLLOWED = 20_000  # triples since the last load; loading again also frees the deleted ones


class _AnnouncedRemoval:
    """In place of a store's `remove`. rdflib's stores are meant to send this event, but its memory store does not."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __call__(self, triple: Any, context: Any = None) -> None:
        Store.remove(self._store, triple, context)
        type(self._store).remove(self._store, triple, context)


class _Events:
    """Subscribed to rdflib's stores, which send each event before the change."""

    def __init__(self, followed: rdflib.Graph | None) -> None:
        self.count, self.followed, self.room = 0, followed, _MOST_FOLLOWED
        self.had: dict[Any, bool] = {}  # for each triple that may have changed, whether the graph had it

    def __call__(self, event: Any) -> None:
        self.count += 1
        if (graph := self.followed) is not None and self.room > 0 and not isinstance(event, StoreCreatedEvent):
            pattern = event.triple
            for triple in [pattern] if isinstance(event, TripleAddedEvent) else graph.triples(pattern):
                self.had.setdefault(triple, triple in graph)
                self.room -= 1


class GraphWatch:
    """Watches those of the sources that are rdflib graphs."""

    def __init__(self, sources: Sources) -> None:
        each = sources if isinstance(sources, list | tuple) else [sources]
        self.graphs = [source for source in each if isinstance(source, rdflib.Graph)]
        is_one_graph = len(each) == len(self.graphs) == 1 and type(self.graphs[0]) is rdflib.Graph
        self._events = _Events(self.graphs[0] if is_one_graph else None)
        for graph in self.graphs:
            # Once it has any subscriber, a dispatcher raises on an event that has none.
            for event in (StoreCreatedEvent, TripleAddedEvent, TripleRemovedEvent):
                graph.store.dispatcher.subscribe(event, self._events)
            vars(graph.store).setdefault("remove", _AnnouncedRemoval(graph.store))

    def state(self) -> list[int]:
        """Differs after any change."""
        return [self._events.count, *map(_quad_count, self.graphs)]

    def before_loading(self) -> None:
        self._events.had, self._events.room = {}, _MOST_FOLLOWED

    def follow(self, store: EmbeddedStore, state_loaded: list[int]) -> TripleChange | None:
        """Brings the store from that state to the present one. None if the sources must be loaded again."""
        graph, had, self._events.had = self._events.followed, self._events.had, {}
        if graph is None or self._events.room <= 0:
            return None
        present = [triple for triple in had if triple in graph]
        prefixes = {prefix: str(iri) for prefix, iri in graph.namespaces()}
        if len(graph) != state_loaded[1] + len(present) - sum(had.values()) or prefixes != store.prefixes:
            return None
        gone = [triple for triple in had if triple not in graph]
        # Another spelling of a deleted literal may still be there.
        present += [each for s, p, o in gone if isinstance(o, rdflib.Literal) for each in graph.triples((s, p, None))]
        try:
            removed, added = ([ox.Quad(*map(_exactly, triple)) for triple in own] for own in (gone, present))
        except ValueError, TypeError:
            return None
        if any(quad.object == PREDICTED_GRAPH for quad in added):
            return None
        for quad in removed:
            store.quads.remove(quad)
        store.quads.extend(added)
        return TripleChange.of(removed, added)


def _exactly(term: object) -> Any:
    """Raises for a term that loading would repair."""
    return from_rdflib(term, ox.NamedNode)


def _quad_count(graph: rdflib.Graph) -> int:
    # A dataset's own length counts a triple once, however many of its graphs hold it.
    return sum(map(len, graph.store.contexts())) if isinstance(graph, rdflib.ConjunctiveGraph) else len(graph)
